//! The files of a layer: beside one another in a directory, or in a zip archive.

use std::io::{Read, Seek};

use gridwright_records::archive::{self, Archive};
use gridwright_records::file_split::UserFile;
use gridwright_records::unreadable::read_error;
use gridwright_runtime::error::Result;
use gridwright_storage::path::{split_name, without_suffix};
use gridwright_storage::reader::Seekable;
use gridwright_storage::store::Store;

/// What may lie beside a `.shp`, and is no input of its own.
const COMPANIONS: [&str; 10] =
    [".shx", ".dbf", ".prj", ".cpg", ".cst", ".sbn", ".sbx", ".qix", ".qpj", ".fix"];

pub(crate) fn is_main_file(path: &str) -> bool {
    without_suffix(path, ".shp").is_some()
}

/// Whether it is a `.shp`, or an archive with one.
pub(crate) fn is_input(store: &Store, UserFile { path, size, .. }: &UserFile) -> Result<bool> {
    let may_be = archive::has_extension(path) || is_main_file(path);
    Ok(may_be && !Layer::all(store, path, *size)?.is_empty())
}

/// The name of its `.shp` in lower case, if this is named like a companion.
pub(crate) fn main_file_of(path: &str) -> Option<String> {
    COMPANIONS
        .iter()
        .find_map(|suffix| without_suffix(path, suffix))
        .map(|stem| stem.to_lowercase() + ".shp")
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

fn spellings(stem: &str, extension: &str) -> [String; 3] {
    let (upper, title) =
        (extension.to_uppercase(), extension[..1].to_uppercase() + &extension[1..]);
    [extension, &upper, &title].map(|it| format!("{stem}.{it}"))
}

fn find_beside(store: &Store, stem: &str, extension: &str) -> Result<Option<(String, u64)>> {
    let look_up = |name: String| Some(store.status(&name).transpose()?.map(|it| (name, it.size)));
    spellings(stem, extension).into_iter().find_map(look_up).transpose()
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

    /// What a user calls it.
    pub fn short_name(&self) -> &str {
        split_name(&self.stem).1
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
        let name = format!("{}.{extension}", self.stem);
        let mut archive = open_archive(&self.store, path, *size)?;
        let alike = archive.files().into_iter().filter(|(_, it)| it.eq_ignore_ascii_case(&name));
        let Some((at, _)) = alike.min_by_key(|(_, it)| !it.starts_with(&self.stem)) else {
            return Ok(None);
        };
        let mut unpack = || {
            let mut copy = tempfile::tempfile()?;
            archive.copy(at, bytes, &mut copy)?;
            copy.rewind().map(|()| copy)
        };
        Ok(Some(Box::new(unpack().map_err(|cause| read_error(&self.name, cause))?)))
    }
}
