//! Code for processors beyond the baseline, chosen at run time. Calling it is `unsafe`, which the
//! other crates forbid, so it has a crate of its own. It is no part of the public interface.

#![deny(clippy::undocumented_unsafe_blocks)]

#[cfg(target_arch = "x86_64")]
mod avx2;

mod point_line;

pub use point_line::PointLine;

/// Puts some lines from the start of `text` into `found`, and says how many. It may stop at any line,
/// and does at one that is not `-?d{1,7}.d{1,8}`, `separator`, `-?d{1,7}.d{1,8}`, LF.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn leading_points(text: &[u8], separator: u8, found: &mut [PointLine]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if avx2::is_available() {
        // SAFETY: the processor has the function's features.
        return unsafe { avx2::leading_points(text, separator, found) };
    }
    0
}
