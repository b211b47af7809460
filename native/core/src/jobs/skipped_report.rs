//! The records that an index has set aside, with the causes.

use super::split::SplitKind;
use crate::error::Result;
use crate::formats::batch::EachRecord;
use crate::formats::schema::NO_GEOMETRY;
use crate::formats::source::{ReadOptions, RecordForm};
use crate::table::index::Index;

impl Index {
    /// Gives `each` lines of a cause, a tab and a record.
    #[doc(hidden)]
    pub fn report_skipped(&self, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        for split in self.set_aside_splits()? {
            let options = ReadOptions { form: RecordForm::Csv, ..ReadOptions::UNPARSED };
            let (schema, mut source) = (self.schema()?, split.open(&self.store, options)?);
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
}
