//! Sees whether a reader's records fit degrees in either order, and finds the first that needs the other.

use gridwright_catalog::commit::axis_order::{self, OrderTally};
use gridwright_catalog::split::Split;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_records::batch::{Batch, BatchSink, EachRecord, SetAside};
use gridwright_records::doubts::Doubts;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_text::input::UnnamedPoint;

pub(crate) struct OrderWatch {
    tally: OrderTally,
    /// The one being read, until a record needs the other order.
    split: Option<Split>,
}

impl OrderWatch {
    pub fn new(point: UnnamedPoint) -> Self {
        Self { tally: OrderTally::new(point), split: None }
    }

    pub fn begin(&mut self, split: Split) {
        if !self.tally.needs_swap {
            self.split = Some(split);
        }
    }

    pub fn add(&mut self, boxes: &[Rect]) {
        self.tally.add(boxes);
    }

    /// A batch does not know its lines, so the split is read again, up to the record.
    pub fn finish(mut self, store: &Store, mut options: ReadOptions) -> Result<OrderTally> {
        let Some(split) =
            self.split.filter(|_| self.tally.needs_swap && !self.tally.rules_out_swap)
        else {
            return Ok(self.tally);
        };
        let guessed_order = Some(self.tally.point.columns);
        options.policy.doubts =
            Doubts { expects_degrees: true, guessed_order, ..options.policy.doubts };
        let mut source =
            split.open(store, ReadOptions { form: RecordForm::Geometry, ..options })?;
        loop {
            match source.read(&mut EachRecord(|_: &[u8]| Ok(()))) {
                Ok(Some(_)) => {}
                Err(Error::Record {
                    place, cause: Malformed::LatitudeFirst(_), excerpt, ..
                }) => {
                    self.tally.first = Some((split.file.path, split.file.start, place, excerpt));
                    return Ok(self.tally);
                }
                ended => return ended.map(|_| self.tally),
            }
        }
    }

    /// For a question, which has no commit to stop. Most input settles the matter in its first lines.
    pub fn check_first(
        mut self,
        store: &Store,
        splits: &[Split],
        options: ReadOptions,
        progress: &Progress,
    ) -> Result<()> {
        for split in splits {
            self.begin(split.clone());
            let mut source =
                split.open(store, ReadOptions { form: RecordForm::Geometry, ..options })?;
            while source.read(&mut self)?.is_some() {
                progress.check()?;
                if self.tally.rules_out_swap {
                    return Ok(());
                }
            }
        }
        axis_order::check([self.finish(store, options)?].into_iter())
    }
}

impl BatchSink for OrderWatch {
    fn take(&mut self, batch: Batch) -> Result<()> {
        self.add(batch.boxes);
        Ok(())
    }

    fn set_aside(&mut self, _: &[u8], _: SetAside) -> Result<()> {
        Ok(())
    }
}
