//! The options of a query, as the executable and the jar spell them.

use clap::Args;
use gridwright_jobs::query::filter::Search;
use gridwright_jobs::query::scan::Scan;
use gridwright_storage::store::Store;

use crate::crs_options::SourceOptions;
use crate::filter_options::FilterOptions;
use crate::options::memory_size;
use crate::result_options::ResultOptions;
use crate::sync_options::SyncOptions;

#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
pub struct QueryOptions {
    /// An index, a file, a directory, a glob, or - for stdin
    pub source: String,
    #[command(flatten)]
    filter: FilterOptions,
    #[command(flatten)]
    pub result: ResultOptions,
    /// Leave out malformed records of raw input, where they would be an error
    #[arg(long)]
    skip_bad: bool,
    /// The memory for groups, and for an index that is built [default: 256m; in each task of a job, 128m]
    #[arg(long, value_name = "SIZE", value_parser = memory_size)]
    memory: Option<usize>,
    #[command(flatten)]
    sync: SyncOptions,
    #[command(flatten)]
    columns: SourceOptions,
}

impl QueryOptions {
    pub fn scan(&self, store: &Store, threads: Option<usize>) -> Scan {
        let search =
            threads.into_iter().fold(self.filter.search(Search::everything()), Search::threads);
        let scan = Scan::new(&store.limited_to(self.sync.durability()), &self.source)
            .columns(&self.columns)
            .matching(search)
            .skip_bad(self.skip_bad)
            .clauses(self.result.clauses())
            .only_csv(self.result.asks_for_csv())
            .index_options(self.result.index_settings(self.memory))
            .overwrite(self.result.overwrite);
        self.result
            .limit
            .into_iter()
            .fold(self.memory.into_iter().fold(scan, Scan::memory), Scan::limit)
    }
}
