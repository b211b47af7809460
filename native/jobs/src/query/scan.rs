//! A query of an index or of raw input, with the columns and the form that its result is to have.

use std::sync::Mutex;

use gridwright_catalog::snapshot::Snapshot;
use gridwright_records::policy::RecordPolicy;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::{all_cores, lock};
use gridwright_runtime::progress::Progress;
use gridwright_runtime::units::MIB;
use gridwright_storage::store::Store;
use gridwright_tables::results::projection::TextValues;

use gridwright_tables::results::text_sinks::csv_header;
use gridwright_text::column_options::ColumnOptions;

use super::filter::Search;
use super::rows::{RowPlan, ScanRows};
use super::searched::OpenInput;
use super::task::ScanTask;
use crate::build::inputs::{Input, Inputs};
use crate::build::settings::BuildSettings;
use crate::dataset::Dataset;
use crate::question::{OutputSettings, Question, names_an_index};
use crate::result::batches::Batches;
use crate::result::clauses::{Clauses, ParsedClauses};
use crate::result::count_by::count_by;
use crate::result::export::Export;
use crate::result::groups::ResultRows;
use crate::result::limit::Limit;
use crate::result::planning::Wanted;
use crate::result::{Print, Producer, as_csv};
use crate::writer::options::RecordSettings;

const MEMORY: usize = 256 * MIB;

/// The records of an index or of raw input that pass a filter.
///
/// ```
/// use gridwright_core::arrow_array::cast::AsArray;
/// use gridwright_core::{Progress, Query, Rect, Scan, Store};
///
/// # let scratch = tempfile::tempdir().unwrap();
/// # let path = |name: &str| scratch.path().join(name).display().to_string();
/// std::fs::write(path("towns.csv"), "name,lon,lat\nUlm,9.99,48.4\nOslo,10.75,59.91\n")?;
///
/// let south = Query::window(Rect::new(5.0, 45.0, 15.0, 55.0));
/// let scan = Scan::new(&Store::local(), &path("towns.csv")).matching(south).select("name AS town");
/// let mut batches = scan.batches()?;
/// assert_eq!(batches.schema().field(0).name(), "town");
/// assert_eq!(batches.next().unwrap()?.column(0).as_string::<i32>().value(0), "Ulm");
/// drop(batches); // This stops the reading.
///
/// assert_eq!(scan.write(&path("south.parquet"), &Progress::new())?, 1);
///
/// let by_half = Scan::new(&Store::local(), &path("towns.csv")).filter("lon > 0").group_by("lat > 50");
/// assert_eq!(by_half.write(&path("halves.csv"), &Progress::new())?, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Scan {
    store: Store,
    path: String,
    columns: ColumnOptions,
    policy: RecordPolicy,
    pub(crate) search: Search,
    pub(crate) clauses: Clauses,
    pub(crate) limit: Option<u64>,
    pub(crate) memory: Option<usize>,
    output: OutputSettings,
    prints_only_csv: bool,
}

impl Scan {
    /// Every record of a file, a directory, a glob or an index.
    pub fn new(store: &Store, path: &str) -> Self {
        Self {
            store: store.clone(),
            path: path.into(),
            columns: ColumnOptions::default(),
            policy: RecordPolicy::default(),
            search: Search::everything(),
            clauses: Clauses::default(),
            limit: None,
            memory: None,
            output: OutputSettings::default(),
            prints_only_csv: false,
        }
    }

    /// Names the columns of an input, or of an index that does not, such as SpatialHadoop's.
    pub fn columns(self, options: impl Into<ColumnOptions>) -> Self {
        Self { columns: options.into(), ..self }
    }

    /// Only the records that pass a filter, in the CRS that it asks for.
    pub fn matching(self, search: impl Into<Search>) -> Self {
        Self { search: Search { skips_bad: self.policy.skip_bad, ..search.into() }, ..self }
    }

    /// Only these columns, as in `id, upper(name) AS town`. Of a table, no others are decoded.
    pub fn select(self, list: &str) -> Self {
        Self { clauses: Clauses { select: Some(list.into()), ..self.clauses }, ..self }
    }

    /// Only the rows for which a condition in SQL holds, as in `fare > 10 AND name LIKE 'U%'`.
    pub fn filter(self, condition: &str) -> Self {
        Self { clauses: Clauses { condition: Some(condition.into()), ..self.clauses }, ..self }
    }

    /// One row for each value of these expressions, or of aliases from `select`, in their order.
    pub fn group_by(self, list: &str) -> Self {
        Self { clauses: Clauses { group_by: Some(list.into()), ..self.clauses }, ..self }
    }

    #[doc(hidden)]
    pub fn clauses(self, clauses: Clauses) -> Self {
        Self { clauses, ..self }
    }

    /// Makes `print` give CSV even of text that is stored in another form.
    #[doc(hidden)]
    pub fn only_csv(self, prints_only_csv: bool) -> Self {
        Self { prints_only_csv, ..self }
    }

    /// How `write` builds an index. Only the options for its kind, cells, format and compression count.
    pub fn index_options(self, options: impl Into<BuildSettings>) -> Self {
        Self {
            output: OutputSettings { index: Some(options.into().for_result()), ..self.output },
            ..self
        }
    }

    /// Stops reading once it has so many rows.
    pub fn limit(self, rows: u64) -> Self {
        Self { limit: Some(rows), ..self }
    }

    /// Leaves out malformed records of raw input, and any that cannot be reprojected, where they
    /// would be an error.
    pub fn skip_bad(self, skip_bad: bool) -> Self {
        let search = Search { skips_bad: skip_bad, ..self.search };
        Self { policy: RecordPolicy { skip_bad, ..self.policy }, search, ..self }
    }

    /// Lets `write` replace a file of the same format, or an index.
    pub fn overwrite(self, overwrites: bool) -> Self {
        Self { output: OutputSettings { overwrites, ..self.output }, ..self }
    }

    /// Groups take so many bytes, at least 1 MiB, and not 256 MiB. Beyond that they wait in `TMPDIR`.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes.max(MIB)), ..self }
    }

    /// The number of rows.
    pub fn count(&self, progress: &Progress) -> Result<u64> {
        let clauses = self.clauses.parse()?;
        if clauses.condition.is_some() || clauses.is_grouped() {
            return self
                .rows(Wanted::Count, progress)?
                .produce(progress, &|_| Ok(()))
                .map(number_of_rows);
        }
        let source = self.open(progress)?;
        let count = source.searched(&self.store).count(&self.search, self.limit, progress)?;
        source.report_malformed();
        Ok(count)
    }

    /// Counts the rows for each value of one column. It gives CSV, the most frequent first.
    pub fn count_by(&self, column: &str, progress: &Progress) -> Result<Vec<u8>> {
        Ok(count_by(&self.rows(Wanted::CountBy(column.into()), progress)?, progress)?.0)
    }

    /// Gives the result to `each` as text: first the header, if there is one, and then many whole
    /// rows a call, from several threads. Without `select`, records of text are as they are stored.
    pub fn print(
        &self,
        progress: &Progress,
        each: impl Fn(&[u8]) -> Result<()> + Sync,
    ) -> Result<u64> {
        let (clauses, source) = (&self.clauses.parse()?, self.open(progress)?);
        let mut wanted = Wanted::Rows(TextValues::Verbatim, None);
        if self.prints_only_csv {
            wanted = self.for_file(&source, clauses, wanted)?;
        }
        if matches!(wanted, Wanted::Rows(TextValues::Verbatim, _)) && source.gives_lines(clauses) {
            return self.print_lines(&source, clauses, progress, &each);
        }
        let rows = self.rows_of(source, (clauses, &wanted), progress)?;
        each(&csv_header(rows.schema()))?;
        rows.produce(progress, &as_csv(rows.schema(), &each)).map(number_of_rows)
    }

    /// Gives the result to `each` as the bytes of an Arrow stream, in their order. One that fails lacks its end marker.
    pub fn print_arrow(
        &self,
        progress: &Progress,
        each: impl Fn(&[u8]) -> Result<()> + Sync,
    ) -> Result<u64> {
        self.print_stream(progress, &each).map(number_of_rows)
    }

    /// Writes the result to a `.parquet`, `.csv`, `.geojson` or `.arrow` file, or without an extension to
    /// a new index. It gives the number of rows.
    pub fn write(&self, path: &str, progress: &Progress) -> Result<u64> {
        let (clauses, inputs) = (&self.clauses.parse()?, self.input_paths());
        if names_an_index(path) {
            return self.build_index(path, progress).map(number_of_rows);
        }
        let export = Export::begin(&self.store, path, self.output.overwrites, &inputs)?;
        let source = self.open(progress)?;
        let wanted = self.for_file(&source, clauses, Wanted::file(export.format))?;
        if matches!(wanted, Wanted::Rows(TextValues::Verbatim, _)) && source.gives_lines(clauses) {
            return export.write_lines(progress, |print| {
                self.print_lines(&source, clauses, progress, print)
            });
        }
        export
            .write(
                &self.rows_of(source, (clauses, &wanted), progress)?,
                self.resources().0,
                progress,
            )
            .map(number_of_rows)
    }

    /// The result as Arrow's batches, which are read as they are asked for.
    pub fn batches(&self) -> Result<Batches> {
        self.plan_batches(&Progress::new())
    }

    /// The `progress` is that of the planning alone.
    #[doc(hidden)]
    pub fn plan_batches(&self, progress: &Progress) -> Result<Batches> {
        self.rows(Wanted::Rows(TextValues::Typed, None), progress).map(Batches::new)
    }

    /// Text that is not plain CSV may have decimal commas, which readers of CSV would not take for numbers.
    pub(crate) fn for_file(
        &self,
        source: &OpenInput,
        clauses: &ParsedClauses,
        wanted: Wanted,
    ) -> Result<Wanted> {
        let is_other_text =
            source.searched(&self.store).schema()?.as_text().is_ok_and(|it| !it.is_plain_csv());
        Ok(match wanted {
            Wanted::Rows(_, format) if is_other_text && !clauses.has_columns() => {
                Wanted::Rows(TextValues::Typed, format)
            }
            other => other,
        })
    }

    fn rows_of(
        &self,
        source: OpenInput,
        asked: (&ParsedClauses, &Wanted),
        progress: &Progress,
    ) -> Result<ResultRows<ScanRows>> {
        let gatherer = ScanRows::new(&self.store, source, &self.search, asked, progress)?;
        // The other half is for the sorting of a table that is full.
        Ok(ResultRows {
            gatherer,
            limit: self.limit,
            memory: self.memory.unwrap_or(MEMORY) / 2,
            threads: self.resources().1,
        })
    }

    pub(crate) fn tasks_for_lines(
        &self,
        source: &OpenInput,
        clauses: &ParsedClauses,
        split_size: Option<u64>,
        progress: &Progress,
    ) -> Result<Vec<ScanTask>> {
        let (searched, search) = (source.searched(&self.store), &self.search);
        match clauses.condition {
            None => searched.tasks_for_lines(search, split_size),
            Some(_) => searched.as_lines(
                search,
                RowPlan::new(searched, search, (clauses, &Wanted::Count), split_size, progress)?.1,
            ),
        }
    }

    /// An index is tried first, since a small query of one should do little else.
    pub(crate) fn open(&self, progress: &Progress) -> Result<OpenInput> {
        let Self { store, path, columns, policy, .. } = self;
        if path != "-" {
            match Snapshot::open_with_columns(store, path, columns) {
                // Its cells are of no use to a query by other columns.
                Ok(index) if index.is_under_other_columns() => {}
                Ok(index) => return Ok(OpenInput::Index(index.into())),
                Err(error) if !matches!(error, Error::Input { .. }) && !error.is_not_found() => {
                    return Err(error);
                }
                Err(error) => {
                    if matches!(Inputs::find(store, std::slice::from_ref(path))?.found(), [Input::Index(dir)] if dir == path)
                    {
                        return Err(error);
                    }
                }
            }
        }
        let settings = RecordSettings {
            columns: columns.clone(),
            policy: *policy,
            ..RecordSettings::default()
        };
        let threads = self.search.threads.unwrap_or_else(all_cores);
        let wanted = self.search.target.crs.as_ref().or(self.search.filter_crs.as_ref());
        let input = Dataset::open(store, path, &settings, threads, progress)?;
        Ok(OpenInput::Input(input.in_crs_if_empty(store, wanted)?.into()))
    }

    fn print_lines(
        &self,
        source: &OpenInput,
        clauses: &ParsedClauses,
        progress: &Progress,
        print: Print,
    ) -> Result<u64> {
        // The header waits for the first match, so that a filter which is refused prints nothing.
        let header = Mutex::new(source.saved_schema().and_then(|it| it.as_layout().whole_header()));
        let print_header =
            || lock(&header).take().map_or(Ok(()), |line| print(&[&line[..], b"\n"].concat()));
        let limit = Limit::new(self.limit);
        limit.settle(source.searched(&self.store).print_tasks(
            &self.search,
            &self.tasks_for_lines(source, clauses, None, progress)?,
            progress,
            &|lines| {
                limit.pass(lines.len(), |count| {
                    print_header().and_then(|()| print(lines.first(count)))
                })
            },
        ))?;
        source.report_malformed();
        print_header().map(|()| limit.rows())
    }
}

fn number_of_rows((matches, groups): (u64, Option<u64>)) -> u64 {
    groups.unwrap_or(matches)
}

impl Question for Scan {
    type Rows = ResultRows<ScanRows>;

    fn store(&self) -> &Store {
        &self.store
    }

    fn input_paths(&self) -> Vec<String> {
        [&*self.path].into_iter().chain(self.search.file()).map(String::from).collect()
    }

    fn output_settings(&self) -> &OutputSettings {
        &self.output
    }

    fn resources(&self) -> (usize, usize) {
        const MEMORY_OF_A_THREAD: usize = 32 * MIB;
        (MEMORY_OF_A_THREAD, self.search.threads.unwrap_or_else(all_cores))
    }

    fn rows(&self, wanted: Wanted, progress: &Progress) -> Result<Self::Rows> {
        let clauses = self.clauses.parse()?;
        self.rows_of(self.open(progress)?, (&clauses, &wanted), progress)
    }
}
