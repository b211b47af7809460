//! From the paths that a user typed to files and indexes.

use std::collections::HashSet;
use std::path::Path;

use gridwright_catalog::ownership::has_own_master;
use gridwright_catalog::{names, scratch};
use gridwright_records::file_split::{Origin, UserFile};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_storage::Entry;
use gridwright_storage::glob::{glob, is_glob};
use gridwright_storage::path::{is_hidden, join, split_name, split_root};
use gridwright_storage::store::Store;
use gridwright_tables::shapefile::main_file_of;
use gridwright_text::pipe::Spool;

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

    /// Like `find`, but a name that leads to nothing is passed over.
    pub(crate) fn find_existing(store: &Store, names: &[String]) -> Result<Self> {
        Self::find_with(store, names, false)
    }

    fn find_with(store: &Store, names: &[String], must_exist: bool) -> Result<Self> {
        let (piped, named): (Vec<_>, Vec<_>) = names.iter().partition(|name| *name == "-");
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
            let spool = self.spool.insert(Spool::fill(dir, columns, policy.max_record, progress)?);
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
        let matches = match store.status(input)? {
            Some(entry) => vec![(input.clone(), entry)],
            None if is_glob(input) => glob(store, input)?,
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
        named.extend(matches);
    }
    // The order of the arguments must not decide which of two paths is kept.
    named.sort_by(|a, b| a.0.cmp(&b.0));
    let mut walk = Walk { store, seen: HashSet::new(), found: Vec::new() };
    named.into_iter().try_for_each(|(path, entry)| walk.visit(path, &entry))?;

    let indexes = walk.found.iter().filter(|(_, found)| matches!(found, Input::Index(_)));
    let indexes: HashSet<String> = indexes.map(|(identity, _)| join(identity, "")).collect();
    let identities: HashSet<String> = walk.found.iter().map(|(it, _)| it.clone()).collect();
    let mut inputs = Vec::new();
    for (identity, found) in walk.found {
        let (dir, name) = split_name(&identity);
        if indexes.contains(dir) && (!is_hidden(name) || names::is_skipped(name)) {
            log::warn!("{:?} is part of an index among the inputs; it is read once", found.path());
        } else if !main_file_of(&identity).any(|shp| identities.contains(&shp)) {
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
    fn visit(&mut self, path: String, entry: &Entry) -> Result<()> {
        let identity = identity_of(self.store, &path)?;
        // On an object store a file and a directory can have one name.
        if !self.seen.insert((identity.clone(), entry.is_dir)) {
            log::warn!("{path:?} is reached more than once; it is read once");
            return Ok(());
        }
        if !entry.is_dir {
            self.found.push((
                identity,
                Input::File(UserFile { path, size: entry.size, origin: Origin::User }),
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
        let mut visible = entries.iter().filter(|entry| !is_hidden(&entry.name));
        visible.try_for_each(|entry| self.visit(join(&path, &entry.name), entry))
    }
}
