//! Entries of one size, which a task sorts into numbered buckets for the tasks of the next step.

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::MIB;

use crate::output::spill::{Spill, SpilledBlock};
use crate::steps::stash::{Stash, Stashed};

/// What one task has put in each bucket.
pub(crate) type BucketParts = Vec<Stashed>;

pub(super) struct Buckets<const SIZE: usize> {
    spill: Spill,
    /// With their lengths.
    chains: Vec<(SpilledBlock, u64)>,
    waiting: Vec<(usize, [u8; SIZE])>,
}

impl<const SIZE: usize> Buckets<SIZE> {
    pub fn new(count: usize) -> Self {
        let spill = Spill::new(std::env::temp_dir());
        let chains = (0..count).map(|_| (spill.start_chain(), 0)).collect();
        Self { spill, chains, waiting: Vec::new() }
    }

    pub fn push(&mut self, bucket: usize, entry: [u8; SIZE]) -> Result<()> {
        self.waiting.push((bucket, entry));
        if size_of_val(&self.waiting[..]) < MIB { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        self.waiting.sort_unstable_by_key(|it| it.0);
        for run in self.waiting.chunk_by(|a, b| a.0 == b.0) {
            let (entries, (last, length)) =
                (Vec::from_iter(run.iter().map(|it| it.1)), &mut self.chains[run[0].0]);
            self.spill.append(last, entries.as_flattened())?;
            *length += size_of_val(&entries[..]) as u64;
        }
        self.waiting.clear();
        Ok(())
    }

    pub fn finish(mut self, stash: &Stash) -> Result<BucketParts> {
        self.flush()?;
        let part = |&(last, length): &(SpilledBlock, u64)| {
            stash.copy(self.spill.replay(last).map_err(Error::temporary_file)?, length)
        };
        self.chains.iter().map(part).collect()
    }
}

/// For each of so many buckets, what all these tasks have put in it.
pub(super) fn by_bucket(tasks: Vec<BucketParts>, count: usize) -> Vec<Vec<Stashed>> {
    let mut buckets = vec![Vec::new(); count];
    for parts in tasks {
        for (bucket, part) in buckets.iter_mut().zip(parts).filter(|it| it.1.length > 0) {
            bucket.push(part);
        }
    }
    buckets
}
