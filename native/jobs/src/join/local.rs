//! Runs a join on this machine's threads.

use arrow_array::RecordBatch;
use gridwright_catalog::split::Split;
use gridwright_runtime::error::Result;
use gridwright_runtime::parallel;
use gridwright_runtime::progress::Progress;
use gridwright_runtime::side::Side;
use gridwright_storage::local_scratch::LocalScratch;
use gridwright_storage::store::Store;

use super::held::Held;
use super::pairing::{count_set_aside, held_together, join_splits};
use super::plan::JoinPlan;
use super::probe::Stream;
use super::reader::Context;
use super::summary::JoinSummary;
use crate::result::Deliver;
use crate::result::groups::Gatherer;
use crate::result::limit::Limit;
use crate::result::plan::{GatheredInput, ResultPlan};

/// A join that is planned for this machine.
pub(crate) struct LocalJoin {
    pub store: Store,
    pub plan: JoinPlan,
    pub threads: usize,
}

impl Gatherer for LocalJoin {
    type Summary = JoinSummary;

    fn plan(&self) -> &ResultPlan {
        &self.plan.result
    }

    fn inputs(&self) -> Vec<GatheredInput<'_>> {
        self.plan.gathered_inputs(&self.store).into()
    }

    fn gather(
        &self,
        limit: Option<u64>,
        progress: &Progress,
        deliver: Deliver,
    ) -> Result<JoinSummary> {
        let (Self { store, plan, threads }, limit) = (self, Limit::new(limit));
        let deliver = &|batch: RecordBatch| {
            limit.pass(batch.num_rows(), |rows| deliver(batch.slice(0, rows)))
        };
        let left_out = Default::default();
        let context =
            Context { store, plan, deliver, left_out: &left_out, tick: &|| progress.check() };
        let summary = limit.settle(plan.join_here(context, *threads, progress))?;
        plan.inputs.iter().try_for_each(|input| input.data.check_unchanged(store))?;
        let cut_short = JoinSummary { rows: limit.rows(), ..JoinSummary::default() };
        Ok(summary.map_or(cut_short, |it| it.without(left_out)))
    }
}

impl JoinPlan {
    fn join_here(
        &self,
        context: Context,
        threads: usize,
        progress: &Progress,
    ) -> Result<JoinSummary> {
        let store = context.store;
        let sides = self.smaller_side_first();
        for side in sides.into_iter().filter(|&it| it == Side::Right || !self.test.is_nearest()) {
            if let Some((held, mut summary)) = Held::whole(context, side, threads)? {
                log::debug!("the {} side fits in memory", side.name());
                summary.absorb(stream_past(context, &held, threads, progress)?);
                return Ok(summary);
            }
        }

        let (scratch, memory) = (LocalScratch::new(&std::env::temp_dir())?, self.memory / threads);
        let mut plan = self.clone();
        for side in Side::BOTH.into_iter().filter(|&side| !self.is_partitioned(side)) {
            log::debug!("the {} side is partitioned first", side.name());
            let dir = scratch.path(side.name());
            let build = self.partition(store, side, &dir, memory, threads, progress)?;
            build.run_here(threads, progress)?;
            plan.use_partitioned(store, side, &dir)?;
        }
        let context = Context { plan: &plan, ..context };
        let outer = if self.is_one_sided() { Side::Left } else { sides[0] };
        let groups = held_together(&plan.inputs[outer].data.splits, memory);
        let summaries =
            parallel::map(threads, &groups, |splits| join_splits(context, outer, splits, memory))?;
        Ok(summaries.into_iter().chain([count_set_aside(context, outer.other())?]).sum())
    }
}

fn stream_past(
    context: Context,
    held: &Held,
    threads: usize,
    progress: &Progress,
) -> Result<JoinSummary> {
    let (plan, side) = (context.plan, held.side.other());
    let splits = [held.splits_to_stream(plan)?, plan.set_aside_splits(side)?].concat();
    let splits = Split::for_threads(&splits, threads);
    // A row group or a compressed file has one reader, so the threads that are left help to pair.
    let threads_each = threads / splits.len().max(1);
    let start = || Stream::with_threads(context, side, plan.memory / threads, threads_each);
    progress.expect(Split::total_size(&splits));
    let streams = parallel::fold(
        threads,
        splits.len(),
        || None,
        |stream, at| {
            match stream {
                Some(stream) => Stream::read(stream, held, &splits[at])?,
                None => stream.insert(start()?).read(held, &splits[at])?,
            }
            progress.advance(splits[at].file.size() as usize)
        },
    )?;
    let finish = |mut stream: Stream| stream.flush(held).map(|()| stream.finish());
    let summaries = parallel::map_owned(threads, streams.into_iter().flatten().collect(), finish)?;
    let mut last = start()?;
    last.add_unmatched(held)?;
    Ok(summaries.into_iter().chain([last.finish()]).sum())
}
