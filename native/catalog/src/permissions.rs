//! New files of an index are as open as those that they replace or join, and no more.

use std::collections::HashMap;

use gridwright_runtime::error::Result;
use gridwright_runtime::parallel;
use gridwright_storage::Entry;
use gridwright_storage::access::Access;
use gridwright_storage::path::{is_hidden, join};
use gridwright_storage::store::Store;

use crate::names;

#[derive(Default)]
pub struct Permissions {
    dir: Option<Access>,
    records: Option<Access>,
    /// Those of the master and its like, by their names.
    descriptions: HashMap<String, Access>,
}

impl Permissions {
    /// Those of the index in `dir`, which holds `listing`.
    pub fn of(store: &Store, dir: &str, listing: &[Entry]) -> Result<Self> {
        let Some(own) = store.access(dir)? else { return Ok(Self::default()) };
        let files = || listing.iter().filter(|it| !it.is_dir).map(|it| &it.name);
        let mut descriptions = HashMap::new();
        for name in files().filter(|name| names::is_description(name)) {
            descriptions.extend(store.access(&join(dir, name))?.map(|it| (name.clone(), it)));
        }
        // The oldest and the newest file stand for all. A compaction may have dropped some by now.
        let of_records =
            || files().filter(|name| !is_hidden(name)).map(|it| store.access(&join(dir, it)));
        let ends = [
            of_records().find_map(Result::transpose),
            of_records().rev().find_map(Result::transpose),
        ];
        let ends = ends.into_iter().flatten().collect::<Result<Vec<_>>>()?;
        Ok(Self { dir: Some(own), records: strictest(ends.iter()).cloned(), descriptions })
    }

    /// For any file of an index, by its name there.
    fn of_file(&self, name: &str) -> Option<&Access> {
        let of_descriptions =
            || self.descriptions.get(names::MANIFEST).or(strictest(self.descriptions.values()));
        match names::is_description(name) {
            true => self.descriptions.get(name).or_else(of_descriptions),
            false => self.records.as_ref().or_else(of_descriptions),
        }
    }

    /// Gives each file, which is now at `path_of` its name, the permissions for that name.
    pub fn give(
        &self,
        store: &Store,
        names: &[String],
        path_of: impl Fn(&str) -> String + Sync,
    ) -> Result<()> {
        const CALLS_AT_ONCE: usize = 8;
        let wanted = Vec::from_iter(names.iter().filter_map(|it| Some((it, self.of_file(it)?))));
        parallel::map(CALLS_AT_ONCE, &wanted, |(name, access)| {
            store.set_access(&path_of(name), access)
        })
        .map(drop)
    }

    pub fn give_to_dir(&self, store: &Store, path: &str) -> Result<()> {
        self.dir.iter().try_for_each(|access| store.set_access(path, access))
    }

    /// Makes a directory in the index, unless it is there.
    pub fn make_dir(&self, store: &Store, path: &str) -> Result<()> {
        let is_new = self.dir.is_some() && store.status(path)?.is_none();
        store.make_dir(path)?;
        if is_new { self.give_to_dir(store, path) } else { Ok(()) }
    }
}

fn strictest<'a>(all: impl Iterator<Item = &'a Access>) -> Option<&'a Access> {
    all.min_by_key(|it| (it.mode.count_ones(), it.mode, &it.group))
}
