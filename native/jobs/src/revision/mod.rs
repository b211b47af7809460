//! Removes rows from the files of an index, and gives them other columns, within a change that then drops
//! the old ones. A `Marker` chooses the rows, and the `Editor` writes each file that differs.
//!
//! The change holds for the version that it follows. So files that land meanwhile are revised too, and if
//! one that has been revised is dropped, the change starts again.

mod buckets;
pub(crate) mod categories;
pub(crate) mod editor;
pub(crate) mod index_file;
pub(crate) mod key_steps;
pub(crate) mod keys;
pub(crate) mod marks;
pub(crate) mod matches;

use std::collections::{HashMap, HashSet};

use gridwright_catalog::commit::merge::manifest_of;
use gridwright_catalog::commit::prove;
use gridwright_catalog::log::transaction::Transaction;
use gridwright_catalog::log::{Delta, Removed};
use gridwright_catalog::snapshot::Snapshot;
use gridwright_runtime::error::{Error, Result};
use gridwright_tables::erased_categories::Categories;
use gridwright_tables::schema::Schema;

use self::categories::vanishing_categories;
use self::editor::Editor;
use self::index_file::{IndexFile, names_of_rows};
use self::marks::{MarkedFile, Marker, SavedMarks};
use crate::steps::workers::Workers;

pub(crate) enum Readiness {
    Ready,
    /// Its work has taken time, in which other changes may have landed.
    Worked,
    /// Another change has come between, so this one must start again.
    Outdated,
}

pub(crate) struct Revision<'a> {
    workers: &'a Workers<'a>,
    marker: Option<Box<dyn Marker>>,
    /// Whether it is a delete, which adds no rows and must leave none of their values.
    erases: bool,
    /// By the names of the files that the marker has seen.
    marks: HashMap<String, Option<SavedMarks>>,
    erased: Categories,
    /// It has the new files, and drops the old.
    delta: Delta,
    rounds: usize,
    /// How many files it has given numbers.
    numbered: usize,
}

impl<'a> Revision<'a> {
    pub fn new(workers: &'a Workers, marker: Option<Box<dyn Marker>>, erases: bool) -> Self {
        Self {
            workers,
            marker,
            erases,
            marks: HashMap::new(),
            erased: Categories::default(),
            delta: Delta::default(),
            rounds: 0,
            numbered: 0,
        }
    }

    /// Marks those of the files that it has not seen, and counts the marks of all.
    pub fn mark(&mut self, files: &[IndexFile]) -> Result<Removed> {
        let unseen =
            Vec::from_iter(files.iter().filter(|it| !self.marks.contains_key(it.name())).cloned());
        let marks = match &mut self.marker {
            Some(marker) if !unseen.is_empty() => marker.mark(&unseen, self.workers)?,
            _ => vec![None; unseen.len()],
        };
        self.marks.extend(unseen.iter().map(|it| it.name().into()).zip(marks));
        let count = |in_cells: bool| {
            let files = files.iter().filter(|it| it.destination.cell().is_some() == in_cells);
            files.filter_map(|it| self.marks[it.name()].as_ref()).map(|it| it.first_copies).sum()
        };
        Ok(Removed { in_cells: count(true), without_geometry: count(false) })
    }

    /// Brings its work up to the transaction's state, but for the files that the change drops `otherwise`.
    /// `index` is some version that is open already, and the files are to have this `schema`.
    pub fn settle(
        &mut self,
        transaction: &mut Transaction,
        index: &Snapshot,
        schema: &Schema,
        otherwise: &Delta,
    ) -> Result<Readiness> {
        let state = &transaction.state;
        let old = state.schema.clone().unwrap_or_else(|| schema.clone());
        if !state.has_all(self.delta.dropped.keys()) {
            return Ok(Readiness::Outdated);
        }
        let is_idle =
            self.marker.is_none() && self.rounds == 0 && !editor::changes_columns(&old, schema);
        let live: HashSet<String> = names_of_rows(state)
            .filter(|it| !is_idle && !otherwise.dropped.contains_key(*it))
            .cloned()
            .collect();
        let is_seen =
            self.marks.len() == live.len() && self.marks.keys().all(|it| live.contains(it));
        if is_seen && (self.rounds > 0 || live.is_empty()) {
            return Ok(Readiness::Ready);
        }
        self.marks.retain(|name, _| live.contains(name));
        let error = match self.revise(transaction, index, (&old, schema), &live) {
            Err(error) => error,
            done => return done,
        };
        transaction.catch_up_with_changes()?;
        // Files may have been taken away, and late ones may not have the types that were planned for.
        let is_raced = !transaction.state.has_all(live.iter())
            || self.rounds > 0 && matches!(error, Error::Input { .. } | Error::Value { .. });
        if is_raced { Ok(Readiness::Outdated) } else { Err(error) }
    }

    fn revise(
        &mut self,
        transaction: &Transaction,
        index: &Snapshot,
        (old, new): (&Schema, &Schema),
        live: &HashSet<String>,
    ) -> Result<Readiness> {
        let (store, state) = (&transaction.store, &transaction.state);
        let later = (index.version() != state.history.version)
            .then(|| Snapshot::open(store, index.dir()))
            .transpose()?;
        transaction.held.check(store)?;
        let mut files = IndexFile::all_of(later.as_ref().unwrap_or(index))?;
        files.retain(|it| live.contains(it.name()));
        if files.len() < live.len() {
            return Err(transaction.changed());
        }
        if let (Schema::Table(old), Schema::Table(new)) = (old, new) {
            let added = Vec::from_iter(
                new.names().into_iter().filter(|it| old.fields().find(it).is_none()),
            );
            files.iter_mut().for_each(|it| {
                it.split.file.folder_values =
                    added.iter().map(|name| (name.clone(), None)).collect()
            });
        }
        self.delta.removed = self.mark(&files)?;
        let marked = |(number, file): (usize, IndexFile)| MarkedFile {
            number,
            marks: self.marks[file.name()].clone(),
            file,
        };
        let files = Vec::from_iter((self.numbered..).zip(files).map(marked));
        self.numbered += files.len();
        let categories =
            old.as_table().ok().filter(|_| self.erases).and_then(|it| it.only_categories());
        let erased = categories.map(|it| vanishing_categories(it, &files, self.workers));
        let erased = erased.transpose()?.unwrap_or_default();
        if self.rounds > 0 && erased != self.erased {
            return Ok(Readiness::Outdated);
        }
        self.erased = erased.clone();
        let editor = Editor::new(transaction, old.clone(), self.without_erased(new), erased);
        self.write(transaction, &editor, files)?;
        self.rounds += 1;
        self.workers.begin_catching_up();
        Ok(Readiness::Worked)
    }

    pub fn without_erased(&self, schema: &Schema) -> Schema {
        schema
            .as_table()
            .map_or_else(|_| schema.clone(), |it| it.without_categories(&self.erased).into())
    }

    fn write(
        &mut self,
        transaction: &Transaction,
        editor: &Editor,
        mut files: Vec<MarkedFile>,
    ) -> Result<()> {
        let Transaction { store, state, files_dir, .. } = transaction;
        let changes_any = editor.may_change_any_file();
        files.retain(|it| {
            (changes_any || it.marks.is_some()) && !self.delta.dropped.contains_key(it.file.name())
        });
        let (whole, partial): (Vec<_>, Vec<_>) = files.into_iter().partition(|it| {
            it.marks.as_ref().is_some_and(|marks| Some(marks.rows) == it.file.records)
        });
        self.workers.progress.expect(partial.iter().map(|it| it.file.split.file.size()).sum());
        let written = self.workers.run_writing_to(Some(files_dir), editor, &partial)?;
        let replaced = partial.iter().zip(&written).filter(|it| it.1.is_some()).map(|it| it.0);
        self.delta
            .dropped
            .extend(whole.iter().chain(replaced).map(|it| (it.file.name().into(), 0)));
        let mut fragments = Vec::from_iter(written.into_iter().flatten());
        let mut visible = state
            .history
            .files
            .iter()
            .map(|it| &it.name)
            .chain(state.unplaced.iter().map(|it| &it.name));
        let is_emptied = fragments.is_empty()
            && self.delta.added().next().is_none()
            && visible.all(|it| self.delta.dropped.contains_key(it));
        if is_emptied && self.erases && !state.data_format.stores_text() {
            fragments.push(editor.write_empty(self.numbered, &self.workers.context(files_dir, 1))?);
            self.numbered += 1;
        }
        if !fragments.is_empty() {
            prove(files_dir, &fragments, &store.list_if_there(files_dir)?, true)?;
            self.delta.add_files(manifest_of(files_dir, fragments, Some(&state.partitioning))?);
        }
        Ok(())
    }

    /// Adds the files that it has written, and drops those that they replace.
    pub fn add_to(&self, delta: &mut Delta) {
        let own = self.delta.clone();
        delta.files.extend(own.files);
        delta.unplaced.extend(own.unplaced);
        delta.skipped_files.extend(own.skipped_files);
        delta.checksums.extend(own.checksums);
        delta.dropped.extend(own.dropped);
        delta.removed = own.removed;
    }
}
