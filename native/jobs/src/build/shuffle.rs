//! What mappers send to reducers, and which reducer gets it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::ops::Range;

use gridwright_catalog::commit::receipt::Receipt;
use gridwright_partition::sindex::Sindex;
use gridwright_records::block::{Block, Destination};
use gridwright_runtime::error::{Error, Result};
use gridwright_tables::rows::column_types::ColumnTypes;

use super::plan::Plan;

/// On the wire a receipt is these bytes, which start no block, and then JSON.
const RECEIPT: [u8; 4] = [0xff; 4];
/// These bytes stand in the same way before the types of columns.
const COLUMN_TYPES: [u8; 4] = [0xff, 0xff, 0xff, 0xfe];

/// A value in the shuffle.
#[derive(Debug, Clone)]
pub enum MapOutput<'a> {
    Block(Block<'a>),
    Receipt(Receipt),
    /// Every reducer gets these, under a key that sorts before those of the cells.
    ColumnTypes(ColumnTypes),
}

impl<'a> MapOutput<'a> {
    /// The key that it travels under.
    pub fn destination(&self) -> Destination {
        match self {
            Self::Block(block) => block.destination,
            Self::Receipt(_) | Self::ColumnTypes(_) => Destination::Skipped,
        }
    }

    /// Its bytes, in two parts so that a block's records need no copy.
    pub fn encode(&self) -> (Vec<u8>, &'a [u8]) {
        match self {
            Self::Block(block) => (block.header(), block.bytes),
            Self::Receipt(receipt) => ([&RECEIPT, receipt.to_json().as_bytes()].concat(), &[]),
            Self::ColumnTypes(types) => {
                let json = serde_json::to_vec(types).expect("the types have only plain fields");
                ([&COLUMN_TYPES, &json[..]].concat(), &[])
            }
        }
    }

    pub fn decode(bytes: &'a [u8]) -> Result<Self> {
        let damaged = |cause| {
            Error::damaged("the shuffle", format!("the columns' types are damaged: {cause}"))
        };
        match bytes.split_first_chunk() {
            Some((&RECEIPT, json)) => Receipt::from_json(json).map(Self::Receipt),
            Some((&COLUMN_TYPES, json)) => {
                serde_json::from_slice(json).map(Self::ColumnTypes).map_err(damaged)
            }
            _ => Block::decode(bytes).map(Self::Block),
        }
    }
}

/// Gives the reducers even loads, by the sampled bytes of the cells.
pub struct Shuffle {
    reducer_of: HashMap<Destination, u32>,
    reducers: u32,
    /// A heap's one cell is dealt to all the reducers in turn.
    turn: Option<u32>,
}

impl Shuffle {
    pub fn new(plan: &Plan, reducers: u32) -> Self {
        let reducers = reducers.max(1);
        let mut cells: Vec<_> = plan.cells().iter().collect();
        cells.sort_by_key(|cell| Reverse(cell.bytes));
        let mut loads: BinaryHeap<_> =
            (0..reducers).take(cells.len()).map(|it| Reverse((0_u64, it))).collect();
        let mut reducer_of = HashMap::new();
        for cell in cells {
            if let Some(mut lightest) = loads.peek_mut() {
                let Reverse((load, reducer)) = &mut *lightest;
                *load = load.saturating_add(cell.bytes.max(1));
                reducer_of.insert(Destination::Cell(cell.id), *reducer);
            }
        }
        Self { reducer_of, reducers, turn: (plan.sindex() == Sindex::Heap).then_some(0) }
    }

    /// The reducers that are to get a value.
    pub fn receivers(&mut self, sent: &MapOutput) -> Range<u32> {
        if let MapOutput::ColumnTypes(_) = sent {
            return 0..self.reducers;
        }
        let reducer = self.reducer(sent.destination());
        reducer..reducer + 1
    }

    /// The reducer for the next block of a cell. What is in no cell goes to the last.
    fn reducer(&mut self, destination: Destination) -> u32 {
        match &mut self.turn {
            Some(turn) => std::mem::replace(turn, (*turn + 1) % self.reducers),
            None => self.reducer_of.get(&destination).copied().unwrap_or(self.reducers - 1),
        }
    }
}
