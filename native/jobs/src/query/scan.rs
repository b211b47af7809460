//! A query of an index or of raw input, with the columns and the form that its result is to have.

use std::sync::Mutex;

use arrow_array::RecordBatch;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_records::policy::RecordPolicy;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_runtime::parallel::{all_cores, lock};
use gridwright_runtime::progress::Progress;
use gridwright_runtime::units::MIB;
use gridwright_storage::store::Store;
use gridwright_tables::results::decoder::Decoder;
use gridwright_tables::results::projection::{Projection, TextValues};
use gridwright_tables::results::records::Records;
use gridwright_tables::results::text_sinks::csv_header;
use gridwright_tables::rows::column_types::ColumnTypes;
use gridwright_tables::rows::from_text::RowMaker;
use gridwright_tables::rows::result_schema::ResultSchema;
use gridwright_tables::schema::Schema;
use gridwright_text::column_options::ColumnOptions;

use super::filter::{Filter, Search};
use super::plan::Request;
use super::searched::Searched;
use super::task::{ScanTask, Scanner};
use crate::build::inputs::{Input, Inputs};
use crate::dataset::{Dataset, FIRST_RECORDS};
use crate::result::batches::Batches;
use crate::result::export::Export;
use crate::result::limit::Limit;
use crate::result::select::{Catalogue, ColumnOrigin};
use crate::result::{BATCH_BYTES, BATCH_ROWS, Deliver, Print, Producer, as_csv, new_batch};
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

enum Source {
    Index(Box<Snapshot>),
    Input(Box<Dataset>),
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

    /// Only the records that pass a filter.
    pub fn matching(self, search: impl Into<Search>) -> Self {
        Self { search: search.into(), ..self }
    }

    /// Only these columns, as in `id, name AS town`. Of a table, no others are decoded.
    pub fn select(self, list: &str) -> Self {
        Self { select: Some(list.into()), ..self }
    }

    /// Stops reading once it has so many rows.
    pub fn limit(self, rows: u64) -> Self {
        Self { limit: Some(rows), ..self }
    }

    /// Leaves out malformed records of raw input, where they would be an error.
    pub fn skip_bad(self, skip_bad: bool) -> Self {
        Self { policy: RecordPolicy { skip_bad, ..self.policy }, ..self }
    }

    /// Lets `write` replace a file of the same format.
    pub fn overwrite(self, overwrites: bool) -> Self {
        Self { overwrites, ..self }
    }

    /// The number of rows.
    pub fn count(&self, progress: &Progress) -> Result<u64> {
        let source = self.open(progress)?;
        let count = self.searched(&source).count(&self.search, self.limit, progress)?;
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
        let rows = ScanRows::new(self.clone(), source, TextValues::Verbatim, progress)?;
        each(&csv_header(&rows.schema))?;
        rows.produce(progress, &as_csv(&rows.schema, &each))
    }

    /// Writes the result to a `.parquet`, `.csv` or `.geojson` file, and gives the number of rows.
    pub fn write(&self, path: &str, progress: &Progress) -> Result<u64> {
        const MEMORY_OF_A_THREAD: usize = 32 * MIB;
        let inputs =
            Vec::from_iter([&*self.path].into_iter().chain(self.search.file()).map(String::from));
        let export = Export::begin(&self.store, path, self.overwrites, &inputs)?;
        let (source, mut values) = (self.open(progress)?, export.format.text_values);
        if values == TextValues::Verbatim && self.select.is_none() {
            match self.searched(&source).schema()?.as_text() {
                Ok(layout) if layout.is_plain_csv() => {
                    return export
                        .write_lines(progress, |print| self.print_lines(&source, progress, print));
                }
                // Other text may have decimal commas, which readers of CSV would not take for numbers.
                Ok(_) => values = TextValues::Typed,
                Err(_) => {}
            }
        }
        export.write(
            &ScanRows::new(self.clone(), source, values, progress)?,
            MEMORY_OF_A_THREAD,
            progress,
        )
    }

    /// The result as Arrow's batches, which are read as they are asked for.
    pub fn batches(&self) -> Result<Batches> {
        let progress = &Progress::new();
        Batches::start(ScanRows::new(
            self.clone(),
            self.open(progress)?,
            TextValues::Typed,
            progress,
        )?)
    }

    /// An index is tried first, since a small query of one should do little else.
    fn open(&self, progress: &Progress) -> Result<Source> {
        let Self { store, path, columns, policy, .. } = self;
        if path != "-" {
            match Snapshot::open_with_columns(store, path, columns) {
                Ok(index) => return Ok(Source::Index(index.into())),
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
        Ok(Source::Input(Dataset::open(store, path, &settings, threads, progress)?.into()))
    }

    fn searched<'a>(&'a self, source: &'a Source) -> Searched<'a> {
        match source {
            Source::Index(index) => Searched::Index(index),
            Source::Input(input) => Searched::Input(&self.store, input),
        }
    }

    fn print_lines(&self, source: &Source, progress: &Progress, print: Print) -> Result<u64> {
        // The header waits for the first match, so that a filter which is refused prints nothing.
        let header = Mutex::new(source.saved_schema().and_then(|schema| schema.header()));
        let print_header =
            || lock(&header).take().map_or(Ok(()), |line| print(&[line, b"\n"].concat()));
        let limit = Limit::new(self.limit);
        limit.settle(self.searched(source).print_lines(&self.search, progress, &|lines| {
            limit.pass(lines.len(), |count| print_header().and_then(|()| print(lines.first(count))))
        }))?;
        source.report_malformed();
        print_header().map(|()| limit.rows())
    }
}

impl Source {
    /// SpatialHadoop's index has none, and is printed without.
    fn saved_schema(&self) -> Option<&Schema> {
        match self {
            Self::Index(index) => index.saved_schema(),
            Self::Input(input) => Some(&input.schema),
        }
    }

    fn report_malformed(&self) {
        if let Self::Input(input) = self
            && input.malformed() > 0
        {
            log::warn!("{} malformed records of {:?} are left out", input.malformed(), input.name);
        }
    }
}

/// A scan that is planned.
struct ScanRows {
    scan: Scan,
    source: Source,
    /// That which the records are read with.
    read: Schema,
    projection: Projection,
    schema: ResultSchema,
    origins: Vec<ColumnOrigin>,
    tasks: Vec<ScanTask>,
}

impl ScanRows {
    fn new(scan: Scan, source: Source, values: TextValues, progress: &Progress) -> Result<Self> {
        let (searched, search) = (scan.searched(&source), &scan.search);
        let own = searched.schema()?;
        let plan = |request| searched.plan(search, request);
        let text_tasks =
            own.as_text().is_ok().then(|| plan(Request::of(RecordForm::Row))).transpose()?;
        let needs_types = own.needs_types_for(values);
        let types = match &text_tasks {
            Some(tasks) => types_of_matches(searched, search, tasks, needs_types, progress)?,
            None => ColumnTypes::default(),
        };
        let table =
            own.as_stored_table(&if needs_types { types } else { types.of_any_encoding() })?;
        let mut inputs = [Projection::new(own, table, values)];
        let catalogue = Catalogue::new(&mut inputs, false);
        let chosen = catalogue.select(scan.select.as_deref())?;
        let ((schema, origins), [mut projection]) = (catalogue.into_result(chosen), inputs);
        projection.has_whole_rows = matches!(search.filter, Filter::Nearest { .. });
        let read = projection.narrowed(own);
        let request = Request { schema: Some(&read), ..Request::of(projection.form(&read)) };
        let tasks = text_tasks.map_or_else(|| searched.plan(search, request), Ok)?;
        Ok(Self { scan, source, read, projection, schema, origins, tasks })
    }

    fn batch(&self, decoder: &mut Decoder, records: &Records, rows: usize) -> Result<RecordBatch> {
        let columns = decoder.decode(records, &Vec::from_iter(0..rows as u32))?;
        let chosen = self.origins.iter().filter_map(|it| {
            if let ColumnOrigin::Input(_, at) = it { Some(columns[*at].clone()) } else { None }
        });
        new_batch(&self.schema.plain(), chosen.collect())
    }
}

/// The types of text are those of the matches, so that a small query reads little. If they are not
/// `all_needed`, the first show how many columns there are.
fn types_of_matches(
    searched: Searched,
    search: &Search,
    tasks: &[ScanTask],
    all_needed: bool,
    progress: &Progress,
) -> Result<ColumnTypes> {
    let layout = searched.schema()?.as_text()?;
    let (limit, all) = (
        Limit::new((!all_needed).then_some(FIRST_RECORDS as u64)),
        Mutex::new(RowMaker::new(layout).types),
    );
    let step = |maker: &mut RowMaker, scanner: &mut Scanner| {
        let (mut count, mut failure) = (0, None);
        let has_more = scanner.read(|line| {
            count += 1;
            if let Err(cause) = maker.parse_row(line) {
                failure.get_or_insert_with(|| format!("{cause}, in {:?}", excerpt(line)));
            }
        })?;
        failure.map_or(Ok(()), |problem| Err(Error::input(searched.name(), problem)))?;
        lock(&all).absorb(maker.types.clone());
        limit.pass(count, |_| Ok(())).map(|()| has_more)
    };
    limit.settle(searched.run(search, tasks, progress, || Ok(RowMaker::new(layout)), step))?;
    Ok(std::mem::take(&mut lock(&all)))
}

impl Producer for ScanRows {
    /// The number of rows.
    type Summary = u64;

    fn schema(&self) -> &ResultSchema {
        &self.schema
    }

    fn produce(&self, progress: &Progress, deliver: Deliver) -> Result<u64> {
        let (searched, limit) = (self.scan.searched(&self.source), Limit::new(self.scan.limit));
        let start = || {
            Ok((Decoder::new(searched.name(), &self.read, &self.projection)?, Records::default()))
        };
        let step = |(decoder, records): &mut (Decoder, Records), scanner: &mut Scanner| {
            let has_more = scanner.read_into(records)?;
            // A table's rows are taken from one batch of its reader, since that needs no copy.
            let is_due = records.has_columns()
                || self.scan.limit.is_some()
                || records.len() >= BATCH_ROWS
                || records.size() >= BATCH_BYTES;
            if is_due || !has_more {
                limit.pass(records.len(), |rows| deliver(self.batch(decoder, records, rows)?))?;
                records.clear();
            }
            Ok(has_more)
        };
        limit.settle(searched.run(&self.scan.search, &self.tasks, progress, start, step))?;
        self.source.report_malformed();
        Ok(limit.rows())
    }
}
