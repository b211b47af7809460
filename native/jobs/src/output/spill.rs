//! Where cells wait that cannot be open: a nameless local file, gone with the process.
//!
//! Each block is stored after the place of its cell's previous block, so a cell costs the same
//! memory however large it grows.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::lock;

const LINK: usize = 16;

/// The place of a block. One of no length ends a chain.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct SpilledBlock {
    offset: u64,
    length: u64,
}

pub(crate) struct Spill {
    pub dir: PathBuf,
    file: Mutex<Option<Arc<File>>>,
    end: AtomicU64,
    /// How many chains are still needed.
    chains: Mutex<usize>,
}

impl Spill {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, file: Mutex::new(None), end: AtomicU64::new(0), chains: Mutex::new(0) }
    }

    fn file(&self) -> io::Result<Arc<File>> {
        match &mut *lock(&self.file) {
            Some(file) => Ok(file.clone()),
            none => Ok(none.insert(Arc::new(tempfile::tempfile_in(&self.dir)?)).clone()),
        }
    }

    pub fn start_chain(&self) -> SpilledBlock {
        *lock(&self.chains) += 1;
        SpilledBlock::default()
    }

    /// The file goes with its last chain. That frees the disk early, and is slow enough to be worth
    /// sharing among the closing threads.
    pub fn end_chain(&self) {
        let mut chains = lock(&self.chains);
        *chains -= 1;
        if *chains == 0 {
            self.end.store(0, Ordering::Relaxed);
            let file = lock(&self.file).take();
            drop((chains, file));
        }
    }

    /// Adds a block to the chain that ends at `last`.
    pub fn append(&self, last: &mut SpilledBlock, bytes: &[u8]) -> Result<()> {
        let start = self.end.fetch_add((LINK + bytes.len()) as u64, Ordering::Relaxed);
        let block = SpilledBlock { offset: start + LINK as u64, length: bytes.len() as u64 };
        let write = |file: Arc<File>| {
            file.write_all_at(
                [last.offset, last.length].map(u64::to_le_bytes).as_flattened(),
                start,
            )?;
            file.write_all_at(bytes, block.offset)
        };
        self.file().and_then(write).map_err(|cause| {
            Error::io("write a temporary file in", &self.dir.to_string_lossy())(cause)
        })?;
        *last = block;
        Ok(())
    }

    /// The bytes of the chain that ends at `last`, from its start.
    pub fn replay(&self, mut last: SpilledBlock) -> io::Result<Replay> {
        let (file, mut blocks) = (self.file()?, Vec::new());
        while last.length > 0 {
            blocks.push(last);
            let mut link = [[0; 8]; 2];
            file.read_exact_at(link.as_flattened_mut(), last.offset - LINK as u64)?;
            let [offset, length] = link.map(u64::from_le_bytes);
            last = SpilledBlock { offset, length };
        }
        Ok(Replay { file, blocks })
    }
}

pub(crate) struct Replay {
    file: Arc<File>,
    /// The next is last.
    blocks: Vec<SpilledBlock>,
}

impl io::Read for Replay {
    /// Fills the buffer if it can, so that small blocks make large writes.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while let Some(SpilledBlock { offset, length }) = self.blocks.pop() {
            let count = length.min((buffer.len() - filled) as u64);
            self.file.read_exact_at(&mut buffer[filled..][..count as usize], offset)?;
            filled += count as usize;
            if count < length {
                self.blocks.push(SpilledBlock { offset: offset + count, length: length - count });
                break;
            }
        }
        Ok(filled)
    }
}
