//! Opens an SQLite database in any file that can be read, on HDFS and S3 too. It is no part of the
//! public interface.
//!
//! SQLite reaches files through a "virtual file system", which needs `unsafe`. Ours declares the file
//! immutable, so SQLite takes no lock, and neither reads nor makes a journal beside it. Its temporary
//! files go to the usual one.
//!
//! SQLite owns an `OpenFile` from `open_file` until `close`, and that holds one count of the `Shared`.

#![deny(clippy::undocumented_unsafe_blocks)]

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::{self, BufReader, Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use rusqlite::config::DbConfig;
use rusqlite::ffi::{self, sqlite3_file, sqlite3_io_methods, sqlite3_vfs};
use rusqlite::{Connection, OpenFlags};

const NAME: &CStr = c"gridwright";

pub trait File: Read + Seek + Send {}

impl<T: Read + Seek + Send> File for T {}

struct Source {
    file: BufReader<Box<dyn File>>,
    /// `None` after a failure.
    position: Option<i64>,
    size: i64,
    /// SQLite passes on only a code.
    failure: Option<io::Error>,
}

type Shared = Mutex<Source>;

fn lock(shared: &Shared) -> MutexGuard<'_, Source> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Source {
    fn read_at(&mut self, offset: i64, buffer: &mut [u8]) -> io::Result<()> {
        match self.position.take() {
            Some(position) => self.file.seek_relative(offset - position)?,
            None => _ = self.file.seek(io::SeekFrom::Start(offset as u64))?,
        }
        self.file.read_exact(buffer)?;
        self.position = Some(offset + buffer.len() as i64);
        Ok(())
    }
}

pub struct Database {
    pub connection: Connection,
    source: Arc<Shared>,
}

thread_local! {
    /// The file of the database that this thread is opening.
    static OPENING: Cell<Option<Arc<Shared>>> = const { Cell::new(None) };
}

impl Database {
    /// For a `file` of so many bytes, whose schema is not trusted.
    pub fn open(file: impl File + 'static, size: u64) -> io::Result<Self> {
        const BUFFER: usize = 32 * 1024;
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(register);
        let file = BufReader::with_capacity(BUFFER, Box::new(file) as _);
        let source =
            Arc::new(Mutex::new(Source { file, position: None, size: size as i64, failure: None }));
        OPENING.set(Some(source.clone()));
        let connection = connect();
        OPENING.take();
        let failed = |cause| {
            lock(&source)
                .failure
                .take()
                .unwrap_or_else(|| io::Error::new(io::ErrorKind::InvalidData, cause))
        };
        Ok(Self { connection: connection.map_err(failed)?, source })
    }

    /// Why the file could not be read, if that is what made a call fail.
    pub fn take_failure(&self) -> Option<io::Error> {
        lock(&self.source).failure.take()
    }
}

fn connect() -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags_and_vfs("/input", flags, NAME)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    // Otherwise a quoted name that no column has would be taken for a string.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.pragma_update(None, "cell_size_check", true).map(|()| connection)
}

#[repr(C)]
struct OpenFile {
    base: sqlite3_file,
    source: *const Shared,
}

fn usual_file_system() -> *mut sqlite3_vfs {
    // SAFETY: a null name asks for the default, and the call starts the library if need be.
    unsafe { ffi::sqlite3_vfs_find(std::ptr::null()) }
}

/// If it fails, opening a database fails, and says that the file system is missing.
fn register() {
    // SQLite counts its memory under one lock, which threads would queue for.
    // SAFETY: this option takes one integer, and is refused if the library has been started.
    unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0 as c_int) };
    // SAFETY: SQLite's own file systems live as long as the process does.
    let Some(&usual) = (unsafe { usual_file_system().as_ref() }) else { return };
    let own = sqlite3_vfs {
        zName: NAME.as_ptr(),
        szOsFile: usual.szOsFile.max(size_of::<OpenFile>() as c_int),
        pNext: std::ptr::null_mut(),
        xOpen: Some(open_file),
        ..usual
    };
    // SAFETY: it is leaked, so it outlives every use.
    unsafe { ffi::sqlite3_vfs_register(Box::leak(Box::new(own)), 0) };
}

unsafe extern "C" fn open_file(
    _: *mut sqlite3_vfs,
    name: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    out_flags: *mut c_int,
) -> c_int {
    // SAFETY: `file` has room for `szOsFile` bytes, which is enough for either file system, and
    // `out_flags` is null or valid.
    unsafe {
        (*file).pMethods = std::ptr::null();
        if flags & ffi::SQLITE_OPEN_MAIN_DB == 0 {
            let usual = usual_file_system();
            return (*usual)
                .xOpen
                .map_or(ffi::SQLITE_CANTOPEN, |open| open(usual, name, file, flags, out_flags));
        }
        let Some(source) = OPENING.take() else { return ffi::SQLITE_CANTOPEN };
        let base = sqlite3_file { pMethods: &METHODS };
        file.cast::<OpenFile>().write(OpenFile { base, source: Arc::into_raw(source) });
        if let Some(out_flags) = out_flags.as_mut() {
            *out_flags = flags;
        }
    }
    ffi::SQLITE_OK
}

static METHODS: sqlite3_io_methods = sqlite3_io_methods {
    iVersion: 1,
    xClose: Some(close),
    xRead: Some(read),
    xWrite: Some(refuse_write),
    xTruncate: Some(refuse_truncate),
    xSync: Some(do_nothing),
    xFileSize: Some(file_size),
    xLock: Some(do_nothing),
    xUnlock: Some(do_nothing),
    xCheckReservedLock: Some(is_reserved),
    xFileControl: Some(control),
    xSectorSize: None,
    xDeviceCharacteristics: Some(characteristics),
    xShmMap: None,
    xShmLock: None,
    xShmBarrier: None,
    xShmUnmap: None,
    xFetch: None,
    xUnfetch: None,
};

unsafe extern "C" fn close(file: *mut sqlite3_file) -> c_int {
    // SAFETY: `open_file` made the pointer from an `Arc`, and SQLite closes a file once.
    drop(unsafe { Arc::from_raw((*file.cast::<OpenFile>()).source) });
    ffi::SQLITE_OK
}

unsafe extern "C" fn read(
    file: *mut sqlite3_file,
    buffer: *mut c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: the file is open, and the buffer has room for `length` bytes, which are set here.
    let (mut source, buffer) = unsafe {
        buffer.write_bytes(0, length as usize);
        (
            lock(&*(*file.cast::<OpenFile>()).source),
            std::slice::from_raw_parts_mut(buffer.cast(), length as usize),
        )
    };
    // SQLite would take the zeros of a short read for data, so the end of the file is an error too.
    let outcome = catch_unwind(AssertUnwindSafe(|| source.read_at(offset, buffer)));
    match outcome.unwrap_or_else(|_| Err(io::Error::other("its reader panicked"))) {
        Ok(()) => ffi::SQLITE_OK,
        Err(error) => {
            source.failure = Some(error);
            ffi::SQLITE_IOERR_READ
        }
    }
}

unsafe extern "C" fn file_size(file: *mut sqlite3_file, size: *mut i64) -> c_int {
    // SAFETY: the file is open, and `size` is valid.
    unsafe { *size = lock(&*(*file.cast::<OpenFile>()).source).size };
    ffi::SQLITE_OK
}

unsafe extern "C" fn is_reserved(_: *mut sqlite3_file, answer: *mut c_int) -> c_int {
    // SAFETY: `answer` is valid.
    unsafe { *answer = 0 };
    ffi::SQLITE_OK
}

extern "C" fn refuse_write(_: *mut sqlite3_file, _: *const c_void, _: c_int, _: i64) -> c_int {
    ffi::SQLITE_READONLY
}

extern "C" fn refuse_truncate(_: *mut sqlite3_file, _: i64) -> c_int {
    ffi::SQLITE_READONLY
}

extern "C" fn do_nothing(_: *mut sqlite3_file, _: c_int) -> c_int {
    ffi::SQLITE_OK
}

extern "C" fn control(_: *mut sqlite3_file, _: c_int, _: *mut c_void) -> c_int {
    ffi::SQLITE_NOTFOUND
}

extern "C" fn characteristics(_: *mut sqlite3_file) -> c_int {
    ffi::SQLITE_IOCAP_IMMUTABLE
}

#[cfg(test)]
mod tests {
    use super::*;

    fn database_bytes() -> Vec<u8> {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("a.db");
        let sql = "PRAGMA journal_mode = WAL; CREATE TABLE t AS
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9000) SELECT i FROM n";
        Connection::open(&path).unwrap().execute_batch(sql).unwrap();
        std::fs::read(path).unwrap()
    }

    #[test]
    fn a_database_is_read_and_cannot_be_changed() {
        let bytes = database_bytes();
        let database = Database::open(io::Cursor::new(bytes.clone()), bytes.len() as u64).unwrap();
        database.connection.execute_batch("CREATE TEMP TABLE copy AS SELECT * FROM t").unwrap();
        assert_eq!(
            database.connection.query_row("SELECT sum(i) FROM copy", [], |it| it.get(0)),
            Ok(40_504_500)
        );
        assert!(database.connection.execute_batch("DELETE FROM t").is_err());
    }

    #[test]
    fn a_file_that_ends_early_is_a_failure() {
        let bytes = database_bytes();
        let database =
            Database::open(io::Cursor::new(bytes[..bytes.len() - 9].to_vec()), bytes.len() as u64)
                .unwrap();
        assert!(
            database
                .connection
                .query_row("SELECT sum(i) FROM t", [], |it| it.get::<_, i64>(0))
                .is_err()
        );
        assert_eq!(database.take_failure().unwrap().kind(), io::ErrorKind::UnexpectedEof);
    }
}
