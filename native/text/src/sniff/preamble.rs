//! Where a file's titles and header end, and its records begin.

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::message::Message;
use gridwright_runtime::setting::Setting;

use super::content;
use super::head::Head;
use super::trial::{SeparatorTrial, Unnamed};
use crate::column_options::{ColumnOptions, HeaderChoice};
use crate::layout::Layout;
use crate::layout::columns::Columns;

/// How many of a file's first lines are titles and header, under a layout taken from `origin`.
pub fn preamble_length(
    head: &Head,
    layout: &Layout,
    options: &ColumnOptions,
    origin: &str,
) -> Result<usize> {
    let disagree = |what: &str| {
        let problem = format!("its {what} disagrees with that of {origin}. ");
        let remedy =
            "Index the files apart or, if their columns do match, give them by number with ";
        let example = Message::join(
            [Setting::X.to(0).into(), Setting::Y.to(1).into(), Setting::Header.into()],
            " ",
        );
        Err(Error::input(head.path, message![problem, remedy, Setting::Header, " (", example, ")"]))
    };
    if head.is_json != (layout.columns == Columns::GeoJson) && options.shape.is_none() {
        return disagree("format");
    }
    if layout.columns == Columns::GeoJson {
        return Ok(0);
    }
    let trial = SeparatorTrial::new(head, options, layout.separator as u8);
    let lower =
        |names: Vec<String>| names.iter().map(|name| name.to_lowercase()).collect::<Vec<_>>();
    let wanted = lower(layout.column_names());
    let mut above_records = 0..trial.first_fit(&layout.columns).unwrap_or(head.lines.len());
    // A header that lacks the name of the first column fits only where its rows have that column.
    let is_same = |&at: &usize| {
        let is_shifted = trial.may_lack_first_name(at)
            && trial.named_header().is_some_and(|(_, found)| !found.contains(&layout.columns));
        let may_be_shifted =
            trial.may_lack_first_name(at) || trial.first_fit(&layout.columns).is_none();
        lower(trial.names(at, None)) == wanted && (!is_shifted || head.path == origin)
            || may_be_shifted && lower(trial.names(at, Some(Unnamed::First))) == wanted
    };
    let same = above_records.find(|at| !wanted.is_empty() && is_same(at));
    let by_number = options.header == HeaderChoice::Present
        && !options.chosen.is_empty()
        && !options.chosen_by_name();
    let own = match same {
        None if by_number => trial.unnamed_header(&layout.columns),
        same => same,
    };
    if let Some(at) = own {
        return Ok(at + 1);
    }
    let has_other_header = |separator| {
        let other = SeparatorTrial::new(head, options, separator);
        other
            .named_header()
            .is_some_and(|(at, found)| found.iter().any(|it| other.first_fit(it) > Some(at)))
    };
    if head.path != origin
        && (trial.unnamed_header(&layout.columns).is_some()
            || options.separators().into_iter().any(has_other_header))
    {
        return disagree("header");
    }
    let is_comment = |at: &usize| {
        let line = head.lines[*at];
        let is_record = content::may_be_record(line, trial.dialect, &layout.columns);
        trial.is_blank(*at) || line.starts_with(b"#") && !is_record || line.starts_with(b"sep=")
    };
    Ok((0..head.lines.len()).take_while(is_comment).count())
}
