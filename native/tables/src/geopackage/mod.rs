//! A layer of a GeoPackage as a table. A split is a range of the rows' keys.

mod database;
mod layer;
mod rows;

use gridwright_records::file_split::{FileSplit, OpenSplit, UserFile};
use gridwright_records::framing::{Framing, TableFraming};
use gridwright_records::source::Source;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::MIB;
use gridwright_storage::path::without_suffix;
use gridwright_storage::store::Store;
use gridwright_text::column_options::ColumnOptions;

use self::database::GeoPackage;
use self::layer::Layer;
use self::rows::Rows;
use crate::common_table::FileTable;
use crate::input::{ReadOptions, TableFile, TableFormat, split_count};
use crate::rows::source::TableSource;
use crate::rows::wanted::wanted_columns;

const NAME: &str = "geopackage";

/// SQLite parses the whole schema for each split, which takes as long as reading 200 KiB of rows.
const LEAST_SPLIT_SIZE: usize = 2 * MIB;

pub(crate) const TABLE: TableFormat = TableFormat {
    name: NAME,
    title: "a GeoPackage",
    has_row_groups: true,
    is_named: |_, file| Ok(without_suffix(&file.path, ".gpkg").is_some()),
    has_magic: |start| start.starts_with(b"SQLite format 3\0"),
    inspect: |store, file, options| Ok(Box::new(GeoPackageInput::open(store, file, options)?)),
    open,
};

/// The path of the database, if this is named like a file that SQLite keeps beside one.
pub(crate) fn database_of(path: &str) -> Option<&str> {
    ["-wal", "-shm", "-journal"].iter().find_map(|suffix| path.strip_suffix(suffix))
}

struct GeoPackageInput {
    database: GeoPackage,
    layer: Layer,
    size: u64,
}

/// The file alone lacks what its log holds, and may have half of a change that its journal would undo.
fn check_is_whole(store: &Store, path: &str) -> Result<()> {
    for (suffix, marks) in [("-wal", [0x37, 0x7f, 0x06]), ("-journal", [0xd9, 0xd5, 0x05])] {
        let beside = format!("{path}{suffix}");
        if store.status(&beside)?.is_some() && store.read_start(&beside, Some(3))? == marks {
            let remedy =
                "close the program that has it open, or open and close it with QGIS or sqlite3";
            return Err(Error::input(
                path,
                format!("some of its changes are still in its {suffix} file; {remedy}"),
            ));
        }
    }
    Ok(())
}

impl GeoPackageInput {
    fn open(
        store: &Store,
        UserFile { path, size, .. }: &UserFile,
        options: &ColumnOptions,
    ) -> Result<Self> {
        check_is_whole(store, path)?;
        let database = GeoPackage::open(store.open(path)?, path, *size)?;
        Ok(Self {
            layer: Layer::chosen(&database, options.layer.as_deref())?,
            database,
            size: *size,
        })
    }
}

impl TableFile for GeoPackageInput {
    fn name(&self) -> &str {
        &self.database.path
    }

    fn may_have_rows(&self) -> bool {
        true
    }

    fn tables(&self, options: &ColumnOptions) -> Result<Vec<FileTable>> {
        Ok(vec![self.layer.table(&self.database, options)?])
    }

    /// Their ranges are shares of the file's size, as their keys are of all the keys.
    fn splits(&self) -> Result<Vec<FileSplit>> {
        let keys = self.layer.keys(&self.database)?;
        let (first, span) = keys.as_ref().map_or((0, 1), |it| {
            (i128::from(*it.start()), i128::from(*it.end()) - i128::from(*it.start()) + 1)
        });
        let count = i128::from(split_count(self.size, LEAST_SPLIT_SIZE)).min(span).max(1);
        let split = |part: i128| {
            let [from, to] = [part, part + 1].map(|it| (i128::from(self.size) * it / count) as u64);
            let rows = keys.is_some().then(|| {
                (first + span * part / count) as i64
                    ..=(first + span * (part + 1) / count - 1) as i64
            });
            let framing =
                TableFraming { rows, ..TableFraming::new(NAME, self.size, self.layer.place) };
            FileSplit::new(&self.database.path, from..to, Framing::Table(framing))
        };
        Ok((0..count).map(split).collect())
    }
}

fn open(open: OpenSplit, framing: &TableFraming, options: ReadOptions) -> Result<Box<dyn Source>> {
    let OpenSplit { split, file, origin, .. } = open;
    let schema = options
        .schema
        .ok_or_else(|| Error::Bug("a GeoPackage is read without its columns".into()))?
        .as_table()?;
    let database = GeoPackage::open(file, &split.path, framing.file_size)?;
    let layer = Layer::at(&database, framing.layer)?;
    let wanted = wanted_columns(split, framing, origin, schema, options);
    let rows =
        Rows::new(database, &layer, &wanted, framing.rows.clone(), split.size(), schema.encoding)?;
    TableSource::boxed(rows, wanted, &split.path, &split.crs, schema, options)
}
