//! The steps of the join in `keys`, in their order.

use std::sync::{Arc, Mutex};

use gridwright_catalog::split::Split;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::lock;
use gridwright_tables::keys::KeyColumns;
use gridwright_tables::stored_rows::StoredRows;
use serde::{Deserialize, Serialize};

use super::buckets::{BucketParts, Buckets};
use super::index_file::IndexFile;
use super::marks::{Marks, SavedMarks};
use crate::steps::stash::Stashed;
use crate::steps::step::{Context, Item, Step};

pub(super) const HASH: usize = size_of::<u128>();
/// A row's place, doubled, and one more for a first copy; and the number of its file.
const ROW: usize = 2 * size_of::<u64>();
/// A hash and a row.
const OLD_ROW: usize = HASH + ROW;

/// The values of a key that is null in part, or is there twice.
pub(crate) type BadKey = Vec<Option<String>>;

fn bucket_of(hash: u128, buckets: usize) -> usize {
    (hash >> 64) as usize % buckets
}

/// Each bucket has so many words of the Bloom filter. It gives the key's word among them, and its bits.
#[inline]
fn filter_bits(hash: u128, words: usize) -> (usize, u64) {
    let word = (u128::from(hash as u64) * words as u128) >> 64;
    (word as usize, 1 << (hash % 64) | 1 << (hash / 64 % 64))
}

fn to_bytes<const SIZE: usize>(words: &[u64]) -> [u8; SIZE] {
    std::array::from_fn(|at| words[at / 8].to_le_bytes()[at % 8])
}

fn to_words<const COUNT: usize>(bytes: &[u8]) -> [u64; COUNT] {
    std::array::from_fn(|at| u64::from_le_bytes(bytes.as_chunks().0[at]))
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FileGroup {
    /// The number of its first file.
    pub first: usize,
    pub files: Vec<IndexFile>,
}

impl Item for FileGroup {
    fn splits(&self) -> Vec<Split> {
        self.files.iter().flat_map(Item::splits).collect()
    }
}

impl FileGroup {
    /// Gives each row that is well formed: its file's place in the group, the rows that it is among and
    /// its place there, and its hash.
    fn each_key(
        &self,
        columns: &KeyColumns,
        context: &Context,
        mut each: impl FnMut(usize, &StoredRows, usize, Option<u128>) -> Result<()>,
    ) -> Result<()> {
        self.files.iter().enumerate().try_for_each(|(number, file)| {
            file.read(context.store, &columns.schema, context.progress, |stored| {
                let hashes = columns.hashes(file.path(), stored)?.into_iter().enumerate();
                hashes
                    .filter(|it| !stored.rows[it.0].is_malformed())
                    .try_for_each(|(at, hash)| each(number, stored, at, hash))
            })
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HashNewKeys {
    pub columns: KeyColumns,
    pub buckets: usize,
    /// That of a key which an earlier run has found twice.
    pub repeated: Option<u128>,
}

impl Step for HashNewKeys {
    const NAME: &str = "read the new keys";
    type Item = FileGroup;
    type Outcome = Result<BucketParts, BadKey>;

    fn run(&self, group: &FileGroup, context: &Context) -> Result<Self::Outcome> {
        let (mut hashes, mut bad) = (Buckets::<HASH>::new(self.buckets), None);
        group.each_key(&self.columns, context, |file, stored, at, hash| {
            match hash.filter(|&it| Some(it) != self.repeated) {
                None => _ = bad.get_or_insert_with(|| self.columns.values(stored, at)),
                Some(hash) if group.files[file].has_first_copy(&stored.rows[at]) => {
                    hashes.push(bucket_of(hash, self.buckets), hash.to_le_bytes())?
                }
                Some(_) => {}
            }
            Ok(())
        })?;
        bad.map_or_else(|| hashes.finish(context.stash).map(Ok), |it| Ok(Err(it)))
    }
}

/// The hashes of a bucket, or one that is there twice.
fn sorted(bucket: &[Stashed], context: &Context) -> Result<Result<Vec<u128>, u128>> {
    // Only a key that is repeated can make a bucket much larger than a quarter of the memory.
    let size = bucket.iter().map(|it| it.length as usize).sum::<usize>().min(context.memory / 2);
    let (mut all, mut repeated) = (Vec::with_capacity(size / HASH), None);
    let find_repeated = |all: &mut Vec<u128>| {
        all.sort_unstable();
        all.windows(2).find(|it| it[0] == it[1]).map(|it| it[0])
    };
    context.progress.check()?;
    context.stash.for_each(context.store, bucket, |hash| {
        if repeated.is_none() && all.len() == all.capacity() {
            repeated = find_repeated(&mut all);
        }
        all.extend(repeated.is_none().then(|| u128::from_le_bytes(hash)));
        Ok(())
    })?;
    Ok(repeated.or_else(|| find_repeated(&mut all)).map_or(Ok(all), Err))
}

#[derive(Serialize, Deserialize)]
pub(crate) struct CheckKeys {
    pub words: usize,
}

impl Step for CheckKeys {
    const NAME: &str = "check the new keys";
    const READS_ONLY_STASHES: bool = true;
    type Item = Vec<Stashed>;
    /// The bucket's words of the filter, or a hash that is there twice.
    type Outcome = Result<Stashed, u128>;

    fn run(&self, bucket: &Vec<Stashed>, context: &Context) -> Result<Self::Outcome> {
        let hashes = match sorted(bucket, context)? {
            Ok(hashes) => hashes,
            Err(repeated) => return Ok(Err(repeated)),
        };
        let mut filter = vec![0; self.words];
        for (word, bits) in hashes.into_iter().map(|it| filter_bits(it, self.words)) {
            filter[word] |= bits;
        }
        context.stash.put_words(&filter).map(Ok)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HashOldKeys {
    columns: KeyColumns,
    /// By bucket.
    filter: Vec<Stashed>,
    /// The filter is read once in each process.
    #[serde(skip)]
    loaded: Mutex<Option<Arc<Vec<u64>>>>,
}

impl HashOldKeys {
    pub fn new(columns: KeyColumns, filter: Vec<Stashed>) -> Self {
        Self { columns, filter, loaded: Mutex::default() }
    }
}

impl Step for HashOldKeys {
    const NAME: &str = "read the old keys";
    type Item = FileGroup;
    type Outcome = BucketParts;

    fn run(&self, group: &FileGroup, context: &Context) -> Result<BucketParts> {
        let filter = match &mut *lock(&self.loaded) {
            Some(filter) => filter.clone(),
            none => none.insert(context.stash.words(context.store, &self.filter)?.into()).clone(),
        };
        let (buckets, words) = (self.filter.len(), filter.len() / self.filter.len());
        let mut rows = Buckets::<OLD_ROW>::new(buckets);
        group.each_key(&self.columns, context, |file, stored, at, hash| {
            let Some(hash) = hash else { return Ok(()) };
            let (bucket, (word, bits)) = (bucket_of(hash, buckets), filter_bits(hash, words));
            if filter[bucket * words + word] & bits != bits {
                return Ok(());
            }
            let is_first_copy = group.files[file].has_first_copy(&stored.rows[at]);
            let row = 2 * stored.rows[at].place + u64::from(is_first_copy);
            rows.push(
                bucket,
                to_bytes(&[hash as u64, (hash >> 64) as u64, row, (group.first + file) as u64]),
            )
        })?;
        rows.finish(context.stash)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct BucketPair {
    pub new: Vec<Stashed>,
    pub old: Vec<Stashed>,
}

impl Item for BucketPair {
    fn size(&self) -> u64 {
        self.new.size() + self.old.size()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct JoinKeys {
    pub groups: usize,
    /// How many files each has, but for the last.
    pub group_size: usize,
}

impl Step for JoinKeys {
    const NAME: &str = "join the keys";
    const READS_ONLY_STASHES: bool = true;
    type Item = BucketPair;
    /// The rows that are to go, by group. Each has its file's place in the group.
    type Outcome = BucketParts;

    fn run(&self, pair: &BucketPair, context: &Context) -> Result<BucketParts> {
        let new = sorted(&pair.new, context)?
            .map_err(|_| Error::Bug("a key has become repeated".into()))?;
        let (mut found, size) = (Buckets::<ROW>::new(self.groups), self.group_size as u64);
        for part in pair.old.chunks(1) {
            context.progress.check()?;
            context.stash.for_each::<OLD_ROW>(context.store, part, |entry| {
                let [low, high, row, file] = to_words(&entry);
                match new.binary_search(&(u128::from(high) << 64 | u128::from(low))) {
                    Ok(_) => found.push((file / size) as usize, to_bytes(&[row, file % size])),
                    Err(_) => Ok(()),
                }
            })?;
        }
        found.finish(context.stash)
    }
}

/// Those of one group.
#[derive(Serialize, Deserialize)]
pub(crate) struct FoundRows {
    pub files: usize,
    pub parts: Vec<Stashed>,
}

impl Item for FoundRows {
    fn size(&self) -> u64 {
        self.parts.size()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct GatherMarks;

impl Step for GatherMarks {
    const NAME: &str = "mark the replaced rows";
    const READS_ONLY_STASHES: bool = true;
    type Item = FoundRows;
    type Outcome = Vec<Option<SavedMarks>>;

    fn run(&self, found: &FoundRows, context: &Context) -> Result<Self::Outcome> {
        let mut marks = Vec::from_iter((0..found.files).map(|_| Marks::default()));
        for part in found.parts.chunks(1) {
            context.progress.check()?;
            context.stash.for_each::<ROW>(context.store, part, |entry| {
                let [row, file] = to_words(&entry);
                marks[file as usize].add(row / 2, row % 2 == 1);
                Ok(())
            })?;
        }
        marks.into_iter().map(|it| it.save(context.stash)).collect()
    }
}
