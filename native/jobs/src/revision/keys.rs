//! Marks the rows that have the key of a new one.
//!
//! The hashes of the new keys wait in buckets, each of which fits in memory. The old rows that get past a
//! Bloom filter go to buckets of the same numbers, and each pair of buckets is joined.

use gridwright_runtime::error::{Error, Result};
use gridwright_tables::keys::KeyColumns;

use super::buckets::by_bucket;
use super::index_file::IndexFile;
use super::key_steps::{
    BadKey, BucketPair, CheckKeys, FileGroup, FoundRows, GatherMarks, HASH, HashNewKeys,
    HashOldKeys, JoinKeys,
};
use super::marks::{Marker, SavedMarks};
use crate::steps::stash::Stashed;
use crate::steps::workers::Workers;

/// The values of a key that is null in part, or else is there twice.
pub(crate) type RefuseKey<'a> = &'a dyn Fn(&KeyColumns, BadKey) -> Error;

pub(crate) struct NewKeys {
    /// By bucket.
    hashes: Vec<Vec<Stashed>>,
    hash_old_keys: HashOldKeys,
}

/// Every group leaves a part for every bucket, so there are no more groups than the workers can use.
fn groups_of(files: &[IndexFile], workers: &Workers) -> Vec<FileGroup> {
    let size = files.len().div_ceil(workers.most_useful_items()).max(1);
    let group =
        |(at, files): (usize, &[IndexFile])| FileGroup { first: at * size, files: files.into() };
    files.chunks(size).enumerate().map(group).collect()
}

impl NewKeys {
    /// Those of these files, which have at most so many `rows`.
    pub fn read(
        files: &[IndexFile],
        rows: u64,
        columns: KeyColumns,
        workers: &Workers,
        refuse: RefuseKey,
    ) -> Result<Self> {
        const KEYS_PER_WORD: usize = 2;
        let (quarter, rows) = (workers.memory() / 4, rows as usize);
        let buckets = rows.div_ceil((quarter / workers.threads() / HASH).max(1)).max(1);
        let words = (rows / KEYS_PER_WORD).min(quarter / size_of::<u64>()) / buckets + 1;
        let hash_all = |repeated: Option<u128>| {
            let step = HashNewKeys { columns: columns.clone(), buckets, repeated };
            let parts = workers.run(&step, &groups_of(files, workers))?.into_iter();
            parts.collect::<Result<Vec<_>, _>>().map_err(|values| refuse(&columns, values))
        };
        let hashes = by_bucket(hash_all(None)?, buckets);
        let checked = workers.run(&CheckKeys { words }, &hashes)?;
        if let Some(&repeated) = checked.iter().filter_map(|it| it.as_ref().err()).min() {
            hash_all(Some(repeated))?;
            return Err(Error::Bug("a key that is repeated is not found again".into()));
        }
        let filter = checked.into_iter().flatten().collect();
        Ok(Self { hashes, hash_old_keys: HashOldKeys::new(columns, filter) })
    }
}

impl Marker for NewKeys {
    fn mark(&mut self, files: &[IndexFile], workers: &Workers) -> Result<Vec<Option<SavedMarks>>> {
        let groups = groups_of(files, workers);
        let old_rows = by_bucket(workers.run(&self.hash_old_keys, &groups)?, self.hashes.len());
        let pairs = self.hashes.iter().zip(old_rows).filter(|it| !it.1.is_empty());
        let pairs = Vec::from_iter(pairs.map(|(new, old)| BucketPair { new: new.clone(), old }));
        let join = JoinKeys {
            groups: groups.len(),
            group_size: groups.first().map_or(1, |it| it.files.len()),
        };
        let found = by_bucket(workers.run(&join, &pairs)?, groups.len());
        let found = groups
            .iter()
            .zip(found)
            .map(|(group, parts)| FoundRows { files: group.files.len(), parts });
        Ok(workers.run(&GatherMarks, &Vec::from_iter(found))?.into_iter().flatten().collect())
    }
}
