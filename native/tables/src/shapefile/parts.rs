//! The files of a layer: beside one another in a directory, or in a zip archive.

use std::io::{self, ErrorKind, Read, Seek};

use gridwright_records::archive::{self, Archive};
use gridwright_records::file_split::UserFile;
use gridwright_records::unreadable::unreadable;
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::reader::Seekable;
use gridwright_storage::store::Store;

/// What may lie beside a `.shp`, and is no input of its own.
const COMPANIONS: [&str; 13] = [
    ".shx",
    ".dbf",
    ".prj",
    ".cpg",
    ".sbn",
    ".sbx",
    ".qix",
    ".qpj",
    ".qmd",
    ".fix",
    ".shp.xml",
    ".shp.iso.xml",
    ".shp.ea.iso.xml",
];

fn without_suffix<'a>(path: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = path.split_at_checked(path.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

/// Whether it is a `.shp`, or an archive with one.
pub(crate) fn is_input(store: &Store, UserFile { path, size, .. }: &UserFile) -> Result<bool> {
    let may_be = archive::has_extension(path) || without_suffix(path, ".shp").is_some();
    Ok(may_be && !Layer::all(store, path, *size)?.is_empty())
}

/// The names that its `.shp` could have, if this is named like a companion.
pub fn main_file_of(path: &str) -> impl Iterator<Item = String> {
    let stems = COMPANIONS.iter().filter_map(|suffix| without_suffix(path, suffix));
    stems.flat_map(|stem| [format!("{stem}.shp"), format!("{stem}.SHP")])
}

/// The other files that are read with a `.shp`, with their sizes. Each kind has its own number.
pub fn companions_of(store: &Store, path: &str) -> Result<Vec<(u8, String, u64)>> {
    let Some(stem) = without_suffix(path, ".shp") else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for (number, extension) in (1..).zip(["shx", "dbf", "prj", "cpg"]) {
        found.extend(find_beside(store, stem, extension)?.map(|(path, size)| (number, path, size)));
    }
    Ok(found)
}

fn spellings(stem: &str, extension: &str) -> [String; 2] {
    [extension.to_owned(), extension.to_uppercase()].map(|it| format!("{stem}.{it}"))
}

fn find_beside(store: &Store, stem: &str, extension: &str) -> Result<Option<(String, u64)>> {
    let look_up = |name: String| Some(store.status(&name).transpose()?.map(|it| (name, it.size)));
    spellings(stem, extension).into_iter().find_map(look_up).transpose()
}

/// Tells a file that is damaged from a storage that failed.
pub(crate) fn error(name: &str, cause: io::Error) -> Error {
    match cause.kind() {
        ErrorKind::InvalidData | ErrorKind::InvalidInput | ErrorKind::UnexpectedEof => {
            unreadable(name, cause)
        }
        ErrorKind::Unsupported => Error::input(name, cause),
        _ => Error::io("read", name)(cause),
    }
}

pub(crate) trait Part: Read + Seek + Send {}

impl<T: Read + Seek + Send> Part for T {}

pub(crate) struct Layer {
    store: Store,
    /// What messages call it.
    pub name: String,
    /// The path of its files, or their name in the archive, without the extension.
    stem: String,
    /// The archive's path and size.
    archive: Option<(String, u64)>,
}

fn open_archive(store: &Store, path: &str, size: u64) -> Result<Archive> {
    Archive::open(store.open(path)?, path, size)
}

impl Layer {
    /// The one layer of a `.shp`, or those of an archive.
    pub fn all(store: &Store, path: &str, size: u64) -> Result<Vec<Self>> {
        let layer = |name, stem: &str, archive| Self {
            store: store.clone(),
            name,
            stem: stem.into(),
            archive,
        };
        if let Some(stem) = without_suffix(path, ".shp") {
            return Ok(vec![layer(path.into(), stem, None)]);
        }
        let files = open_archive(store, path, size)?.files();
        let stems = files.iter().filter_map(|(_, name)| without_suffix(name, ".shp"));
        let member = |stem: &str| {
            layer(format!("{path} ({}.shp)", stem.escape_debug()), stem, Some((path.into(), size)))
        };
        Ok(stems.map(member).collect())
    }

    /// Of an archived file the first `bytes` are unpacked, into a nameless file.
    pub fn open(&self, extension: &str, bytes: u64) -> Result<Option<Box<dyn Part>>> {
        let Some((path, size)) = &self.archive else {
            let Some((name, size)) = find_beside(&self.store, &self.stem, extension)? else {
                return Ok(None);
            };
            self.store.check_closed(&name)?;
            return Ok(Some(Box::new(Seekable(self.store.open(&name)?, size))));
        };
        let names = spellings(&self.stem, extension);
        let mut archive = open_archive(&self.store, path, *size)?;
        let Some((at, _)) = archive.files().into_iter().find(|(_, it)| names.contains(it)) else {
            return Ok(None);
        };
        let mut unpack = || {
            let mut copy = tempfile::tempfile()?;
            archive.copy(at, bytes, &mut copy)?;
            copy.rewind().map(|()| copy)
        };
        Ok(Some(Box::new(unpack().map_err(|cause| error(&self.name, cause))?)))
    }
}
