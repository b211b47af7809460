//! An index, as a caller reads it.

use gridwright_catalog::master::DataFile;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::statistics::Statistics;
use gridwright_jobs::query::filter::{Query, Search};
use gridwright_jobs::query::searched::Searched;
use gridwright_jobs::verify::verify;
use gridwright_partition::sindex::Sindex;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_storage::store::Store;
use gridwright_text::column_options::ColumnOptions;

/// An index, open for reading. It holds the version that it opened: if the index is replaced, a
/// read gives that version's records or fails with [`Error::Changed`].
pub struct Index(Snapshot);

impl Index {
    /// Reads the master of the index in `dir`.
    pub fn open(store: &Store, dir: &str) -> Result<Self> {
        Snapshot::open(store, dir).map(Self)
    }

    /// Like `open`; `options` name the columns of an index that does not, such as SpatialHadoop's.
    pub fn open_with(store: &Store, dir: &str, options: impl Into<ColumnOptions>) -> Result<Self> {
        Snapshot::open_with_columns(store, dir, &options.into()).map(Self)
    }

    /// The kind of index.
    pub fn sindex(&self) -> Sindex {
        self.0.sindex()
    }

    /// The lines of the master, by cell.
    pub fn files(&self) -> &[DataFile] {
        self.0.files()
    }

    /// The input's header line, if it had one.
    pub fn header(&self) -> Option<&[u8]> {
        self.0.header()
    }

    /// How many appends, deletes and compactions it has had. On an object store, builds count too.
    pub fn version(&self) -> u64 {
        self.0.version()
    }

    /// Measures the index.
    pub fn statistics(&self) -> Statistics {
        self.0.statistics()
    }

    /// Gives each matching record to `each` once: many whole lines a call, from several threads, in
    /// no set order.
    pub fn query(&self, query: Query, each: impl Fn(&[u8]) -> Result<()> + Sync) -> Result<()> {
        self.search(&query.into(), each)
    }

    /// The number of matching records. Files that lie wholly in the window are not read.
    pub fn count(&self, query: Query) -> Result<u64> {
        self.count_matches(&query.into())
    }

    /// Like `query`, for any filter. The nearest records come in their order.
    pub fn search(&self, search: &Search, each: impl Fn(&[u8]) -> Result<()> + Sync) -> Result<()> {
        Searched::Index(&self.0)
            .print_lines(search, &Progress::new(), &|lines| each(lines.concatenated()))
    }

    /// Like `count`, for any filter.
    pub fn count_matches(&self, search: &Search) -> Result<u64> {
        Searched::Index(&self.0).count(search, None, &Progress::new())
    }

    /// Reads the whole index, and gives what is wrong with it: nothing, if it is sound.
    pub fn verify(&self) -> Result<Vec<Error>> {
        verify(&self.0)
    }

    /// What the fronts give to the jobs that are no part of the public interface.
    #[doc(hidden)]
    pub fn snapshot(&self) -> &Snapshot {
        &self.0
    }
}
