//! The wasmtime engine, its instance pool, and linking a plugin to its world.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tokio::sync::Semaphore;
use wasmtime::component::Linker;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use crate::limits::{MAX_CORE_INSTANCES, MAX_MEMORIES, MAX_TABLES, MB, STACK_BYTES};
use crate::sandbox::Sandbox;
use crate::worlds::{self, World};
use crate::{Fault, Plugin, cache};

/// Instances alive at once. Further calls wait for a slot. Extractors need one for each core; the
/// rest are for plugins that wait on a page or a site.
const SLOTS: u32 = 64;

/// Memory that a slot keeps between calls. Clearing it costs far less than faulting it in again,
/// and it covers the usual page.
const RESIDENT_BYTES: usize = 4 * MB;

/// Runs plugins. Creating one costs nothing: the engine starts with the first call.
pub struct Runtime {
    engine: OnceLock<Result<Engine, String>>,
    cache_folder: PathBuf,
    pub(crate) slots: Semaphore,
}

impl Runtime {
    /// A runtime that keeps compiled code in `cache_folder`.
    pub fn new(cache_folder: PathBuf) -> Self {
        Self { engine: OnceLock::new(), cache_folder, slots: Semaphore::new(SLOTS as usize) }
    }

    /// The cache's folder, and whether compiled code can be kept there.
    pub fn check_cache(&self) -> (&Path, std::io::Result<()>) {
        (&self.cache_folder, cache::check(&self.cache_folder))
    }

    pub(crate) fn engine(&self) -> Result<&Engine, Fault> {
        let engine = self.engine.get_or_init(|| {
            let mut pooled = config();
            pooled.allocation_strategy(pool());
            // The pool reserves more address space than some ARM kernels and `ulimit -v` allow.
            Engine::new(&pooled)
                .or_else(|_| Engine::new(&config()))
                .map_err(|cause| format!("{cause:#}"))
        });
        engine.as_ref().map_err(|cause| Fault::NoEngine(cause.clone()))
    }

    /// The plugin's code, compiled and linked on first use.
    pub(crate) async fn linked<'a, W: World>(
        &self,
        plugin: &'a Plugin,
    ) -> Result<&'a W::Pre, Fault> {
        let wrong_kind = Fault::WrongKind { found: plugin.manifest.kind, wanted: W::KIND };
        if plugin.manifest.kind != W::KIND {
            return Err(wrong_kind);
        }
        let link = async || {
            let (engine, folder) = (self.engine()?.clone(), self.cache_folder.clone());
            let (digest, wasm) = (plugin.digest().to_owned(), plugin.wasm.clone());
            let task = tokio::task::spawn_blocking(move || {
                let component = cache::load(&engine, &folder, &digest, &wasm)
                    .map_err(|cause| Fault::Damaged(format!("{cause:#}")))?;
                let link = || {
                    let mut linker = Linker::<Sandbox<W>>::new(&engine);
                    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
                    worlds::link_log(&mut linker)?;
                    W::link(linker, &component)
                };
                link().map_err(|cause| Fault::WrongWorld {
                    kind: W::KIND,
                    cause: format!("{cause:#}"),
                })
            });
            let pre = task.await.map_err(|cause| Fault::NoEngine(cause.to_string()))??;
            Ok::<_, Fault>(Box::new(pre) as _)
        };
        plugin.linked.get_or_try_init(link).await?.downcast_ref().ok_or(wrong_kind)
    }
}

pub(crate) fn config() -> Config {
    let mut config = Config::new();
    config.consume_fuel(true).max_wasm_stack(STACK_BYTES);
    // Traps are reported by cause and panic message, so nothing needs to walk guest frames.
    config.wasm_backtrace_max_frames(None).generate_address_map(false);
    config
}

fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS)
        .total_stacks(SLOTS)
        .total_core_instances(SLOTS * MAX_CORE_INSTANCES)
        .total_memories(SLOTS * MAX_MEMORIES)
        .total_tables(SLOTS * MAX_TABLES)
        .max_tables_per_module(MAX_TABLES)
        .max_memories_per_module(MAX_MEMORIES)
        .table_elements(50_000)
        .max_unused_warm_slots(6)
        .linear_memory_keep_resident(RESIDENT_BYTES)
        .table_keep_resident(64 * 1024)
        .pagemap_scan(Enabled::Auto);
    pool
}
