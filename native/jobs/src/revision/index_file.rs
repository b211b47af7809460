//! One file of an index's rows, which is read whole, with every replica.

use gridwright_catalog::checked_file::decoded;
use gridwright_catalog::manifest::Manifest;
use gridwright_catalog::names;
use gridwright_catalog::replicas::ReplicaRule;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::Split;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use gridwright_records::block::Destination;
use gridwright_records::file_split::{OpenSplit, Origin};
use gridwright_records::policy::{Placement, RecordPolicy};
use gridwright_records::source::{RecordForm, Source};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_storage::path::split_name;
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::schema::Schema;
use gridwright_tables::stored_rows::{StoredRow, StoredRows};
use serde::{Deserialize, Serialize};

use crate::steps::step::Item;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct IndexFile {
    pub split: Split,
    pub destination: Destination,
    /// `None` for `_skipped`, whose files are not counted apart.
    pub records: Option<u64>,
    /// It may be endless, which JSON cannot hold, and no task needs it.
    #[serde(skip)]
    pub region: Option<Region>,
    rule: Option<ReplicaRule>,
    is_staged: bool,
}

impl Item for IndexFile {
    fn splits(&self) -> Vec<Split> {
        let mut split = self.split.clone();
        if self.is_staged {
            split.file.path = names::staged(self.path());
        }
        vec![split]
    }

    fn cell(&self) -> Option<u32> {
        self.destination.cell()
    }
}

/// The names of the files that `IndexFile::all_of` gives for this version.
pub(crate) fn names_of_rows(state: &Manifest) -> impl Iterator<Item = &String> {
    let unplaced = state.unplaced.iter().filter(|it| it.records > 0).map(|it| &it.name);
    let skipped =
        state.history.skipped_files.iter().filter(|_| !state.data_format.is_for_other_tools());
    state.history.files.iter().map(|it| &it.name).chain(unplaced).chain(skipped)
}

/// The form in which the places of rows are known.
pub(crate) fn form_for(schema: &Schema) -> RecordForm {
    if schema.as_table().is_ok() { RecordForm::Numbered } else { RecordForm::Csv }
}

impl IndexFile {
    /// Those that can hold a row which is well formed. Only SpatialHadoop's format has such rows in `_skipped`.
    pub fn all_of(index: &Snapshot) -> Result<Vec<Self>> {
        let aside = |split, destination, records| Self {
            split,
            destination,
            records,
            region: None,
            rule: None,
            is_staged: false,
        };
        let mut all = Vec::new();
        for (file, region, rule) in index.files_meeting(None) {
            let own =
                aside(index.split(file, None)?, Destination::Cell(file.cell), Some(file.records));
            all.push(Self { region: Some(*region), rule, ..own });
        }
        for file in index.unplaced_files().iter().filter(|it| it.records > 0) {
            all.push(aside(index.unplaced_split(file)?, Destination::Unplaced, Some(file.records)));
        }
        if !index.format().is_for_other_tools() {
            all.extend(
                index.skipped_splits()?.into_iter().map(|it| aside(it, Destination::Skipped, None)),
            );
        }
        Ok(all)
    }

    /// Those that an append has written to `dir`, and that `part` describes.
    pub fn uncommitted(
        store: &Store,
        dir: &str,
        part: Manifest,
        is_staged: bool,
    ) -> Result<Vec<Self>> {
        let (mut index, suffix) = (Snapshot::unpublished(store, dir, part)?, names::staged(""));
        for entry in &mut index.listing {
            entry.name = entry.name.strip_suffix(&suffix).unwrap_or(&entry.name).into();
        }
        index.listing.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self::all_of(&index)?.into_iter().map(|it| Self { is_staged, ..it }).collect())
    }

    pub fn path(&self) -> &str {
        &self.split.file.path
    }

    pub fn name(&self) -> &str {
        split_name(self.path()).1
    }

    /// Whether the row counts, as exactly one of its copies does.
    pub fn has_first_copy(&self, row: &StoredRow) -> bool {
        match (&self.rule, row.placement) {
            (Some(rule), Placement::At(bounds)) => rule.reports(&bounds, &Rect::PLANE),
            _ => true,
        }
    }

    pub fn damaged(&self, problem: &str) -> Error {
        Error::damaged(self.path(), format!("{problem}; run `gridwright verify`"))
    }

    pub fn read(
        &self,
        store: &Store,
        schema: &Schema,
        progress: &Progress,
        each: impl FnMut(&StoredRows) -> Result<()>,
    ) -> Result<()> {
        let options = ReadOptions {
            form: form_for(schema),
            ..ReadOptions::new(schema, RecordPolicy::STORED)
        };
        let source = match self.is_staged {
            true => {
                let file = decoded(store.open(&names::staged(self.path()))?, self.path())?;
                self.split.source_of(
                    OpenSplit { store, split: &self.split.file, file, origin: Origin::Index },
                    options,
                )
            }
            false => self.split.open(store, options),
        };
        self.read_from(source?, progress, each)
    }

    pub fn read_from(
        &self,
        mut source: Box<dyn Source>,
        progress: &Progress,
        mut each: impl FnMut(&StoredRows) -> Result<()>,
    ) -> Result<()> {
        let (mut stored, is_cell) = (StoredRows::default(), self.destination.cell().is_some());
        while source.read(&mut stored)?.is_some() {
            progress.check()?;
            // A source keeps the order only among records that it places, and among those that it does not.
            if stored.rows.iter().any(|it| matches!(it.placement, Placement::At(_)) != is_cell) {
                return Err(self.damaged("a record belongs elsewhere"));
            }
            if !stored.rows.is_empty() {
                each(&stored)?;
            }
            stored.clear();
        }
        Ok(())
    }
}
