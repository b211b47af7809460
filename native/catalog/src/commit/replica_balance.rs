//! Proves that a record which a caller wrote to one cell is in every cell that it touches.
//!
//! The first of those cells adds the record's hash to its balance with each other one, and each other
//! one takes it off again. Balances of different tasks add up, and must all end at zero.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Balance {
    hashes: u64,
    records: i64,
}

/// By the ids of the first cell and of the other. Those that are at zero are left out.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(from = "Pairs", into = "Pairs")]
pub struct ReplicaBalances(BTreeMap<(u32, u32), Balance>);

/// A key in JSON cannot be a pair.
#[derive(Serialize, Deserialize)]
struct Pairs(Vec<((u32, u32), Balance)>);

impl From<Pairs> for ReplicaBalances {
    fn from(pairs: Pairs) -> Self {
        Self(pairs.0.into_iter().collect())
    }
}

impl From<ReplicaBalances> for Pairs {
    fn from(balances: ReplicaBalances) -> Self {
        Self(balances.0.into_iter().collect())
    }
}

impl ReplicaBalances {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Counts one copy, in the cell `own`, of a record that touches these cells.
    pub fn add_copy(
        &mut self,
        record: &[u8],
        own: u32,
        touched: impl Iterator<Item = u32> + Clone,
    ) {
        let hashes = twox_hash::XxHash3_128::oneshot(record) as u64;
        match touched.clone().min() {
            Some(first) if first < own => {
                self.add((first, own), Balance { hashes: hashes.wrapping_neg(), records: -1 })
            }
            _ => touched
                .filter(|&it| it != own)
                .for_each(|other| self.add((own, other), Balance { hashes, records: 1 })),
        }
    }

    fn add(&mut self, pair: (u32, u32), amount: Balance) {
        let sum = self.0.entry(pair).or_default();
        *sum = Balance {
            hashes: sum.hashes.wrapping_add(amount.hashes),
            records: sum.records + amount.records,
        };
        if *sum == Balance::default() {
            self.0.remove(&pair);
        }
    }

    pub fn sum<'a>(all: impl Iterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        all.flat_map(|it| &it.0).for_each(|(&pair, &amount)| sum.add(pair, amount));
        sum
    }

    /// Describes a replica that is missing from one of the cells that `is_complete`.
    pub fn missing_replica(&self, is_complete: impl Fn(u32) -> bool) -> Option<String> {
        let ends = |(&(first, other), balance): (_, &Balance)| {
            if balance.records < 0 { (other, first) } else { (first, other) }
        };
        let (holder, lacking) =
            self.0.iter().map(ends).find(|&(_, lacking)| is_complete(lacking))?;
        Some(format!(
            "a record of cell {holder} also touches cell {lacking}, and is missing there; write it to every \
             cell that it touches, or let the writer route it"
        ))
    }
}
