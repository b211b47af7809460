//! The records that an index has set aside, with the causes.

use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::SplitKind;
use gridwright_records::batch::EachRecord;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::Result;
use gridwright_tables::input::ReadOptions;
use gridwright_text::record_schema::NO_GEOMETRY;

/// Gives `each` lines of a cause, a tab and a record.
pub fn report_skipped(index: &Snapshot, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    for split in index.set_aside_splits()? {
        let options = ReadOptions { form: RecordForm::Csv, ..ReadOptions::UNPARSED };
        let (schema, mut source) = (index.schema()?, split.open(&index.store, options)?);
        let mut report = EachRecord(|record: &[u8]| {
            let cause = match split.kind {
                SplitKind::Skipped => schema.cause_of_skipped(record),
                _ => Some(NO_GEOMETRY.into()),
            };
            let cause = cause.unwrap_or_else(|| {
                "it is outside --valid, or an earlier index set it aside".into()
            });
            each(&[cause.as_bytes(), b"\t", record, b"\n"].concat())
        });
        while source.read(&mut report)?.is_some() {}
    }
    Ok(())
}
