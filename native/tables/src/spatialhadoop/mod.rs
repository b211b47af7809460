//! SpatialHadoop's data files: one record a line and no header, under an R-tree if the kind has one.

use std::io::{self, Write};

use gridwright_partition::sindex::Sindex;
use gridwright_records::codec::Codec;
use gridwright_records::dialect::Quoting;
use gridwright_records::file_split::FileSplit;
use gridwright_records::framing::{Framing, TextFraming};
use gridwright_records::record_reader::RecordChecker;
use gridwright_records::record_syntax::RecordSyntax;
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::path::split_name;
use gridwright_storage::reader::Reader;
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::rtree::check::TreeChecker;
use gridwright_text::rtree::pack::{TreePacker, fits_one_tree};
use gridwright_text::sniff::detect::{detect_in_index, detect_without_header};
use gridwright_text::sniff::head::Head;

use crate::cell_format::{CellFormat, CellRecords, Encoding, FileBody, Packer, StoredFile};
use crate::schema::Schema;

const TREE: &str = ".rtree";

pub(crate) struct TextFormat;

impl CellFormat for TextFormat {
    fn name(&self) -> &'static str {
        "text"
    }

    fn description(&self) -> &'static str {
        "SpatialHadoop's files: one record a line, no header"
    }

    fn format_version(&self) -> u32 {
        1
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["", TREE]
    }

    fn stores_text(&self) -> bool {
        true
    }

    fn kind_for(&self, sindex: Sindex) -> Result<Sindex> {
        Ok(sindex)
    }

    fn is_for_other_tools(&self) -> bool {
        false
    }

    fn encoding(&self, sindex: Sindex, _: Option<&Schema>) -> Result<Encoding> {
        Ok(if sindex.has_trees() {
            let new_packer = || Box::new(TreePacker::default()) as _;
            Encoding {
                extension: TREE,
                body: FileBody::Packed { new_packer, fits: fits_one_tree },
                compresses_itself: false,
            }
        } else {
            Encoding {
                extension: "",
                body: FileBody::Appended { header: Vec::new() },
                compresses_itself: false,
            }
        })
    }

    fn split(&self, file: &StoredFile, _: Option<&Schema>) -> Result<FileSplit> {
        let name = split_name(&file.path).1;
        if name.ends_with(TREE)
            || name.rsplit_once('.').is_some_and(|(stem, _)| stem.ends_with(TREE))
        {
            return Ok(TextFraming::Tree.split(&file.path, 0, file.size));
        }
        let has_extension = name.rsplit_once("data_").is_some_and(|(_, rest)| rest.contains('.'));
        if has_extension && Codec::of(name) == Codec::None && file.size != file.record_bytes {
            let problem =
                "gridwright cannot read its codec; use gzip, bzip2, zstd, deflate, snappy or lz4";
            return Err(Error::input(&file.path, problem));
        }
        records_below(&[], None, file)
    }

    fn checker(
        &self,
        split: &FileSplit,
        open: &dyn Fn() -> Result<Reader>,
        _: &Schema,
    ) -> Result<Option<Box<dyn RecordChecker>>> {
        if split.framing != Framing::Text(TextFraming::Tree) {
            return Ok(None);
        }
        Ok(Some(Box::new(TreeChecker::open(open()?, split)?)))
    }

    fn detect_schema(
        &self,
        name: &str,
        records: &[Vec<u8>],
        saved: Option<&Schema>,
        options: &ColumnOptions,
    ) -> Result<Schema> {
        let is_json =
            options.allows_json() && records.first().is_some_and(|it| it.starts_with(b"{"));
        let head = Head {
            path: name,
            lines: records.iter().map(|it| it.trim_ascii_end()).collect(),
            is_json,
            quoting: match saved {
                Some(saved) => saved.as_text()?.quoting,
                None => Quoting { spans_lines: false, ..options.usual_quoting() },
            },
        };
        Ok(Schema::Text(match saved {
            Some(saved) => detect_in_index(head, saved.as_text()?, options)?,
            None if records.is_empty() => options.layout_of_nothing(),
            None => detect_without_header(&head, options)?,
        }))
    }
}

/// The records of a file that starts with `header`, which is one record or nothing.
pub(crate) fn records_below(
    header: &[u8],
    syntax: Option<RecordSyntax>,
    file: &StoredFile,
) -> Result<FileSplit> {
    let StoredFile { path, size, record_bytes } = file;
    if Codec::of(path) != Codec::None {
        let preamble = usize::from(!header.is_empty());
        return Ok(TextFraming::of(syntax, Some(preamble)).split(path, 0, *size));
    }
    match record_bytes.saturating_add(header.len() as u64) {
        expected if expected == *size => {
            Ok(TextFraming::of(syntax, None).split(path, header.len() as u64, *size))
        }
        expected => {
            Err(Error::damaged(path, format!("it has {size} bytes, but should have {expected}")))
        }
    }
}

impl Packer for TreePacker {
    fn pack(&mut self, path: &str, cell: CellRecords) -> Result<()> {
        self.read_lines(path, cell.bytes, cell.size, cell.bounds, cell.schema.as_text()?)
    }

    fn write(&self, file: &mut (dyn Write + Send)) -> io::Result<()> {
        self.write_tree(file)
    }
}
