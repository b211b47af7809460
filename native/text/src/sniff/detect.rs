//! Decides a layout from a file's first lines, or says why it cannot.
//!
//! The lines are tried with each separator. Each trial gives candidate columns, on stronger or weaker
//! evidence. Only those on the strongest count, and there must be exactly one of them.

use gridwright_runtime::error::{Error, Place, Result, excerpt};
use gridwright_runtime::message;
use gridwright_runtime::message::Message;
use gridwright_runtime::remedy::geometry_settings;
use gridwright_runtime::setting::Setting;

use super::head::Head;
use super::json;
use super::offers::{MOST_OFFERS, ambiguous, ranked};
use super::trial::{Candidate, Evidence, SeparatorTrial};
use crate::column_options::{ColumnOptions, HeaderChoice, RecordShape, Thousands};
use crate::layout::Layout;
use crate::layout::columns::Columns;
use crate::layout::separator::separator_name;

pub fn detect(head: &Head, options: &ColumnOptions) -> Result<Layout> {
    if head.is_json || options.shape == Some(RecordShape::GeoJson) {
        return json::detect(head, options);
    }
    let mut separators = options.separators();
    if options.separator.is_none() && has_empty_tab_fields(head) {
        separators.retain(|&separator| separator != b' ');
    }
    let read = |separator| SeparatorTrial::new(head, options, separator).candidates();
    let mut candidates: Vec<Candidate> = separators.iter().copied().flat_map(read).collect();
    let strongest = candidates.iter().map(|candidate| candidate.evidence).max();
    candidates.retain(|candidate| Some(candidate.evidence) == strongest);
    let is_bare = matches!(strongest, Some(Evidence::Numbers | Evidence::SpacedNumbers))
        && options.shape.is_none()
        && options.chosen.is_empty();
    if !is_bare {
        keep_best_separator(&mut candidates, head);
    }
    let offers = match &candidates[..] {
        [Candidate { layout, .. }]
            if !is_bare || layout.header.is_none() && layout.columns.is_plain() =>
        {
            options.check(&layout.columns)?;
            return Ok(layout.clone());
        }
        [] if options.chosen.is_empty() && options.shape.is_none() => {
            offers_by_values(head, options, separators)
        }
        _ if is_bare => {
            let mut separators: Vec<u8> =
                candidates.iter().map(|it| it.layout.separator as u8).collect();
            separators.dedup();
            offers_by_values(head, options, separators)
        }
        _ => offers_of(&candidates),
    };
    // The second half of a broken field has its columns in other places.
    let broken = candidates.first().and_then(|it| broken_field(head, &it.layout));
    Err(broken.unwrap_or_else(|| match &offers[..] {
        [] => Error::input(head.path, nothing_found(head, options)),
        _ => Error::input(head.path, ambiguous(offers)),
    }))
}

/// Whether the rows have equally many tabs, but not values. Taken for blanks, tabs would shift them.
fn has_empty_tab_fields(head: &Head) -> bool {
    let rows = || head.lines.iter().filter(|it| it.contains(&b'\t') && !it.trim_ascii().is_empty());
    let tabs = |line: &&[u8]| line.iter().filter(|&&byte| byte == b'\t').count();
    let gaps = |line: &&[u8]| line.split(|&byte| byte == b'\t').filter(|it| it.is_empty()).count();
    let Some(last) = rows().next_back() else { return false };
    rows().skip(1).all(|row| tabs(row) == tabs(last)) && rows().any(|row| gaps(row) != gaps(last))
}

fn broken_field(head: &Head, layout: &Layout) -> Option<Error> {
    (1..).zip(&head.lines).find_map(|(number, line)| {
        let cause = layout.dialect().split(line).check_quotes().err()?;
        Some(Error::record(Place::Line(head.path.into(), number), cause, line))
    })
}

/// For records that come without their file, and so without titles or a header.
pub fn detect_without_header(head: &Head, options: &ColumnOptions) -> Result<Layout> {
    detect(head, &ColumnOptions { header: HeaderChoice::Absent, ..options.clone() })
}

/// For an index's records under other columns than it was built with. It keeps its header apart.
pub fn detect_in_index<'a>(
    mut head: Head<'a>,
    saved: &'a Layout,
    options: &ColumnOptions,
) -> Result<Layout> {
    head.lines.splice(..0, saved.header.iter().map(|header| &header.0[..]));
    let options = ColumnOptions {
        header: saved.header.as_ref().map_or(HeaderChoice::Absent, |_| HeaderChoice::Present),
        no_quotes: options.no_quotes || !saved.quotes,
        thousands: match (options.thousands, saved.thousands) {
            (Thousands::Detect, Some(mark)) => Thousands::Mark(mark),
            (chosen, _) => chosen,
        },
        separator: options.separator.or(Some(saved.separator as u8)),
        encoding: options.encoding.or(saved.encoding),
        ..options.clone()
    };
    detect(&head, &options)
}

/// The separator under which most rows fit. Among equals, one that occurs; a space comes last.
fn keep_best_separator(candidates: &mut Vec<Candidate>, head: &Head) {
    let merit = |candidate: &&Candidate| {
        let separator = candidate.layout.separator as u8;
        let is_lone_wkt = candidate.layout.columns == Columns::Geometry(0);
        let occurs = separator != b' ' && head.lines.iter().any(|line| line.contains(&separator));
        (candidate.support, occurs && !is_lone_wkt)
    };
    let best =
        candidates.iter().rev().max_by_key(merit).map(|candidate| candidate.layout.separator);
    candidates.retain(|candidate| Some(candidate.layout.separator) == best);
}

fn nothing_found(head: &Head, options: &ColumnOptions) -> Message {
    let first = head.lines.iter().find(|line| !line.trim_ascii().is_empty());
    let first = excerpt(first.copied().unwrap_or_default());
    if options.chosen_by_name() {
        let wanted = &options.chosen;
        return format!(
            "no header has each of the columns {wanted:?} once; the file starts {first:?}. \
             Check the names, or give 0-based numbers"
        )
        .into();
    }
    let problem =
        format!("no coordinates found; the file starts {first:?}. Name the columns with ");
    message![problem, geometry_settings(), ", and if need be the ", Setting::Separator]
}

/// Candidates that differ in their headers go by number, since a name would choose none of them.
fn offers_of(candidates: &[Candidate]) -> Vec<Message> {
    let offer = |Candidate { layout, .. }: &Candidate| {
        let has_one_header = candidates.iter().all(|it| it.layout.header == layout.header);
        layout.columns.settings_among(&if has_one_header {
            layout.column_names()
        } else {
            Vec::new()
        })
    };
    candidates.iter().map(offer).collect()
}

fn offers_by_values(head: &Head, options: &ColumnOptions, separators: Vec<u8>) -> Vec<Message> {
    let mut trials: Vec<_> = separators
        .into_iter()
        .map(|it| SeparatorTrial::new(head, options, it))
        .map(|it| (ranked(&it.rows), it))
        .collect();
    trials.retain(|(ranked, _)| !ranked.is_empty());
    let offer = |trial: &SeparatorTrial, columns: &Columns| {
        let header = trial.unnamed_header(columns);
        let names =
            header.filter(|&at| !trial.may_lack_first_name(at)).map(|at| trial.names(at, None));
        let chosen = columns.settings_among(&names.unwrap_or_default());
        let shape = match columns {
            Columns::Point([0, 1]) if header.is_none() => {
                message![" (or ", Setting::Shape.to("point"), ")"]
            }
            Columns::Box([0, 1, 2, 3]) if header.is_none() => {
                message![" (or ", Setting::Shape.to("rect"), ")"]
            }
            _ => Message::default(),
        };
        match trials.len() {
            1 => message![chosen, shape],
            _ => message![
                Setting::Separator.to(separator_name(trial.dialect.separator)),
                " ",
                chosen,
                shape
            ],
        }
    };
    let offers = trials.iter().flat_map(|(ranked, trial)| ranked.iter().map(|it| offer(trial, it)));
    offers.take(MOST_OFFERS).collect()
}
