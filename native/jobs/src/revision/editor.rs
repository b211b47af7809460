//! Writes one file of an index anew: without its marked rows, and with the new columns.

use gridwright_catalog::commit::fragment::Fragment;
use gridwright_catalog::log::transaction::Transaction;
use gridwright_geometry::rect::Rect;
use gridwright_partition::sindex::Sindex;
use gridwright_records::block::{Block, RECORD_END};
use gridwright_records::codec::Codec;
use gridwright_records::policy::Placement;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_tables::erased_categories::Categories;
use gridwright_tables::formats::{Edit, Format, lists_any_of};
use gridwright_tables::results::sink::refusal;
use gridwright_tables::schema::Schema;
use gridwright_text::arrangement::Arrangement;
use serde::{Deserialize, Serialize};

use super::index_file::IndexFile;
use super::marks::{MarkedFile, Marks};
use crate::build::plan::Plan;
use crate::build::settings::{BuildSettings, only_cell};
use crate::output::cell_files::CellFiles;
use crate::steps::step::{Context, Step};
use crate::writer::options::RecordSettings;

#[derive(Serialize, Deserialize)]
pub(crate) struct Editor {
    old: Schema,
    new: Schema,
    erased: Categories,
    format: Format,
    sindex: Sindex,
    /// These two are the transaction's.
    commit: String,
    is_staged: bool,
}

/// Whether every file must be written anew, since other tools take the schema of one for that of all.
pub(crate) fn changes_columns(old: &Schema, new: &Schema) -> bool {
    match (old, new) {
        (Schema::Table(old), Schema::Table(new)) => !old.is_stored_like(new),
        _ => old.header() != new.header(),
    }
}

impl Step for Editor {
    const NAME: &str = "rewrite files";
    type Item = MarkedFile;
    /// `None` if the file stays as it is.
    type Outcome = Option<Fragment>;

    fn run(&self, marked: &MarkedFile, context: &Context) -> Result<Option<Fragment>> {
        let split = &marked.file.split;
        let differs = marked.marks.is_some()
            || changes_columns(&self.old, &self.new)
            || lists_any_of(split.open_file(context.store)?, &self.erased)?;
        let fragment = differs.then(|| self.rewrite(marked, context)).transpose()?;
        context.progress.advance(split.file.size() as usize).map(|()| fragment)
    }
}

impl Editor {
    pub fn new(transaction: &Transaction, old: Schema, new: Schema, erased: Categories) -> Self {
        let Transaction { state, id, .. } = transaction;
        let (format, sindex) = (state.data_format, state.partitioning.sindex);
        Self {
            old,
            new,
            erased,
            format,
            sindex,
            commit: id.clone(),
            is_staged: transaction.is_staged(),
        }
    }

    /// Whether a file may differ though none of its rows is to go.
    pub fn may_change_any_file(&self) -> bool {
        changes_columns(&self.old, &self.new) || !self.erased.is_empty()
    }

    /// Those of the task with this number. Without a file that they replace, they are one without rows.
    fn new_files(
        &self,
        task: usize,
        old: Option<&IndexFile>,
        context: &Context,
    ) -> Result<CellFiles> {
        let store = context.store;
        let own_codec = old.filter(|_| self.format.stores_text()).map(|it| Codec::of(it.name()));
        let records = RecordSettings {
            compress: own_codec,
            durability: store.durability,
            ..RecordSettings::default()
        };
        let settings = BuildSettings {
            reads_back: true,
            is_addition: old.is_some(),
            prefix: format!("{}-{task}", self.commit),
            ..BuildSettings::new(records, 1)
        };
        let cell = only_cell(self.sindex, old.and_then(|it| it.destination.cell()).unwrap_or(1));
        let mut output = Plan::new(self.format, self.new.clone(), cell, &settings).writer().output;
        (output.is_staged, output.needs_receipts, output.carries_cells) =
            (self.is_staged, false, false);
        CellFiles::create(store, context.files_dir, output, context.memory / 2, 1)
    }

    /// It stands for the columns of a table that has no rows.
    pub fn write_empty(&self, task: usize, context: &Context) -> Result<Fragment> {
        self.new_files(task, None, context)?.finish(&mut || context.progress.check())
    }

    fn rewrite(&self, marked: &MarkedFile, context: &Context) -> Result<Fragment> {
        let (file, marks, store) = (&marked.file, &marked.load_marks(context)?, context.store);
        let files = self.new_files(marked.number, Some(file), context)?;
        let fragment = match (&self.old, &self.new) {
            (Schema::Table(old), Schema::Table(new)) => {
                let is_marked = &|place| marks.has(place);
                let edit = Edit {
                    old,
                    new,
                    is_removed: (marks.rows() > 0).then_some(is_marked),
                    erased: &self.erased,
                };
                let open = || context.progress.check().and_then(|()| file.split.open_file(store));
                let written = files.finish_with(file.destination, &|out| {
                    edit.write(open().map_err(refusal)?, out)
                });
                written.map_err(|error| file.split.explain(store, error))?
            }
            _ => self
                .copy_lines(file, marks, &files, context)
                .and_then(|()| files.finish(&mut || context.progress.check()))?,
        };
        let read = marks.rows() + fragment.files.iter().map(|it| it.records).sum::<u64>();
        match file.records.filter(|&it| it != read) {
            Some(records) => {
                Err(file.damaged(&format!("it has {read} records, and should have {records}")))
            }
            None => Ok(fragment),
        }
    }

    fn copy_lines(
        &self,
        file: &IndexFile,
        marks: &Marks,
        files: &CellFiles,
        context: &Context,
    ) -> Result<()> {
        /// The records of a block go to one file, so it must be small beside the memory for a tree.
        const BLOCK_RECORDS: usize = 1024;
        let (layout, mut bytes) = (self.new.as_text()?, Vec::new());
        let own_names = self.old.as_text()?.header_names();
        let arrangement =
            changes_columns(&self.old, &self.new).then(|| Arrangement::new(layout, &own_names));
        file.read(context.store, &self.new, context.progress, |stored| {
            let kept = Vec::from_iter((0..stored.rows.len()).filter(|&at| !marks.has(stored.rows[at].place)));
            for some in kept.chunks(BLOCK_RECORDS) {
                let mut bounds = Rect::EMPTY;
                bytes.clear();
                for (row, line) in some.iter().map(|&at| (&stored.rows[at], stored.records.get(at))) {
                    match arrangement.as_ref().filter(|_| !row.is_malformed()) {
                        Some(arrangement) => arrangement.write(layout, line, &mut bytes).map_err(|cause| {
                            Error::input(file.path(), format!("{cause}, in {:?}, so it cannot gain columns; delete that record", excerpt(line)))
                        })?,
                        None => bytes.extend_from_slice(line),
                    }
                    bytes.push(RECORD_END);
                    if let Placement::At(own) = &row.placement {
                        bounds = bounds.union(own);
                    }
                }
                let (destination, records) = (file.destination, some.len() as u32);
                files.append(Block { destination, records, replicas: 0, bounds, bytes: &bytes })?;
            }
            Ok(())
        })
    }
}
