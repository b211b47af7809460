//! Runs a join on this machine's threads.

use super::held::Held;
use super::output::Outcome;
use super::pairing::{count_set_aside, join_split};
use super::plan::{JoinPlan, Side};
use super::probe::Stream;
use super::reader::Context;
use crate::error::Result;
use crate::geometry::rect::Rect;
use crate::storage::local_scratch::LocalScratch;

use crate::jobs::split::Split;
use crate::runtime::parallel;
use crate::runtime::progress::Progress;
use crate::storage::store::Store;

impl JoinPlan {
    pub fn run_here(
        &self,
        store: &Store,
        threads: usize,
        progress: &Progress,
        deliver: &(dyn Fn(&[u8], &Rect) -> Result<()> + Sync),
    ) -> Result<Outcome> {
        let context = Context { store, plan: self, deliver, tick: &|| progress.check() };
        let outcome = self.join_here(context, threads, progress)?;
        self.inputs.iter().try_for_each(|input| input.data.check_unchanged(store))?;
        Ok(outcome)
    }

    fn join_here(&self, context: Context, threads: usize, progress: &Progress) -> Result<Outcome> {
        let store = context.store;
        let sides = self.smaller_side_first();
        for side in sides.into_iter().filter(|&it| it == Side::Right || !self.test.is_nearest()) {
            if let Some((held, mut outcome)) = Held::whole(context, side, threads)? {
                log::debug!("the {} side fits in memory", side.name());
                outcome.absorb(stream_past(context, &held, threads)?);
                return Ok(outcome);
            }
        }

        let (scratch, memory) = (LocalScratch::new(&std::env::temp_dir())?, self.memory / threads);
        let mut plan = self.clone();
        for side in Side::BOTH.into_iter().filter(|&side| !self.is_partitioned(side)) {
            log::debug!("the {} side is partitioned first", side.name());
            let dir = scratch.path(side.name());
            let build = self.partition(store, (side, &dir), (memory, threads), progress)?;
            build.run_here(threads, progress)?;
            plan.use_partitioned(store, side, &dir)?;
        }
        let context = Context { plan: &plan, ..context };
        let outer = if self.is_one_sided() { Side::Left } else { sides[0] };
        let (splits, mut all) =
            (&plan.inputs[outer].data.splits, count_set_aside(context, outer.other())?);
        let outcomes = parallel::fold(threads, splits.len(), Outcome::default, |outcome, at| {
            join_split(context, outer, &splits[at], memory).map(|more| outcome.absorb(more))
        })?;
        outcomes.into_iter().for_each(|outcome| all.absorb(outcome));
        Ok(all)
    }
}

fn stream_past(context: Context, held: &Held, threads: usize) -> Result<Outcome> {
    let (plan, side) = (context.plan, held.side.other());
    let splits = [held.splits_to_stream(plan)?, plan.set_aside_splits(side)?].concat();
    let splits = Split::divide(&splits, Split::SIZE_FOR_THREADS);
    // A row group or a compressed file has one reader, so the threads that are left help to pair.
    let threads_each = threads / splits.len().max(1);
    let start = || Stream::with_threads(context, side, plan.memory / threads, threads_each);
    let streams = parallel::fold(
        threads,
        splits.len(),
        || None,
        |stream, at| match stream {
            Some(stream) => Stream::read(stream, held, &splits[at]),
            None => stream.insert(start()?).read(held, &splits[at]),
        },
    )?;
    let finish = |mut stream: Stream| stream.flush(held).and_then(|()| stream.finish());
    let outcomes = parallel::map_owned(threads, streams.into_iter().flatten().collect(), finish)?;
    let mut last = start()?;
    last.add_unmatched(held)?;
    let mut all = last.finish()?;
    outcomes.into_iter().for_each(|outcome| all.absorb(outcome));
    Ok(all)
}
