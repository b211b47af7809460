//! Reads a new file as a query would, before any old file is dropped for it.

use std::io;
use std::sync::Arc;

use gridwright_catalog::checked_file::{checked, decoded};
use gridwright_catalog::commit::fragment::TaskFile;
use gridwright_records::batch::{Batch, BatchSink, SetAside};
use gridwright_records::block::Destination;
use gridwright_records::file_split::{OpenSplit, Origin};
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::checksum::PieceChecks;
use gridwright_storage::store::Store;
use gridwright_tables::cell_format::StoredFile;
use gridwright_tables::formats::{Format, open_source};
use gridwright_tables::input::ReadOptions;
use gridwright_tables::schema::Schema;

use super::activity::Activity;

struct Counter(u64);

impl BatchSink for Counter {
    fn take(&mut self, batch: Batch) -> Result<()> {
        self.0 += batch.boxes.len() as u64;
        Ok(())
    }

    fn set_aside(&mut self, _: &[u8], _: SetAside) -> Result<()> {
        self.0 += 1;
        Ok(())
    }
}

/// Fails unless the file at `path` has the bytes and the number of records that were `written`.
pub(crate) fn read_back(
    store: &Store,
    path: &str,
    written: &TaskFile,
    format: Format,
    schema: Option<&Schema>,
    activity: &Activity,
) -> Result<()> {
    // Its name, which shows its codec, is not yet that of its path.
    let file = decoded(store.open(path)?, &written.name)?;
    let mut file = written
        .pieces
        .iter()
        .fold(file, |file, it| checked(file, Arc::new(PieceChecks::new(it.clone()))));
    if written.destination == Destination::Skipped {
        return io::copy(&mut file, &mut io::sink()).map(drop).map_err(Error::io("read", path));
    }
    let size = store.existing(path)?.size;
    let stored = StoredFile { path: written.name.clone(), size, record_bytes: written.size };
    let split = format.split(&stored, schema)?;
    // Every column of a table is decoded, but its rows need not be made of them.
    let (schema, form) = (schema.filter(|_| !format.stores_text()), RecordForm::Numbered);
    let options = ReadOptions { schema, form, ..ReadOptions::UNPARSED };
    let open = OpenSplit { store, split: &split, file, origin: Origin::Index };
    let (mut source, mut found) = (open_source(open, options)?, Counter(0));
    while source.read(&mut found)?.is_some() {
        activity.note().map_err(Error::io("read", path))?;
    }
    if found.0 != written.records {
        let problem =
            format!("it gives {} records back, and {} were written", found.0, written.records);
        return Err(Error::damaged(path, format!("{problem}, so it replaces nothing")));
    }
    Ok(())
}
