//! The calls through which PROJ reaches files. They open only the user's grids, and write nothing.
//!
//! A handle is a boxed `OpenGrid`, which PROJ owns from `open` until `close`.

use std::ffi::{c_char, c_int, c_longlong, c_ulonglong, c_void};
use std::io::{self, Read, Seek, SeekFrom};
use std::panic::catch_unwind;

use proj_sys::{PJ_CONTEXT, PROJ_FILE_API, PROJ_FILE_HANDLE, PROJ_OPEN_ACCESS};

use crate::grid_files::{OpenGrid, open_grid};

type Context = *mut PJ_CONTEXT;
type Handle = *mut PROJ_FILE_HANDLE;
type Unused = *mut c_void;

pub(crate) const FILE_CALLS: PROJ_FILE_API = PROJ_FILE_API {
    version: 1,
    open_cbk: Some(open),
    read_cbk: Some(read),
    write_cbk: Some(write),
    seek_cbk: Some(seek),
    tell_cbk: Some(tell),
    close_cbk: Some(close),
    exists_cbk: Some(refuse),
    mkdir_cbk: Some(refuse),
    unlink_cbk: Some(refuse),
    rename_cbk: Some(rename),
};

unsafe extern "C" fn open(
    _: Context,
    path: *const c_char,
    _: PROJ_OPEN_ACCESS,
    _: Unused,
) -> Handle {
    // SAFETY: PROJ gives a C string.
    let path = unsafe { std::ffi::CStr::from_ptr(path) }.to_string_lossy();
    let grid = catch_unwind(|| open_grid(&path)).ok().flatten();
    grid.map_or(std::ptr::null_mut(), |grid| Box::into_raw(Box::new(grid)).cast())
}

/// PROJ takes a short read for a damaged grid.
unsafe extern "C" fn read(
    _: Context,
    handle: Handle,
    buffer: *mut c_void,
    size: usize,
    _: Unused,
) -> usize {
    // SAFETY: the handle is open, and the buffer has room for `size` bytes, which are set first.
    let (grid, mut buffer) = unsafe {
        buffer.write_bytes(0, size);
        (&mut *handle.cast::<OpenGrid>(), std::slice::from_raw_parts_mut(buffer.cast::<u8>(), size))
    };
    io::copy(&mut grid.take(size as u64), &mut buffer).unwrap_or(0) as usize
}

unsafe extern "C" fn seek(
    _: Context,
    handle: Handle,
    offset: c_longlong,
    whence: c_int,
    _: Unused,
) -> c_int {
    let place = match whence {
        0 => SeekFrom::Start(offset as u64),
        1 => SeekFrom::Current(offset),
        _ => SeekFrom::End(offset),
    };
    // SAFETY: the handle is open.
    unsafe { &mut *handle.cast::<OpenGrid>() }.seek(place).is_ok().into()
}

unsafe extern "C" fn tell(_: Context, handle: Handle, _: Unused) -> c_ulonglong {
    // SAFETY: the handle is open.
    unsafe { &mut *handle.cast::<OpenGrid>() }.stream_position().unwrap_or(0)
}

unsafe extern "C" fn close(_: Context, handle: Handle, _: Unused) {
    // SAFETY: `open` made it, and PROJ closes it once.
    drop(unsafe { Box::from_raw(handle.cast::<OpenGrid>()) });
}

extern "C" fn write(_: Context, _: Handle, _: *const c_void, _: usize, _: Unused) -> usize {
    0
}

extern "C" fn refuse(_: Context, _: *const c_char, _: Unused) -> c_int {
    0
}

extern "C" fn rename(_: Context, _: *const c_char, _: *const c_char, _: Unused) -> c_int {
    0
}
