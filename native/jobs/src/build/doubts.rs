//! What is still in doubt once the start of the input has been seen.

use gridwright_crs::Crs;
use gridwright_crs::unit::Unit;
use gridwright_records::doubts::Doubts;
use gridwright_tables::schema::Schema;
use gridwright_text::input::{Located, UnnamedPoint};

use crate::writer::options::RecordSettings;

/// The `schema` has the CRS of the records as they are read. It also gives the two columns
/// whose order is a guess that the records may refute. `files` are in their order.
pub(crate) fn doubts_about(
    schema: &Schema,
    settings: &RecordSettings,
    files: &[&Located],
) -> (Doubts, Option<UnnamedPoint>) {
    let RecordSettings { columns, policy, expected, .. } = settings;
    let unit = schema.known_crs().unit();
    let may_be_degrees =
        columns.crs != Some(Crs::Unknown) && unit.is_none_or(|it| it == Unit::Degree);
    let is_guess = columns.chosen.is_empty() && columns.shape.is_none() && expected.is_none();
    // Whole numbers are likelier in a plane than in degrees.
    let point = (files.iter().find_map(|it| it.unnamed_point.clone())).filter(|it| {
        is_guess && may_be_degrees && (it.is_in_middle || it.has_fractions || unit.is_some())
    });
    let is_bounded = policy.valid.is_some();
    let doubts = Doubts {
        expects_degrees: unit == Some(Unit::Degree) && !is_bounded,
        guessed_order: point.as_ref().map(|it| it.columns),
        has_unsettled_commas: schema.as_text().is_ok_and(|it| columns.leaves_commas_open(it)),
        totals_beyond: files
            .iter()
            .filter_map(|it| it.totals_beyond)
            .reduce(f64::min)
            .filter(|_| !is_bounded),
    };
    (doubts, point)
}
