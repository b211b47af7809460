//! What a GeoPackage declares of one of its layers.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use arrow_schema::{DataType, Field};
use gridwright_crs::Crs;
use gridwright_runtime::error::{Error, Result};
use gridwright_text::column_options::ColumnOptions;
use rusqlite::types::{Type, ValueRef};

use super::database::{GeoPackage, quoted};
use crate::common_table::FileTable;
use crate::layers::{chosen_layer, several_layers};
use crate::rows::column_choice::Candidates;
use crate::rows::schema::{GeometryColumn, GeometrySource, TableSchema};
use crate::types::convert::converted;
use crate::types::facts::Role;
use crate::types::value_types::type_of_times;

/// So many values show a type that the declaration leaves open.
const FIRST_VALUES: usize = 200;

pub(crate) struct Column {
    pub name: String,
    /// In capitals, without its size.
    declared_type: String,
    is_key: bool,
}

pub(crate) struct Layer {
    /// Among all those of the file.
    pub place: usize,
    pub name: String,
    pub columns: Vec<Column>,
    /// The name of its column of geometries, and the id of their CRS.
    pub geometry: Option<(String, i64)>,
    /// False for a view, or a table without row ids.
    pub has_row_ids: bool,
}

/// Each with whether it has geometries.
fn all_layers(database: &GeoPackage) -> Result<Vec<(String, bool)>> {
    if database
        .all("SELECT 1 FROM sqlite_schema WHERE name = 'gpkg_contents'", [], |_| Ok(()))?
        .is_empty()
    {
        let problem = "it is no GeoPackage, since it has no table gpkg_contents; convert it with GDAL: ogr2ogr converted.gpkg INPUT";
        return Err(Error::input(&database.path, problem));
    }
    let sql = "SELECT table_name, lower(data_type) = 'features' FROM gpkg_contents
        WHERE lower(data_type) IN ('features', 'attributes', 'aspatial')
        AND lower(table_name) IN (SELECT lower(name) FROM sqlite_schema) ORDER BY 1";
    database.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
}

impl Layer {
    /// That which the user named, or else the only one. Tables without geometries count only if all are such.
    pub fn chosen(database: &GeoPackage, name: Option<&str>) -> Result<Self> {
        let (all, path) = (all_layers(database)?, &database.path);
        if let Some(name) = name {
            return Self::at(
                database,
                chosen_layer(path, &Vec::from_iter(all.iter().map(|it| &*it.0)), name)?,
            );
        }
        let has_features = all.iter().any(|it| it.1);
        match Vec::from_iter((0..all.len()).filter(|&at| all[at].1 == has_features))[..] {
            [] => Err(Error::input(path, "it has no layer of features")),
            [only] => Self::at(database, only),
            ref several => {
                Err(several_layers(path, &Vec::from_iter(several.iter().map(|&at| &*all[at].0))))
            }
        }
    }

    pub fn at(database: &GeoPackage, place: usize) -> Result<Self> {
        let gone = || Error::input(&database.path, "it changed after the plan was made");
        let (name, has_features) = all_layers(database)?.into_iter().nth(place).ok_or_else(gone)?;
        let column = |row: &rusqlite::Row| {
            let declared = row.get::<_, String>(1)?.to_ascii_uppercase();
            let declared_type = declared.split('(').next().unwrap_or_default().trim().into();
            Ok(Column { name: row.get(0)?, declared_type, is_key: row.get(2)? })
        };
        let columns = database.all(
            "SELECT name, type, pk > 0 FROM pragma_table_xinfo(?1) WHERE hidden != 1",
            [&name],
            column,
        )?;
        let mut geometry = None;
        if has_features {
            let sql = "SELECT column_name, srs_id FROM gpkg_geometry_columns WHERE table_name = ?1 COLLATE NOCASE";
            let declared: Vec<(String, i64)> =
                database.all(sql, [&name], |row| Ok((row.get(0)?, row.get(1)?)))?;
            geometry = declared.into_iter().find_map(|(name, id)| {
                columns
                    .iter()
                    .find(|it| it.name.eq_ignore_ascii_case(&name))
                    .map(|it| (it.name.clone(), id))
            });
        }
        let sql = "SELECT 1 FROM pragma_table_list(?1) WHERE type = 'table' AND NOT wr";
        let has_row_ids = !database.all(sql, [&name], |_| Ok(()))?.is_empty();
        Ok(Self { place, name, columns, geometry, has_row_ids })
    }

    /// A name for its row ids that none of its columns has taken.
    pub fn row_id(&self) -> Option<&'static str> {
        ["rowid", "_rowid_", "oid"]
            .into_iter()
            .find(|id| self.columns.iter().all(|it| !it.name.eq_ignore_ascii_case(id)))
    }

    /// `None` if it has no rows, or cannot be read in parts.
    pub fn keys(&self, database: &GeoPackage) -> Result<Option<RangeInclusive<i64>>> {
        let (Some(id), table) = (self.row_id().filter(|_| self.has_row_ids), quoted(&self.name))
        else {
            return Ok(None);
        };
        let sql =
            format!("SELECT (SELECT min({id}) FROM {table}), (SELECT max({id}) FROM {table})");
        let ends = database.call(|it| {
            it.query_row(&sql, [], |row| Ok((row.get::<_, Option<i64>>(0)?, row.get(1)?)))
        })?;
        Ok(ends.0.zip(ends.1).map(|(first, last)| first..=last))
    }

    fn first_values<T>(
        &self,
        database: &GeoPackage,
        column: &Column,
        each: impl Fn(ValueRef) -> T,
    ) -> Result<Vec<T>> {
        let (column, table) = (quoted(&column.name), quoted(&self.name));
        let sql =
            format!("SELECT {column} FROM {table} WHERE {column} IS NOT NULL LIMIT {FIRST_VALUES}");
        database.all(&sql, [], |row| row.get_ref(0).map(&each))
    }

    /// SQLite holds no value to its column's type, so each is still checked as it is read.
    fn data_type(&self, database: &GeoPackage, column: &Column) -> Result<DataType> {
        let has = |words: &[&str]| words.iter().any(|it| column.declared_type.contains(it));
        Ok(match &*column.declared_type {
            _ if self.geometry.as_ref().is_some_and(|it| it.0 == column.name) => DataType::Binary,
            "BOOLEAN" => DataType::Boolean,
            "TINYINT" => DataType::Int8,
            "SMALLINT" => DataType::Int16,
            "MEDIUMINT" => DataType::Int32,
            "FLOAT" => {
                let doubles =
                    Float64Array::from(self.first_values(database, column, |it| it.as_f64().ok())?);
                converted(&(Arc::new(doubles) as ArrayRef), &DataType::Float32)
                    .map_or(DataType::Float64, |_| DataType::Float32)
            }
            "DATE" | "DATETIME" | "TIMESTAMP" => {
                let first = self
                    .first_values(database, column, |it| it.as_bytes().unwrap_or(b"?").to_vec())?;
                match first.is_empty() && column.declared_type == "DATE" {
                    true => DataType::Date32,
                    false => type_of_times(first.iter().map(Vec::as_slice)),
                }
            }
            "BLOB" => DataType::Binary,
            _ if has(&["TEXT", "CHAR", "CLOB"]) => DataType::Utf8,
            _ if has(&["REAL", "DOUB", "FLOA"]) => DataType::Float64,
            "INT" | "INTEGER" | "BIGINT" => DataType::Int64,
            _ => {
                let first = self.first_values(database, column, |it| it.data_type())?;
                let by_width = [
                    (Type::Blob, DataType::Binary),
                    (Type::Text, DataType::Utf8),
                    (Type::Real, DataType::Float64),
                    (Type::Integer, DataType::Int64),
                ];
                by_width
                    .into_iter()
                    .find(|it| first.contains(&it.0))
                    .map_or(DataType::Utf8, |it| it.1)
            }
        })
    }

    pub fn table(&self, database: &GeoPackage, options: &ColumnOptions) -> Result<FileTable> {
        let (name, field) = (&database.path, |it: &Column| {
            Ok(Field::new(&it.name, self.data_type(database, it)?, true))
        });
        let fields = self.columns.iter().map(field).collect::<Result<_>>()?;
        let mut table = TableSchema::new(fields, GeometrySource::Encoded(0), Crs::Unknown);
        if let Some((column, id)) = &self.geometry {
            let crs = Crs::choose(options.crs.as_ref(), crs_with_id(database, *id)?)
                .map_err(|it| Error::input(name, it))?;
            table
                .further
                .insert(column.clone(), GeometryColumn { crs, ..GeometryColumn::default() });
        }
        let primary = self.geometry.as_ref().map(|it| it.0.clone());
        let mut file = FileTable::new(
            name,
            Candidates { name, table, primary, first_rows: &|| Ok(None) }.choose(options)?,
        );
        // GDAL adds this key to every layer.
        if self.columns.iter().any(|it| it.is_key && it.name == "fid") {
            file.facts.set_role("fid", Role::RowNumbers);
        }
        Ok(file)
    }
}

fn crs_with_id(database: &GeoPackage, id: i64) -> Result<Result<Crs, String>> {
    let of_row = |row: &rusqlite::Row| {
        let (authority, code): (String, i64) =
            (row.get("organization")?, row.get("organization_coordsys_id")?);
        // The standard and GDAL each have such entries for layers that have no CRS.
        let is_defined = |wkt: &String| wkt != "undefined" && !wkt.contains("[\"Undefined");
        // An extension adds a column for WKT 2.
        let wkt = ["definition_12_063", "definition"]
            .into_iter()
            .find_map(|it| row.get(it).ok().filter(is_defined));
        let has_code = code > 0 && !["NONE", "GDAL"].contains(&&*authority.to_uppercase());
        Ok(Crs::of_code_or_wkt(has_code.then(|| format!("{authority}:{code}")), wkt.as_deref()))
    };
    let sql = "SELECT * FROM gpkg_spatial_ref_sys WHERE srs_id = ?1";
    let found = database.all(sql, [id], of_row)?.pop();
    Ok(found.unwrap_or_else(|| {
        if id > 0 { Err(format!("it does not define its CRS {id}")) } else { Ok(Crs::Unknown) }
    }))
}
