//! Results as one GeoParquet, CSV or GeoJSON file. They wait in a nameless file until all are there.

use std::fs::File;
use std::io::{self, BufReader, Seek, Write};
use std::sync::{Mutex, PoisonError};

use super::build::inputs::Inputs;
use super::query::filter::Search;
use super::query::scan::Scanner;
use crate::error::{Error, Result, excerpt};
use crate::formats::block::RECORD_END;
use crate::formats::codec::Codec;
use crate::formats::crs::Crs;
use crate::formats::parquet::write::FilePlan;
use crate::formats::rows::column_types::ColumnTypes;
use crate::formats::rows::columns::{BuildColumns, ColumnBuilder};
use crate::formats::rows::from_text::RowMaker;
use crate::formats::rows::record::RowRecord;
use crate::formats::rows::schema::TableSchema;
use crate::formats::rows::sort::SortedRows;
use crate::formats::rows::text_file::TextFile;
use crate::formats::source::RecordForm;
use crate::formats::text::layout::Columns;
use crate::formats::text::quoting::Escape;
use crate::geometry::rect::Rect;
use crate::runtime::parallel::lock;
use crate::runtime::progress::{Interruptible, Progress};
use crate::runtime::units::{KIB, MIB};
use crate::storage::Entry;
use crate::storage::path::join;
use crate::storage::store::Store;
use crate::table::index::Index;
use crate::table::output_file::OutputFile;

pub(super) struct Export<'a> {
    file: OutputFile<'a>,
    path: &'a str,
    progress: &'a Progress,
    /// `None` for GeoParquet.
    text_file: Option<TextFile>,
    waiting: Mutex<Waiting>,
}

struct Waiting {
    file: File,
    size: usize,
    bounds: Rect,
}

/// Where a result goes.
#[derive(Debug, Clone, Copy)]
pub struct ExportTarget<'a> {
    /// Its extension gives the format.
    pub path: &'a str,
    /// Whether a file of that format may be replaced.
    pub overwrites: bool,
}

/// Whether a file that starts so could be of the format.
fn is_of_format(start: &[u8], text_file: Option<TextFile>) -> bool {
    let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
    let is_parquet = start.starts_with(b"PAR1");
    match text_file {
        None => is_parquet,
        Some(TextFile::GeoJson) => text.starts_with(b"{"),
        Some(TextFile::Csv) => !is_parquet && !start.contains(&0),
    }
}

fn check_is_no_input(store: &Store, path: &str, inputs: &[String]) -> Result<()> {
    let target = join(&store.resolve(path)?, "");
    for input in Inputs::find(store, inputs)?.found() {
        if target.starts_with(&join(&store.resolve(input.path())?, "")) {
            return Err(Error::input(
                path,
                "it is an input, so it is not replaced; choose another name",
            ));
        }
    }
    Ok(())
}

pub(super) fn temporary_file_failed() -> impl FnOnce(io::Error) -> Error {
    Error::io("use", "a temporary file in TMPDIR")
}

impl<'a> Export<'a> {
    pub fn begin(
        store: &'a Store,
        ExportTarget { path, overwrites }: ExportTarget<'a>,
        inputs: &'a [String],
        progress: &'a Progress,
    ) -> Result<Self> {
        let extension = path.rsplit_once('.').map(|(_, it)| it.to_ascii_lowercase());
        let text_file = match extension.as_deref() {
            Some("parquet") => None,
            Some("csv") => Some(TextFile::Csv),
            Some("geojson") => Some(TextFile::GeoJson),
            _ => {
                return Err(Error::Usage(format!("{path} must end in .parquet, .csv or .geojson")));
            }
        };
        let check = move |found: &Entry| {
            if !overwrites {
                return Err(Error::input(
                    path,
                    "it already exists; choose another name, or pass --overwrite",
                ));
            }
            if found.is_dir || !is_of_format(&store.read_start(path, Some(KIB as u64))?, text_file)
            {
                return Err(Error::input(
                    path,
                    "it is no file of that format, so --overwrite does not replace it",
                ));
            }
            check_is_no_input(store, path, inputs)
        };
        let output = OutputFile::begin(store, path, Box::new(check))?;
        let file = tempfile::tempfile().map_err(temporary_file_failed())?;
        let waiting = Mutex::new(Waiting { file, size: 0, bounds: Rect::EMPTY });
        Ok(Self { file: output, path, progress, text_file, waiting })
    }

    pub fn is_csv(&self) -> bool {
        self.text_file == Some(TextFile::Csv)
    }

    /// Takes whole lines, or a block of rows that lie in `bounds`.
    pub fn add(&self, bytes: &[u8], bounds: &Rect) -> Result<()> {
        self.progress.check()?;
        let waiting = &mut *lock(&self.waiting);
        (waiting.size, waiting.bounds) = (waiting.size + bytes.len(), waiting.bounds.union(bounds));
        waiting.file.write_all(bytes).map_err(temporary_file_failed())
    }

    pub fn write_lines(self, header: Option<&[u8]>) -> Result<()> {
        let header = header.map_or_else(Vec::new, |line| [line, b"\n"].concat());
        let file = &mut lock(&self.waiting).file;
        self.file.write_with(self.progress, |out| {
            out.write_all(&header)?;
            file.rewind()?;
            io::copy(&mut BufReader::with_capacity(MIB, &*file), out).map(drop)
        })
    }

    pub fn write_rows(self, table: TableSchema, build: BuildColumns, memory: usize) -> Result<()> {
        let Self { file: output, path, progress, text_file, waiting } = self;
        let Waiting { mut file, size, bounds } =
            waiting.into_inner().unwrap_or_else(PoisonError::into_inner);
        let crs = &table.primary.crs;
        if text_file == Some(TextFile::GeoJson) && !crs.is_unknown() && !crs.is_same_as(&Crs::Crs84)
        {
            log::warn!(
                "the coordinates are in {crs}, but readers of GeoJSON expect longitude and latitude"
            );
        }
        let (parquet, mut rows) =
            (FilePlan::new(table.clone(), Codec::Zstd, memory)?, SortedRows::default());
        file.rewind().map_err(temporary_file_failed())?;
        rows.sort(
            &mut Interruptible(&mut file, progress),
            size,
            bounds,
            parquet.sorting_memory,
            &std::env::temp_dir(),
        )
        .map_err(|cause| progress.explain(Error::io("sort the rows of", path)(cause)))?;
        drop(file);
        output.write_with(progress, |out| match text_file {
            Some(text_file) => text_file.write(&rows, build, &table, out),
            None => parquet.write(&rows, build, out),
        })
    }
}

impl Index {
    /// Writes the matches to a file, and says how many there were.
    #[doc(hidden)]
    pub fn export(
        &self,
        search: &Search,
        target: ExportTarget,
        progress: &Progress,
    ) -> Result<u64> {
        const MEMORY: usize = 192 * MIB;
        let inputs =
            Vec::from_iter([self.dir()].into_iter().chain(search.file()).map(String::from));
        let (export, schema) =
            (Export::begin(&self.store, target, &inputs, progress)?, self.schema()?);
        let layout = schema.as_layout();
        let is_csv = layout.separator == ','
            && layout.quotes
            && layout.quoting.escape == Escape::Quote
            && layout.columns != Columns::GeoJson;
        if is_csv && export.is_csv() {
            let (count, _) = self.collect(search, RecordForm::Csv, &export)?;
            return export.write_lines(self.header()).map(|()| count);
        }
        let (count, types) = self.collect(search, RecordForm::Row, &export)?;
        let table = schema.as_stored_table(&types)?;
        let builder =
            ColumnBuilder::new(schema, &table).map_err(|it| Error::input(target.path, it))?;
        export.write_rows(table, &|records| builder.build(records), MEMORY).map(|()| count)
    }

    fn collect(
        &self,
        search: &Search,
        form: RecordForm,
        export: &Export,
    ) -> Result<(u64, ColumnTypes)> {
        let text = self.schema()?.as_text().ok().filter(|_| form == RecordForm::Row);
        let step = |(count, maker): &mut (u64, Option<RowMaker>), scanner: &mut Scanner| {
            let (mut block, mut bounds, mut failure) = (Vec::new(), Rect::EMPTY, None);
            let has_more = scanner.read(|record| {
                let start = block.len();
                match maker.as_mut().map(|maker| maker.parse_row(record)) {
                    Some(Ok(row)) => row.write(&mut block),
                    Some(Err(cause)) => {
                        failure = Some(format!("{cause}, in {:?}", excerpt(record)))
                    }
                    None => block.extend_from_slice(record),
                }
                let parsed = RowRecord::read(&block[start..]).and_then(|row| row.bounds());
                bounds = bounds.union(&parsed.ok().flatten().unwrap_or(Rect::EMPTY));
                block.push(RECORD_END);
                *count += 1;
            })?;
            failure.map_or(Ok(()), |problem| Err(Error::input(self.dir(), problem)))?;
            export.add(&block, &bounds).map(|()| has_more)
        };
        let (mut count, mut types) = (0, ColumnTypes::default());
        for (more, maker) in self.run_search(search, form, || (0, text.map(RowMaker::new)), step)? {
            count += more;
            maker.into_iter().for_each(|maker| types.absorb(maker.types));
        }
        Ok((count, types))
    }
}
