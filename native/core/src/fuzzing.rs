//! What the targets in `fuzz/` run. Beyond not panicking, each holds its parser to a rule.

use std::io::{self, Read};
use std::sync::LazyLock;

use gridwright_catalog::master;
use gridwright_catalog::split::Split;
use gridwright_crs::Crs;
use gridwright_crs::reprojection::Reprojection;
use gridwright_crs::transformer::Transformer;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::tree::Geometry;
use gridwright_geometry::{number, wkb};
use gridwright_jobs::build::inputs::Input;
use gridwright_jobs::build::survey::Survey;
use gridwright_jobs::writer::options::RecordSettings;
use gridwright_records::batch::EachRecord;
use gridwright_records::block::Block;
use gridwright_records::codec::Codec;
use gridwright_records::dialect::Quoting;
use gridwright_records::file_split::{Origin, UserFile};
use gridwright_records::framing::TextFraming;
use gridwright_records::policy::RecordPolicy;
use gridwright_records::record_reader::RecordChecker;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::Error;
use gridwright_storage::reader::{FileReader, Reader};
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::features::Features;
use gridwright_text::layout::Layout;
use gridwright_text::layout::columns::Columns;
use gridwright_text::parser::Parser;
use gridwright_text::reprojected_line::LineReprojector;
use gridwright_text::rtree::SIGNATURE;
use gridwright_text::rtree::check::TreeChecker;
use gridwright_text::rtree::read::leaves;
use gridwright_text::scan::lines;
use gridwright_text::sniff::detect::detect;
use gridwright_text::sniff::head::Head;
use gridwright_text::sniff::preamble::preamble_length;
use gridwright_text::whole_file::SuspectRecord;

/// The fast path over a chunk must agree with the careful one over each line.
fn scan(layout: &Layout, chunk: &[u8]) {
    let parser = Parser::new(layout);
    let Ok(()) = parser.scan(chunk, true, |record| {
        assert_eq!(record.bounds, parser.bounds(record.text));
        let bare = parser.bounds_if_bare(&chunk[record.offset..], record.text.len());
        assert!(bare.is_none() || record.bounds == Ok(bare));
        assert!(record.bounds.ok().flatten().is_none_or(|bounds| bounds.is_usable()));
        Ok::<_, std::convert::Infallible>(())
    });
}

pub fn wkt(data: &[u8]) {
    scan(&Layout::new(Columns::Geometry(0), b'\t'), data);
    if let Some((value, length)) = number::prefix(data) {
        assert_eq!(
            Some(value.to_bits()),
            str::from_utf8(&data[..length])
                .ok()
                .and_then(|text| text.parse().ok())
                .map(f64::to_bits)
        );
    }
}

pub fn wkb(data: &[u8]) {
    scan(&Layout::new(Columns::Geometry(0), b'\t'), hex::encode(data).as_bytes());
}

/// A line with new coordinates must parse to their box, and a spherical box must hold its geometry.
pub fn reprojection(data: &[u8]) {
    static WAY: LazyLock<Reprojection> = LazyLock::new(|| {
        let pacific = "EPSG:3832".parse().expect("a known code");
        Reprojection::between("fuzz", &pacific, &Crs::Crs84, false).ok().flatten().expect("a way")
    });
    let kinds = [
        Columns::Point([2, 0]),
        Columns::Box([0, 1, 2, 3]),
        Columns::LatLon(0),
        Columns::Geometry(0),
        Columns::Polygon,
        Columns::GeoJson,
    ];
    for layout in kinds.map(|columns| Layout::new(columns, b',')) {
        let (parser, mut line) = (Parser::new(&layout), Vec::new());
        let Ok(Some(bounds)) = parser.bounds(data) else { continue };
        let mut lines = LineReprojector::new(&layout, Transformer::new(&WAY).expect("a way"));
        if let Ok(moved) = lines.write(data, &bounds, &mut line) {
            assert_eq!(parser.bounds(&line), Ok(Some(moved)));
        }
        let Ok(geometry) = Geometry::of(|outline| parser.trace(data, outline)) else { continue };
        if let (Ok(Some(bounds)), Ok(pieces)) =
            (geometry.clone().spherical_bounds(), geometry.along_great_circles())
        {
            assert!(pieces.bounds().is_none_or(|it| bounds.widened([1e-12; 2]).holds(&it)));
        }
    }
}

pub fn delimited(data: &[u8]) {
    let head = Head {
        path: "fuzz",
        lines: lines(data).map(|(_, line)| line).take(20).collect(),
        is_json: false,
        quoting: Quoting::default(),
    };
    let options = ColumnOptions::default();
    if let Ok(layout) = detect(&head, &options) {
        assert!(
            preamble_length(&head, &layout, &options, "other").unwrap_or(0) <= head.lines.len()
        );
        assert!(!layout.to_string().contains('\n'));
        scan(&layout, data);
    }
    for columns in [
        Columns::Point([0, 1]),
        Columns::Box([0, 1, 2, 3]),
        Columns::Point([2, 1]),
        Columns::LatLon(1),
        Columns::Geometry(1),
        Columns::Polygon,
    ] {
        scan(&Layout::new(columns, b','), data);
    }
}

/// A whole file, plain or packed, must give the same records in parts as in one piece.
pub fn text_file(data: &[u8]) {
    let Some((choice, data)) = data.split_first() else { return };
    let extension = ["", ".zip", ".xz"][usize::from(choice % 3)];
    let temporary =
        tempfile::Builder::new().suffix(extension).tempfile().expect("a temporary file");
    std::fs::write(&temporary, data).expect("room for it");
    let path = temporary.path().display().to_string();
    let (store, file) = (Store::local(), UserFile::new(&path, data.len() as u64, Origin::User));
    let mut settings = RecordSettings::default();
    settings.policy = RecordPolicy { skip_bad: true, max_record: 1 << 20, ..settings.policy };
    let (inputs, suspect_record) =
        ([Input::File(file.clone())], SuspectRecord::of_quoting(file.name()));
    if let Ok(Some(columns)) =
        Survey::inspect_whole_file(&store, &inputs, &settings, &suspect_record)
    {
        settings.columns = columns;
    }
    let Ok(Survey { splits, schema, .. }) = Survey::of(&store, &inputs, &settings, 1) else {
        return;
    };
    let read = |splits: &[Split]| {
        let mut records = Vec::new();
        for split in splits {
            let mut source = split.open(&store, ReadOptions::new(&schema, settings.policy))?;
            let mut keep = EachRecord(|record: &[u8]| {
                records.push(record.to_vec());
                Ok(())
            });
            while source.read(&mut keep)?.is_some() {}
        }
        records.sort();
        Ok::<_, Error>(records)
    };
    assert_eq!(read(&splits).ok(), read(&Split::divide(&splits, 1 + data.len() as u64 / 5)).ok());
}

/// Reads every row of the file called `name` among these, as text and as a build does. Whatever the
/// bytes are, no fault of ours may show, and a row that is read as the one must be read as the other.
fn table_file(name: &str, files: &[(&str, &[u8])]) {
    let dir = tempfile::tempdir().expect("a temporary folder");
    files.iter().for_each(|(name, bytes)| {
        std::fs::write(dir.path().join(name), bytes).expect("room for it")
    });
    let (store, path) = (Store::local(), dir.path().join(name));
    let size = path.metadata().expect("it was written").len();
    let inputs = [Input::File(UserFile::new(&path.display().to_string(), size, Origin::User))];
    let mut settings = RecordSettings::default();
    (settings.policy.skip_bad, settings.columns.crs) = (true, Some(Crs::Unknown));
    let count = |form| {
        let (Survey { splits, schema, policy, .. }, mut rows) =
            (Survey::of(&store, &inputs, &settings, 1)?, 0);
        for split in splits {
            let mut source =
                split.open(&store, ReadOptions { form, ..ReadOptions::new(&schema, policy) })?;
            let mut each = EachRecord(|_: &[u8]| {
                rows += 1;
                Ok(())
            });
            // A few bytes may rightly stand for very many rows.
            for _ in 0..20 {
                if source.read(&mut each)?.is_none() {
                    break;
                }
            }
        }
        Ok::<_, Error>(rows)
    };
    match [RecordForm::Row, RecordForm::Csv].map(count) {
        [Err(bug @ Error::Bug(_)), _] | [_, Err(bug @ Error::Bug(_))] => panic!("{bug}"),
        [Ok(rows), Ok(lines)] => assert_eq!(rows, lines),
        _ => {}
    }
}

/// The bytes are a `.shp`, a `.dbf` and perhaps a `.shx`, with `--next--` between them.
pub fn shapefile(data: &[u8]) {
    const BETWEEN: &[u8] = b"--next--";
    let ends = Vec::from_iter(memchr::memmem::find_iter(data, BETWEEN).chain([data.len()]));
    let starts = [0].into_iter().chain(ends.iter().map(|end| end + BETWEEN.len()));
    let parts = starts.zip(&ends).map(|(start, &end)| &data[start..end]);
    table_file("a.shp", &Vec::from_iter(["a.shp", "a.dbf", "a.shx"].into_iter().zip(parts)));
}

pub fn arrow(data: &[u8]) {
    table_file("a.arrow", &[("a.arrow", data)]);
}

pub fn parquet(data: &[u8]) {
    table_file("a.parquet", &[("a.parquet", data)]);
}

pub fn geopackage(data: &[u8]) {
    table_file("a.gpkg", &[("a.gpkg", data)]);
}

pub fn flatgeobuf(data: &[u8]) {
    table_file("a.fgb", &[("a.fgb", data)]);
}

/// A geometry as a table holds it. Made ISO WKB, it must have the same box.
pub fn table_geometry(data: &[u8]) {
    let (bounds, mut iso) = (wkb::bounds(data), Vec::new());
    if let Ok(geometry) = Geometry::of(|outline| wkb::trace(data, outline)) {
        geometry.write_wkb(&mut iso);
        assert!(!wkb::is_extended(&iso));
        assert_eq!(wkb::bounds(&iso), bounds);
    }
}

pub fn geojson(data: &[u8]) {
    let transcode = |text: &[u8]| {
        let mut lines = Vec::new();
        Features::new(text, 1 << 20).read_to_end(&mut lines).map(|_| lines)
    };
    scan(&Layout::new(Columns::GeoJson, b' '), data);
    let (Ok(found), Ok(whole)) =
        (transcode(data), serde_json::from_slice::<serde_json::Value>(data))
    else {
        return;
    };
    // Repeated and escaped keys mean different things to the two readers.
    if memchr::memmem::find_iter(data, b"\"features\"").count() == 1
        && !data.contains(&b'\\')
        && let Some(expected) = whole["features"].as_array()
    {
        let parsed =
            lines(&found).map(|(_, line)| serde_json::from_slice::<serde_json::Value>(line).ok());
        assert!(parsed.eq(expected.iter().cloned().map(Some)));
    }
}

pub fn codecs(data: &[u8]) {
    for codec in [Codec::Snappy, Codec::Lz4, Codec::Deflate] {
        let decode = |bytes| {
            codec.decoder(bytes).and_then(|text| io::copy(&mut text.take(1 << 22), &mut io::sink()))
        };
        if let (Ok(whole @ ..4_000_000), Some((_, cut))) = (decode(data), data.split_last()) {
            assert!(decode(cut).is_err(), "{codec:?} took a cut-off file of {whole} bytes");
        }
    }
}

struct InMemory(Vec<u8>);

impl FileReader for InMemory {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.get(offset as usize..).unwrap_or_default().read(buffer)
    }
}

/// The master, a block of the shuffle, and an `.rtree` file.
pub fn index_files(data: &[u8]) {
    if let Ok(files) = master::parse("fuzz", data) {
        assert!(files.iter().all(|file| !file.name.contains('/')));
    }
    if let Ok(block) = Block::decode(data) {
        assert_eq!([&block.header(), block.bytes].concat(), data);
    }
    let size = (data.len() as u32).to_be_bytes();
    let tree = [&SIGNATURE[..], &size, data].concat();
    let split = TextFraming::Tree.split("fuzz", 0, tree.len() as u64);
    let open = || Reader::over(Box::new(InMemory(tree.clone())));
    if let Ok(mut nodes) = TreeChecker::open(open(), &split) {
        _ = nodes.check(1, &Rect::point(0.0, 0.0));
    }
    if let Ok(mut text) = leaves(open(), &split, Some(Rect::new(-1.0, -1.0, 1.0, 1.0))) {
        assert!(io::copy(&mut text, &mut io::sink()).unwrap_or(0) <= split.end);
    }
}
