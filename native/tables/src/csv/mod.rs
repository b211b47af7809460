//! Files that other tools read as they are: the input's lines under the input's header, with an
//! ordinary extension.

use std::io::Read;

use gridwright_partition::sindex::Sindex;
use gridwright_records::file_split::FileSplit;
use gridwright_records::record_reader::RecordChecker;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_storage::reader::Reader;
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::layout::Layout;
use gridwright_text::layout::columns::Columns;

use crate::cell_format::{CellFormat, Encoding, FileBody, StoredFile};
use crate::schema::Schema;
use crate::spatialhadoop::{TextFormat, records_below};

pub(crate) struct CsvFormat;

const CSV: &str = ".csv";
const TSV: &str = ".tsv";
const GEOJSON_LINES: &str = ".geojsonl";

/// With its line end, or nothing if the input had none.
fn header_line(schema: Option<&Schema>) -> Vec<u8> {
    schema.and_then(|schema| schema.header()).map_or_else(Vec::new, |line| [line, b"\n"].concat())
}

impl CellFormat for CsvFormat {
    fn name(&self) -> &'static str {
        "csv"
    }

    fn description(&self) -> &'static str {
        "The same lines under the input's header, for DuckDB, pandas and Spark"
    }

    fn format_version(&self) -> u32 {
        2
    }

    fn extensions(&self) -> &'static [&'static str] {
        &[CSV, TSV, GEOJSON_LINES]
    }

    fn stores_text(&self) -> bool {
        true
    }

    fn kind_for(&self, sindex: Sindex) -> Result<Sindex> {
        if sindex.has_trees() {
            let instead = sindex.without_trees();
            return Err(Error::Usage(message![
                "a csv file cannot hold an R-tree; use ",
                Setting::Sindex.to(instead),
                ", or ",
                Setting::Format.to("text")
            ]));
        }
        Ok(sindex)
    }

    fn is_for_other_tools(&self) -> bool {
        true
    }

    fn encoding(&self, _: Sindex, schema: Option<&Schema>) -> Result<Encoding> {
        let extension = match schema.map(Schema::as_text).transpose()? {
            Some(Layout { columns: Columns::GeoJson, .. }) => GEOJSON_LINES,
            Some(Layout { separator: '\t', .. }) => TSV,
            _ => CSV,
        };
        Ok(Encoding {
            extension,
            body: FileBody::Appended { header: header_line(schema) },
            compresses_itself: false,
        })
    }

    fn split(&self, file: &StoredFile, schema: Option<&Schema>) -> Result<FileSplit> {
        records_below(&header_line(schema), schema.and_then(Schema::record_syntax), file)
    }

    fn checker(
        &self,
        split: &FileSplit,
        open: &dyn Fn() -> Result<Reader>,
        schema: &Schema,
    ) -> Result<Option<Box<dyn RecordChecker>>> {
        let (path, header, mut start) = (&split.path, header_line(Some(schema)), Vec::new());
        open()?
            .take(header.len() as u64)
            .read_to_end(&mut start)
            .map_err(Error::io("read", path))?;
        if start == header {
            Ok(None)
        } else {
            Err(Error::damaged(path, "it does not start with the index's header"))
        }
    }

    fn detect_schema(
        &self,
        name: &str,
        records: &[Vec<u8>],
        saved: Option<&Schema>,
        options: &ColumnOptions,
    ) -> Result<Schema> {
        TextFormat.detect_schema(name, records, saved, options)
    }
}
