//! What one call of a plugin may use.

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) const MB: usize = 1 << 20;

/// Native stack for guest frames. Host functions run on what is left of the async stack.
pub(crate) const STACK_BYTES: usize = 512 * 1024;

/// For stdout and stderr together, and again for the `log` import.
pub(crate) const LOG_BYTES: usize = MB;

/// The longest error or warning that a plugin can put in a reply, where they stand outside the budget.
pub(crate) const MAX_MESSAGE_CHARS: usize = 2_000;

/// The most warnings from one call that are shown.
pub(crate) const MAX_WARNINGS: usize = 20;

/// All that a 32-bit guest can address.
const MAX_MEMORY_MB: u32 = 4096;

/// How the default limits grow with a large input. The densest HTML has a node for every two bytes,
/// a selector may match each, and relative links grow when they are made absolute.
const MEMORY_PER_INPUT_BYTE: u32 = 56;
const OUTPUT_PER_INPUT_BYTE: u32 = 12;
const SECONDS_PER_INPUT_MB: f64 = 2.0;

/// The limits on one call.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Limits {
    /// Fuel for any input. One unit is about one WebAssembly instruction.
    pub fuel: u64,
    /// Further fuel for each byte of input.
    pub fuel_per_byte: u64,
    /// Wall-clock seconds, time in host calls included.
    pub timeout_s: f64,
    /// Linear memory and tables, in total.
    pub memory_mb: u32,
    /// The result, and the arguments of any one host call.
    pub output_mb: u32,
    /// HTTP requests.
    pub requests: u32,
    /// The limits that were set explicitly, and so do not grow with the input.
    #[serde(skip)]
    explicit: LimitOverrides,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 1_000_000_000,
            fuel_per_byte: 2_000,
            timeout_s: 30.0,
            memory_mb: 1024,
            output_mb: 128,
            requests: 50,
            explicit: LimitOverrides::default(),
        }
    }
}

/// Changes to [`Limits`], from a manifest or from the operator.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct LimitOverrides {
    pub fuel: Option<u64>,
    pub fuel_per_byte: Option<u64>,
    pub timeout_s: Option<f64>,
    pub memory_mb: Option<u32>,
    pub output_mb: Option<u32>,
    pub requests: Option<u32>,
}

impl Limits {
    /// These limits with `changes` laid over them.
    #[must_use]
    pub fn with(self, changes: &LimitOverrides) -> Self {
        Self {
            fuel: changes.fuel.unwrap_or(self.fuel),
            fuel_per_byte: changes.fuel_per_byte.unwrap_or(self.fuel_per_byte),
            timeout_s: changes.timeout_s.unwrap_or(self.timeout_s),
            memory_mb: changes.memory_mb.unwrap_or(self.memory_mb).min(MAX_MEMORY_MB),
            output_mb: changes.output_mb.unwrap_or(self.output_mb).min(MAX_MEMORY_MB),
            requests: changes.requests.unwrap_or(self.requests),
            explicit: LimitOverrides {
                timeout_s: changes.timeout_s.or(self.explicit.timeout_s),
                memory_mb: changes.memory_mb.or(self.explicit.memory_mb),
                output_mb: changes.output_mb.or(self.explicit.output_mb),
                ..LimitOverrides::default()
            },
        }
    }

    /// The limits for a call with `input_bytes` of input. Only defaults grow.
    pub(crate) fn scale_for_input(self, input_bytes: usize) -> Self {
        let input_mb = u32::try_from(input_bytes / MB).unwrap_or(u32::MAX);
        let scale =
            |limit: u32, factor: u32| limit.max(input_mb.saturating_mul(factor)).min(MAX_MEMORY_MB);
        let scaled = Self {
            timeout_s: self.timeout_s.max(f64::from(input_mb) * SECONDS_PER_INPUT_MB),
            memory_mb: scale(self.memory_mb, MEMORY_PER_INPUT_BYTE),
            output_mb: scale(self.output_mb, OUTPUT_PER_INPUT_BYTE),
            ..self
        };
        scaled.with(&self.explicit)
    }

    pub(crate) fn fuel_for(&self, input_bytes: usize) -> u64 {
        self.fuel.saturating_add(self.fuel_per_byte.saturating_mul(input_bytes as u64))
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::try_from_secs_f64(self.timeout_s.max(0.0)).unwrap_or(Duration::MAX)
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        self.memory_mb as usize * MB
    }

    pub(crate) fn output_bytes(&self) -> usize {
        self.output_mb as usize * MB
    }
}

/// Totals a store's memories and tables, since wasmtime's own limits apply to each one alone.
pub(crate) struct MemoryMeter {
    limit: usize,
    used: usize,
}

/// The trap that [`MemoryMeter`] raises. A refusal would surface as an anonymous abort instead.
#[derive(Debug, thiserror::Error)]
#[error("memory limit")]
pub(crate) struct OutOfMemory;

/// The most memories and tables that one instance may have. The pool is sized from these.
pub(crate) const MAX_MEMORIES: u32 = 2;
pub(crate) const MAX_TABLES: u32 = 8;
pub(crate) const MAX_CORE_INSTANCES: u32 = 200;

impl MemoryMeter {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, used: 0 }
    }

    pub(crate) fn used(&self) -> usize {
        self.used
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let total = self.used.saturating_add(bytes);
        if total > self.limit {
            return Err(OutOfMemory.into());
        }
        self.used = total;
        Ok(true)
    }
}

impl wasmtime::ResourceLimiter for MemoryMeter {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to - from)
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow((to - from).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        MAX_CORE_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        MAX_TABLES as usize
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_limits_grow_with_a_large_input_only() {
        assert_eq!(Limits::default().scale_for_input(8 * MB), Limits::default());
        let scaled = Limits::default().scale_for_input(64 * MB);
        assert_eq!((scaled.memory_mb, scaled.output_mb, scaled.timeout_s), (3584, 768, 128.0));
        assert_eq!(Limits::default().scale_for_input(usize::MAX).memory_mb, MAX_MEMORY_MB);
    }

    #[test]
    fn explicit_limits_do_not_grow() {
        let manifest = LimitOverrides { memory_mb: Some(1024), ..LimitOverrides::default() };
        let operator = LimitOverrides { timeout_s: Some(5.0), ..LimitOverrides::default() };
        let scaled = Limits::default().with(&manifest).with(&operator).scale_for_input(64 * MB);
        assert_eq!((scaled.memory_mb, scaled.output_mb, scaled.timeout_s), (1024, 768, 5.0));
    }
}
