//! What a step is, and what it is given where it runs.

use gridwright_catalog::split::Split;
use gridwright_runtime::error::Result;
use gridwright_runtime::progress::Progress;
use gridwright_storage::store::Store;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::stash::{Stash, Stashed};

pub(crate) trait Step: Serialize + DeserializeOwned + Sync {
    /// Users see it as the name of a job. `change_task` lists every step by it.
    const NAME: &str;
    /// Whether it reads only what earlier steps have stashed, which is seldom worth a job.
    const READS_ONLY_STASHES: bool = false;
    type Item: Item;
    type Outcome: Serialize + DeserializeOwned + Send;

    fn run(&self, item: &Self::Item, context: &Context) -> Result<Self::Outcome>;
}

pub(crate) trait Item: Serialize + DeserializeOwned + Sync {
    /// The files that it reads, so that its task can run near them.
    fn splits(&self) -> Vec<Split> {
        Vec::new()
    }

    fn size(&self) -> u64 {
        Split::total_size(&self.splits())
    }

    /// Neighbouring items of one cell share a task.
    fn cell(&self) -> Option<u32> {
        None
    }
}

impl Item for Vec<Stashed> {
    fn size(&self) -> u64 {
        self.iter().map(|it| it.length).sum()
    }
}

pub(crate) struct Context<'a> {
    pub store: &'a Store,
    pub progress: &'a Progress,
    pub stash: &'a Stash,
    /// Where a step that writes files of the index puts them.
    pub files_dir: &'a str,
    /// What one item may take.
    pub memory: usize,
    pub threads: usize,
}
