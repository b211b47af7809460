//! Marks the rows that have the key of a new one.
//!
//! The hashes of the new keys wait in buckets, each of which fits in memory. The old rows that get past a
//! Bloom filter go to buckets of the same numbers, and each pair of buckets is joined.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::{self, lock};
use gridwright_runtime::progress::Progress;
use gridwright_storage::store::Store;
use gridwright_tables::keys::KeyColumns;
use gridwright_tables::stored_rows::StoredRows;

use super::buckets::{BucketWriter, Buckets};
use super::index_file::IndexFile;
use super::marks::{Marker, Marks, SavedMarks};
use crate::build::local::MEMORY;
use crate::build::settings::BuildSettings;
use crate::output::spill::Spill;

const HASH: usize = size_of::<u128>();
/// A row's place, doubled, and one more for a first copy.
const ROW: usize = size_of::<u64>();
/// A hash, a row, and the number of its file.
const OLD_ROW: usize = HASH + ROW + size_of::<u64>();

/// The values of a key that is null in part, or else is there twice.
pub(crate) type RefuseKey<'a> = &'a (dyn Fn(&KeyColumns, Vec<Option<String>>) -> Error + Sync);

pub(crate) struct NewKeys<'a> {
    store: Store,
    columns: KeyColumns,
    threads: usize,
    progress: &'a Progress,
    filter: Vec<AtomicU64>,
    hashes: Buckets<HASH>,
    /// About how many a bucket has.
    bucket_size: usize,
}

impl<'a> NewKeys<'a> {
    /// Those of these files, which have at most so many `rows`.
    pub fn read(
        store: &Store,
        (files, rows): (&[IndexFile], u64),
        columns: KeyColumns,
        settings: &BuildSettings,
        progress: &'a Progress,
        refuse: RefuseKey,
    ) -> Result<Self> {
        const KEYS_PER_WORD: usize = 2;
        let (quarter, threads, rows) =
            (settings.records.memory.unwrap_or(MEMORY) / 4, settings.threads, rows as usize);
        let bucket_size = (quarter / threads / HASH).clamp(1, rows.max(1));
        let words = (rows / KEYS_PER_WORD).min(quarter / size_of::<u64>());
        let keys = Self {
            store: store.clone(),
            columns,
            threads,
            progress,
            filter: (0..=words).map(|_| AtomicU64::new(0)).collect(),
            hashes: Buckets::new(rows.div_ceil(bucket_size).max(1)),
            bucket_size,
        };
        let files = Vec::from_iter(files);
        keys.each_key(&files, &keys.hashes, |writer, file, stored, at, hash| {
            let hash =
                hash.ok_or_else(|| refuse(&keys.columns, keys.columns.values(stored, at)))?;
            let (word, bits) = keys.bits_of(hash);
            word.fetch_or(bits, Relaxed);
            match files[file].has_first_copy(&stored.rows[at]) {
                true => writer.push(keys.bucket_of(hash), hash.to_le_bytes()),
                false => Ok(()),
            }
        })?;
        let repeated = Mutex::new(None);
        keys.each_bucket(|bucket| {
            if let Err(hash) = keys.sorted(bucket)? {
                let mut least = lock(&repeated);
                *least = Some(least.map_or(hash, |it: u128| it.min(hash)));
            }
            Ok(())
        })?;
        let Some(repeated) = *lock(&repeated) else { return Ok(keys) };
        keys.each_key(&files, &keys.hashes, |_, _, stored, at, hash| {
            match hash == Some(repeated) {
                true => Err(refuse(&keys.columns, keys.columns.values(stored, at))),
                false => Ok(()),
            }
        })?;
        Err(Error::Bug("a key that is repeated is not found again".into()))
    }

    fn bucket_of(&self, hash: u128) -> usize {
        (hash >> 64) as usize % self.hashes.count()
    }

    #[inline]
    fn bits_of(&self, hash: u128) -> (&AtomicU64, u64) {
        let word = (u128::from(hash as u64) * self.filter.len() as u128) >> 64;
        (&self.filter[word as usize], 1 << (hash % 64) | 1 << (hash / 64 % 64))
    }

    /// Gives each row that is well formed: the number of its file, the rows that it is among and its place
    /// there, and its hash.
    fn each_key<const SIZE: usize>(
        &self,
        files: &[&IndexFile],
        buckets: &Buckets<SIZE>,
        each: impl Fn(&mut BucketWriter<SIZE>, usize, &StoredRows, usize, Option<u128>) -> Result<()>
        + Sync,
    ) -> Result<()> {
        let writers = parallel::fold(
            self.threads,
            files.len(),
            || buckets.writer(),
            |writer, file| {
                files[file].read(&self.store, &self.columns.schema, self.progress, |stored| {
                    let hashes =
                        self.columns.hashes(files[file].path(), stored)?.into_iter().enumerate();
                    hashes
                        .filter(|it| !stored.rows[it.0].is_malformed())
                        .try_for_each(|(at, hash)| each(writer, file, stored, at, hash))
                })
            },
        )?;
        writers.into_iter().try_for_each(|mut it| it.flush())
    }

    fn each_bucket(&self, each: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
        let step = |(): &mut (), bucket| self.progress.check().and_then(|()| each(bucket));
        parallel::fold(self.threads, self.hashes.count(), || (), step).map(drop)
    }

    /// The hashes of a bucket, or one that is there twice.
    fn sorted(&self, bucket: usize) -> Result<Result<Vec<u128>, u128>> {
        let (mut all, mut repeated) = (Vec::with_capacity(self.bucket_size / 8 * 9 + 64), None);
        let find_repeated = |all: &mut Vec<u128>| {
            all.sort_unstable();
            all.windows(2).find(|it| it[0] == it[1]).map(|it| it[0])
        };
        self.hashes.for_each(bucket, |hash| {
            // Only a key that is repeated can make a bucket much larger than the others.
            if repeated.is_none() && all.len() == all.capacity() {
                repeated = find_repeated(&mut all);
            }
            all.extend(repeated.is_none().then(|| u128::from_le_bytes(hash)));
            Ok(())
        })?;
        Ok(repeated.or_else(|| find_repeated(&mut all)).map_or(Ok(all), Err))
    }
}

impl Marker for NewKeys<'_> {
    fn mark(&mut self, files: &[&IndexFile], spill: &Spill) -> Result<Vec<Option<SavedMarks>>> {
        let (old_rows, found) =
            (Buckets::<OLD_ROW>::new(self.hashes.count()), Buckets::<ROW>::new(files.len()));
        self.each_key(files, &old_rows, |writer, file, stored, at, hash| {
            let may_be_new = |hash: &u128| matches!(self.bits_of(*hash), (word, bits) if word.load(Relaxed) & bits == bits);
            let Some(hash) = hash.filter(may_be_new) else { return Ok(()) };
            let row = 2 * stored.rows[at].place + u64::from(files[file].has_first_copy(&stored.rows[at]));
            let words = [hash as u64, (hash >> 64) as u64, row, file as u64];
            writer.push(self.bucket_of(hash), std::array::from_fn(|at| words[at / 8].to_le_bytes()[at % 8]))
        })?;
        self.each_bucket(|bucket| {
            let new =
                self.sorted(bucket)?.map_err(|_| Error::Bug("a key has become repeated".into()))?;
            let mut writer = found.writer();
            old_rows.for_each(bucket, |entry| {
                let [low, high, row, file] =
                    std::array::from_fn(|at| u64::from_le_bytes(entry.as_chunks().0[at]));
                match new.binary_search(&(u128::from(high) << 64 | u128::from(low))) {
                    Ok(_) => writer.push(file as usize, row.to_le_bytes()),
                    Err(_) => Ok(()),
                }
            })?;
            writer.flush()
        })?;
        parallel::map(self.threads, &Vec::from_iter(0..files.len()), |&file| {
            let mut marks = Marks::default();
            found.for_each(file, |row| {
                marks.add(u64::from_le_bytes(row) / 2, row[0] % 2 == 1);
                Ok(())
            })?;
            marks.save(spill)
        })
    }
}
