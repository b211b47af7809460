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
use gridwright_tables::results::sink::SinkFormat;
use gridwright_tables::results::text_sinks::csv_header;
use gridwright_text::column_options::ColumnOptions;

use super::filter::Search;
use super::rows::{Question, ScanRows};
use super::searched::OpenInput;
use crate::build::inputs::{Input, Inputs};
use crate::dataset::Dataset;
use crate::result::batches::Batches;
use crate::result::export::Export;
use crate::result::limit::Limit;
use crate::result::reproject::ResultCrs;
use crate::result::{Print, Producer, as_csv};
use crate::writer::options::RecordSettings;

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
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Scan {
    store: Store,
    path: String,
    columns: ColumnOptions,
    policy: RecordPolicy,
    search: Search,
    select: Option<String>,
    limit: Option<u64>,
    overwrites: bool,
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
            select: None,
            limit: None,
            overwrites: false,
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

    /// Only these columns, as in `id, name AS town`. Of a table, no others are decoded.
    pub fn select(self, list: &str) -> Self {
        Self { select: Some(list.into()), ..self }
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

    /// Lets `write` replace a file of the same format.
    pub fn overwrite(self, overwrites: bool) -> Self {
        Self { overwrites, ..self }
    }

    /// The number of rows.
    pub fn count(&self, progress: &Progress) -> Result<u64> {
        let source = self.open(progress)?;
        let count = source.searched(&self.store).count(&self.search, self.limit, progress)?;
        source.report_malformed();
        Ok(count)
    }

    /// Gives the result to `each` as text: first the header, if there is one, and then many whole
    /// rows a call, from several threads. Without `select`, records of text are as they are stored.
    pub fn print(
        &self,
        progress: &Progress,
        each: impl Fn(&[u8]) -> Result<()> + Sync,
    ) -> Result<u64> {
        let source = self.open(progress)?;
        if self.select.is_none() && source.saved_schema().is_none_or(|it| it.as_text().is_ok()) {
            return self.print_lines(&source, progress, &each);
        }
        let rows = self.rows(source, TextValues::Verbatim, None, progress)?;
        each(&csv_header(rows.schema()))?;
        rows.produce(progress, &as_csv(rows.schema(), &each))
    }

    /// Writes the result to a `.parquet`, `.csv` or `.geojson` file, and gives the number of rows.
    pub fn write(&self, path: &str, progress: &Progress) -> Result<u64> {
        const MEMORY_OF_A_THREAD: usize = 32 * MIB;
        let inputs =
            Vec::from_iter([&*self.path].into_iter().chain(self.search.file()).map(String::from));
        let export = Export::begin(&self.store, path, self.overwrites, &inputs)?;
        let (source, mut values) = (self.open(progress)?, export.format.text_values);
        if values == TextValues::Verbatim && self.select.is_none() {
            match source.searched(&self.store).schema()?.as_text() {
                Ok(layout) if layout.is_plain_csv() => {
                    return export
                        .write_lines(progress, |print| self.print_lines(&source, progress, print));
                }
                // Other text may have decimal commas, which readers of CSV would not take for numbers.
                Ok(_) => values = TextValues::Typed,
                Err(_) => {}
            }
        }
        let rows = self.rows(source, values, Some(export.format), progress)?;
        export.write(&rows, MEMORY_OF_A_THREAD, progress)
    }

    /// The result as Arrow's batches, which are read as they are asked for.
    pub fn batches(&self) -> Result<Batches> {
        let progress = &Progress::new();
        Batches::start(self.rows(self.open(progress)?, TextValues::Typed, None, progress)?)
    }

    fn rows(
        &self,
        source: OpenInput,
        values: TextValues,
        format: Option<&SinkFormat>,
        progress: &Progress,
    ) -> Result<ScanRows> {
        let Self { store, search, select, limit, .. } = self.clone();
        let crs = ResultCrs::new(&search.target, format)?;
        ScanRows::new(Question { store, source, search, select, limit, crs }, values, progress)
    }

    /// An index is tried first, since a small query of one should do little else.
    fn open(&self, progress: &Progress) -> Result<OpenInput> {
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

    fn print_lines(&self, source: &OpenInput, progress: &Progress, print: Print) -> Result<u64> {
        // The header waits for the first match, so that a filter which is refused prints nothing.
        let header = Mutex::new(source.saved_schema().and_then(|it| it.as_layout().whole_header()));
        let print_header =
            || lock(&header).take().map_or(Ok(()), |line| print(&[&line[..], b"\n"].concat()));
        let limit = Limit::new(self.limit);
        limit.settle(source.searched(&self.store).print_lines(
            &self.search,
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
