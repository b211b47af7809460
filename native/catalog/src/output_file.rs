//! A file that the user has named. It appears whole, and takes the place of nothing but what was
//! found there at the start.

use std::io::{self, Write};

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::{Interruptible, Progress};
use gridwright_runtime::units::MIB;
use gridwright_storage::path::{join, split_name};
use gridwright_storage::store::Store;
use gridwright_storage::{Entry, FileWriter, owner};

use crate::scratch;

/// Fails unless what is at the path may be replaced.
type Check<'a> = Box<dyn Fn(&Entry) -> Result<()> + Sync + 'a>;

/// Dropping it leaves no draft.
pub struct OutputFile<'a> {
    store: &'a Store,
    path: String,
    check: Check<'a>,
    was_there: bool,
    /// A private directory for the draft. An object store needs none.
    scratch: Option<String>,
}

impl<'a> OutputFile<'a> {
    /// An empty file may be replaced, as `mktemp` makes one. Of anything else, `check` decides.
    pub fn begin(store: &'a Store, path: &str, check: Check<'a>) -> Result<Self> {
        let mut file = Self { store, path: path.into(), check, was_there: false, scratch: None };
        file.was_there = file.check_replaceable()?;
        if file.was_there {
            // What a link points to is what gets replaced.
            file.path = store.resolve(path)?;
        }
        if !store.is_object_store(path)? {
            store.existing(split_name(&file.path).0)?;
            scratch::recover(store, &file.path)?;
            let scratch = scratch::path_for(&file.path, &owner::this_process());
            store.make_private_dir(file.scratch.insert(scratch))?;
        }
        Ok(file)
    }

    /// It replaces a file whose bytes `is_ours` knows as `what`.
    pub fn replacing_own(
        store: &'a Store,
        path: &'a str,
        what: &'a str,
        is_ours: impl Fn(&[u8]) -> bool + Sync + 'a,
    ) -> Result<Self> {
        /// Above any plan or picture. A larger file is not read to find out.
        const MAX_SIZE: u64 = 256 * MIB as u64;
        let check = move |found: &Entry| {
            if !found.is_dir && found.size <= MAX_SIZE && is_ours(&store.read(path)?) {
                return Ok(());
            }
            let problem =
                format!("it exists and is not {what}, so it is not replaced; name a new file");
            Err(Error::input(path, problem))
        };
        Self::begin(store, path, Box::new(check))
    }

    /// Whether there is a file to replace.
    fn check_replaceable(&self) -> Result<bool> {
        match self.store.status(&self.path)? {
            Some(found) if found.is_dir || found.size > 0 => (self.check)(&found).map(|()| true),
            found => Ok(found.is_some()),
        }
    }

    pub fn write(self, bytes: &[u8]) -> Result<()> {
        self.write_with(&Progress::new(), |file| file.write_all(bytes))
    }

    /// The storage may call `content` again, to try once more.
    pub fn write_with(
        self,
        progress: &Progress,
        mut content: impl FnMut(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> Result<()> {
        let Self { store, path, .. } = &self;
        let fill = &mut |mut file: Box<dyn FileWriter>| {
            content(&mut Interruptible(&mut file, progress))?;
            file.finish()
        };
        let failed = |cause| progress.explain(Error::io("write", path)(cause));
        let is_in_place = match &self.scratch {
            Some(scratch) => {
                let draft = join(scratch, "draft");
                store.storage.put(&draft, store.durability, fill).map_err(failed)?;
                store.sync(&draft)?;
                progress.check()?;
                self.move_in(&draft)?
            }
            None if self.was_there && self.check_replaceable()? => {
                store.storage.put(path, store.durability, fill).map(|()| true).map_err(failed)?
            }
            None => store.storage.put_if_absent(path, fill).map_err(failed)?,
        };
        if !is_in_place {
            let problem =
                "another program has made it meanwhile, so it is not replaced; choose another name";
            return Err(Error::input(path, problem));
        }
        store.sync(split_name(path).0)
    }

    fn move_in(&self, draft: &str) -> Result<bool> {
        let Self { store, path, .. } = self;
        if !(self.was_there && self.check_replaceable()?) {
            return store.storage.rename_if_absent(draft, path).map_err(Error::io("create", path));
        }
        store.access(path)?.map_or(Ok(()), |access| store.set_access(draft, &access))?;
        store.rename(draft, path).map(|()| true)
    }
}

impl Drop for OutputFile<'_> {
    fn drop(&mut self) {
        self.scratch.iter().for_each(|scratch| self.store.discard(scratch));
    }
}
