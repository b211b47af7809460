//! What the records at the start of some splits show, or as many of them as it takes.

use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::Split;
use gridwright_crs::Crs;
use gridwright_geometry::rect::Rect;
use gridwright_records::batch::{Batch, BatchSink, SetAside};
use gridwright_records::policy::RecordPolicy;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::Result;
use gridwright_runtime::parallel;
use gridwright_runtime::progress::Progress;
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::rows::column_types::ColumnTypes;
use gridwright_tables::rows::from_text::{AsRows, RowMaker};
use gridwright_tables::schema::Schema;

use crate::matching::Reread;

/// So many show a table's width and SRID.
pub(crate) const FIRST_RECORDS: usize = 200;

/// That of an index whose records have this schema. An older index of text has it only in their SRIDs.
pub(crate) fn crs_of_index(index: &Snapshot, schema: &Schema) -> Result<Crs> {
    if let Some(chosen) = &index.columns.crs {
        return Ok(chosen.clone());
    }
    let may_have_srids =
        schema.as_text().is_ok_and(|it| it.crs.is_none() && !it.columns.are_coordinates());
    let Some(file) = index.files().first().filter(|_| may_have_srids) else {
        return Ok(schema.known_crs());
    };
    let (splits, options) =
        ([index.split(file, None)?], ReadOptions::new(schema, RecordPolicy::STORED));
    let types = column_types(&index.store, index.dir(), &splits, options, FIRST_RECORDS)?;
    types.crs(schema.as_text()?)
}

/// The box of the records, or of the first ones as soon as it `is_enough`. `None` if there are none.
pub(crate) fn extent_until(
    store: &Store,
    splits: &[Split],
    options: ReadOptions,
    is_enough: impl Fn(&Rect) -> bool,
) -> Result<Option<Rect>> {
    struct Extent(Option<Rect>);
    impl BatchSink for Extent {
        fn take(&mut self, batch: Batch) -> Result<()> {
            self.0 = Rect::around(batch.boxes.iter().copied().chain(self.0));
            Ok(())
        }

        fn set_aside(&mut self, _: &[u8], _: SetAside) -> Result<()> {
            Ok(())
        }
    }
    let mut extent = Extent(None);
    for split in splits {
        let mut source =
            split.open(store, ReadOptions { form: RecordForm::Geometry, ..options })?;
        while source.read(&mut extent)?.is_some() {
            if extent.0.as_ref().is_some_and(&is_enough) {
                return Ok(extent.0);
            }
        }
    }
    Ok(extent.0)
}

/// What about so many records of text show of its columns.
fn column_types(
    store: &Store,
    name: &str,
    splits: &[Split],
    options: ReadOptions,
    records: usize,
) -> Result<ColumnTypes> {
    struct Counter(usize);
    impl BatchSink for Counter {
        fn take(&mut self, batch: Batch) -> Result<()> {
            self.0 += batch.boxes.len();
            Ok(())
        }

        fn set_aside(&mut self, _: &[u8], _: SetAside) -> Result<()> {
            Ok(())
        }
    }
    let Some(Schema::Text(layout)) = options.schema else { return Ok(ColumnTypes::default()) };
    let (mut maker, mut seen) = (RowMaker::new(layout), Counter(0));
    for split in splits {
        let mut source = split.open(store, options)?;
        while source.read(&mut AsRows { maker: &mut maker, name, sink: &mut seen })?.is_some() {
            if seen.0 >= records {
                return Ok(maker.types);
            }
        }
    }
    Ok(maker.types)
}

/// Finds the types of one input's text.
pub(crate) struct TypeFinder<'a> {
    pub input: Reread<'a>,
    /// Whether a condition may leave out a record that is malformed, which is then no error yet.
    pub has_condition: bool,
    pub threads: usize,
    pub progress: &'a Progress,
}

impl TypeFinder<'_> {
    /// What the first records show, or all of them.
    pub fn find(&self, of_all: bool) -> Result<ColumnTypes> {
        let Reread { store, name, splits, mut options } = self.input;
        options.policy.skip_bad |= self.has_condition;
        if !of_all {
            return column_types(store, name, splits, options, FIRST_RECORDS);
        }
        let (splits, mut all) = (
            Split::divide(splits, Split::SIZE_FOR_THREADS),
            column_types(store, name, &[], options, 0)?,
        );
        let parts =
            parallel::fold(self.threads, splits.len(), ColumnTypes::default, |types, at| {
                self.progress.check()?;
                column_types(store, name, &splits[at..=at], options, usize::MAX)
                    .map(|it| types.absorb(it))
            })?;
        parts.into_iter().for_each(|types| all.absorb(types));
        Ok(all)
    }
}
