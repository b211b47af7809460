//! Opening an index, ours or SpatialHadoop's.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, OnceLock};

use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use gridwright_partition::cut_tree::CutTree;
use gridwright_partition::sindex::Sindex;
use gridwright_records::file_split::FileSplit;
use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::parallel::lock;
use gridwright_storage::Entry;
use gridwright_storage::path::{is_hidden, join};
use gridwright_storage::store::Store;
use gridwright_tables::cell_format::StoredFile;
use gridwright_tables::formats::Format;
use gridwright_tables::schema::Schema;
use gridwright_text::column_options::ColumnOptions;

use crate::checked_file::FileCheck;
use crate::directory_state::DirectoryState;
use crate::manifest::{Manifest, UnplacedFile};
use crate::master::DataFile;
use crate::statistics::Statistics;
use crate::version::Version;
use crate::{names, ownership, scratch};

/// One version of an index.
pub struct Snapshot {
    pub store: Store,
    pub version: Version,
    sindex: Sindex,
    files: Vec<DataFile>,
    /// For each file, where a query must look for its records, whoever wrote the master.
    pub regions: Vec<Region>,
    pub author: Author,
    /// Every name in the directory, with its size.
    pub listing: Vec<Entry>,
    /// For records whose schema is not saved.
    pub columns: ColumnOptions,
    pub(crate) detected_schema: OnceLock<Schema>,
    /// By the names of the files, so that all the splits of one share its checksums.
    checks: Mutex<HashMap<String, FileCheck>>,
}

pub enum Author {
    Gridwright(Box<Manifest>),
    /// Its boxes end at the largest coordinate, and do not grow to hold what lies beyond them all.
    SpatialHadoop {
        boundary: Region,
    },
}

impl Snapshot {
    /// Reads the master of the index in `dir`.
    pub fn open(store: &Store, dir: &str) -> Result<Self> {
        Self::open_with_columns(store, dir, &ColumnOptions::default())
    }

    pub fn open_with_columns(store: &Store, dir: &str, columns: &ColumnOptions) -> Result<Self> {
        /// Nothing has been read yet, so a new version can be taken instead.
        const TRIES: usize = 5;
        for _ in 0..TRIES {
            let version = Version::read(store, &scratch::current_index_dir(store, dir)?)?;
            let opened = Self::read(store, &version, columns);
            match version.check(store) {
                Err(Error::Changed(_)) => {}
                // Between a writer's two renames no directory is there at all.
                Ok(())
                    if version.is_absent()
                        && store.status(&scratch::current_index_dir(store, dir)?)?.is_some() => {}
                checked => return opened.and_then(|index| checked.map(|()| index)),
            }
        }
        Err(Error::Changed(dir.into()))
    }

    fn read(store: &Store, version: &Version, columns: &ColumnOptions) -> Result<Self> {
        let dir = version.dir.as_str();
        if !store.existing(dir)?.is_dir {
            let problem =
                "it is a file, and an index is a directory; make one with `gridwright index`";
            return Err(Error::input(dir, problem));
        }
        let mut state = DirectoryState::read(store, dir)?;
        if let Some(manifest) = &mut state.manifest {
            manifest.schema =
                manifest.schema.take().map(|it| it.with_value_options(columns)).transpose()?;
        }
        let index = Self::of(store, version, state, columns);
        if !ownership::has_own_master(&index.listing) {
            index
                .check_nothing_unlisted("Its _master.heap is a stale cache; index the directory")?;
        }
        Ok(index)
    }

    /// The index that the files in `dir` would be under this manifest.
    pub fn unpublished(store: &Store, dir: &str, mut manifest: Manifest) -> Result<Self> {
        let (sindex, files) =
            (manifest.partitioning.sindex, std::mem::take(&mut manifest.history.files));
        let state =
            DirectoryState { listing: store.list(dir)?, sindex, files, manifest: Some(manifest) };
        Ok(Self::of(store, &Version::unpublished(dir), state, &ColumnOptions::default()))
    }

    fn of(
        store: &Store,
        version: &Version,
        state: DirectoryState,
        columns: &ColumnOptions,
    ) -> Self {
        let DirectoryState { listing, sindex, files, manifest } = state;
        let logged = manifest.as_ref().and_then(|it| Some((it.build.clone()?, it.history.version)));
        let author = match manifest {
            Some(manifest) => Author::Gridwright(Box::new(manifest)),
            None => {
                let boundary = Region::around(files.iter().map(DataFile::region));
                Author::SpatialHadoop { boundary: boundary.unwrap_or(Region::PLANE) }
            }
        };
        let region = |file: &DataFile| match &author {
            Author::Gridwright(_) => file.region(),
            Author::SpatialHadoop { boundary } if sindex.replicates() => {
                file.region().opened_along(boundary).edges().half_open()
            }
            Author::SpatialHadoop { .. } => file.bounds.half_open(),
        };
        Self {
            store: store.clone(),
            version: version.clone().at(logged),
            sindex,
            regions: files.iter().map(region).collect(),
            files,
            author,
            listing,
            columns: columns.clone(),
            detected_schema: OnceLock::new(),
            checks: Mutex::default(),
        }
    }

    /// The kind of index.
    pub fn sindex(&self) -> Sindex {
        self.sindex
    }

    /// The lines of the master, by cell.
    pub fn files(&self) -> &[DataFile] {
        &self.files
    }

    /// The input's header line, if it had one.
    pub fn header(&self) -> Option<&[u8]> {
        self.saved_schema()?.header()
    }

    pub fn dir(&self) -> &str {
        &self.version.dir
    }

    pub fn manifest(&self) -> Option<&Manifest> {
        match &self.author {
            Author::Gridwright(manifest) => Some(manifest),
            Author::SpatialHadoop { .. } => None,
        }
    }

    pub fn format(&self) -> Format {
        self.manifest().map_or_else(Format::default, |manifest| manifest.data_format)
    }

    pub fn saved_schema(&self) -> Option<&Schema> {
        self.manifest()?.schema.as_ref()
    }

    pub fn unplaced_files(&self) -> &[UnplacedFile] {
        self.manifest().map_or(&[], |manifest| &manifest.unplaced)
    }

    /// What a file is held to, if its writer saved a checksum.
    pub fn check_of(&self, name: &str) -> Option<FileCheck> {
        let (saved, mut checks) = (self.manifest()?.checksums.get(name)?, lock(&self.checks));
        Some(checks.entry(name.into()).or_insert_with(|| FileCheck::new(saved.clone())).clone())
    }

    /// After this, only the pieces that are read again count as checked.
    pub fn forget_checks(&self) {
        lock(&self.checks).clear();
    }

    /// Whether it was opened with options that name other columns than its own.
    pub fn is_under_other_columns(&self) -> bool {
        self.saved_schema().is_some_and(|saved| !saved.agrees_with(&self.columns))
    }

    fn entry(&self, name: &str) -> Result<&Entry> {
        let found = self.listing.binary_search_by(|entry| entry.name.as_str().cmp(name));
        let missing =
            |_| Error::damaged(&join(self.dir(), name), "the index lists it, but it is missing");
        found.map(|at| &self.listing[at]).map_err(missing)
    }

    /// Where the records of one of its files are. It fails if the file is missing, or cannot hold
    /// so many bytes of records.
    pub fn locate(&self, name: &str, record_bytes: u64) -> Result<FileSplit> {
        let file =
            StoredFile { path: join(self.dir(), name), size: self.entry(name)?.size, record_bytes };
        if file.size == 0 && record_bytes > 0 {
            return Err(Error::damaged(&file.path, "it is empty, but should hold records"));
        }
        self.format().split(&file, self.saved_schema())
    }

    /// The region of all the files of each cell.
    pub fn cell_regions(&self) -> (Vec<u32>, Vec<Region>) {
        let region = |files: &[DataFile]| {
            Some((files[0].cell, Region::around(files.iter().map(DataFile::region))?))
        };
        self.files.chunk_by(|a, b| a.cell == b.cell).filter_map(region).unzip()
    }

    /// The visible names that are no part of it.
    pub fn unlisted(&self) -> impl Iterator<Item = &Entry> {
        let unplaced = self.unplaced_files().iter().map(|file| &*file.name);
        let named: HashSet<&str> =
            self.files.iter().map(|file| &*file.name).chain(unplaced).collect();
        let is_foreign = move |name: &str| {
            !is_hidden(name) && !named.contains(name) && !self.may_be_leftover(name)
        };
        self.listing.iter().filter(move |it| is_foreign(&it.name))
    }

    /// Whether a file that it does not list is one that a commit has dropped, or has yet to add.
    pub fn may_be_leftover(&self, name: &str) -> bool {
        self.manifest().is_some_and(|it| {
            it.history.dropped.contains_key(name) || names::is_file_of_commit(name)
        })
    }

    /// The entries of its `_skipped` files. It fails if one is missing, or has lost bytes.
    pub fn skipped_entries(&self) -> Result<Vec<Entry>> {
        let Some(manifest) = self.manifest() else {
            return Ok(self
                .listing
                .iter()
                .filter(|it| names::is_skipped(&it.name))
                .cloned()
                .collect());
        };
        let lost = |name: &str| {
            let remedy =
                "restore it, or give them up with `append --clear-skipped` of an empty file";
            let problem =
                format!("the records that were set aside there are missing or changed; {remedy}");
            Error::damaged(&join(self.dir(), name), problem)
        };
        let whole = |name: &String| {
            let saved = manifest.checksums.get(name).map(|it| it.bytes);
            let is_whole = |it: &&Entry| saved.map_or(it.size > 0, |bytes| bytes == it.size);
            self.entry(name).ok().filter(is_whole).cloned().ok_or_else(|| lost(name))
        };
        manifest.history.skipped_files.iter().map(whole).collect()
    }

    /// How many appends, deletes and compactions it has had. On an object store, builds count too.
    pub fn version(&self) -> u64 {
        self.manifest().map_or(0, |manifest| manifest.history.version)
    }

    /// The earlier version that had just these files. It fails if one has been dropped since.
    pub fn with_only(mut self, names: &HashSet<&str>) -> Result<Self> {
        let Author::Gridwright(manifest) = &mut self.author else { return Ok(self) };
        let files = std::mem::take(&mut self.files).into_iter().zip(self.regions);
        (self.files, self.regions) = files.filter(|(file, _)| names.contains(&*file.name)).unzip();
        manifest.unplaced.retain(|file| names.contains(&*file.name));
        manifest.history.skipped_files.retain(|name| names.contains(&**name));
        match self.files.len() + manifest.names_aside().count() == names.len() {
            true => Ok(self),
            false => Err(Error::Changed(self.version.dir)),
        }
    }

    /// All that a writer needs, if the index is ours.
    pub fn state(&self) -> Option<Manifest> {
        let mut state = self.manifest()?.clone();
        state.history.files.clone_from(&self.files);
        Some(state)
    }

    /// Fails if reading its files would pass over records in the directory.
    pub(crate) fn check_nothing_unlisted(&self, remedy: &str) -> Result<()> {
        let unlisted = self.unlisted().filter(|entry| !ownership::is_litter(entry));
        match listed(unlisted.map(|entry| entry.name.clone())) {
            omitted if omitted.is_empty() => Ok(()),
            omitted => {
                Err(Error::input(self.dir(), format!("its master omits {omitted}. {remedy}")))
            }
        }
    }
}

impl Snapshot {
    /// Measures the index.
    pub fn statistics(&self) -> Statistics {
        let tree = CutTree::new(self.cell_regions().1);
        let boxes: Vec<Rect> = tree.regions().iter().map(Region::edges).collect();
        // An empty sum of doubles is -0.0.
        let total = |values: &mut dyn Iterator<Item = f64>| values.sum::<f64>() + 0.0;
        Statistics {
            area: total(&mut boxes.iter().map(Rect::area)),
            overlap: total(
                &mut tree.overlaps().map(|(a, b)| boxes[a].intersection(&boxes[b]).area()),
            ),
            margin: total(&mut boxes.iter().map(Rect::margin)),
            ..Statistics::of_sizes(self.sindex(), self.files(), self.manifest())
        }
    }

    /// How records are parsed, in words, if the index says.
    #[doc(hidden)]
    pub fn describe_layout(&self) -> Option<String> {
        self.saved_schema().map(|schema| schema.to_string())
    }

    /// Its word for `--format`.
    #[doc(hidden)]
    pub fn format_name(&self) -> &'static str {
        self.format().name()
    }
}
