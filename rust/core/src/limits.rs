//! The sizes past which input is refused, and allocation that fails with an error instead of an abort.

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// States in one game.
pub const STATES: u64 = 100_000_000;
/// Legal actions of one player in one state.
pub const ACTIONS: u64 = u16::MAX as u64;
/// Entries, and also outcomes, in one game or agent.
pub const ENTRIES: u64 = 2_000_000_000;
/// Values of the noise of known dynamics.
pub const NOISE_VALUES: u64 = 1024;
/// Environments that share one agent.
pub const ENVIRONMENTS: u64 = 1_000_000;
/// Steps in a horizon.
pub const HORIZON: u64 = 1_000_000;
/// Horizon times states, in one solve.
pub const STATE_STEPS: u64 = 2_000_000_000;
/// The bytes of the mixed strategies for all steps of a horizon, in one solve.
pub const MIXED_STRATEGY_BYTES: u64 = 2_000_000_000;
/// Horizon times the states that have appeared, in one agent's plan.
pub const PLAN_STATE_STEPS: u64 = 200_000_000;
/// Bytes that planning in a factored game may take.
pub const FACTORED_BYTES: u64 = 8_000_000_000;
/// Coordinates in a real-valued state.
pub const DIMENSIONS: usize = 8;
/// The absolute value of a coordinate, so that no sum of them overflows.
pub const COORDINATE: f64 = 1e150;
/// The absolute value of a reward times the steps that it can be summed over.
pub const VALUE: f64 = 2e306;

/// Refuses `count` of `what` when it is above `limit`.
#[inline]
pub fn within(what: &str, count: u64, limit: u64) -> Result<()> {
    if count > limit {
        return Err(Error::TooLarge(format!("{what}: {count} is above the limit of {limit}")));
    }
    Ok(())
}

/// Refuses a job that will need more `bytes` than can be had, before its many small allocations could abort.
pub fn afford(bytes: usize) -> Result<()> {
    // The pages are never touched, so this costs a system call at most.
    Ok(std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes)?)
}

/// A pool of `threads`, if there are several and memory for them besides the `bytes` of their job.
pub(crate) fn thread_pool(threads: usize, bytes: usize) -> Option<ThreadPool> {
    // A thread's stack, and the address space that the C library sets aside for its heap.
    const PER_THREAD: usize = 66 << 20;
    let is_worthwhile = threads > 1 && afford(bytes.saturating_add(threads.saturating_mul(PER_THREAD))).is_ok();
    is_worthwhile.then(|| ThreadPoolBuilder::new().num_threads(threads).build().ok()).flatten()
}

/// `Vec::resize` that reports a failed allocation.
pub(crate) fn resize<T: Clone>(items: &mut Vec<T>, len: usize, value: T) -> Result<()> {
    items.try_reserve(len.saturating_sub(items.len()))?;
    items.resize(len, value);
    Ok(())
}

/// `vec![value; len]` that reports a failed allocation.
pub fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    resize(&mut items, len, value)?;
    Ok(items)
}

/// Concatenates `parts`, and reports a failed allocation.
pub(crate) fn concat<'a, T: Copy + 'a>(parts: impl Iterator<Item = &'a Vec<T>> + Clone) -> Result<Vec<T>> {
    let mut all = Vec::new();
    all.try_reserve_exact(parts.clone().map(Vec::len).sum())?;
    parts.for_each(|part| all.extend_from_slice(part));
    Ok(all)
}
