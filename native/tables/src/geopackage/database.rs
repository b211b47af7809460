//! The SQLite database of a GeoPackage, whose errors name its file.

use gridwright_records::unreadable::{read_error, unreadable};
use gridwright_runtime::error::Result;
use gridwright_sqlite::Database;
use gridwright_storage::reader::{Reader, Seekable};
use rusqlite::{Connection, Params, Row};

pub(crate) struct GeoPackage {
    pub path: String,
    database: Database,
}

/// A name as SQL spells one, whatever characters it has.
pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl GeoPackage {
    pub fn open(file: Reader, path: &str, size: u64) -> Result<Self> {
        let database =
            Database::open(Seekable(file, size), size).map_err(|cause| read_error(path, cause))?;
        let opened = Self { path: path.into(), database };
        let page_size: u64 =
            opened.call(|it| it.pragma_query_value(None, "page_size", |row| row.get(0)))?;
        if size.is_multiple_of(page_size) {
            Ok(opened)
        } else {
            Err(unreadable(path, "it ends within a page"))
        }
    }

    pub fn call<T>(&self, call: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        call(&self.database.connection).map_err(|cause| match self.database.take_failure() {
            Some(failure) => read_error(&self.path, failure),
            None => unreadable(&self.path, cause),
        })
    }

    pub fn all<T>(
        &self,
        sql: &str,
        values: impl Params,
        each: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.call(|it| it.prepare(sql)?.query_map(values, each)?.collect())
    }
}
