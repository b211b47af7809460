//! Everything that a task must know to do its part.

use serde::{Deserialize, Serialize};

use super::settings::BuildSettings;
use crate::cells::cell::Cell;
use crate::cells::partitioning::Partitioning;
use crate::cells::sindex::Sindex;
use crate::error::{Error, Result};
use crate::formats::Schema;
use crate::formats::appending::Expected;
use crate::formats::cell_format::Format;
use crate::formats::codec::Codec;
use crate::formats::policy::RecordPolicy;
use crate::formats::rows::column_types::ColumnTypes;
use crate::formats::source::EscapeCheck;
use crate::formats::text::layout::Line;
use crate::jobs::writer::options::{RecordSettings, WriterOptions};
use crate::runtime::units::GIB;
use crate::storage::Durability;

use crate::storage::store::Store;
use crate::table::commit::degrees::DegreeCheck;
use crate::table::commit::fragment::Role;
use crate::table::json::{read_json, unsealed_json};
use crate::table::output_file::OutputFile;
use crate::table::{names, scratch};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub(super) format: u32,
    #[serde(default, skip_serializing_if = "Format::is_default")]
    pub(super) data_format: Format,
    #[serde(rename = "layout")]
    pub schema: Schema,
    /// The title and header lines of the inputs, for a mapper that is given lines and not files.
    pub(super) preamble: Vec<Line>,
    /// Whether some input is safe only if gridwright itself reads the file.
    pub(super) needs_splits: bool,
    #[serde(flatten)]
    pub policy: RecordPolicy,
    #[serde(default)]
    pub(super) escape_check: EscapeCheck,
    /// Where a task reports a record that it cannot read, if the build can then start again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) suspicions_dir: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) degree_check: Option<DegreeCheck>,
    pub(crate) compress: Option<Codec>,
    /// The buffer memory of each task, if the user chose it.
    pub(super) memory: Option<usize>,
    /// Starts the names of the files.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) prefix: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) lacks_checksums: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(in crate::jobs) is_staged: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) reads_back: bool,
    #[serde(default)]
    pub durability: Durability,
    /// Those of the index that text is appended to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) column_types: Option<ColumnTypes>,
    #[serde(flatten)]
    pub(super) partitioning: Partitioning,
}

/// Which reducer of a build this is.
#[derive(Debug, Clone, Copy)]
pub struct ReduceTask {
    pub number: u32,
    pub count: u32,
}

impl Plan {
    /// For input that gives no cause for doubt.
    pub(in crate::jobs) fn new(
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
            needs_splits: true,
            policy: *policy,
            escape_check: EscapeCheck::None,
            suspicions_dir: None,
            degree_check: None,
            compress: *compress,
            memory: *memory,
            prefix: settings.prefix.clone(),
            lacks_checksums: !settings.has_checksums,
            durability: *durability,
            is_staged: false,
            reads_back: settings.reads_back,
            column_types: expected.as_ref().map(Expected::column_types),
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
            format!(
                "--text cannot carry the rows of --format {}; leave it out",
                self.data_format.name()
            )
        };
        if self.schema.spans_lines() {
            return Err(Error::Usage(
                "--text cannot carry line breaks in quotes; leave it out".into(),
            ));
        }
        if self.data_format.stores_text() { Ok(()) } else { Err(Error::Usage(problem())) }
    }

    /// One reducer for each GiB, and at most one for each cell.
    pub(crate) fn usual_reducers(&self) -> u32 {
        let bytes = self.cells().iter().fold(0, |sum: u64, cell| sum.saturating_add(cell.bytes));
        let most = if self.sindex() == Sindex::Heap { u32::MAX } else { self.cells().len() as u32 };
        bytes.div_ceil(GIB as u64).clamp(1, most.max(1).into()) as u32
    }

    /// The writer of a run in one process.
    pub(super) fn writer(&self) -> WriterOptions {
        let records = RecordSettings {
            policy: self.policy,
            compress: self.compress,
            memory: self.memory,
            durability: self.durability,
            ..RecordSettings::default()
        };
        let mut options = WriterOptions::new(self.sindex(), Vec::new()).with_records(records);
        options.output.format = self.data_format;
        options.output.partitioning = self.partitioning.clone();
        options.output.schema = Some(self.data_format.shuffled_schema(&self.schema));
        options.output.has_checksums = !self.lacks_checksums;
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
        options
    }
}
