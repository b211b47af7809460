//! The versions of an index, as people ask about them.

use chrono::DateTime;
use gridwright_runtime::error::Result;
use gridwright_runtime::parallel;
use serde::Serialize;

use super::input_list::InputList;
use super::{Change, ChangeKind, Commit, Event, Log};
use crate::known_input::KnownInput;
use crate::manifest::Manifest;
use crate::snapshot::Snapshot;
use crate::{CALLS_AT_ONCE, names};

#[derive(Debug, Serialize)]
pub struct HistoryEntry {
    pub version: u64,
    /// In UTC, as RFC 3339 has it. Earlier releases saved none for a build.
    pub time: Option<String>,
    pub kind: ChangeKind,
    pub id: Option<String>,
    /// `None` is standard input.
    pub inputs: Vec<Option<String>>,
    pub added: Option<u64>,
    pub removed: u64,
}

impl HistoryEntry {
    fn new(
        version: u64,
        Event { time, kind, id, added, removed }: Event,
        inputs: &[KnownInput],
    ) -> Self {
        let time = time
            .and_then(|it| DateTime::from_timestamp(it.try_into().ok()?, 0))
            .map(|it| format!("{it:?}"));
        Self {
            version,
            time,
            kind,
            id,
            inputs: inputs.iter().map(|it| it.path.clone()).collect(),
            added,
            removed,
        }
    }
}

impl Commit {
    /// That of a version which cd4ae1f wrote follows from its change.
    pub(super) fn event(&self) -> Event {
        self.event.clone().unwrap_or_else(|| {
            let event = self.change.event(names::commit_of(&self.id).map(|it| it.1));
            match &self.change {
                Change::Whole(first) if first.history.built_in != first.history.version => {
                    self.first_event(first, event)
                }
                Change::Whole(_) => event,
                Change::Delta(_) if event.added > Some(0) || event.removed > 0 => {
                    Event { kind: ChangeKind::Append, ..event }
                }
                Change::Delta(_) => Event { kind: ChangeKind::Compaction, ..event },
            }
        })
    }

    fn first_event(&self, state: &Manifest, event: Event) -> Event {
        let is_own = |name: &str| names::commit_of(name).is_some_and(|it| it.0 == self.id);
        if state
            .history
            .dropped
            .keys()
            .any(|it| !names::is_skipped(it) && names::prefix_of(it).is_some())
        {
            return Event { kind: ChangeKind::Compaction, added: Some(0), ..event };
        }
        let in_cells = state.history.files.iter().map(|it| (&it.name, it.records));
        let files = in_cells.chain(state.unplaced.iter().map(|it| (&it.name, it.records)));
        let is_countable = !state.partitioning.sindex.replicates()
            && !state.history.skipped_files.iter().any(|it| is_own(it));
        let added = is_countable.then(|| files.filter(|it| is_own(it.0)).map(|it| it.1).sum());
        Event { kind: ChangeKind::Append, id: state.history.ids.first().cloned(), added, ..event }
    }
}

impl Snapshot {
    /// From its build on. It is empty for an index that SpatialHadoop wrote.
    pub fn history(&self) -> Result<Vec<HistoryEntry>> {
        let Some(state) = self.manifest() else { return Ok(Vec::new()) };
        let (log, build) =
            (Log::new(&self.store, self.dir()), state.build.as_deref().unwrap_or_default());
        let entry = |&number: &u64| {
            log.existing(build, number)
                .map(|(it, _)| HistoryEntry::new(number, it.event(), &it.inputs))
        };
        let explain = |error| self.version.explain(&self.store, error);
        let numbers = Vec::from_iter(state.history.built_in.max(1)..=state.history.version);
        let mut all = parallel::map(CALLS_AT_ONCE, &numbers, entry).map_err(explain)?;
        if state.history.built_in == 0 {
            let undo =
                |rows: u64, it: &HistoryEntry| rows.checked_add(it.removed)?.checked_sub(it.added?);
            let added =
                all.iter().rev().try_fold(state.indexed.saturating_add(state.skipped), undo);
            let list = InputList::load(&self.store, self.dir(), state).map_err(explain)?;
            let inputs = Vec::from_iter(
                list.into_iter().flat_map(|it| it.inputs).filter(|it| it.version == 0),
            );
            let event =
                Event { time: state.built_at, kind: ChangeKind::Build, added, ..Event::default() };
            all.insert(0, HistoryEntry::new(0, event, &inputs));
        }
        self.version.check(&self.store).map(|()| all)
    }
}
