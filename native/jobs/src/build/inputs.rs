//! From the paths that a user typed to files and indexes.

use std::collections::HashSet;
use std::path::Path;

use gridwright_catalog::ownership::has_own_master;
use gridwright_catalog::{names, scratch};
use gridwright_records::file_split::{Origin, UserFile};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_storage::Entry;
use gridwright_storage::glob::{fixed_start, glob, is_glob, is_hidden_input};
use gridwright_storage::path::{is_hidden, join, split_name, split_root};
use gridwright_storage::store::Store;
use gridwright_tables::arrow;
use gridwright_tables::companions::MainFiles;
use gridwright_text::pipe::Spool;

use super::lakehouse;
use crate::writer::options::RecordSettings;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    File(UserFile),
    Index(String),
}

impl Input {
    pub(crate) fn as_file(&self) -> Option<&UserFile> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    pub fn path(&self) -> &str {
        match self {
            Self::File(UserFile { path, .. }) | Self::Index(path) => path,
        }
    }
}

pub struct Inputs {
    found: Vec<Input>,
    /// Until it has been copied.
    awaits_standard_input: bool,
    spool: Option<Spool>,
}

impl Inputs {
    /// Takes files, directories, globs, indexes, and `-` for standard input.
    pub fn find(store: &Store, names: &[String]) -> Result<Self> {
        Self::find_with(store, names, true)
    }

    pub(crate) fn of_spool(spool: Spool) -> Self {
        Self {
            found: vec![Input::File(spool.file())],
            awaits_standard_input: false,
            spool: Some(spool),
        }
    }

    /// Like `find`, but a name that leads to nothing is passed over.
    pub(crate) fn find_existing(store: &Store, names: &[String]) -> Result<Self> {
        Self::find_with(store, names, false)
    }

    fn find_with(store: &Store, names: &[String], must_exist: bool) -> Result<Self> {
        let (piped, named): (Vec<_>, Vec<_>) =
            names.iter().flat_map(|it| store.members_of(it)).partition(|name| *name == "-");
        Ok(Self {
            found: expand(store, &named, must_exist)?,
            awaits_standard_input: !piped.is_empty(),
            spool: None,
        })
    }

    /// The files and indexes. Standard input is the last, once it has been copied.
    pub(crate) fn found(&self) -> &[Input] {
        &self.found
    }

    pub(crate) fn retain(&mut self, is_wanted: impl FnMut(&Input) -> bool) {
        self.found.retain(is_wanted);
    }

    pub(crate) fn has_standard_input(&self) -> bool {
        self.awaits_standard_input || self.spool.is_some()
    }

    pub(crate) fn spool(&self) -> Option<&Spool> {
        self.spool.as_ref()
    }

    /// Copies standard input to a file in `dir`, which lasts as long as these do.
    pub(crate) fn spool_into(
        &mut self,
        dir: &Path,
        RecordSettings { columns, policy, .. }: &RecordSettings,
        progress: &Progress,
    ) -> Result<()> {
        if std::mem::take(&mut self.awaits_standard_input) {
            let spool = self.spool.insert(Spool::fill(
                dir,
                columns,
                policy.max_record,
                arrow::extension_by_magic,
                progress,
            )?);
            self.found.push(Input::File(spool.file()));
        }
        Ok(())
    }
}

/// One spelling for every way to name a path.
pub(crate) fn identity_of(store: &Store, path: &str) -> Result<String> {
    let resolved = store.resolve(path)?;
    let (root, rest) = split_root(&resolved);
    Ok(root.trim_end_matches(":8020").to_ascii_lowercase() + rest)
}

/// Everything under the files, directories and globs, in path order. What several paths lead to is
/// there once.
fn expand(store: &Store, inputs: &[&String], must_exist: bool) -> Result<Vec<Input>> {
    let mut named = Vec::new();
    for &input in inputs {
        // A name with brackets that exists is meant as it stands.
        let mut start = None;
        let matches = match store.status(input)? {
            Some(entry) => vec![(input.clone(), entry)],
            None if is_glob(input) => {
                start = Some(fixed_start(input));
                glob(store, input)?
            }
            None => {
                let path = scratch::current_index_dir(store, input)?;
                let entry =
                    if must_exist { Some(store.existing(&path)?) } else { store.status(&path)? };
                Vec::from_iter(entry.map(|entry| (path, entry)))
            }
        };
        if matches.is_empty() && must_exist {
            return Err(Error::input(input, "no file matches this pattern"));
        }
        named.extend(
            matches.into_iter().map(|(path, entry)| {
                (start.map_or_else(|| path.clone(), String::from), path, entry)
            }),
        );
    }
    // The order of the arguments must not decide which of two paths is kept.
    named.sort_by(|a, b| (&a.1, &a.0).cmp(&(&b.1, &b.0)));
    let mut walk = Walk { store, seen: HashSet::new(), found: Vec::new() };
    named.iter().try_for_each(|(start, path, entry)| walk.visit(start, path.clone(), entry))?;
    // One file that is named by itself is not taken for the table that it is in.
    if !matches!(&named[..], [(start, path, entry)] if start == path && !entry.is_dir) {
        let is_parquet =
            |it: &&(String, Input)| it.1.as_file().is_some() && it.0.ends_with(".parquet");
        lakehouse::check_above(
            store,
            walk.found.iter().filter(is_parquet).map(|it| &*it.0),
            |dir| walk.seen.contains(&(dir.into(), true)),
        )?;
    }

    let indexes = walk.found.iter().filter(|(_, found)| matches!(found, Input::Index(_)));
    let indexes: HashSet<String> = indexes.map(|(identity, _)| join(identity, "")).collect();
    let identities = Vec::from_iter(walk.found.iter().map(|(it, _)| it.clone()));
    let main_files = MainFiles::among(identities.iter().map(String::as_str));
    let mut inputs = Vec::new();
    for (identity, found) in walk.found {
        let (dir, name) = split_name(&identity);
        if indexes.contains(dir) && (!is_hidden(name) || names::is_skipped(name)) {
            log::warn!("{:?} is part of an index among the inputs; it is read once", found.path());
        } else if !main_files.have_companion(&identity) {
            inputs.push(found);
        }
    }
    inputs.sort_by(|a, b| a.path().cmp(b.path()));
    Ok(inputs)
}

struct Walk<'a> {
    store: &'a Store,
    /// The identities of the files and directories so far, which also ends a loop of links.
    seen: HashSet<(String, bool)>,
    found: Vec<(String, Input)>,
}

impl Walk<'_> {
    /// `named` is the start of the path that the user typed.
    fn visit(&mut self, named: &str, path: String, entry: &Entry) -> Result<()> {
        let identity = identity_of(self.store, &path)?;
        // On an object store a file and a directory can have one name.
        if !self.seen.insert((identity.clone(), entry.is_dir)) {
            log::warn!("{path:?} is reached more than once; it is read once");
            return Ok(());
        }
        if !entry.is_dir {
            self.found.push((
                identity,
                Input::File(UserFile {
                    path,
                    size: entry.size,
                    origin: Origin::User,
                    named_path: named.into(),
                    crs_member: None,
                }),
            ));
            return Ok(());
        }
        let entries = self.store.list(&path)?;
        // An index that has lost its master, or has none yet, must not pass for plain input.
        let has_staging = entries.iter().any(|it| it.name == names::STAGING);
        let is_ours = |it: &Entry| {
            it.name == names::MANIFEST
                || names::is_fragment(&it.name)
                || has_staging && names::is_file_of_commit(&it.name)
        };
        if has_own_master(&entries) || entries.iter().any(is_ours) {
            self.found.push((identity, Input::Index(path)));
            return Ok(());
        }
        lakehouse::check(self.store, &path, |name| {
            Ok(entries.iter().any(|it| it.is_dir && it.name == name))
        })?;
        let mut visible = entries.iter().filter(|entry| !is_hidden_input(entry));
        visible.try_for_each(|entry| self.visit(named, join(&path, &entry.name), entry))
    }
}
