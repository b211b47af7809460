//! What an index remembers of an input, so that a repeated append adds nothing.

use std::collections::BTreeMap;

use gridwright_storage::digest::Digest;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct KnownInput {
    /// In one spelling for every way to reach it. `None` is standard input.
    pub path: Option<String>,
    /// Of all its files. An index has the number of records in its cells here.
    pub size: u64,
    /// Of its files, or of an index's build id.
    pub digest: Digest,
    pub records: u64,
    pub reading: InputReading,
    /// That which its append was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// For an index, the last version that had removed rows. A correction may leave its counts as they were.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed_in: Option<u64>,
    /// The version that added it.
    pub version: u64,
}

/// What the options make of an input, as far as that decides its rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputReading {
    /// How many titles and headers were passed over.
    pub preamble: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub valid: Option<String>,
    /// Those of a table that gave the geometry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub select: Option<String>,
    /// Of the condition, whose values may be private.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<Digest>,
}

/// One task's part of an input, whose digest and records add up with those of the other parts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InputShare {
    pub input: KnownInput,
    /// How many of the input's bytes the digest covers.
    pub digested: u64,
}

/// The inputs whose shares are all there. A user's own job may have run only some of the tasks.
pub(crate) fn whole_inputs<'a>(shares: impl Iterator<Item = &'a InputShare>) -> Vec<KnownInput> {
    let mut sums = BTreeMap::<_, InputShare>::new();
    for share in shares {
        let add = |sum: &mut InputShare| {
            sum.input.digest = sum.input.digest + share.input.digest;
            sum.input.records += share.input.records;
            sum.digested += share.digested;
        };
        sums.entry(&share.input.path).and_modify(add).or_insert_with(|| share.clone());
    }
    sums.into_values().filter(|it| it.digested == it.input.size).map(|it| it.input).collect()
}
