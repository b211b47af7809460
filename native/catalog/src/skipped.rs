//! The `_skipped` files: records as the input had them, in every format.

use gridwright_records::batch::EachRecord;
use gridwright_records::file_split::{FileSplit, OpenSplit, Origin};
use gridwright_records::framing::TextFraming;
use gridwright_runtime::error::Result;
use gridwright_storage::Entry;
use gridwright_storage::path::join;
use gridwright_storage::store::Store;
use gridwright_tables::formats::open_source;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::schema::Schema;

use crate::names;

pub(crate) fn skipped_files(
    dir: &str,
    listing: &[Entry],
    schema: Option<&Schema>,
) -> impl Iterator<Item = FileSplit> {
    let framing = TextFraming::of(schema.and_then(Schema::record_syntax), None);
    let files = listing.iter().filter(|entry| names::is_skipped(&entry.name) && !entry.is_dir);
    files.map(move |entry| framing.split(&join(dir, &entry.name), 0, entry.size))
}

fn count_records(store: &Store, split: &FileSplit) -> Result<u64> {
    let open = OpenSplit { store, split, file: store.open(&split.path)?, origin: Origin::Index };
    let (mut source, mut count) = (open_source(open, ReadOptions::UNPARSED)?, 0);
    let mut counter = EachRecord(|_: &[u8]| {
        count += 1;
        Ok(())
    });
    while source.read(&mut counter)?.is_some() {}
    Ok(count)
}

pub fn count_skipped(
    store: &Store,
    dir: &str,
    listing: &[Entry],
    schema: Option<&Schema>,
) -> Result<u64> {
    skipped_files(dir, listing, schema).map(|split| count_records(store, &split)).sum()
}
