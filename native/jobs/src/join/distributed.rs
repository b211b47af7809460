//! A join as tasks that run anywhere, and need no shuffle.
//!
//! Each task has some splits of one side. It holds all of the other side if that fits, and otherwise
//! pairs its cells with that side's index. Raw input is first made into an index, by a build job.

use gridwright_catalog::split::Split;

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_runtime::side::Side;
use gridwright_runtime::units::MIB;
use gridwright_storage::path::join as join_path;
use gridwright_storage::store::Store;

use serde::{Deserialize, Serialize};

use super::held::Held;
use super::pairing::{count_set_aside, held_together, join_splits};
use super::plan::JoinPlan;
use super::probe::Stream;
use super::reader::Context;
use super::settings::Join;
use super::summary::JoinSummary;
use crate::build::Build;
use crate::build::map_task::MapTask;
use crate::result::Deliver;
use crate::result::planning::Wanted;

/// More than a build's task has, since this one's JVM sorts nothing and hardly touches its heap.
pub(crate) const TASK_MEMORY: usize = 128 * MIB;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum Method {
    Holding(Side),
    Pairing { outer: Side },
}

/// Everything that a task must know, besides its splits.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct DistributedJoin {
    pub plan: JoinPlan,
    method: Method,
}

/// A join whose tasks are still to run.
pub(crate) struct JoinJob {
    store: Store,
    pub join: DistributedJoin,
    /// What is to be read of the side that streams past a held one.
    streamed: Vec<Split>,
    being_partitioned: Option<Side>,
    threads: usize,
}

impl JoinJob {
    pub fn begin(join: &Join, wanted: Wanted) -> Result<Self> {
        let (store, threads) = (join.store.clone(), join.threads);
        let plan = JoinPlan::new(join, wanted, TASK_MEMORY, &Progress::new())?;
        let context = Context {
            store: &store,
            plan: &plan,
            deliver: &|_| Ok(()),
            left_out: &Default::default(),
            tick: &|| Ok(()),
        };
        // The larger side makes more tasks.
        let sides = plan.smaller_side_first();
        let outer = if plan.is_one_sided() { Side::Left } else { sides[1] };
        let (mut method, mut streamed) = (Method::Pairing { outer }, Vec::new());
        for side in sides.into_iter().filter(|&side| side == Side::Right || !plan.is_one_sided()) {
            if let Some((held, _)) = Held::whole(context, side, threads)? {
                streamed =
                    [held.splits_to_stream(&plan)?, plan.set_aside_splits(side.other())?].concat();
                method = Method::Holding(side);
                break;
            }
        }
        let join = DistributedJoin { plan, method };
        Ok(Self { store, join, streamed, being_partitioned: None, threads })
    }

    /// Whether `next_build` has any.
    pub fn needs_builds(&self) -> bool {
        let is_pairing = matches!(self.join.method, Method::Pairing { .. });
        is_pairing && Side::BOTH.into_iter().any(|it| !self.join.plan.is_partitioned(it))
    }

    /// The next index that must be built. The one before must be finished.
    pub fn next_build(&mut self, scratch: &str) -> Result<Option<Build>> {
        let DistributedJoin { plan, method } = &mut self.join;
        let dir = |side: Side| join_path(scratch, side.name());
        if let Some(side) = self.being_partitioned {
            plan.use_partitioned(&self.store, side, &dir(side))?;
        }
        let is_pairing = matches!(method, Method::Pairing { .. });
        self.being_partitioned =
            Side::BOTH.into_iter().find(|&it| is_pairing && !plan.is_partitioned(it));
        let build = |side| {
            plan.partition(
                &self.store,
                side,
                &dir(side),
                plan.memory,
                self.threads,
                &Progress::new(),
            )
        };
        self.being_partitioned.map(build).transpose()
    }

    /// What every task needs, and the splits to share out, with paths that mean the same on every node.
    pub fn for_tasks(&self) -> Result<(DistributedJoin, Vec<Split>)> {
        let (mut plan, method) = (self.join.plan.clone(), self.join.method);
        let (side, splits) = match method {
            Method::Holding(held) => (held.other(), &self.streamed),
            Method::Pairing { outer } => (outer, &self.join.plan.inputs[outer].data.splits),
        };
        let splits =
            splits.iter().map(|it| it.resolved(&self.store)).collect::<Result<Vec<_>>>()?;
        plan.inputs[side.other()].data = plan.inputs[side.other()].data.resolved(&self.store)?;
        plan.inputs[side].data.splits.clear();
        Ok((DistributedJoin { plan, method }, splits))
    }

    pub fn check_unchanged(&self) -> Result<()> {
        self.join.plan.inputs.iter().try_for_each(|input| input.data.check_unchanged(&self.store))
    }
}

impl DistributedJoin {
    /// Makes one that was saved ready for a task.
    pub fn reopen(&mut self, store: &Store, task: &MapTask) -> Result<()> {
        let own = match self.method {
            Method::Holding(held) => held.other(),
            Method::Pairing { outer } => {
                self.plan.inputs[outer.other()].data.reopen_index(store).map(|()| outer)?
            }
        };
        self.plan.inputs[own].data.splits.clone_from(&task.splits);
        Ok(())
    }

    /// Those that every task may read.
    pub fn shared_splits(&self) -> impl Iterator<Item = &Split> {
        self.plan.inputs.iter().flat_map(|input| &input.data.splits)
    }

    /// Gives the task's rows to `deliver`, and calls `tick` while it works.
    pub fn run_task(
        &self,
        store: &Store,
        task: &MapTask,
        deliver: Deliver,
        tick: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<JoinSummary> {
        let left_out = Default::default();
        let context = Context { store, plan: &self.plan, deliver, left_out: &left_out, tick };
        // What the shared side has set aside is counted by one task.
        let is_first = task.id.is_some_and(|id| id.number == 0);
        let mut all = JoinSummary::default();
        match self.method {
            Method::Holding(side) => {
                let changed = || {
                    Error::input(
                        &self.plan.inputs[side].data.name,
                        "it has grown since the job began",
                    )
                };
                let (held, loading) = Held::whole(context, side, 1)?.ok_or_else(changed)?;
                let mut stream = Stream::new(context, side.other(), self.plan.memory)?;
                task.splits.iter().try_for_each(|split| stream.read(&held, split))?;
                stream.flush(&held)?;
                all.absorb(stream.finish());
                is_first.then(|| all.absorb(loading));
            }
            Method::Pairing { outer } => {
                for splits in held_together(&task.splits, self.plan.memory) {
                    all.absorb(join_splits(context, outer, splits, self.plan.memory)?);
                }
                if is_first {
                    all.absorb(count_set_aside(context, outer.other())?);
                }
            }
        }
        Ok(all.without(left_out))
    }
}
