//! Everything that a task must know to do its part.

use std::sync::Arc;

use gridwright_catalog::commit::fragment::Role;
use gridwright_catalog::json::{read_json, unsealed_json};
use gridwright_catalog::output_file::OutputFile;
use gridwright_catalog::{names, scratch};
use gridwright_partition::cell::Cell;
use gridwright_partition::partitioning::Partitioning;
use gridwright_partition::sindex::Sindex;
use gridwright_records::codec::Codec;
use gridwright_records::file_split::SplitCrs;
use gridwright_records::policy::RecordPolicy;
use gridwright_records::source::EscapeCheck;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_runtime::units::GIB;
use gridwright_storage::Durability;
use gridwright_storage::store::Store;
use gridwright_tables::appending::AppendTarget;
use gridwright_tables::formats::Format;
use gridwright_tables::row_filter::RowFilter;
use gridwright_tables::rows::column_types::ColumnTypes;
use gridwright_tables::schema::Schema;
use gridwright_text::input::UnnamedPoint;
use gridwright_text::layout::{Layout, Line};
use serde::{Deserialize, Serialize};

use super::selection::Selection;
use super::settings::BuildSettings;
use crate::writer::options::{RecordSettings, WriterOptions};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub format: u32,
    #[serde(default, skip_serializing_if = "Format::is_default")]
    pub(crate) data_format: Format,
    #[serde(rename = "layout")]
    pub schema: Schema,
    /// The title and header lines of the inputs, for a mapper that is given lines and not files.
    pub(crate) preamble: Vec<Line>,
    /// What such a mapper does about the CRS.
    #[serde(default, skip_serializing_if = "SplitCrs::is_unset")]
    pub(crate) crs_of_lines: SplitCrs,
    /// Whether some input is safe only if gridwright itself reads the file.
    pub(crate) needs_splits: bool,
    #[serde(flatten)]
    pub policy: RecordPolicy,
    #[serde(default)]
    pub(crate) escape_check: EscapeCheck,
    /// Where a task reports a record that it cannot read, if the build can then start again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) suspects_dir: Option<String>,
    /// If the order of its two columns is a guess, which the records may refute.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unnamed_point: Option<UnnamedPoint>,
    /// Whether its files join those that an index has.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_addition: bool,
    pub compress: Option<Codec>,
    /// The buffer memory of each task, if the user chose it.
    pub memory: Option<usize>,
    /// Starts the names of the files.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub prefix: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) lacks_checksums: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_staged: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reads_back: bool,
    #[serde(default)]
    pub durability: Durability,
    /// Those of the index that text is appended to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) column_types: Option<ColumnTypes>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) filter: Option<Arc<RowFilter>>,
    /// With one, the `schema` is that of the selected columns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) selection: Option<Selection>,
    /// For rows that join an index of text: its own header must start their files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) appended_layout: Option<Layout>,
    #[serde(flatten)]
    pub(crate) partitioning: Partitioning,
}

/// Which reducer of a build this is.
#[derive(Debug, Clone, Copy)]
pub struct ReduceTask {
    pub number: u32,
    pub count: u32,
}

impl Plan {
    /// For input that gives no cause for doubt.
    pub fn new(
        data_format: Format,
        schema: Schema,
        partitioning: Partitioning,
        settings: &BuildSettings,
    ) -> Self {
        let RecordSettings { policy, compress, memory, durability, expected, .. } =
            &settings.records;
        Self {
            format: data_format.version_for(Some(&schema)),
            data_format,
            schema,
            preamble: Vec::new(),
            crs_of_lines: SplitCrs::default(),
            needs_splits: true,
            policy: *policy,
            escape_check: EscapeCheck::None,
            suspects_dir: None,
            unnamed_point: None,
            is_addition: settings.is_addition,
            compress: *compress,
            memory: *memory,
            prefix: settings.prefix.clone(),
            lacks_checksums: !settings.has_checksums,
            durability: *durability,
            is_staged: false,
            reads_back: settings.reads_back,
            column_types: expected.as_ref().map(AppendTarget::column_types),
            filter: None,
            selection: None,
            appended_layout: None,
            partitioning,
        }
    }

    pub fn load(store: &Store, path: &str) -> Result<Self> {
        let plan: Self = read_json(store, path, "a plan")?;
        let damaged =
            |cause: &dyn std::fmt::Display| Error::damaged(path, format!("damaged plan: {cause}"));
        plan.partitioning
            .check()
            .and_then(|()| plan.data_format.kind_for(plan.sindex()).map(drop))
            .map_err(|it| damaged(&it))?;
        if plan.policy.max_record == 0 || !plan.schema.is_sound() {
            return Err(damaged(&"its record limit, separator or columns are impossible"));
        }
        Ok(plan)
    }

    pub fn to_json(&self) -> Result<Vec<u8>> {
        unsealed_json(self)
    }

    /// It replaces nothing but a plan: the path may be an input, typed last.
    pub fn output_file<'a>(store: &'a Store, path: &'a str) -> Result<OutputFile<'a>> {
        scratch::make_parent(store, path)?;
        OutputFile::replacing_own(store, path, "a plan", |_| Self::load(store, path).is_ok())
    }

    /// That which the input is read with.
    pub(crate) fn input_schema(&self) -> &Schema {
        self.selection.as_ref().map_or(&self.schema, |it| &it.input)
    }

    pub fn cells(&self) -> &[Cell] {
        &self.partitioning.cells
    }

    pub fn sindex(&self) -> Sindex {
        self.partitioning.sindex
    }

    /// Whether Hadoop's line reader would misread an input, or hide that `file` is damaged.
    pub fn needs_splits(&self, file: &str) -> bool {
        self.needs_splits || Codec::of(file).hadoop_hides_damage()
    }

    /// Refuses Streaming's text mode if the records are no lines.
    pub fn check_text_mode(&self) -> Result<()> {
        let problem = || {
            message![
                Setting::Text,
                " cannot carry the rows of ",
                Setting::Format.to(self.data_format.name()),
                "; leave it out"
            ]
        };
        if self.selection.is_some() {
            return Err(Error::Usage(message![
                Setting::Text,
                " cannot carry the rows of ",
                Setting::Select,
                "; leave it out"
            ]));
        }
        if self.schema.spans_lines() {
            return Err(Error::Usage(message![
                Setting::Text,
                " cannot carry line breaks in quotes; leave it out"
            ]));
        }
        if self.data_format.stores_text() { Ok(()) } else { Err(Error::usage(problem())) }
    }

    /// One reducer for each GiB, and at most one for each cell. A small job has a few more, since it
    /// would otherwise write everything on one core.
    pub fn usual_reducers(&self) -> u32 {
        const FEW: u64 = 4;
        let bytes = self.cells().iter().fold(0, |sum: u64, cell| sum.saturating_add(cell.bytes));
        let most = if self.sindex() == Sindex::Heap { u32::MAX } else { self.cells().len() as u32 };
        bytes
            .div_ceil(GIB as u64)
            .max(bytes.div_ceil(GIB as u64 / FEW).min(FEW))
            .clamp(1, most.max(1).into()) as u32
    }

    /// The writer of a run in one process.
    pub fn writer(&self) -> WriterOptions {
        let records = RecordSettings {
            policy: self.policy,
            compress: self.compress,
            memory: self.memory,
            durability: self.durability,
            ..RecordSettings::default()
        };
        let mut options = WriterOptions::new(self.sindex(), Vec::new()).records(records);
        options.output.format = self.data_format;
        options.output.partitioning = self.partitioning.clone();
        options.output.schema = Some(
            self.appended_layout
                .clone()
                .map_or_else(|| self.data_format.shuffled_schema(&self.schema), Schema::Text),
        );
        options.output.has_checksums = !self.lacks_checksums;
        options.output.needs_a_file = !self.is_addition && !self.data_format.stores_text();
        (options.output.is_staged, options.output.reads_back) = (self.is_staged, self.reads_back);
        options.prefix(&self.prefix).needing_receipts(true)
    }

    /// The writer of one reducer.
    pub fn reducer(&self, ReduceTask { number, count }: ReduceTask) -> WriterOptions {
        let mut options = self
            .writer()
            .prefix(format!("{}-{}", self.prefix, names::task(number)).trim_start_matches('-'));
        options.output.role = Role::Reducer { number, count };
        options.output.carries_cells = number == 0;
        // The first has the largest cell, so it lacks rows only if there are hardly any.
        options.output.needs_a_file &= number == 0;
        options
    }
}
