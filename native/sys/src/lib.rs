//! System calls that no library wraps safely. The engine forbids `unsafe`, so they have a crate of
//! their own. It is no part of the public interface.

#![deny(clippy::undocumented_unsafe_blocks)]

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;

/// Asks the kernel to start writing a range of the file to disk, and does not wait for that.
pub fn start_write_back(file: &File, range: Range<u64>) -> io::Result<()> {
    let (offset, length) = (range.start as i64, (range.end - range.start) as i64);
    // SAFETY: the call takes only numbers, and the descriptor stays open while it runs.
    let outcome = unsafe {
        libc::sync_file_range(file.as_raw_fd(), offset, length, libc::SYNC_FILE_RANGE_WRITE)
    };
    if outcome == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
