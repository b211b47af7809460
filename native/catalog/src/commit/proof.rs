//! What a commit proves before it writes a master: that every reducer reported, that their files
//! are there, that every map task was read once, and that read = indexed + skipped.

use std::collections::{BTreeSet, HashMap, HashSet};

use gridwright_records::block::Destination;
use gridwright_runtime::error::{Error, Result, listed};
use gridwright_storage::Entry;
use gridwright_tables::cell_format::StoredFile;

use super::fragment::{Fragment, Role, TaskFile};
use super::receipt::{Tally, unaccounted_tasks};
use crate::names;

pub(crate) fn refusal(dir: &str, problem: impl std::fmt::Display) -> Error {
    Error::damaged(dir, format!("it cannot be committed; {problem}. Run the job again"))
}

pub(crate) fn incomplete(dir: &str, missing: impl IntoIterator<Item = String>) -> Result<()> {
    match listed(missing) {
        missing if missing.is_empty() => Ok(()),
        missing => Err(refusal(dir, format!("missing: {missing}"))),
    }
}

pub(crate) fn check_reducers(dir: &str, fragments: &[Fragment], may_be_none: bool) -> Result<()> {
    let numbered = |fragment: &Fragment| match fragment.role {
        Role::Reducer { number, count } => Some((number, count)),
        Role::Task | Role::Alone => None,
    };
    let present: HashSet<(u32, u32)> = fragments.iter().filter_map(numbered).collect();
    let counts: BTreeSet<u32> = present.iter().map(|(_, count)| *count).collect();
    if counts.len() > 1 {
        return Err(Error::damaged(
            dir,
            "it holds the fragments of different jobs; run one job into a new directory",
        ));
    }
    if fragments.is_empty() && !may_be_none {
        return incomplete(dir, ["the fragment of every reducer".into()]);
    }
    let expected =
        counts.into_iter().flat_map(|count| (0..count).map(move |number| (number, count)));
    let describe = |(number, count)| {
        format!(
            "the fragment of reducer {number} of {count} ({})",
            names::fragment(&names::task(number))
        )
    };
    incomplete(dir, expected.filter(|task| !present.contains(task)).map(describe))
}

pub(crate) fn check_files(dir: &str, fragments: &[Fragment], entries: &[Entry]) -> Result<()> {
    let sizes: HashMap<&str, u64> =
        entries.iter().map(|entry| (entry.name.as_str(), entry.size)).collect();
    let problem = |fragment: &Fragment, file: &TaskFile| {
        let Some(&size) = sizes.get(&*fragment.written_name(&file.name)) else {
            return Some(file.name.clone());
        };
        let stored = StoredFile { path: file.name.clone(), size, record_bytes: file.size };
        let is_right = match file.destination {
            Destination::Skipped => size == file.size,
            _ => size > 0 && fragment.data_format.split(&stored, fragment.schema.as_ref()).is_ok(),
        };
        (!is_right).then(|| format!("the right bytes of {} (it has {size})", file.name))
    };
    let files = fragments.iter().flat_map(|it| it.files.iter().map(move |file| (it, file)));
    let of_pieces = fragments.iter().flat_map(|fragment| {
        fragment.files_of_pieces().into_iter().map(|name| fragment.written_name(name))
    });
    let missing = of_pieces.filter(|name| !sizes.contains_key(name.as_str()));
    incomplete(dir, files.filter_map(|(fragment, file)| problem(fragment, file)).chain(missing))
}

pub(crate) fn check_receipts(dir: &str, fragments: &[Fragment]) -> Result<()> {
    let receipts = || fragments.iter().flat_map(|fragment| &fragment.receipts);
    let Some(mapped) = receipts().map(|receipt| receipt.tally).reduce(Tally::plus) else {
        let is_needed = fragments.iter().any(|fragment| fragment.needs_receipts);
        return if is_needed {
            Err(refusal(dir, "no mapper reported that it finished"))
        } else {
            Ok(())
        };
    };
    let unaccounted = listed(unaccounted_tasks(receipts()));
    if !unaccounted.is_empty() {
        return Err(refusal(dir, unaccounted));
    }
    let tally = |file: &TaskFile| match file.destination.cell() {
        None => Tally { read: file.records, skipped: file.records, ..Tally::default() },
        Some(_) => Tally {
            read: file.records.saturating_sub(file.replicas),
            stored: file.records,
            ..Tally::default()
        },
    };
    let files = fragments.iter().flat_map(|fragment| &fragment.files);
    let written = files.map(tally).fold(Tally::default(), Tally::plus);
    if written == (Tally { filtered: 0, ..mapped }) {
        return Ok(());
    }
    let describe = |Tally { read, skipped, stored, .. }| {
        format!("{read} records ({skipped} skipped, {stored} stored with replicas)")
    };
    let (mapped, written) = (describe(mapped), describe(written));
    Err(refusal(dir, format!("the mappers read {mapped}, but the files hold {written}")))
}
