//! From the rows that were gathered to those of their groups.

use std::io::{Read, Write};

use arrow_array::RecordBatch;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_sql::grouping::aggregator::Aggregator;
use gridwright_sql::grouping::plan::Grouping;
use gridwright_tables::rows::result_schema::ResultSchema;

use super::limit::Limit;
use super::plan::{GatheredInput, ResultPlan, rows_of};
use super::{Deliver, Producer};

pub(crate) struct Groups<'a> {
    plan: &'a ResultPlan,
    grouping: &'a Grouping,
    aggregator: Aggregator<'a>,
}

impl<'a> Groups<'a> {
    /// `None` if the rows are not grouped.
    pub fn new(plan: &'a ResultPlan, memory: usize, threads: usize) -> Result<Option<Self>> {
        let start = |grouping| {
            Ok(Self {
                plan,
                grouping,
                aggregator: Aggregator::new(
                    grouping,
                    plan.gathered.plain().fields(),
                    memory,
                    threads,
                )?,
            })
        };
        plan.grouping.as_ref().map(start).transpose()
    }

    /// Any thread may call it.
    pub fn add(&self, batch: &RecordBatch, inputs: &[GatheredInput]) -> Result<()> {
        self.aggregator.add(
            &self.grouping.evaluate(rows_of(batch)).map_err(|it| self.plan.explain(it, inputs))?,
        )
    }

    /// Gives them to another process, which `absorb`s them.
    pub fn write(self, out: &mut dyn Write) -> Result<()> {
        self.aggregator.write_run("a task's groups", out)
    }

    pub fn absorb(&self, name: &str, written: impl Read) -> Result<()> {
        self.aggregator.add_run(name, written)
    }

    /// Delivers them in the order of their keys, and gives their number.
    pub fn finish(self, limit: Option<u64>, progress: &Progress, deliver: Deliver) -> Result<u64> {
        let limit = Limit::new(limit);
        limit.settle(self.aggregator.finish(|rows| {
            let batch = self.plan.compute(rows, &|it| Error::input("the result", it.remedied()))?;
            progress
                .check()
                .and_then(|()| limit.pass(rows.count, |count| deliver(batch.slice(0, count))))
        }))?;
        Ok(limit.rows())
    }
}

/// A query or a join that is planned for this machine.
pub(crate) trait Gatherer: Send + Sync {
    type Summary;

    fn plan(&self) -> &ResultPlan;

    fn inputs(&self) -> Vec<GatheredInput<'_>>;

    /// Delivers what the plan's `batch` gives.
    fn gather(
        &self,
        limit: Option<u64>,
        progress: &Progress,
        deliver: Deliver,
    ) -> Result<Self::Summary>;
}

/// The rows of a result, which may be those of groups.
pub(crate) struct ResultRows<G> {
    pub gatherer: G,
    pub limit: Option<u64>,
    /// For the groups of so many threads.
    pub memory: usize,
    pub threads: usize,
}

impl<G: Gatherer> Producer for ResultRows<G> {
    /// With the number of groups, if it has some.
    type Summary = (G::Summary, Option<u64>);

    fn schema(&self) -> &ResultSchema {
        &self.gatherer.plan().schema
    }

    fn produce(&self, progress: &Progress, deliver: Deliver) -> Result<Self::Summary> {
        let Some(groups) = Groups::new(self.gatherer.plan(), self.memory, self.threads)? else {
            return Ok((self.gatherer.gather(self.limit, progress, deliver)?, None));
        };
        let summary = self
            .gatherer
            .gather(None, progress, &|batch| groups.add(&batch, &self.gatherer.inputs()))?;
        Ok((summary, Some(groups.finish(self.limit, progress, deliver)?)))
    }
}
