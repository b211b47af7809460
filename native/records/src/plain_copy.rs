//! The lines of a compressed file, kept while it is sampled. The build then need not decode them
//! again, and all its threads can share them.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use crate::file_split::FileSplit;
use crate::framing::TextFraming;

/// A nameless file, and the split that it would be under the original's path.
pub struct PlainCopy {
    pub file: Arc<File>,
    pub split: FileSplit,
}

impl PlainCopy {
    /// Empty lines stand for the `preamble`, so that errors give the original's line numbers.
    pub fn start(dir: &Path, path: &str, preamble: usize) -> io::Result<Self> {
        let split = TextFraming::PLAIN.split(path, preamble as u64, 0);
        Self { file: tempfile::tempfile_in(dir)?.into(), split }.with(&vec![b'\n'; preamble])
    }

    pub fn with(mut self, lines: &[u8]) -> io::Result<Self> {
        self.split.end += lines.len() as u64;
        self.file.write_all(lines).map(|()| self)
    }

    /// A copy only saves time, so the build goes on without one that the disk cannot hold.
    pub fn unless_failed(copy: io::Result<Self>, name: &str) -> Option<Self> {
        copy.inspect_err(|cause| {
            log::warn!("{name:?} is decoded twice, since no copy can be kept: {cause}")
        })
        .ok()
    }
}
