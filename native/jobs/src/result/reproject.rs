//! Gives the geometries of a result another CRS, on the thread that made each batch.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, BooleanArray, RecordBatch};
use arrow_select::filter::filter_record_batch;
use gridwright_crs::Crs;
use gridwright_crs::reprojection::{Reprojection, TargetCrs};
use gridwright_crs::transformer::Transformer;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::wkb;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_runtime::side::Side;
use gridwright_tables::results::projection::Projection;
use gridwright_tables::results::sink::SinkFormat;
use gridwright_tables::rows::result_schema::ResultSchema;
use serde::{Deserialize, Serialize};

use super::catalogue::ColumnOrigin;
use super::new_batch;

/// The CRS that a result is wanted in.
#[derive(Clone, Default)]
pub(crate) struct ResultCrs {
    pub asked: TargetCrs,
    /// Whether its format has only WGS 84. Geometries in an unknown CRS are then written as they are.
    pub needs_wgs84: bool,
}

impl ResultCrs {
    pub fn new(asked: &TargetCrs, format: Option<&SinkFormat>) -> Result<Self> {
        let needs_wgs84 = format.is_some_and(|it| it.needs_wgs84);
        if needs_wgs84 && asked.crs.as_ref().is_some_and(|it| !it.is_same_as(&Crs::Crs84)) {
            let remedy = message!["; leave out ", Setting::ToCrs, ", or write Parquet"];
            return Err(Error::Usage(message![
                "GeoJSON is always in longitude and latitude on WGS 84",
                remedy
            ]));
        }
        Ok(Self { asked: asked.clone(), needs_wgs84 })
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Column {
    place: usize,
    input: usize,
    reprojection: Reprojection,
}

/// Makes the error for a record of an input, from its box.
pub(crate) type Refuse<'a> = &'a dyn Fn(usize, &Reprojection, &Rect, Malformed) -> Error;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ResultReprojection {
    columns: Vec<Column>,
    skips_bad: bool,
}

impl ResultReprojection {
    /// It takes each input's own geometry, and the result's. Those that are not wanted in another CRS
    /// get that of the first input. `schema` is changed to match.
    pub fn new(
        (schema, origins): (&mut ResultSchema, &[ColumnOrigin]),
        inputs: &[(&str, &Projection)],
        wanted: &ResultCrs,
        skips_bad: bool,
    ) -> Result<Self> {
        let (mut columns, mut has_geometry) = (Vec::new(), false);
        for (place, (origin, geometry)) in origins.iter().zip(&mut schema.geometries).enumerate() {
            let (&ColumnOrigin::Input(input, at), Some(geometry)) = (origin, geometry) else {
                continue;
            };
            let ((name, projection), is_known) = (inputs[input], !geometry.crs.is_unknown());
            let (is_own, first) = (
                projection.columns[at] == projection.geometry_column(),
                &inputs[0].1.table.primary.crs,
            );
            let to = match &wanted.asked.crs {
                _ if !is_own && schema.primary != Some(place) => continue,
                Some(to) => to,
                None if is_known && wanted.needs_wgs84 => &Crs::Crs84,
                None if is_known && is_own && !first.is_unknown() => first,
                None => continue,
            };
            has_geometry = true;
            let moved = geometry.reprojected(name, to, wanted.asked.allows_ballpark);
            if let Some((reprojection, new)) = moved
                .map_err(|it| if inputs.len() > 1 { it.on_side(Side::BOTH[input]) } else { it })?
            {
                *geometry = new;
                columns.push(Column { place, input, reprojection });
            }
        }
        if wanted.asked.crs.is_some() && !has_geometry {
            let remedy = message![
                "; columns of coordinates keep their values, so add the geometry to ",
                Setting::Select
            ];
            return Err(Error::Usage(message![
                Setting::ToCrs,
                " finds no geometry in the result",
                remedy
            ]));
        }
        Ok(Self { columns, skips_bad })
    }

    /// The batch has fewer rows afterwards if it skips those that are bad, which `left_out` counts by input.
    pub fn apply(
        &self,
        mut batch: RecordBatch,
        left_out: &dyn Fn(usize, u64),
        refuse: Refuse,
    ) -> Result<RecordBatch> {
        let bug = |cause: arrow_schema::ArrowError| Error::Bug(cause.to_string());
        for Column { place, input, reprojection } in &self.columns {
            let own = batch.column(*place).as_binary_opt::<i32>();
            let own = own.ok_or_else(|| Error::Bug("a result's geometries are not WKB".into()))?;
            let (mut transformer, mut bytes, mut bad) =
                (Transformer::new(reprojection)?, Vec::new(), Vec::new());
            let mut moved = BinaryBuilder::with_capacity(own.len(), own.value_data().len());
            for (row, geometry) in own.iter().enumerate() {
                bytes.clear();
                match geometry.map_or(Ok(()), |it| transformer.write_wkb(it, &mut bytes)) {
                    Ok(()) => {}
                    Err(cause) if self.skips_bad && cause.can_be_skipped() => bad.push(row),
                    Err(cause) => {
                        let bounds = geometry.and_then(|it| wkb::bounds(it).ok().flatten());
                        return Err(refuse(
                            *input,
                            reprojection,
                            &bounds.unwrap_or(Rect::FINITE),
                            cause,
                        ));
                    }
                }
                moved.append_option(geometry.map(|_| &bytes));
            }
            let mut columns = batch.columns().to_vec();
            columns[*place] = Arc::new(moved.finish());
            batch = new_batch(&batch.schema(), columns, batch.num_rows())?;
            if !bad.is_empty() {
                left_out(*input, bad.len() as u64);
                let is_good = (0..batch.num_rows()).map(|row| bad.binary_search(&row).is_err());
                batch = filter_record_batch(&batch, &BooleanArray::from(Vec::from_iter(is_good)))
                    .map_err(bug)?;
            }
        }
        Ok(batch)
    }
}
