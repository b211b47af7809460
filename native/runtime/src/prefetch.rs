//! Hints to the processor's cache, for reads and writes that it cannot foresee.

/// Starts to fetch `items[at]`, if there is one.
#[inline(always)]
pub fn prefetch<T>(items: &[T], at: usize) {
    if let Some(_item) = items.get(at) {
        #[cfg(target_arch = "x86_64")]
        safe_arch::prefetch_t0(_item);
    }
}
