//! One task of a query or a join on a cluster: it reads its splits, and writes one part.

use std::io::{BufWriter, Write};
use std::sync::Mutex;

use arrow_array::RecordBatch;
use gridwright_catalog::split::Split;
use gridwright_runtime::byte_list::ByteList;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::lock;
use gridwright_runtime::units::MIB;
use gridwright_storage::store::Store;
use gridwright_tables::formats::sink_for;
use gridwright_tables::results::sink::SinkFormat;
use serde::{Deserialize, Serialize};

use crate::build::map_task::MapTask;
use crate::join::distributed::DistributedJoin;
use crate::join::summary::JoinSummary;
use crate::query::distributed::DistributedQuery;
use crate::question::Printer;
use crate::result::count_by::Counts;
use crate::result::export::encode;
use crate::result::groups::Groups;
use crate::result::limit::Limit;
use crate::result::plan::{GatheredInput, ResultPlan};
use crate::result::{Deliver, Print, as_csv};

#[derive(Clone, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a job has only one")]
pub(super) enum Work {
    Query(DistributedQuery),
    Join(DistributedJoin),
}

/// What a task's file holds, unless the rows are grouped. It then holds their groups.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum PartForm {
    /// Without a header.
    Lines,
    /// In the format that has this extension. A task without rows leaves it empty.
    File(String),
    Count,
    CountBy,
}

/// Everything that a task must know, besides its splits.
#[derive(Serialize, Deserialize)]
pub struct TaskPlan {
    pub(super) work: Work,
    pub(super) form: PartForm,
    /// Only a job of one task has one.
    pub(super) limit: Option<u64>,
    /// For the groups, or the sink.
    pub(super) memory: usize,
}

impl Work {
    /// `None` for lines of text as they are stored.
    pub fn result(&self) -> Option<&ResultPlan> {
        match self {
            Self::Query(query) => query.rows.as_ref().map(|it| &it.result),
            Self::Join(join) => Some(&join.plan.result),
        }
    }

    fn inputs<'a>(&'a self, store: &'a Store, splits: &'a [Split]) -> Vec<GatheredInput<'a>> {
        match self {
            Self::Query(query) => query.rows.iter().map(|it| it.input(store, splits)).collect(),
            Self::Join(join) => join.plan.gathered_inputs(store).into(),
        }
    }
}

pub(super) fn format_for(extension: &str) -> Result<&'static SinkFormat> {
    sink_for(extension)
        .ok_or_else(|| Error::usage(format!("a result cannot be written as {extension}")))
}

type Tick<'a> = &'a (dyn Fn() -> Result<()> + Sync);

impl TaskPlan {
    pub fn save(&self, store: &Store, path: &str) -> Result<()> {
        store.write(path, &serde_json::to_vec(self).map_err(|it| Error::Bug(it.to_string()))?)
    }

    /// Rows under a limit come from one task, which stops at that.
    pub(super) fn tasks(&self, splits: &[Split], size: u64) -> Vec<MapTask> {
        match self.limit {
            Some(_) => MapTask::numbered(vec![Split::divide(splits, size)]),
            None => MapTask::for_splits(splits, size),
        }
    }

    /// What the parts' names end in, unless they are lines, which Hadoop may compress.
    pub fn extension(&self) -> Option<&str> {
        match &self.form {
            _ if self.work.result().is_some_and(|it| it.grouping.is_some()) => Some("groups"),
            PartForm::Lines => None,
            PartForm::File(extension) => Some(extension),
            PartForm::Count | PartForm::CountBy => Some("counts"),
        }
    }

    /// Those that every task may read.
    pub fn shared_splits(&self) -> Vec<&Split> {
        if let Work::Join(join) = &self.work { join.shared_splits().collect() } else { Vec::new() }
    }

    /// Runs a task of the plan at `path`. It gives the bytes of its part to `print`, and calls `tick` while it works.
    pub fn run_task(
        store: &Store,
        path: &str,
        task: &MapTask,
        print: Print,
        tick: Tick,
    ) -> Result<JoinSummary> {
        let mut plan: Self = serde_json::from_slice(&store.read(path)?)
            .map_err(|cause| Error::damaged(path, cause))?;
        if let Work::Join(join) = &mut plan.work {
            join.reopen(store, task)?;
        }
        let limit = Limit::new(plan.limit);
        let summary = match (plan.work.result(), &plan.work) {
            (Some(result), _) => plan.write_part(result, (store, task), &limit, print, tick)?,
            (None, Work::Query(query)) => {
                let print =
                    &|lines: &ByteList| limit.pass(lines.len(), |count| print(lines.first(count)));
                let malformed =
                    limit.settle(query.print_lines(store, &task.splits, print, tick))?;
                JoinSummary { malformed: [malformed.unwrap_or(0), 0], ..JoinSummary::default() }
            }
            (None, Work::Join(_)) => return Err(Error::Bug("a join has no columns".into())),
        };
        Ok(JoinSummary { rows: limit.rows(), ..summary })
    }

    pub(super) fn gather(
        &self,
        (store, task): (&Store, &MapTask),
        limit: &Limit,
        deliver: Deliver,
        tick: Tick,
    ) -> Result<JoinSummary> {
        let deliver = &|batch: RecordBatch| {
            limit.pass(batch.num_rows(), |rows| deliver(batch.slice(0, rows)))
        };
        let summary = match &self.work {
            Work::Join(join) => join.run_task(store, task, deliver, tick),
            Work::Query(query) => {
                let malformed = query
                    .rows
                    .as_ref()
                    .map_or(Ok(0), |plan| query.gather(plan, store, &task.splits, deliver, tick));
                malformed.map(|it| JoinSummary { malformed: [it, 0], ..JoinSummary::default() })
            }
        };
        Ok(limit.settle(summary)?.unwrap_or_default())
    }

    fn write_part(
        &self,
        result: &ResultPlan,
        task: (&Store, &MapTask),
        limit: &Limit,
        print: Print,
        tick: Tick,
    ) -> Result<JoinSummary> {
        const NAME: &str = "a task's part";
        let gather = |deliver: Deliver| self.gather(task, limit, deliver, tick);
        // A format writes its first bytes before its first row.
        let held_back = Mutex::new(Vec::new());
        let print_once_it_has_rows = &|bytes: &[u8]| {
            let mut held_back = lock(&held_back);
            if limit.rows() == 0
                && matches!(self.form, PartForm::File(_))
                && result.grouping.is_none()
            {
                held_back.extend_from_slice(bytes);
                return Ok(());
            }
            print(&std::mem::take(&mut *held_back)).and_then(|()| print(bytes))
        };
        Printer::lend(print_once_it_has_rows, 0, |out| {
            let mut out = BufWriter::with_capacity(MIB, out);
            let summary = match (Groups::new(result, self.memory, 1)?, &self.form) {
                (Some(groups), _) => {
                    let summary = gather(&|batch| {
                        groups.add(&batch, &self.work.inputs(task.0, &task.1.splits))
                    })?;
                    groups.write(&mut out).map(|()| summary)
                }
                (None, PartForm::Lines) => gather(&as_csv(&result.schema, print)),
                (None, PartForm::File(extension)) => encode(
                    format_for(extension)?,
                    &result.schema,
                    (&mut out, NAME),
                    self.memory,
                    gather,
                ),
                (None, PartForm::Count) => {
                    let summary = gather(&|_| Ok(()))?;
                    out.write_all(&limit.rows().to_le_bytes())
                        .map(|()| summary)
                        .map_err(Error::io("write", NAME))
                }
                (None, PartForm::CountBy) => {
                    let counts = Counts::new(&result.schema);
                    let summary = gather(&|batch| counts.add(&batch))?;
                    counts.write(&mut out).map(|()| summary).map_err(Error::io("write", NAME))
                }
            }?;
            out.flush().map(|()| summary).map_err(Error::io("write", NAME))
        })
    }
}
