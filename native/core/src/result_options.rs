//! The options that shape the result of a query or a join, and say where it goes.

use clap::Args;
use gridwright_jobs::build::settings::BuildSettings;
use gridwright_jobs::question::names_an_index;
use gridwright_jobs::result::clauses::Clauses;
use gridwright_jobs::result_job::JobOutput;
use gridwright_jobs::writer::options::RecordSettings;
use gridwright_records::codec::Codec;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_tables::formats::FORMATS;

use crate::options::CellOptions;
use crate::values::one_of;

#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
pub struct ResultOptions {
    /// Only these columns, in SQL: names, *, expressions, aggregates and AS; in a join also left.* and right.*
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    select: Option<String>,
    /// Only the rows for which this holds, in SQL
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    condition: Option<String>,
    /// One row for each value of these expressions or aliases, in their order
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    group_by: Option<String>,
    /// Stop after so many rows
    #[arg(long, value_name = "N")]
    pub(crate) limit: Option<u64>,
    /// Print only how many rows there are
    #[arg(long, conflicts_with_all = ["count_by", "format"])]
    count: bool,
    /// Print how many rows, or pairs, there are for each value of a column
    #[arg(long, value_name = "COL", conflicts_with_all = ["select", "group_by", "limit", "format"])]
    count_by: Option<String>,
    /// The form of the result: arrow prints an Arrow stream; an index is parquet unless it is csv or text
    #[arg(long, value_name = "NAME", value_parser = ["text", "csv", "parquet", "geojson", "arrow"], ignore_case = true)]
    format: Option<String>,
    /// Replace the output if it is an index, or a file of that format
    #[arg(long)]
    pub(crate) overwrite: bool,
    #[command(flatten)]
    index: ResultIndexOptions,
}

#[derive(Debug, Default, PartialEq, Args)]
#[command(about = None, long_about = None)]
struct ResultIndexOptions {
    #[command(flatten)]
    cells: CellOptions,
    /// Compress the data files of an index [default: zstd for parquet, else none]
    #[arg(long, value_name = "CODEC", value_parser = one_of::<Codec>(), ignore_case = true)]
    compress: Option<Codec>,
}

/// What the executable does with a result.
pub enum ResultDestination<'a> {
    Count,
    CountBy(&'a str),
    Text,
    ArrowStream,
    /// A file or an index.
    Path(&'a str),
}

impl ResultOptions {
    fn format(&self) -> Option<String> {
        self.format.as_ref().map(|it| it.to_ascii_lowercase())
    }

    fn builds(&self) -> bool {
        self.index != ResultIndexOptions::default()
    }

    pub(crate) fn clauses(&self) -> Clauses {
        Clauses {
            select: self.select.clone(),
            condition: self.condition.clone(),
            group_by: self.group_by.clone(),
        }
    }

    pub(crate) fn index_settings(&self, memory: Option<usize>) -> BuildSettings {
        let records =
            RecordSettings { compress: self.index.compress, memory, ..RecordSettings::default() };
        let format = FORMATS.into_iter().find(|it| Some(it.name()) == self.format().as_deref());
        BuildSettings { format, ..self.index.cells.applied_to(BuildSettings::new(records, 1)) }
    }

    fn check_index_format(&self) -> Result<()> {
        match self.format().filter(|name| FORMATS.iter().all(|it| it.name() != name)) {
            Some(name) => Err(Error::Usage(message![
                "an index cannot have ",
                Setting::Format.to(name),
                "; choose parquet, csv or text"
            ])),
            None => Ok(()),
        }
    }

    /// `output` is the value of `--output`.
    pub fn destination<'a>(&'a self, output: Option<&'a str>) -> Result<ResultDestination<'a>> {
        let format = self.format();
        match output {
            Some("") => return Err(Error::usage("a path is empty")),
            Some(path) if names_an_index(path) => {
                return self.check_index_format().map(|()| ResultDestination::Path(path));
            }
            _ if self.builds() => {
                return Err(Error::usage(
                    "the options for cells and compression are for an index; give --output a name with no extension",
                ));
            }
            _ => {}
        }
        Ok(match (output, format.as_deref(), &self.count_by) {
            (Some(path), Some(name), _)
                if !path
                    .to_ascii_lowercase()
                    .rsplit('.')
                    .next()
                    .is_some_and(|it| it.starts_with(name)) =>
            {
                return Err(Error::Usage(message![
                    format!("the extension of {path} is not that of "),
                    Setting::Format.to(name)
                ]));
            }
            (Some(path), ..) => ResultDestination::Path(path),
            _ if self.count => ResultDestination::Count,
            (_, _, Some(column)) => ResultDestination::CountBy(column),
            (_, Some("arrow"), _) => ResultDestination::ArrowStream,
            (_, None | Some("text" | "csv"), _) => ResultDestination::Text,
            (_, Some(name), _) => {
                return Err(Error::Usage(message![
                    Setting::Format.to(name),
                    " is not printed; give --output"
                ]));
            }
        })
    }

    /// Whether text that is stored in another form must be printed as CSV.
    pub(crate) fn asks_for_csv(&self) -> bool {
        self.format().is_some_and(|it| it == "csv")
    }

    /// `output` is the last path of a job. Any option for building makes that an index.
    pub fn job_output(&self, output: Option<String>) -> Result<JobOutput> {
        if self.overwrite && !self.builds() {
            return Err(Error::Usage(message![
                Setting::Overwrite,
                " replaces only an index, and the output is one only with an option for building, such as ",
                Setting::Sindex.to("str")
            ]));
        }
        Ok(match (output, self.format(), &self.count_by) {
            (dir, ..) if self.count && !self.builds() => JobOutput::Count(dir),
            (dir, _, Some(column)) if !self.builds() => JobOutput::CountBy(dir, column.clone()),
            _ if self.count || self.count_by.is_some() => {
                return Err(Error::usage("a count is no index, and takes no options for building"));
            }
            (None, ..) => return Err(Error::usage("give the OUTPUT, a new directory")),
            (Some(dir), ..) if self.builds() => {
                self.check_index_format().map(|()| JobOutput::Index(dir))?
            }
            (Some(dir), Some(name), _) if name != "text" => JobOutput::Files(dir, name),
            (Some(dir), ..) => JobOutput::Lines(dir),
        })
    }
}
