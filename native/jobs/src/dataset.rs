//! One path that a question is asked of: raw input in any form, or an index.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::Split;
use gridwright_catalog::version::Version;
use gridwright_crs::Crs;
use gridwright_geometry::rect::Rect;
use gridwright_records::file_split::STANDARD_INPUT;
use gridwright_records::policy::RecordPolicy;
use gridwright_records::source::EscapeCheck;
use gridwright_runtime::error::Result;

use gridwright_runtime::progress::Progress;
use gridwright_runtime::units::MIB;
use gridwright_storage::path::split_name;
use gridwright_storage::stamped_file::StampedFile;
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::row_filter::RowFilter;
use gridwright_tables::schema::Schema;
use gridwright_text::whole_file::SuspectRecord;
use serde::{Deserialize, Serialize};

use crate::build::input_files::InputFiles;
use crate::build::inputs::{Input, Inputs};
use crate::build::order_watch::OrderWatch;
use crate::build::survey::Survey;
use crate::first_records::extent_until;
use crate::matching::Reread;
use crate::measure::extent_of;
use crate::writer::options::RecordSettings;

#[derive(Clone, Serialize, Deserialize)]
pub struct Dataset {
    /// What messages call it.
    pub name: String,
    pub schema: Schema,
    pub policy: RecordPolicy,
    pub escape_check: EscapeCheck,
    pub filter: Option<Arc<RowFilter>>,
    /// They give every record once.
    pub splits: Vec<Split>,
    /// If it is one index, whose boxes are those of the schema's geometries.
    #[serde(skip)]
    pub index: Option<Arc<Snapshot>>,
    /// How a task finds that index again.
    version: Option<Version>,
    /// Its files as they were before they were read.
    pub(crate) stamped: Arc<[StampedFile]>,
    /// How many records the latest reading has left out.
    #[serde(skip)]
    malformed: Arc<AtomicU64>,
    /// They hold the copy of standard input.
    #[serde(skip)]
    _inputs: Option<Arc<Inputs>>,
}

impl Dataset {
    pub fn open(
        store: &Store,
        path: &str,
        settings: &RecordSettings,
        threads: usize,
        progress: &Progress,
    ) -> Result<Self> {
        let mut inputs = Inputs::find(store, &[path.into()])?;
        inputs.spool_into(&std::env::temp_dir(), settings, progress)?;
        let (found, files) = (inputs.found(), InputFiles::of_all(store, &inputs, threads)?);
        let Survey { splits, schema, escape_check, policy, unnamed_point, .. } =
            Survey::of(store, found, &look_first(store, found, settings)?, threads)?;
        let index = match found {
            [Input::Index(dir)] => {
                Some(as_of(Snapshot::open_with_columns(store, dir, &settings.columns)?, &splits)?)
            }
            _ => None,
        };
        let is_by_own_columns =
            |it: &Snapshot| it.saved_schema().is_none_or(|it| it.agrees_with(&settings.columns));
        let dataset = Self {
            name: if inputs.has_standard_input() { STANDARD_INPUT } else { path }.into(),
            schema,
            policy,
            escape_check: escape_check.min(EscapeCheck::Conflicts),
            filter: None,
            splits,
            index: index.filter(is_by_own_columns).map(Arc::new),
            version: None,
            malformed: Arc::default(),
            stamped: files.into_iter().flat_map(|it| it.files).map(|(_, file)| file).collect(),
            _inputs: Some(Arc::new(inputs)),
        };
        if let Some(point) = unnamed_point {
            OrderWatch::new(point).check_first(
                store,
                &dataset.splits,
                dataset.read_options(),
                progress,
            )?;
        }
        Ok(dataset)
    }

    /// After it has been read: fails if that may have given parts of two versions of a file.
    pub fn check_unchanged(&self, store: &Store) -> Result<()> {
        self.stamped.iter().try_for_each(|file| file.check_unchanged(store))
    }

    pub fn note_malformed(&self, count: u64) {
        self.malformed.store(count, Relaxed);
    }

    pub fn malformed(&self) -> u64 {
        self.malformed.load(Relaxed)
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn size(&self) -> u64 {
        Split::total_size(&self.splits)
    }

    /// This input, as plain data that holds on every node.
    pub fn resolved(&self, store: &Store) -> Result<Self> {
        let splits = self.splits.iter().map(|it| it.resolved(store)).collect::<Result<_>>()?;
        let version = self.index.as_ref().map(|it| it.version.resolved(store)).transpose()?;
        Ok(Self { splits, version, ..self.clone() })
    }

    /// Undoes `resolved`.
    pub fn reopen_index(&mut self, store: &Store) -> Result<()> {
        if let Some(version) = &self.version {
            let index =
                Snapshot::open(store, &version.dir).map_err(|it| version.explain(store, it))?;
            version.check(store)?;
            self.index = Some(Arc::new(as_of(index, &self.splits)?));
        }
        Ok(())
    }

    pub fn read_options(&self) -> ReadOptions<'_> {
        ReadOptions {
            escape_check: self.escape_check,
            filter: self.filter.as_ref(),
            ..ReadOptions::new(&self.schema, self.policy)
        }
    }

    /// Input without a geometry is in whatever CRS is `wanted`, since it has nothing to transform.
    pub fn in_crs_if_empty(self, store: &Store, wanted: Option<&Crs>) -> Result<Self> {
        match wanted.filter(|_| self.schema.known_crs().is_unknown()) {
            Some(crs) if self.extent_until(store, |_| true)?.is_none() => {
                Ok(Self { schema: self.schema.with_crs(crs.clone()), ..self })
            }
            _ => Ok(self),
        }
    }

    pub(crate) fn reread<'a>(&'a self, store: &'a Store) -> Reread<'a> {
        Reread { store, name: &self.name, splits: &self.splits, options: self.read_options() }
    }

    /// The box of its records. Raw input is read only until that `is_enough`.
    pub fn extent_until(
        &self,
        store: &Store,
        is_enough: impl Fn(&Rect) -> bool,
    ) -> Result<Option<Rect>> {
        match &self.index {
            Some(index) => Ok(extent_of(index)),
            None => extent_until(store, &self.splits, self.read_options(), is_enough),
        }
    }
}

/// The version that `splits` were made from, though appends may have landed since.
fn as_of(index: Snapshot, splits: &[Split]) -> Result<Snapshot> {
    splits.first().map_or(Ok(()), |split| split.check_version(&index.store))?;
    index.with_only(&splits.iter().map(|split| split_name(&split.file.path).1).collect())
}

/// A question cannot start again once it has printed, so input that is small is looked at whole.
fn look_first(
    store: &Store,
    inputs: &[Input],
    settings: &RecordSettings,
) -> Result<RecordSettings> {
    const MOST_BYTES: u64 = 64 * MIB as u64;
    const MOST_FILES: usize = 16;
    let (files, mut settings) = (inputs.iter().filter_map(Input::as_file), settings.clone());
    if inputs.len() <= MOST_FILES && files.clone().map(|it| it.size).sum::<u64>() <= MOST_BYTES {
        for suspect_record in files.map(|it| SuspectRecord::of_quoting(it.name())) {
            let revised = Survey::inspect_whole_file(store, inputs, &settings, &suspect_record)?;
            settings.columns = revised.unwrap_or(settings.columns);
        }
    }
    Ok(settings)
}
