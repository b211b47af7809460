//! An index's files as splits, and the schema to read them with.

use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use gridwright_records::batch::EachRecord;
use gridwright_records::file_split::FileSplit;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::setting::Setting;
use gridwright_runtime::units::MIB;
use gridwright_runtime::{message, parallel};
use gridwright_storage::path::split_name;
use gridwright_tables::formats::facts_of_stored;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::schema::Schema;
use gridwright_tables::types::facts::Facts;

use crate::CALLS_AT_ONCE;
use crate::manifest::UnplacedFile;
use crate::master::DataFile;
use crate::replicas::ReplicaRule;
use crate::skipped::skipped_files;
use crate::snapshot::Snapshot;
use crate::split::{Split, SplitKind};

impl Snapshot {
    fn split_of(&self, file: FileSplit, kind: SplitKind) -> Split {
        let check = self.check_of(split_name(&file.path).1);
        Split { check, ..Split::new(file, kind, Some(self.version.clone())) }
    }

    /// One data file, with the rule that drops its replicas.
    pub fn split(&self, file: &DataFile, rule: Option<ReplicaRule>) -> Result<Split> {
        Ok(self.split_of(self.locate(&file.name, file.size)?, SplitKind::Stored(rule)))
    }

    pub fn unplaced_split(&self, file: &UnplacedFile) -> Result<Split> {
        Ok(self.split_of(self.locate(&file.name, file.size)?, SplitKind::Stored(None)))
    }

    pub fn unplaced_splits(&self) -> Result<Vec<Split>> {
        self.unplaced_files().iter().map(|file| self.unplaced_split(file)).collect()
    }

    pub fn skipped_splits(&self) -> Result<Vec<Split>> {
        let entries = self.skipped_entries()?;
        let files = skipped_files(self.dir(), &entries, self.saved_schema());
        Ok(files.map(|it| self.split_of(it, SplitKind::Skipped)).collect())
    }

    /// The records in the cells, each once.
    pub fn data_splits(&self) -> Result<Vec<Split>> {
        Ok(self.bounded_splits(None)?.into_iter().map(|(_, split)| split).collect())
    }

    /// Those whose boxes meet a window, if there is one. Each split comes with its file's bounds.
    pub fn bounded_splits(&self, window: Option<Rect>) -> Result<Vec<(Rect, Split)>> {
        let split = |(file, region, rule): (_, &Region, _)| {
            Ok((region.closed(), Split { window, ..self.split(file, rule)? }))
        };
        self.files_meeting(window).map(split).collect()
    }

    /// The records whose boxes meet any of the `windows`, and none of those `seen`, each once.
    pub fn splits_meeting(&self, windows: &[Rect], seen: &[Rect]) -> Result<Vec<(Rect, Split)>> {
        let mut all = Vec::new();
        for (at, &window) in windows.iter().enumerate() {
            let seen = [seen, &windows[..at]].concat();
            let is_spent =
                |file: &Rect| !self.has_replicas() && seen.iter().any(|it| it.holds(file));
            let files =
                self.bounded_splits(Some(window))?.into_iter().filter(|it| !is_spent(&it.0));
            all.extend(files.map(|(bounds, it)| (bounds, Split { seen: seen.clone(), ..it })));
        }
        Ok(all)
    }

    /// The records that are in no cell.
    pub fn set_aside_splits(&self) -> Result<Vec<Split>> {
        Ok([self.unplaced_splits()?, self.skipped_splits()?].concat())
    }

    /// Every record that was read to make the index, once, to be parsed as `schema` says.
    pub fn splits_as_input(&self, schema: &Schema) -> Result<Vec<Split>> {
        self.check_nothing_unlisted(
            "Move that out of the index, and name it as an input of its own",
        )?;
        let mut splits = self.data_splits()?;
        splits.extend(self.set_aside_splits()?);
        if !self.format().stores_text() {
            let is_moved = self.is_under_other_columns();
            if is_moved && self.sindex().replicates() {
                let remedy = message![
                    "index it with ",
                    Setting::Sindex.to("str"),
                    " first, and then by the other columns"
                ];
                return Err(Error::input(self.dir(), message!["it has replicas; ", remedy]));
            }
        } else if let Some(saved) = self.saved_schema().filter(|saved| !saved.reads_like(schema)) {
            // What the old columns could not place, the new ones may.
            for split in &mut splits {
                let rule =
                    if let SplitKind::Stored(rule) = &split.kind { rule.clone() } else { None };
                split.kind = SplitKind::Reread(rule, saved.clone().into());
            }
        }
        Ok(splits)
    }

    /// The saved schema, or else that of the first records.
    pub fn schema(&self) -> Result<&Schema> {
        if let Some(schema) = self.saved_schema().or(self.detected_schema.get()) {
            return Ok(schema);
        }
        let schema = self.detect_schema()?;
        Ok(self.detected_schema.get_or_init(|| schema))
    }

    /// How its records are read when it is an input: the options may name other columns.
    pub fn schema_as_input(&self) -> Result<Schema> {
        match self.saved_schema() {
            Some(saved) if !saved.agrees_with(&self.columns) => self.detect_schema(),
            _ => self.schema().cloned(),
        }
    }

    fn detect_schema(&self) -> Result<Schema> {
        const RECORDS_TO_DECIDE: usize = 200;
        let mut records = Vec::new();
        if let Some(file) = self.files().iter().max_by_key(|file| file.records) {
            let mut source = self.split(file, None)?.open(&self.store, ReadOptions::UNPARSED)?;
            let mut bytes = 0;
            while records.len() < RECORDS_TO_DECIDE && bytes < MIB {
                let mut keep = EachRecord(|record: &[u8]| {
                    records.extend((records.len() < RECORDS_TO_DECIDE).then(|| record.to_vec()));
                    Ok(())
                });
                let Some(more) = source.read(&mut keep)? else { break };
                bytes += more;
            }
        }
        let mut schema = self.format().detect_schema(
            self.dir(),
            &records,
            self.saved_schema(),
            &self.columns,
        )?;
        if let (Schema::Text(layout), Some(Schema::Text(saved))) =
            (&mut schema, self.saved_schema())
        {
            layout.encoding = saved.encoding;
            layout.types.clone_from(&saved.types);
        }
        schema.with_value_options(&self.columns)
    }

    /// What the footers of a table's files show of its columns.
    pub fn facts(&self) -> Result<Facts> {
        let splits = [self.data_splits()?, self.unplaced_splits()?].concat();
        let of_file = |split: &Split| {
            split
                .open_file(&self.store)
                .and_then(facts_of_stored)
                .map_err(|it| split.explain(&self.store, it))
        };
        Ok(parallel::map(CALLS_AT_ONCE, &splits, of_file)?
            .into_iter()
            .reduce(Facts::with)
            .unwrap_or_default())
    }
}
