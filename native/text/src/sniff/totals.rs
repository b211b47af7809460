//! Warns of a spreadsheet's row of totals, whose sums pass for coordinates.

use gridwright_geometry::rect::Rect;
use gridwright_geometry::sphere::DEGREES;
use gridwright_runtime::error::excerpt;

use crate::layout::Layout;
use crate::parser::Parser;
use crate::scan::is_blank;

const LABELS: [&str; 8] = ["total", "sum", "gesamt", "insgesamt", "somme", "итого", "合计", "合計"];

/// `first` are some of the file's first records, and `end` is its last bytes.
pub(crate) fn warn_of_totals(
    name: &str,
    layout: &Layout,
    first: &[&[u8]],
    end: &[u8],
) -> Option<()> {
    /// A sum of two or more coordinates is at least so much larger than one, if they are alike.
    const LEAST_GROWTH: f64 = 1.5;
    let mut lines = end.rsplit(|byte| b"\r\n".contains(byte));
    let last = lines.find(|line| !is_blank(line, layout.separator as u8))?;
    let label = layout.dialect().split(last).map_while(Result::ok).find(|it| !it.is_empty())?;
    let label = String::from_utf8_lossy(label).to_lowercase();
    LABELS.iter().find(|word| label.trim_start_matches("grand ").starts_with(**word))?;

    let parser = Parser::new(layout);
    let total = parser.bounds(last).ok()??;
    let others = first.iter().filter(|&&line| line != last);
    let others = Rect::around(others.filter_map(|line| parser.bounds(line).ok()?))?;
    let reach =
        |bounds: Rect| <[f64; 4]>::from(bounds).map(f64::abs).into_iter().fold(0.0, f64::max);
    // Sums of degrees that are no degrees get the warning for those.
    let is_told = DEGREES.holds(&others) && !DEGREES.holds(&total);
    (reach(total) > LEAST_GROWTH * reach(others) && !is_told).then(|| {
        let limit = (reach(total) * 0.999) as f32;
        log::warn!(
            "{name}: the last record, {:?}, looks like a row of totals. To set it aside, pass \
             --valid=-{limit},-{limit},{limit},{limit}",
            excerpt(last)
        );
    })
}
