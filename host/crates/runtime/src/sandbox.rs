//! One call of a plugin: a new store, its limits, and the reading of whatever stopped it.

use std::time::{Duration, Instant};

use scrapehost_platform::release_free_memory;
use tokio::sync::SemaphorePermit;
use tokio::time::error::Elapsed;
use wasmtime::component::ResourceTable;
use wasmtime::{Store, Trap};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::limits::{
    LOG_BYTES, Limits, MAX_MESSAGE_CHARS, MB, MemoryMeter, OutOfMemory, STACK_BYTES,
};
use crate::worlds::{World, types};
use crate::{Fault, Plugin, PluginError, Runtime};

/// Fuel between yields to the executor: a few milliseconds. A usual page finishes within it, so
/// calls do not interleave and hold many slots' memory at once.
const YIELD_INTERVAL: u64 = 30_000_000;

/// A guest needs several times its input, so past this size the host first gives back what it can.
const LARGE_INPUT_BYTES: usize = 2 * MB;

/// Handles that a guest may hold, on either side of the boundary.
const MAX_HANDLES: usize = 10_000;

/// What one call cost.
#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    /// Time to compile or map the code, link it and get a slot.
    pub load: Duration,
    /// Time in the plugin.
    pub run: Duration,
    /// Fuel used.
    pub fuel: u64,
    /// The size that its memory reached.
    pub memory_bytes: usize,
}

/// A store's data. WASI gives clocks and random numbers, and no files, environment or sockets.
pub(crate) struct Sandbox<W> {
    /// What the world's own imports work on.
    pub(crate) world: W,
    pub(crate) table: ResourceTable,
    pub(crate) plugin_name: String,
    /// Bytes written through the `log` import.
    pub(crate) logged_bytes: usize,
    wasi: WasiCtx,
    memory: MemoryMeter,
}

impl<W: Send> WasiView for Sandbox<W> {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// Watches a call from the creation of its store to its result.
pub(crate) struct Watch<'a> {
    plugin: &'a Plugin,
    limits: Limits,
    fuel: u64,
    printed: MemoryOutputPipe,
    load: Duration,
    started: Instant,
    _slot: SemaphorePermit<'a>,
}

/// How a guest call ended: by the deadline, a trap, the plugin's own error, or its result.
pub(crate) type Outcome<T> = Result<wasmtime::Result<Result<T, types::Error>>, Elapsed>;

impl Runtime {
    /// Sets up a call. Run the guest inside [`Watch::run`], then pass the store to [`Watch::finish`].
    pub(crate) async fn prepare<'a, W: World>(
        &'a self,
        plugin: &'a Plugin,
        world: W,
        input_bytes: usize,
    ) -> Result<(Watch<'a>, &'a W::Pre, Store<Sandbox<W>>), PluginError> {
        let asked = Instant::now();
        let pre = self.linked::<W>(plugin).await.map_err(|fault| plugin.error(fault))?;
        let engine = self.engine().map_err(|fault| plugin.error(fault))?;
        let slot = self.slots.acquire().await.expect("the semaphore is never closed");

        if input_bytes > LARGE_INPUT_BYTES {
            release_free_memory();
        }

        let limits = plugin.limits.scale_for_input(input_bytes);
        let printed = MemoryOutputPipe::new(LOG_BYTES);
        let mut wasi = WasiCtx::builder();
        wasi.stdout(printed.clone()).stderr(printed.clone()).max_random_size(64 * 1024);
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        let sandbox = Sandbox {
            world,
            table,
            plugin_name: plugin.name().into(),
            logged_bytes: 0,
            wasi: wasi.build(),
            memory: MemoryMeter::new(limits.memory_bytes()),
        };

        let fuel = limits.fuel_for(input_bytes);
        let mut store = Store::new(engine, sandbox);
        store.limiter(|sandbox| &mut sandbox.memory);
        store.set_hostcall_fuel(limits.output_bytes());
        store.set_max_component_handles(MAX_HANDLES);
        (store.set_fuel(fuel).and_then(|()| store.fuel_async_yield_interval(Some(YIELD_INTERVAL))))
            .expect("the engine counts fuel");
        let watch = Watch {
            plugin,
            limits,
            fuel,
            printed,
            load: asked.elapsed(),
            started: Instant::now(),
            _slot: slot,
        };
        Ok((watch, pre, store))
    }
}

impl Watch<'_> {
    /// Runs the guest under the deadline. Fuel alone would not stop a sleep or a slow host call.
    pub(crate) async fn run<T>(
        &self,
        call: impl Future<Output = wasmtime::Result<Result<T, types::Error>>>,
    ) -> Outcome<T> {
        tokio::time::timeout(self.limits.timeout(), call).await
    }

    /// Frees the instance, logs what the guest printed, and names the cause of any failure.
    pub(crate) fn finish<W, T>(
        self,
        store: Store<Sandbox<W>>,
        outcome: Outcome<T>,
    ) -> Result<(T, Usage), PluginError> {
        let usage = Usage {
            load: self.load,
            run: self.started.elapsed(),
            fuel: self.fuel - store.get_fuel().unwrap_or(0),
            memory_bytes: store.data().memory.used(),
        };
        let logged_bytes = store.data().logged_bytes;
        drop(store);

        let printed = self.printed.contents();
        if printed.len().max(logged_bytes) >= LOG_BYTES {
            return Err(self.plugin.error(Fault::Log(LOG_BYTES)));
        }
        let printed = String::from_utf8_lossy(&printed);
        for line in printed.lines().filter(|line| !line.is_empty()) {
            tracing::info!("plugin {}: {line}", self.plugin.name());
        }
        let fault = match outcome {
            Ok(Ok(Ok(value))) => return Ok((value, usage)),
            Ok(Ok(Err(error))) => Fault::Reported {
                kind: error.kind.into(),
                message: shorten(&error.message),
                hint: error.hint.as_deref().map(shorten),
            },
            Ok(Err(trap)) => self.explain(&trap, &printed),
            Err(_) => Fault::Deadline(self.limits.timeout()),
        };
        Err(self.plugin.error(fault))
    }

    fn explain(&self, trap: &wasmtime::Error, printed: &str) -> Fault {
        let limits = &self.limits;
        let cause = trap.root_cause().to_string();
        match trap.downcast_ref::<Trap>() {
            Some(Trap::OutOfFuel) => Fault::Fuel(self.fuel),
            Some(Trap::StackOverflow) => Fault::Stack(STACK_BYTES),
            _ if trap.is::<OutOfMemory>() => Fault::Memory(limits.memory_bytes()),
            // wasmtime keeps this error's type private.
            _ if cause.starts_with("too much data is being copied") => {
                Fault::Output(limits.output_bytes())
            }
            _ => panic_message(printed).map_or_else(|| Fault::Trap(shorten(&cause)), Fault::Panic),
        }
    }
}

/// The place and message of a Rust panic, which the guest prints before it aborts.
fn panic_message(printed: &str) -> Option<String> {
    let (_, report) = printed.rsplit_once("panicked at ")?;
    let lines: Vec<_> = report.lines().take_while(|line| !line.starts_with("note: ")).collect();
    Some(shorten(&lines.join(" ")))
}

fn shorten(text: &str) -> String {
    scrapehost_model::shorten(text, MAX_MESSAGE_CHARS)
}
