//! Entries of one size, which any thread sorts into numbered buckets in a temporary file.

use std::io::{BufReader, ErrorKind, Read};
use std::sync::Mutex;

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::lock;
use gridwright_runtime::units::{KIB, MIB};

use crate::output::spill::{Spill, SpilledBlock};

pub(crate) struct Buckets<const SIZE: usize> {
    spill: Spill,
    chains: Vec<Mutex<SpilledBlock>>,
}

/// One thread's entries. They count only once it is flushed.
pub(crate) struct BucketWriter<'a, const SIZE: usize> {
    buckets: &'a Buckets<SIZE>,
    waiting: Vec<(usize, [u8; SIZE])>,
}

impl<const SIZE: usize> Buckets<SIZE> {
    pub fn new(count: usize) -> Self {
        let spill = Spill::new(std::env::temp_dir());
        Self { chains: (0..count).map(|_| spill.start_chain().into()).collect(), spill }
    }

    pub fn count(&self) -> usize {
        self.chains.len()
    }

    pub fn writer(&self) -> BucketWriter<'_, SIZE> {
        BucketWriter { buckets: self, waiting: Vec::new() }
    }

    pub fn for_each(
        &self,
        bucket: usize,
        mut each: impl FnMut([u8; SIZE]) -> Result<()>,
    ) -> Result<()> {
        let last = *lock(&self.chains[bucket]);
        let mut entries = BufReader::with_capacity(
            64 * KIB,
            self.spill.replay(last).map_err(Error::temporary_file)?,
        );
        loop {
            let mut entry = [0; SIZE];
            match entries.read_exact(&mut entry) {
                Err(end) if end.kind() == ErrorKind::UnexpectedEof => return Ok(()),
                read => read.map_err(Error::temporary_file).and_then(|()| each(entry))?,
            }
        }
    }
}

impl<const SIZE: usize> BucketWriter<'_, SIZE> {
    pub fn push(&mut self, bucket: usize, entry: [u8; SIZE]) -> Result<()> {
        self.waiting.push((bucket, entry));
        if size_of_val(&self.waiting[..]) < MIB { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.waiting.sort_unstable_by_key(|it| it.0);
        for run in self.waiting.chunk_by(|a, b| a.0 == b.0) {
            let entries = Vec::from_iter(run.iter().map(|it| it.1));
            self.buckets
                .spill
                .append(&mut lock(&self.buckets.chains[run[0].0]), entries.as_flattened())?;
        }
        self.waiting.clear();
        Ok(())
    }
}
