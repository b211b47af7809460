//! Holds the directory to the index's version: every byte of its files, the master, and nothing more.

use std::collections::HashSet;
use std::io::{self, BufReader};

use crate::error::{Error, Result, listed};
use crate::table::log::leftovers::staged_commits;

use crate::runtime::parallel;
use crate::runtime::parallel::all_cores;
use crate::runtime::units::KIB;
use crate::storage::path::join;
use crate::table::checksum::open_checked;
use crate::table::index::Index;
use crate::table::manifest::Manifest;

use crate::table::names;

impl Index {
    fn own_names(&self) -> impl Iterator<Item = &String> {
        self.files()
            .iter()
            .map(|file| &file.name)
            .chain(self.manifest().into_iter().flat_map(Manifest::names_aside))
    }

    /// Queries check only what they read, which leaves out such parts as Parquet's page index.
    fn check_checksum(&self, name: &str) -> Result<()> {
        let Some(check) = self.check_of(name) else { return Ok(()) };
        let path = join(self.dir(), name);
        let file = open_checked(&self.store, &self.version, &path, Some(&check))?;
        let copied = io::copy(&mut BufReader::with_capacity(256 * KIB, file), &mut io::sink());
        copied.map(drop).map_err(Error::io("read", &path))
    }

    pub(super) fn check_checksums(&self) -> Result<Vec<Error>> {
        let names = Vec::from_iter(self.own_names());
        if let lacking @ 1.. = names.iter().filter(|name| self.check_of(name).is_none()).count() {
            log::warn!(
                "{lacking} files have no checksum, so a change that leaves a record in its box goes unseen"
            );
        }
        Ok(parallel::map(all_cores(), &names, |name| Ok(self.check_checksum(name).err()))?
            .into_iter()
            .flatten()
            .collect())
    }

    /// Those of a writer that has its staging do no harm to the index itself. Any other is foreign.
    pub(super) fn check_leftovers(&self) -> Result<Vec<Error>> {
        let Some(manifest) = self.manifest() else { return Ok(Vec::new()) };
        let own: HashSet<&String> = self.own_names().chain(manifest.names()).collect();
        let all = self.listing.iter().map(|it| &it.name);
        let all = Vec::from_iter(all.filter(|it| self.may_be_leftover(it) && !own.contains(it)));
        if all.is_empty() {
            return Ok(Vec::new());
        }
        let staged = staged_commits(&self.store, self.dir())?;
        let is_proved = |it: &&String| {
            manifest.history.dropped.contains_key(*it) || names::is_file_of(it, &staged)
        };
        let (proved, others): (Vec<_>, Vec<_>) = all.into_iter().partition(is_proved);
        if !proved.is_empty() {
            let left = listed(proved.into_iter().cloned());
            log::warn!(
                "a writer that is running or has died left {left}; other tools may count those rows, until `compact` clears them"
            );
        }
        // Their writer may have ended since the listing, with a version or without.
        let mut problems = Vec::new();
        for path in others.into_iter().map(|name| join(self.dir(), name)) {
            if self.store.status(&path)?.is_some() && !self.version.is_outdated(&self.store)? {
                problems.push(Error::damaged(&path, "it is not in the master; move it away"));
            }
        }
        Ok(problems)
    }

    pub(super) fn check_master(&self) -> Result<()> {
        let (store, dir) = (&self.store, self.dir());
        if self.version() == 0 || self.has_current_master()? {
            return Ok(());
        }
        let problem =
            format!("it is not that of version {}; `compact` writes it anew", self.version());
        let problem = Error::damaged(&join(dir, &names::master(self.sindex())), problem);
        let is_being_written = !store.list_if_there(&join(dir, names::STAGING))?.is_empty()
            || self.version.is_outdated(store)?;
        let is_behind =
            !Manifest::load(store, dir).is_ok_and(|it| it.history.version == self.version());
        if is_being_written || is_behind || self.has_current_master()? {
            log::warn!("{problem}");
            return Ok(());
        }
        Err(problem)
    }
}
