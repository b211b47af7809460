//! What each mapper reports through the shuffle. Hadoop can call a job a success although tasks
//! failed, so the commit trusts only these.

use std::collections::BTreeMap;

use gridwright_runtime::error::{Error, Result};
use serde::{Deserialize, Serialize};

use super::axis_order::OrderTally;
use crate::known_input::{InputShare, KnownInput};

/// One of the `count` map tasks that together read an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskId {
    /// Tells this input's tasks from those of another that feeds the same reducers.
    pub input: u32,
    pub number: u32,
    pub count: u32,
}

/// What became of the records read: each is either indexed or skipped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub read: u64,
    pub skipped: u64,
    /// The copies sent to cells, replicas included.
    pub stored: u64,
    /// Those that failed the condition. They are not among those `read`.
    #[serde(default)]
    pub filtered: u64,
}

impl Tally {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            read: self.read.saturating_add(other.read),
            skipped: self.skipped.saturating_add(other.skipped),
            stored: self.stored.saturating_add(other.stored),
            filtered: self.filtered.saturating_add(other.filtered),
        }
    }
}

/// A mapper's word that it has read these tasks to their end.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Receipt {
    /// Empty if it read a pipe outside any job.
    pub tasks: Vec<TaskId>,
    pub tally: Tally,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub axis_order: Option<Box<OrderTally>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shares: Vec<InputShare>,
    /// Indexes among the inputs, and the inputs that those hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<KnownInput>,
}

/// The tasks that have no receipt, or more than one, in words.
pub(crate) fn unaccounted_tasks<'a>(
    receipts: impl Iterator<Item = &'a Receipt>,
) -> impl Iterator<Item = String> {
    let mut inputs: BTreeMap<(u32, u32), BTreeMap<u32, usize>> = BTreeMap::new();
    for TaskId { input, number, count } in receipts.flat_map(|receipt| &receipt.tasks) {
        *inputs.entry((*input, *count)).or_default().entry(*number).or_default() += 1;
    }
    inputs.into_iter().flat_map(|((_, count), reports)| {
        (0..count).filter_map(move |number| match reports.get(&number) {
            Some(1) => None,
            None => Some(format!("map task {number} of {count} did not finish")),
            Some(times) => Some(format!("map task {number} of {count} was read {times} times")),
        })
    })
}

impl Tally {
    /// What a mapper adds to the job's counters.
    pub fn map_counters(&self) -> [(&'static str, u64); 3] {
        [
            ("RECORDS_READ", self.read + self.filtered),
            ("RECORDS_SKIPPED", self.skipped),
            ("RECORDS_FILTERED_OUT", self.filtered),
        ]
    }
}

impl Receipt {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a receipt has only plain fields")
    }

    pub fn from_json(json: &[u8]) -> Result<Self> {
        let damaged =
            |cause| Error::damaged("the shuffle", format!("a receipt is damaged: {cause}"));
        serde_json::from_slice(json).map_err(damaged)
    }
}
