//! From pairs of numbers to the batches of the result.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, new_null_array};
use gridwright_runtime::error::Result;
use gridwright_runtime::side::Side;

use super::reader::Context;
use super::summary::JoinSummary;
use crate::result::catalogue::ColumnOrigin;
use crate::result::{BATCH_BYTES, BATCH_ROWS};

/// A row of the result.
#[derive(Clone, Copy)]
pub struct Pair {
    /// The number of a record that may lack a partner.
    pub own: u32,
    /// That of its partner among the other side's.
    pub other: Option<u32>,
    pub distance: f64,
}

impl JoinSummary {
    #[doc(hidden)]
    pub fn count(&mut self, pairs: &[Pair]) {
        self.rows += pairs.len() as u64;
        self.unmatched += pairs.iter().filter(|pair| pair.other.is_none()).count() as u64;
    }
}

/// How many of the first pairs make a batch, if each has `size_of` bytes.
pub(crate) fn batch_length(
    context: Context,
    pairs: &[Pair],
    size_of: impl Fn(&Pair) -> usize,
) -> usize {
    let mut bytes = 0;
    let is_beyond = |(at, pair): (usize, &Pair)| {
        // Batches may change places, and a record's nearest partners must stay in their order.
        let may_cut = !context.plan.test.is_nearest() || at > 0 && pairs[at - 1].own != pair.own;
        let is_full = at >= BATCH_ROWS || bytes >= BATCH_BYTES;
        bytes += size_of(pair);
        is_full && may_cut
    };
    pairs.iter().enumerate().position(is_beyond).unwrap_or(pairs.len())
}

/// Delivers the pairs, given the columns of their `own` side and of the other. Those of the other
/// may be missing if no record has a partner.
pub(crate) fn deliver(
    context: Context,
    pairs: &[Pair],
    own: Side,
    columns: [Vec<ArrayRef>; 2],
) -> Result<()> {
    let plan = &context.plan.result;
    let column = |origin: &ColumnOrigin| match *origin {
        ColumnOrigin::Input(side, at) => {
            columns[usize::from(side != own as usize)].get(at).cloned().unwrap_or_else(|| {
                new_null_array(&context.plan.inputs[side].projection.plain_type(at), pairs.len())
            })
        }
        ColumnOrigin::Distance => {
            Arc::new(Float64Array::from_iter(pairs.iter().map(|it| it.other.map(|_| it.distance))))
                as _
        }
    };
    let (columns, inputs) =
        (plan.origins.iter().map(column).collect(), context.plan.gathered_inputs(context.store));
    (context.deliver)(plan.batch(columns, pairs.len(), &inputs, context.left_out, &|row| {
        pairs[row].other.is_none()
    })?)
}
