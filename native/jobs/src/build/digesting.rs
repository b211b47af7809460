//! Digests the inputs while the map tasks read them, so that remembering them costs no second pass.
//!
//! Each split is given the blocks of its file that start in it. What its source does not read in
//! order, such as a Shapefile's other files, is read once the split has ended.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use gridwright_catalog::known_input::{InputReading, InputShare, KnownInput};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::lock;
use gridwright_storage::digest::{BLOCK, Digester};
use gridwright_storage::reader::{FileReader, Reader};
use gridwright_storage::stamped_file::StampedFile;
use gridwright_storage::store::Store;
use serde::{Deserialize, Serialize};

use super::input_files::InputFiles;

/// What the reader of one split is to digest.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Assignment {
    share: InputShare,
    /// The first is in the split's own file.
    ranges: Vec<FileRange>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct FileRange {
    file: StampedFile,
    number: u8,
    bytes: Range<u64>,
}

/// Gives an assignment for each of the `splits`, which are paths with the offsets where they start.
pub(crate) fn assign<'a>(
    inputs: impl Iterator<Item = (&'a InputFiles, &'a InputReading)>,
    splits: &[(&str, u64)],
) -> Vec<Option<Assignment>> {
    let mut of_path = HashMap::<&str, Vec<(u64, usize)>>::new();
    for (at, &(path, start)) in splits.iter().enumerate() {
        of_path.entry(path).or_default().push((start, at));
    }
    let mut assignments = vec![None; splits.len()];
    for (input, reading) in inputs {
        let resolved = input.files.first().map(|(_, file)| &*file.path);
        let own = of_path.remove(&*input.path).or_else(|| of_path.remove(resolved?));
        let mut own = own.unwrap_or_default();
        own.sort_unstable();
        let edge = |part: usize| match own.get(part) {
            _ if part == 0 => 0,
            Some((start, _)) => start.next_multiple_of(BLOCK),
            None => u64::MAX,
        };
        for (part, &(_, at)) in own.iter().enumerate() {
            assignments[at] =
                Some(Assignment::new(input, reading, edge(part)..edge(part + 1), part == 0));
        }
    }
    assignments
}

impl Assignment {
    /// The first of an input also has all that is not in its main file.
    fn new(input: &InputFiles, reading: &InputReading, blocks: Range<u64>, is_first: bool) -> Self {
        let range = |(number, file): &(u8, StampedFile)| {
            let size = file.stamp.size;
            let bytes = match number {
                0 => blocks.start.min(size)..blocks.end.min(size),
                _ if is_first => 0..size,
                // The task only sees whether the file changes.
                _ => 0..0,
            };
            FileRange { file: file.clone(), number: *number, bytes }
        };
        let (digested, digest) = input.received.filter(|_| is_first).unwrap_or_default();
        let known = KnownInput {
            path: input.identity.clone(),
            size: input.size(),
            digest,
            reading: reading.clone(),
            ..KnownInput::default()
        };
        Self {
            share: InputShare { input: known, digested },
            ranges: input.files.iter().map(range).collect(),
        }
    }
}

/// An assignment that is being carried out.
pub(crate) struct Digesting {
    store: Store,
    share: InputShare,
    /// The next is last.
    ranges: Vec<(FileRange, Arc<Mutex<Digester>>)>,
    rest: Option<Reader>,
}

impl Digesting {
    pub fn new(store: &Store, Assignment { share, ranges }: Assignment) -> Self {
        let start = |it: FileRange| {
            let digester = Digester::new(it.number, it.bytes.start);
            (it, Arc::new(Mutex::new(digester)))
        };
        Self {
            store: store.without_stand_ins(),
            share,
            ranges: ranges.into_iter().rev().map(start).collect(),
            rest: None,
        }
    }

    /// The split's file, whose bytes are now digested as they pass.
    pub fn tap(&self, file: Reader) -> Reader {
        let Some((range, digester)) = self.ranges.last() else { return file };
        Reader::over(Box::new(Tap { file, digester: digester.clone(), end: range.bytes.end }))
    }

    /// Reads some of what the source has left out. False once nothing is left.
    pub fn step(&mut self) -> Result<bool> {
        let Some((FileRange { file, bytes, .. }, digester)) = self.ranges.last() else {
            return Ok(false);
        };
        let mut digester = lock(digester);
        if digester.offset < bytes.end {
            let rest = match &mut self.rest {
                Some(rest) => rest,
                none => none.insert(self.store.open(&file.path)?),
            };
            let end = bytes.end.min(digester.offset + 8 * BLOCK);
            rest.offset = digester.offset;
            digester.read_until(rest, end).map_err(Error::io("read", &file.path))?;
            return if digester.offset == end { Ok(true) } else { Err(file.changed()) };
        }
        file.check_unchanged(&self.store)?;
        self.share.input.digest = self.share.input.digest + digester.digest();
        self.share.digested += bytes.end - bytes.start;
        drop(digester);
        (self.rest, _) = (None, self.ranges.pop());
        Ok(true)
    }

    pub fn finish(mut self, records: u64) -> InputShare {
        self.share.input.records = records;
        self.share
    }
}

struct Tap {
    file: Reader,
    digester: Arc<Mutex<Digester>>,
    end: u64,
}

impl FileReader for Tap {
    fn expect(&mut self, ranges: &[Range<u64>], streams: usize) {
        self.file.expect(ranges, streams);
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let digester = &mut *lock(&self.digester);
        // A source passes over a header, and little else if it reads in order.
        if (digester.offset + 1..=digester.offset + BLOCK).contains(&offset) {
            self.file.offset = digester.offset;
            digester.read_until(&mut self.file, offset.min(self.end))?;
        }
        self.file.offset = offset;
        let count = io::Read::read(&mut self.file, buffer)?;
        let end = self.end.min(offset + count as u64);
        if (offset..end).contains(&digester.offset) {
            digester.add(&buffer[(digester.offset - offset) as usize..(end - offset) as usize]);
        }
        Ok(count)
    }
}
