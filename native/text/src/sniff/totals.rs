//! Knows a spreadsheet's row of totals, whose sums pass for coordinates.

use gridwright_geometry::number;
use gridwright_geometry::rect::Rect;

use crate::layout::Layout;
use crate::layout::columns::Columns;
use crate::parser::Parser;
use crate::values::is_null;

const LABELS: [&str; 20] = [
    "total",
    "totals",
    "subtotal",
    "totale",
    "totaal",
    "totalt",
    "sum",
    "summe",
    "somme",
    "suma",
    "soma",
    "gesamt",
    "gesamtergebnis",
    "insgesamt",
    "итого",
    "всего",
    "合计",
    "合計",
    "总计",
    "総計",
];

/// How far the box is from the origin, along an axis.
fn reach(bounds: &Rect) -> f64 {
    <[f64; 4]>::from(*bounds).map(f64::abs).into_iter().fold(0.0, f64::max)
}

/// Whether the row's only words are such a label. A place that is called so has more to it.
fn is_labelled(layout: &Layout, line: &[u8]) -> bool {
    let is_label = |field: &[u8]| {
        let decoded = layout.encoding.and_then(|it| it.decode(field));
        let text = decoded.unwrap_or_else(|| String::from_utf8_lossy(field)).to_lowercase();
        let mut words = text
            .split(|it: char| !it.is_alphabetic())
            .filter(|it| !["", "grand", "sub", "general"].contains(it));
        words.next().is_some_and(|it| LABELS.contains(&it)) && words.next().is_none()
    };
    let is_word = |field: &&[u8]| !is_null(field) && number::prefix(field).is_none();
    // This runs for every row that lies beyond the first ones, so most must leave at their first word.
    let may_be_label = |field: &[u8]| {
        field.len() < 32
            && field.first().is_some_and(|it| {
                b"tsgi".contains(&it.to_ascii_lowercase()) || !it.is_ascii_alphanumeric()
            })
    };
    let mut words = layout.dialect().split(line).map_while(Result::ok).filter(is_word).peekable();
    words.peek().is_some() && words.all(|it| may_be_label(it) && is_label(it))
}

pub(crate) fn is_row_of_totals(layout: &Layout, line: &[u8], bounds: &Rect, limit: f64) -> bool {
    reach(bounds) > limit && is_labelled(layout, line)
}

/// How far from the origin a row of totals would at least lie, given the first records. `None` if
/// the lines have no room for a label, or if places among these have one for their name.
pub(crate) fn least_reach_of_totals(layout: &Layout, first: &[&[u8]]) -> Option<f64> {
    /// A sum of two or more coordinates is at least so much larger than one, if they are alike.
    const LEAST_GROWTH: f64 = 1.5;
    let has_room =
        |line: &&[u8]| layout.dialect().split(line).count() > layout.columns.numbers().len();
    (matches!(layout.columns, Columns::Point(_) | Columns::Box(_)) && first.iter().any(has_room))
        .then_some(())?;
    let parser = Parser::new(layout);
    let reaches = first
        .iter()
        .filter_map(|line| Some((is_labelled(layout, line), reach(&parser.bounds(line).ok()??))));
    let (labelled, others): (Vec<_>, Vec<_>) = reaches.partition(|it| it.0);
    let limit = LEAST_GROWTH * others.into_iter().map(|it| it.1).reduce(f64::max)?;
    (limit.is_finite() && labelled.iter().all(|it| it.1 > limit)).then_some(limit)
}
