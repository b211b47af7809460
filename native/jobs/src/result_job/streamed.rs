//! A query or a join whose tasks hand their rows to their carrier, and write nothing. The tasks may run
//! at any later time, and again, so each checks that its inputs are those that were planned.

use std::collections::{HashMap, HashSet};

use gridwright_catalog::split::Split;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_storage::stamped_file::StampedFile;
use gridwright_storage::store::Store;
use gridwright_tables::results::projection::TextValues;
use gridwright_tables::rows::result_schema::ResultSchema;
use serde::{Deserialize, Serialize};

use super::task::{PartForm, TaskPlan, Work};
use crate::build::Build;
use crate::build::map_task::MapTask;
use crate::join::distributed::{JoinJob, TASK_MEMORY};
use crate::join::settings::Join;
use crate::query::distributed::DistributedQuery;
use crate::query::rows::RowPlan;
use crate::query::scan::Scan;
use crate::query::searched::OpenInput;
use crate::question::Question;
use crate::result::batches::Batches;
use crate::result::limit::Limit;
use crate::result::planning::Wanted;
use crate::result::{Deliver, Producer};
use crate::steps::attempt::to_json;

/// How a carrier wants its tasks.
#[derive(Debug, Clone, Copy)]
pub struct TaskSizes {
    pub most_bytes: u64,
    /// How many can run at once.
    pub slots: u64,
}

impl TaskSizes {
    /// The size that keeps every slot busy, unless the tasks would then be too small to be worth starting.
    pub fn for_splits(self, splits: &[Split]) -> u64 {
        const LEAST_BYTES: u64 = 4 << 20;
        let (total, slots) = (Split::total_size(splits), self.slots.max(1));
        let tasks = total.div_ceil(self.most_bytes.max(1)).max(1).next_multiple_of(slots);
        total.div_ceil(tasks).max(LEAST_BYTES).min(self.most_bytes).max(1)
    }
}

/// A part of a job, with the files that must not have changed.
#[derive(Serialize, Deserialize)]
struct Stamped<T>(T, Vec<StampedFile>);

/// As JSON, which holds no credentials.
pub struct StreamedJob {
    pub plan: String,
    /// There is at least one.
    pub tasks: Vec<String>,
}

impl StreamedJob {
    pub fn of_query(scan: &Scan, sizes: TaskSizes, progress: &Progress) -> Result<Self> {
        let (store, clauses, source) = (scan.store(), &scan.clauses.parse()?, scan.open(progress)?);
        let wanted = &Wanted::Rows(TextValues::Typed, None);
        let (rows, tasks) = RowPlan::new(
            source.searched(store),
            &scan.search,
            (clauses, wanted),
            Some(sizes.most_bytes),
            progress,
        )?;
        let (query, splits) = DistributedQuery::new(store, &tasks, Some(rows))?;
        let stamped =
            if let OpenInput::Input(input) = &source { input.stamped.to_vec() } else { Vec::new() };
        Self::new(Work::Query(query), &splits, &stamped, scan.limit, sizes)
    }

    fn new(
        work: Work,
        splits: &[Split],
        stamped: &[StampedFile],
        limit: Option<u64>,
        sizes: TaskSizes,
    ) -> Result<Self> {
        if work.result().is_some_and(|it| it.grouping.is_some()) {
            return Err(Error::usage(
                "these rows stay in their tasks, so they cannot be aggregated here; group the DataFrame instead",
            ));
        }
        let plan = TaskPlan { work, form: PartForm::Count, limit, memory: TASK_MEMORY };
        let of_path: HashMap<&str, &StampedFile> =
            stamped.iter().map(|it| (it.path.as_str(), it)).collect();
        let paths = |splits: &[Split]| {
            HashSet::<String>::from_iter(splits.iter().map(|it| it.file.path.clone()))
        };
        let task_as_json = |task: MapTask| {
            let own = paths(&task.splits)
                .iter()
                .filter_map(|it| of_path.get(it.as_str()).copied().cloned())
                .collect();
            to_json(&Stamped(task, own))
        };
        let tasks = plan
            .tasks(splits, sizes.for_splits(splits))
            .into_iter()
            .map(task_as_json)
            .collect::<Result<_>>()?;
        let mut shared_out = paths(splits);
        for split in plan.shared_splits() {
            shared_out.remove(&split.file.path);
        }
        let shared = stamped.iter().filter(|it| !shared_out.contains(&it.path)).cloned().collect();
        Ok(Self { plan: to_json(&Stamped(plan, shared))?, tasks })
    }

    /// The rows of one task. Nothing is read until the first are asked for.
    pub fn batches(store: &Store, plan: &str, task: &str) -> Result<Batches> {
        let damaged = |cause| Error::damaged("a task's plan", cause);
        let Stamped::<TaskPlan>(mut plan, mut stamped) =
            serde_json::from_str(plan).map_err(damaged)?;
        let Stamped::<MapTask>(task, own) = serde_json::from_str(task).map_err(damaged)?;
        stamped.extend(own);
        if let Work::Join(join) = &mut plan.work {
            join.reopen(store, &task)?;
        }
        let schema = plan
            .work
            .result()
            .ok_or_else(|| Error::Bug("a task has no columns".into()))?
            .schema
            .clone();
        Ok(Batches::new(TaskRows { store: store.clone(), plan, task, stamped, schema }))
    }
}

/// A join that may first need indexes of its sides.
pub struct StreamedJoin {
    job: JoinJob,
    limit: Option<u64>,
}

impl StreamedJoin {
    pub fn begin(join: &Join) -> Result<Self> {
        Ok(Self {
            job: JoinJob::begin(join, Wanted::Rows(TextValues::Typed, None))?,
            limit: join.limit,
        })
    }

    pub fn needs_builds(&self) -> bool {
        self.job.needs_builds()
    }

    /// The one before must be finished. The `scratch` must last for as long as the tasks may run.
    pub fn next_build(&mut self, scratch: &str) -> Result<Option<Build>> {
        self.job.next_build(scratch)
    }

    pub fn tasks(&self, sizes: TaskSizes) -> Result<StreamedJob> {
        let (join, splits) = self.job.for_tasks()?;
        let stamped = Vec::from_iter(
            self.job.join.plan.inputs.iter().flat_map(|it| it.data.stamped.iter().cloned()),
        );
        StreamedJob::new(Work::Join(join), &splits, &stamped, self.limit, sizes)
    }
}

struct TaskRows {
    store: Store,
    plan: TaskPlan,
    task: MapTask,
    stamped: Vec<StampedFile>,
    schema: ResultSchema,
}

impl Producer for TaskRows {
    type Summary = ();

    fn schema(&self) -> &ResultSchema {
        &self.schema
    }

    fn produce(&self, progress: &Progress, deliver: Deliver) -> Result<()> {
        let check_unchanged =
            || self.stamped.iter().try_for_each(|it| it.check_unchanged(&self.store));
        check_unchanged()?;
        let summary = self.plan.gather(
            (&self.store, &self.task),
            &Limit::new(self.plan.limit),
            deliver,
            &|| progress.check(),
        )?;
        if let malformed @ 1.. = summary.malformed.iter().sum::<u64>() {
            log::warn!("{malformed} malformed records are left out");
        }
        check_unchanged()
    }
}
