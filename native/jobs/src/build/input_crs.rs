//! The one CRS that the records of all the inputs are to have, and how each input comes to it.

use gridwright_crs::Crs;
use gridwright_records::file_split::{SplitCrs, UserFile};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_tables::rows::schema::GeometryColumn;
use gridwright_tables::schema::Schema;
use gridwright_text::layout::Layout;

use super::common_columns::FoundInput;
use super::inputs::Input;
use crate::first_records::crs_of_index;
use crate::writer::options::RecordSettings;

/// What an input says of its own geometries.
struct OwnCrs<'a> {
    name: &'a str,
    column: GeometryColumn,
    /// False for text that says nothing, or only has names which imply one.
    is_named: bool,
}

/// `None` for an input without records. `first` has the columns of all the inputs.
fn own_crs<'a>(
    input: &'a Input,
    found: &FoundInput,
    first: &Schema,
    chosen: Option<&Crs>,
) -> Result<Option<OwnCrs<'a>>> {
    let (name, records) =
        (input.as_file().map_or(input.path(), UserFile::name), &found.located.records);
    if let Some(file) = found.located.tables.first() {
        return Ok(Some(OwnCrs { name, column: file.table.primary.clone(), is_named: true }));
    }
    let has_records =
        found.index.as_ref().map_or(!records.lacks_records, |it| !it.files().is_empty());
    let Some(layout) = first.as_text().ok().filter(|_| has_records) else { return Ok(None) };
    let named = match (&found.index, &records.crs_member, records.srid) {
        _ if chosen.is_some() => Ok(chosen.cloned()),
        (Some(index), ..) => {
            let schema = index.schema_as_input()?;
            let crs = crs_of_index(index, &schema)?;
            Ok((schema.as_text()?.crs.is_some() || crs != schema.known_crs()).then_some(crs))
        }
        (_, Some(member), _) => {
            member.parse().map(Some).map_err(|it| format!("its crs member: {it}"))
        }
        (_, _, srid) => srid.map(Crs::of_srid).transpose(),
    };
    let named = named
        .map_err(|it| Error::input(name, message![it, "; name the CRS with ", Setting::Crs]))?;
    let (is_named, crs) = (named.is_some(), named.unwrap_or_else(|| layout.implied_crs()));
    Ok(Some(OwnCrs {
        name,
        column: GeometryColumn { crs, srid: records.srid, ..GeometryColumn::default() },
        is_named,
    }))
}

fn refusal(name: &str, own: &Crs, other: &str, common: &Crs) -> Error {
    let remedy = match (own.is_unknown(), common.is_unknown()) {
        (true, _) => message!["Name its own with ", Setting::Crs],
        (_, true) => message!["If both mean the same, pass ", Setting::Crs.to("unknown")],
        _ if common.srid().is_none() => message!["To transform it, pass ", Setting::ToCrs],
        _ => message!["To transform it, pass ", Setting::ToCrs.to(common)],
    };
    let problem = format!("it differs from {other}: the CRS is {own} here, and {common} there. ");
    Error::input(name, message![problem, remedy])
}

/// Gives the schema the common CRS, and tells each split what to do about its own. It also says which
/// CRS the coordinates are in as they are read, which is unknown if the inputs differ in its unit.
pub(crate) fn settle_crs(
    inputs: &[Input],
    found: &mut [FoundInput],
    first: Schema,
    settings: &RecordSettings,
) -> Result<(Schema, Crs)> {
    let (chosen, target, index) =
        (settings.columns.crs.as_ref(), &settings.target_crs, settings.expected.as_ref());
    let all = inputs.iter().zip(&*found).map(|(input, it)| own_crs(input, it, &first, chosen));
    let mut all = all.collect::<Result<Vec<_>>>()?;
    let first_named =
        all.iter().flatten().find(|it| it.is_named).map(|it| (it.name, it.column.crs.clone()));
    let (decided_by, common) = match (index, &target.crs) {
        (Some(index), Some(to)) if !to.is_same_as(&index.crs) => {
            let problem = message![
                format!("its CRS is {}, so ", index.crs),
                Setting::ToCrs,
                format!(" cannot be {to}")
            ];
            return Err(Error::input(&index.name, problem));
        }
        (Some(index), _) => (&*index.name, index.crs.clone()),
        (None, Some(to)) => ("", to.clone()),
        (None, None) => first_named.clone().unwrap_or(("", first.known_crs())),
    };
    // GeoJSON without a `crs` is in degrees, even beside GeoJSON that has one.
    let overrides_names = |layout: &Layout| {
        let is_named_by_data = chosen.is_none() && first_named.is_some() && index.is_none();
        is_named_by_data && !layout.columns.are_coordinates() && !layout.implied_crs().is_unknown()
    };
    let mut needs_named_crs =
        first.as_text().is_ok_and(|it| it.needs_named_crs || overrides_names(it));
    let takes_common = target.crs.is_none() && !needs_named_crs;
    for (own, found) in all.iter_mut().zip(found) {
        let Some(OwnCrs { name, column, is_named }) = own else { continue };
        if takes_common && !*is_named {
            column.crs = common.clone();
        }
        let moved = match &target.crs {
            Some(_) => column.reprojected(name, &common, target.allows_ballpark)?,
            None if column.crs.is_same_as(&common) => None,
            None => return Err(refusal(name, &column.crs, decided_by, &common)),
        };
        if let Some((_, new)) = &moved {
            let tables = found.located.tables.iter_mut().map(|it| &mut it.table.primary);
            tables.filter(|it| it.crs.is_same_as(&column.crs)).for_each(|it| *it = new.clone());
            needs_named_crs = true;
        }
        let is_open = chosen.is_some() || *is_named && !column.crs.is_unknown();
        let srid = column
            .srid
            .or(column.crs.srid().filter(|_| chosen.is_none()))
            .or((!is_open).then_some(0));
        let crs = SplitCrs {
            srid: srid.filter(|_| found.index.is_none()),
            reprojection: moved.map(|it| it.0),
        };
        found.splits.iter_mut().for_each(|split| split.file.crs = crs.clone());
    }
    let mut read = all.into_iter().flatten().map(|it| it.column.crs);
    let as_read = match read.next() {
        Some(first) if read.all(|it| it.unit() == first.unit()) => first,
        Some(_) => Crs::Unknown,
        None => common.clone(),
    };
    let schema = match first {
        // An index of text keeps the layout that it has.
        Schema::Text(_) if index.is_some_and(|it| it.schema.as_text().is_ok()) => first,
        Schema::Text(_) if index.is_none() && first_named.is_none() && target.crs.is_none() => {
            first
        }
        Schema::Text(layout) => {
            Schema::Text(Layout { crs: Some(common), needs_named_crs, ..layout })
        }
        Schema::Table(_) => first.with_crs(common),
    };
    Ok((schema, as_read))
}
