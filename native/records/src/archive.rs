//! Zip archives.

use std::io::{self, BufReader, Read, Write};

use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::units::KIB;
use gridwright_storage::reader::{Reader, Seekable};
use zip::ZipArchive;

use crate::codec::damage::Explained;
use crate::notes::is_note;
use crate::other_formats;
use crate::unreadable::unreadable;

pub const EXTENSION: &str = ".zip";

pub fn has_extension(path: &str) -> bool {
    path.to_ascii_lowercase().ends_with(EXTENSION)
}

pub struct Archive {
    path: String,
    zip: ZipArchive<BufReader<Seekable>>,
}

impl Archive {
    pub fn open(file: Reader, path: &str, size: u64) -> Result<Self> {
        let zip = ZipArchive::new(BufReader::with_capacity(64 * KIB, Seekable(file, size)));
        let zip = zip.map_err(|cause| match io::Error::from(cause) {
            cause if cause.kind() == io::ErrorKind::InvalidData => unreadable(path, cause),
            cause => Error::io("read", path)(cause),
        })?;
        Ok(Self { path: path.into(), zip })
    }

    /// Their places and names, without folders and what desktops add.
    pub fn files(&self) -> Vec<(usize, String)> {
        let is_extra = |name: &str| {
            let own = name.rsplit('/').next().unwrap_or(name);
            own.is_empty()
                || own.starts_with('.')
                || own == "Thumbs.db"
                || name.starts_with("__MACOSX/")
        };
        let names = self.zip.file_names().map(|name| name.map(String::from).unwrap_or_default());
        names.enumerate().filter(|(_, name)| !is_extra(name)).collect()
    }

    /// Notes beside it, such as a README, do not count.
    pub fn only_data_file(&self) -> Result<(usize, String)> {
        let mut files = self.files();
        other_formats::check_archive(&self.path, files.iter().map(|(_, name)| &**name))?;
        files.retain(|(_, name)| !is_note(name));
        match &files[..] {
            [(at, name)] if !name.ends_with(".parquet") => Ok((*at, name.clone())),
            _ => {
                let names = listed(files.iter().map(|(_, name)| format!("{name:?}")));
                let problem =
                    format!("it holds [{names}], and not one file of text, or Shapefiles");
                Err(Error::input(&self.path, problem + "; unpack it first"))
            }
        }
    }

    /// Unpacks the first `bytes` of a file. If that is all of it, its checksum is compared.
    pub fn copy(&mut self, at: usize, bytes: u64, to: &mut impl Write) -> io::Result<()> {
        io::copy(&mut Explained(self.zip.by_index(at)?, EXTENSION).take(bytes), to).map(drop)
    }
}
