//! Queries. `plan` turns a filter into tasks, which threads or Hadoop then run, and `scan` makes
//! their matches into a result.

pub(crate) mod filter;
mod nearest;
mod plan;
pub(crate) mod scan;
mod target;
pub(crate) mod task;

use self::filter::{Query, Search};
use self::plan::Searched;
use self::task::{ScanTask, Work};
use crate::error::Result;
use crate::runtime::progress::Progress;
use crate::table::index::Index;

impl Index {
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
        Searched::Index(self)
            .print_lines(search, &Progress::new(), &|lines| each(lines.concatenated()))
    }

    /// Like `count`, for any filter.
    pub fn count_matches(&self, search: &Search) -> Result<u64> {
        Searched::Index(self).count(search, None, &Progress::new())
    }

    /// The query as tasks of at most about `split_size` bytes, with paths that hold on every node.
    #[doc(hidden)]
    pub fn scans(&self, search: impl Into<Search>, split_size: u64) -> Result<Vec<ScanTask>> {
        let mut tasks = Searched::Index(self).tasks_for_lines(&search.into(), split_size)?;
        for task in &mut tasks {
            if let Work::Read(split, ..) = &mut task.0 {
                **split = split.resolved(&self.store)?;
            }
        }
        Ok(tasks)
    }
}
