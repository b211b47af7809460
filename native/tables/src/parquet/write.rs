//! Writes one cell as a GeoParquet file, in Hilbert order.

use std::io::{self, Write};

use gridwright_records::codec::Codec;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use parquet::basic::Compression;

use super::sink::ParquetSink;
use crate::cell_format::{CellRecords, Packer};
use crate::results::sink::{Sink, refusal};
use crate::rows::columns::ColumnBuilder;
use crate::rows::result_schema::ResultSchema;
use crate::rows::sort::SortedRows;

/// The share of a packer's memory for the row group that is being encoded. The rest is for sorting.
const ROW_GROUP_SHARE: f64 = 0.15;

pub(crate) fn compression(codec: Codec) -> Result<Compression> {
    Ok(match codec {
        Codec::None => Compression::UNCOMPRESSED,
        Codec::Zstd => Compression::ZSTD(Default::default()),
        Codec::Gzip => Compression::GZIP(Default::default()),
        Codec::Snappy => Compression::SNAPPY,
        Codec::Lz4 => Compression::LZ4_RAW,
        Codec::Bzip2 | Codec::Deflate => {
            let remedy =
                message!["use ", Setting::Compress.to("zstd"), ", snappy, gzip, lz4 or none"];
            return Err(Error::Usage(message!["Parquet has no bzip2 or deflate; ", remedy]));
        }
    })
}

#[derive(Default)]
pub(crate) struct ParquetPacker {
    rows: SortedRows,
    file: Option<FilePlan>,
}

struct FilePlan {
    schema: ResultSchema,
    builder: ColumnBuilder,
    compression: Compression,
    row_group_bytes: usize,
}

impl Packer for ParquetPacker {
    fn pack(&mut self, path: &str, records: CellRecords) -> Result<()> {
        let CellRecords { bytes, size, bounds, schema, stored, codec, memory, spill_dir } = records;
        let (stored, row_group_bytes) =
            (stored.as_table()?, (memory as f64 * ROW_GROUP_SHARE) as usize);
        (self.rows.sort(bytes, size, bounds, memory - row_group_bytes, spill_dir))
            .map_err(Error::io("sort the rows of", path))?;
        self.file = Some(FilePlan {
            schema: stored.into(),
            builder: ColumnBuilder::new(schema, stored)
                .map_err(|cause| Error::input(path, cause))?,
            compression: compression(codec)?,
            row_group_bytes,
        });
        Ok(())
    }

    fn write(&self, file: &mut (dyn Write + Send)) -> io::Result<()> {
        let plan = self.file.as_ref().ok_or_else(|| io::Error::other("nothing is packed"))?;
        let sink =
            Box::new(ParquetSink::new(&plan.schema, file, plan.compression, plan.row_group_bytes));
        self.rows.for_each_batch(|rows| {
            sink.write_columns(&plan.builder.build(rows).map_err(refusal)?)
        })?;
        sink.finish()
    }
}
