//! The names in an index's directory.

use std::collections::HashSet;

use gridwright_partition::sindex::Sindex;
use gridwright_records::block::Destination;
use gridwright_records::codec::Codec;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::seconds_since_epoch;
use gridwright_storage::path::is_hidden;
use gridwright_tables::formats::FORMATS;

pub const MANIFEST: &str = "_gridwright.json";
pub const INPUTS: &str = "_inputs.json";
pub const SUCCESS: &str = "_SUCCESS";
pub(crate) const VERSIONS: &str = "_versions";
pub const STAGING: &str = "_staging";
pub(crate) const DROPPED: &str = "_dropped";
pub(crate) const MASTER: &str = "_master.";
const FRAGMENT: &str = "_fragment";
pub const SKIPPED: &str = "_skipped";
const CHECKSUMS: &str = "_checksums";
const UNPLACED: &str = "unplaced";
const DATA: &str = "data_";

pub fn master(sindex: Sindex) -> String {
    format!("{MASTER}{sindex}")
}

pub(crate) fn table(sindex: Sindex) -> String {
    format!("_{sindex}.wkt")
}

pub fn task(number: u32) -> String {
    format!("part-{number:05}")
}

fn of_task(name: &str, prefix: &str) -> String {
    if prefix.is_empty() { name.into() } else { format!("{name}-{prefix}") }
}

pub fn fragment(prefix: &str) -> String {
    of_task(FRAGMENT, prefix) + ".json"
}

pub fn checksums(prefix: &str) -> String {
    of_task(CHECKSUMS, prefix)
}

/// A file's name while it waits in `_staging`. A glob for the index's files must not match it.
pub fn staged(name: &str) -> String {
    format!("{name}.staged")
}

/// A file's name once a version has dropped it.
pub(crate) fn dropped(name: &str) -> String {
    format!("{name}.dropped")
}

/// The name of a task's file, of which its destination has had `earlier` ones.
pub fn file(prefix: &str, destination: Destination, earlier: u32, extensions: &str) -> String {
    let joint = if prefix.is_empty() { "" } else { "_" };
    let further = if earlier == 0 { String::new() } else { format!("_{earlier}") };
    match destination {
        Destination::Cell(cell) => format!("{prefix}{joint}{DATA}{cell:05}{further}{extensions}"),
        Destination::Unplaced => format!("{}{further}{extensions}", of_task(UNPLACED, prefix)),
        Destination::Skipped => of_task(SKIPPED, prefix),
    }
}

/// The task's prefix, if this is a name that `file` gives to a cell's or to skipped records.
pub fn prefix_of(name: &str) -> Option<&str> {
    if is_skipped(name) {
        return Some(name[SKIPPED.len()..].trim_start_matches('-'));
    }
    let (prefix, rest) = name.rsplit_once(DATA)?;
    let (numbers, extensions) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
    let (cell, earlier) = numbers.split_once('_').unwrap_or((numbers, "0"));
    let extension = extensions.strip_suffix(Codec::of(extensions).extension())?;
    let is_data = cell.len() >= 5
        && is_number(cell)
        && is_number(earlier)
        && FORMATS.iter().any(|format| format.extensions().contains(&extension))
        && !is_hidden(name);
    is_data.then(|| if prefix.is_empty() { Some(prefix) } else { prefix.strip_suffix('_') })?
}

/// Starts the prefix of a commit's files: the time in hex, and then random digits.
pub(crate) fn new_commit_id() -> String {
    format!("c{:09x}{:012x}", seconds_since_epoch(), fastrand::u64(..1 << 48))
}

/// The id of the commit that wrote a file or owns a directory, and when that began.
pub(crate) fn commit_of(name: &str) -> Option<(&str, u64)> {
    let aside = [SKIPPED, UNPLACED, CHECKSUMS]
        .iter()
        .find_map(|stem| name.strip_prefix(stem)?.strip_prefix('-'));
    let id = aside.unwrap_or(name).split(['-', '_', '.']).next()?;
    let digits = id
        .strip_prefix('c')
        .filter(|it| it.len() == 21 && it.bytes().all(|it| it.is_ascii_hexdigit()))?;
    Some((id, u64::from_str_radix(&digits[..9], 16).ok()?))
}

/// Whether a commit's task would give a file this name.
pub fn is_file_of_commit(name: &str) -> bool {
    commit_of(name).is_some()
        && (prefix_of(name).is_some() || is_of_task(name, UNPLACED) || is_checksums(name))
}

/// Whether a task of one of these commits would give a file this name.
pub fn is_file_of(name: &str, commits: &HashSet<String>) -> bool {
    is_file_of_commit(name) && commit_of(name).is_some_and(|(id, _)| commits.contains(id))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether this is the name that Streaming gives a reducer's own output.
pub(crate) fn is_task(name: &str) -> bool {
    name.strip_prefix("part-").is_some_and(is_number)
}

/// The kind of index, if this is the name of a master.
pub(crate) fn kind_of_master(name: &str) -> Option<Sindex> {
    name.strip_prefix(MASTER)?.parse().ok()
}

pub fn is_master(name: &str) -> bool {
    kind_of_master(name).is_some()
}

pub fn is_table(name: &str) -> bool {
    let kind = name.strip_prefix('_').and_then(|name| name.strip_suffix(".wkt"));
    kind.is_some_and(|kind| kind.parse::<Sindex>().is_ok())
}

fn is_of_task(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

pub fn is_fragment(name: &str) -> bool {
    name.strip_suffix(".json").is_some_and(|stem| is_of_task(stem, FRAGMENT))
}

pub fn is_skipped(name: &str) -> bool {
    is_of_task(name, SKIPPED)
}

/// Whether it names a file that describes the index, and is written anew as that changes.
pub(crate) fn is_description(name: &str) -> bool {
    [MANIFEST, INPUTS, SUCCESS].contains(&name) || is_master(name) || is_table(name)
}

pub(crate) fn is_checksums(name: &str) -> bool {
    is_of_task(name, CHECKSUMS)
}

/// Whether only an index of ours has such a file, so that SpatialHadoop cannot have written it.
pub(crate) fn needs_manifest(name: &str) -> bool {
    let mut own_formats = FORMATS.iter().filter(|format| !format.is_default());
    let is_of_own_format = prefix_of(name).is_some()
        && own_formats.any(|format| format.extensions().iter().any(|it| name.contains(it)));
    [VERSIONS, INPUTS].contains(&name) || is_checksums(name) || is_of_own_format
}

/// Whether it can only mean a file in the index's own directory.
pub(crate) fn is_plain_name(name: &str) -> bool {
    !["", ".", ".."].contains(&name) && !name.contains(['/', '\\', ':', '\0'])
}

pub fn check_prefix(prefix: &str) -> Result<()> {
    if is_hidden(prefix) || prefix.contains(|c: char| c.is_control() || "/\\,:".contains(c)) {
        let rule =
            "may not start with _ or a dot, nor hold a slash, comma, colon or control character";
        return Err(Error::usage(format!("the prefix {prefix:?} {rule}")));
    }
    Ok(())
}
