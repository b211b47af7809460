//! The files that make up one input, as they were before anything was read of them.

use gridwright_records::file_split::{Origin, UserFile};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel;
use gridwright_runtime::progress::{Interruptible, Progress};
use gridwright_storage::digest::{Digest, Digester};
use gridwright_storage::stamped_file::StampedFile;
use gridwright_storage::store::Store;
use gridwright_tables::shapefile::companions_of;

use super::inputs::{Input, Inputs, identity_of};

pub(crate) struct InputFiles {
    /// As the user named it.
    pub path: String,
    /// `None` for standard input.
    pub identity: Option<String>,
    /// The named one, and then a Shapefile's others, each with its number in the digest.
    pub files: Vec<(u8, StampedFile)>,
    /// The length and digest of standard input, which has no files.
    pub received: Option<(u64, Digest)>,
}

impl InputFiles {
    pub fn of(store: &Store, inputs: &Inputs, file: &UserFile) -> Result<Self> {
        let UserFile { path, size, origin, .. } = file.clone();
        if origin == Origin::Pipe {
            let received = inputs.spool().map(|spool| spool.received);
            return Ok(Self { path, identity: None, files: Vec::new(), received });
        }
        let all = [(0, path.clone(), size)].into_iter().chain(companions_of(store, &path)?);
        let stamped =
            all.map(|(number, path, size)| Ok((number, StampedFile::take(store, &path, size)?)));
        let files = stamped.collect::<Result<_>>()?;
        Ok(Self { identity: Some(identity_of(store, &path)?), path, files, received: None })
    }

    /// Those of every input that is no index.
    pub fn of_all(store: &Store, inputs: &Inputs, threads: usize) -> Result<Vec<Self>> {
        let files = Vec::from_iter(inputs.found().iter().filter_map(Input::as_file));
        parallel::map(threads, &files, |file| Self::of(store, inputs, file))
    }

    pub fn size(&self) -> u64 {
        self.received
            .map_or_else(|| self.files.iter().map(|(_, it)| it.stamp.size).sum(), |it| it.0)
    }

    pub fn digest(&self, store: &Store, progress: &Progress) -> Result<Digest> {
        let start = self.received.map_or_else(Digest::default, |it| it.1);
        self.files.iter().try_fold(start, |sum, (number, file)| {
            Ok(sum + digests_of_starts(store, *number, file, &[file.stamp.size], progress)?[0])
        })
    }

    /// Whether it is one file, and starts with bytes that have one of these lengths and digests.
    pub fn starts_with_any(
        &self,
        store: &Store,
        mut starts: Vec<(u64, Digest)>,
        progress: &Progress,
    ) -> Result<bool> {
        starts.retain(|(length, _)| *length < self.size());
        let ([(number, file)], false) = (&self.files[..], starts.is_empty()) else {
            return Ok(false);
        };
        starts.sort_by_key(|(length, _)| *length);
        let (lengths, known): (Vec<_>, Vec<_>) = starts.into_iter().unzip();
        let found = digests_of_starts(store, *number, file, &lengths, progress)?;
        Ok(found.into_iter().zip(known).any(|(found, known)| found == known))
    }
}

/// One pass serves all the `lengths`, which must ascend.
fn digests_of_starts(
    store: &Store,
    number: u8,
    file: &StampedFile,
    lengths: &[u64],
    progress: &Progress,
) -> Result<Vec<Digest>> {
    let (mut bytes, mut digester) =
        (Interruptible(store.open(&file.path)?, progress), Digester::new(number, 0));
    let digest_of = |&length: &u64| {
        let read = digester.read_until(&mut bytes, length).map(|()| digester.digest());
        read.map_err(|cause| progress.explain(Error::io("read", &file.path)(cause)))
    };
    let digests = lengths.iter().map(digest_of).collect::<Result<_>>()?;
    file.check_unchanged(store).map(|()| digests)
}
