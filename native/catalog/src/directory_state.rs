//! Which files an index has now: by its log if it has one, and else by its master.

use std::collections::HashSet;

use gridwright_partition::sindex::Sindex;
use gridwright_runtime::error::{Error, Result, listed};
use gridwright_storage::Entry;
use gridwright_storage::checksum::damage;
use gridwright_storage::path::join;
use gridwright_storage::store::Store;

use crate::log::{FIRST_OBJECT_LOG, Log};
use crate::manifest::Manifest;
use crate::master::{self, DataFile};
use crate::names;

pub(crate) struct DirectoryState {
    pub listing: Vec<Entry>,
    pub sindex: Sindex,
    pub files: Vec<DataFile>,
    /// Without its data files. `None` for SpatialHadoop's index.
    pub manifest: Option<Manifest>,
}

impl DirectoryState {
    pub fn read(store: &Store, dir: &str) -> Result<Self> {
        let listing = store.list(dir)?;
        let has = |name: &str| listing.iter().any(|entry| entry.name == name);
        let mut manifest = has(names::MANIFEST).then(|| load_named(store, dir)).transpose()?;
        let build = manifest.as_ref().and_then(|it| it.build.clone());
        let log = Log::new(store, dir);
        if manifest.as_ref().is_none_or(|it| it.history.version == 0) {
            let by_master = Self::by_master(store, dir, listing, manifest.take());
            // Only a commit changes the master, so until the first it is that of the build.
            let Some(first) = log.first_state(build.as_deref().unwrap_or(FIRST_OBJECT_LOG))? else {
                return by_master;
            };
            manifest = Some(first);
        }
        let mut state = manifest.ok_or_else(|| Error::Bug("a log has no state".into()))?;
        loop {
            log.catch_up(&mut state, |_| Ok(()))?;
            let listing = store.list(dir)?;
            let present: HashSet<&String> = listing.iter().map(|entry| &entry.name).collect();
            // A later version may have dropped a file before it could be listed.
            if state.names().all(|name| present.contains(name))
                || !log
                    .has(state.build.as_deref().unwrap_or_default(), state.history.version + 1)?
            {
                let (sindex, files) =
                    (state.partitioning.sindex, std::mem::take(&mut state.history.files));
                return Ok(Self { listing, sindex, files, manifest: Some(state) });
            }
        }
    }

    fn by_master(
        store: &Store,
        dir: &str,
        listing: Vec<Entry>,
        mut manifest: Option<Manifest>,
    ) -> Result<Self> {
        let (master, sindex) = only_master(dir, &listing)?;
        let path = join(dir, master);
        let text = store.read(&path)?;
        let files = master::parse(&path, &text)?;
        if manifest.is_none() && listing.iter().any(|entry| names::needs_manifest(&entry.name)) {
            let problem =
                "it is missing, so the index cannot be read; restore it, or build the index again";
            return Err(Error::damaged(&join(dir, names::MANIFEST), problem));
        }
        if let Some(manifest) = &mut manifest {
            let indexed = manifest.indexed;
            let stored = files.iter().fold(0, |sum: u64, file| sum.saturating_add(file.records));
            if stored < indexed {
                let problem = format!("it lists {stored} records, but {indexed} were indexed");
                return Err(Error::damaged(&path, format!("{problem}; it has lost lines")));
            }
            if manifest.master_crc32.is_some_and(|saved| saved != crc32fast::hash(&text)) {
                return Err(Error::io("read", &path)(damage("it differs from its checksum")));
            }
            manifest.history.skipped_files = skipped_files_of_build(manifest, &listing);
            manifest.settle_block_size(&files);
        }
        Ok(Self { listing, sindex, files, manifest })
    }
}

/// The first release saved no checksums, so there only the directory names them.
fn skipped_files_of_build(manifest: &Manifest, listing: &[Entry]) -> Vec<String> {
    let listed = listing.iter().filter(|it| !it.is_dir && manifest.checksums.is_empty());
    let all = manifest.checksums.keys().chain(listed.map(|it| &it.name));
    let is_own = |name: &&String| names::is_skipped(name) && names::commit_of(name).is_none();
    match Vec::from_iter(all.filter(is_own).cloned()) {
        found if found.is_empty() && manifest.hidden_records() > 0 => vec![names::SKIPPED.into()],
        found => found,
    }
}

/// The first release gave a build no id. It gets one that all its readers and writers agree on.
fn load_named(store: &Store, dir: &str) -> Result<Manifest> {
    let mut manifest = Manifest::load(store, dir)?;
    if manifest.build.is_none() {
        let cells = manifest.partitioning.cells.iter().flat_map(|cell| cell.bounds.bits());
        let facts: Vec<u8> = cells.chain([manifest.skipped]).flat_map(u64::to_le_bytes).collect();
        manifest.build = Some(format!("{:024x}{:08x}", manifest.indexed, crc32fast::hash(&facts)));
    }
    Ok(manifest)
}

fn only_master<'a>(dir: &str, listing: &'a [Entry]) -> Result<(&'a str, Sindex)> {
    let present = || listing.iter().map(|entry| entry.name.as_str());
    let masters: Vec<_> =
        present().filter_map(|name| Some((name, names::kind_of_master(name)?))).collect();
    match masters[..] {
        [master] => Ok(master),
        [] if present().any(names::is_fragment) => {
            Err(Error::damaged(dir, "its job is not finished; run `gridwright commit` on it"))
        }
        [] => {
            let problem = match present().find_map(|name| name.strip_prefix(names::MASTER)) {
                Some(kind) => format!("its _master is of the unknown kind {kind:?}"),
                None => "it has no _master file".into(),
            };
            Err(Error::input(dir, format!("{problem}, so it is not an index")))
        }
        _ => {
            let all = listed(masters.iter().map(|(name, _)| (*name).into()));
            Err(Error::damaged(dir, format!("it has several masters ({all}); keep one")))
        }
    }
}
