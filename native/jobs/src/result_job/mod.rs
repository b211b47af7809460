//! A query or a join as a job of maps alone. Each task writes one part. Groups and counts are combined
//! in the tasks, and their parts are merged when all have ended.

pub mod streamed;
pub mod task;

use gridwright_catalog::split::Split;
use gridwright_catalog::staging::Staging;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_storage::Entry;
use gridwright_storage::path::join as join_path;
use gridwright_storage::store::Store;
use gridwright_tables::results::projection::TextValues;
use gridwright_tables::results::text_sinks::csv_header;

use self::task::{PartForm, TaskPlan, Work, format_for};
use crate::build::Build;
use crate::build::map_task::MapTask;
use crate::build::settings::BuildSettings;
use crate::join::RESULT_SHARE;
use crate::join::distributed::{JoinJob, TASK_MEMORY};
use crate::join::settings::Join;
use crate::join::summary::JoinSummary;
use crate::query::distributed::DistributedQuery;
use crate::query::rows::RowPlan;
use crate::query::scan::Scan;
use crate::query::searched::OpenInput;
use crate::question::Question;
use crate::result::count_by::Counts;
use crate::result::export::Export;
use crate::result::groups::Groups;
use crate::result::plan::ResultPlan;
use crate::result::planning::Wanted;
use crate::result::{Deliver, as_csv};

const MERGED_PART: &str = "part-r-00000";

/// What a job gives.
#[derive(Debug, Clone)]
pub enum JobOutput {
    /// A directory of lines, with their `_header` unless they are records of text as they are stored.
    Lines(String),
    /// A directory of files in the format that has this extension.
    Files(String, String),
    Index(String),
    /// These two give an answer, which also goes to the directory if there is one.
    Count(Option<String>),
    CountBy(Option<String>, String),
}

enum Planned {
    Query(Box<DistributedQuery>, Vec<Split>, OpenInput),
    Join(Box<JoinJob>),
}

/// A job whose tasks are still to run. Dropping it leaves nothing.
pub struct ResultJob {
    store: Store,
    pub staging: Staging,
    planned: Planned,
    output: JobOutput,
    index_settings: BuildSettings,
    limit: Option<u64>,
    memory: usize,
}

/// What a job has come to.
pub struct JobOutcome {
    /// That of a count.
    pub answer: Vec<u8>,
    pub summary: String,
    /// The build of the output, if that is an index. It reads the parts, which last as long as the staging beside it.
    pub build: Option<(Build, Staging)>,
}

impl JobOutput {
    fn wanted(&self) -> Result<Wanted> {
        Ok(match self {
            Self::Lines(_) => Wanted::Rows(TextValues::Verbatim, None),
            Self::Files(_, extension) => Wanted::file(format_for(extension)?),
            Self::Index(_) => Wanted::Index,
            Self::Count(_) => Wanted::Count,
            Self::CountBy(_, column) => Wanted::CountBy(column.clone()),
        })
    }

    fn part_form(&self) -> PartForm {
        match self {
            Self::Lines(_) => PartForm::Lines,
            Self::Files(_, extension) => PartForm::File(extension.clone()),
            Self::Index(_) => PartForm::File("parquet".into()),
            Self::Count(_) => PartForm::Count,
            Self::CountBy(..) => PartForm::CountBy,
        }
    }

    /// Parts that are not the output go beside it, or else to the working directory.
    fn stage(&self, question: &impl Question) -> Result<Staging> {
        let store = question.store();
        if question.input_paths().iter().any(|path| path == "-") {
            return Err(Error::usage("a job cannot read standard input; put it in a file first"));
        }
        match self {
            Self::Lines(dir) | Self::Files(dir, _) => Staging::of_results(store, dir),
            Self::Index(dir) => {
                question.check_apart(&Staging::propose(
                    store,
                    dir,
                    question.index_settings().if_exists,
                )?)?;
                Staging::of_results(
                    store,
                    &format!("{}-gridwright-rows", dir.trim_end_matches('/')),
                )
            }
            Self::Count(dir) | Self::CountBy(dir, _) => {
                Staging::of_results(store, dir.as_deref().unwrap_or("gridwright-counts"))
            }
        }
    }
}

impl ResultJob {
    /// Its tasks are to read about `split_size` bytes each.
    pub fn of_query(scan: &Scan, output: JobOutput, split_size: u64) -> Result<Self> {
        let (store, clauses, progress) = (scan.store(), &scan.clauses.parse()?, &Progress::new());
        let (staging, source) = (output.stage(scan)?, scan.open(progress)?);
        let (rows, tasks) = match output {
            JobOutput::Lines(_) if source.gives_lines(clauses) => {
                (None, scan.tasks_for_lines(&source, clauses, Some(split_size), progress)?)
            }
            _ => {
                let wanted = &match output {
                    JobOutput::Files(..) => scan.for_file(&source, clauses, output.wanted()?)?,
                    _ => output.wanted()?,
                };
                RowPlan::new(
                    source.searched(store),
                    &scan.search,
                    (clauses, wanted),
                    Some(split_size),
                    progress,
                )
                .map(|(rows, tasks)| (Some(rows), tasks))?
            }
        };
        let (query, splits) = DistributedQuery::new(store, &tasks, rows)?;
        let (planned, memory) =
            (Planned::Query(query.into(), splits, source), scan.memory.unwrap_or(TASK_MEMORY) / 2);
        Ok(Self {
            store: store.clone(),
            staging,
            planned,
            output,
            index_settings: scan.index_settings(),
            limit: scan.limit,
            memory,
        })
    }

    pub fn of_join(join: &Join, output: JobOutput) -> Result<Self> {
        let staging = join.clauses.parse().and_then(|_| output.stage(join))?;
        let planned = Planned::Join(JoinJob::begin(join, output.wanted()?)?.into());
        let memory = (join.memory.unwrap_or(TASK_MEMORY) as f64 * RESULT_SHARE) as usize;
        Ok(Self {
            store: join.store.clone(),
            staging,
            planned,
            output,
            index_settings: join.index_settings(),
            limit: join.limit,
            memory,
        })
    }

    /// The next index that must be built before the tasks can run. The one before must be finished.
    pub fn next_build(&mut self) -> Result<Option<Build>> {
        if let Planned::Join(join) = &mut self.planned {
            join.next_build(self.staging.scratch())
        } else {
            Ok(None)
        }
    }

    fn result(&self) -> Option<&ResultPlan> {
        match &self.planned {
            Planned::Query(query, ..) => query.rows.as_ref().map(|it| &it.result),
            Planned::Join(job) => Some(&job.join.plan.result),
        }
    }

    /// What every task needs, and the tasks.
    pub fn tasks(&self, split_size: u64) -> Result<(TaskPlan, Vec<MapTask>)> {
        let (work, splits) = match &self.planned {
            Planned::Query(query, splits, _) => {
                (Work::Query(query.as_ref().clone()), splits.clone())
            }
            Planned::Join(job) => {
                job.for_tasks().map(|(join, splits)| (Work::Join(join), splits))?
            }
        };
        let limit = self.limit.filter(|_| self.result().is_none_or(|it| it.grouping.is_none()));
        let plan = TaskPlan { work, form: self.output.part_form(), limit, memory: self.memory };
        let tasks = plan.tasks(&splits, split_size);
        Ok((plan, tasks))
    }

    fn path(&self, name: &str) -> String {
        join_path(&self.staging.dir(), name)
    }

    /// For so many `tasks`, whose counters add up to `summary`. It fails unless each wrote its part.
    pub fn finish(self, tasks: usize, mut summary: JoinSummary) -> Result<JobOutcome> {
        match &self.planned {
            Planned::Query(_, _, OpenInput::Input(input)) => input.check_unchanged(&self.store)?,
            Planned::Query(..) => {}
            Planned::Join(job) => job.check_unchanged()?,
        }
        let (parts, mut answer) = (self.staging.parts(tasks)?, Vec::new());
        if let Some(result) = self.result() {
            if let JobOutput::Lines(_) = self.output {
                self.store.write(&self.path("_header"), &csv_header(&result.schema))?;
            }
            summary.groups =
                result.grouping.is_some().then(|| self.merge_groups(result, &parts)).transpose()?;
            match (&self.output, summary.groups) {
                (JobOutput::Count(_), groups) => {
                    answer = format!("{}\n", groups.map_or_else(|| self.sum(&parts), Ok)?).into()
                }
                (JobOutput::CountBy(..), _) => {
                    let counts = Counts::new(&result.schema);
                    parts.iter().try_for_each(|it| {
                        counts.absorb(&it.name, &self.store.read(&self.path(&it.name))?)
                    })?;
                    answer = counts.as_csv();
                }
                (JobOutput::Files(..) | JobOutput::Index(_), None) => {
                    self.drop_empty(result, &parts)?
                }
                _ => {}
            }
        }
        if let JobOutput::Count(Some(_)) | JobOutput::CountBy(Some(_), _) = self.output {
            parts.iter().try_for_each(|it| self.store.remove(&self.path(&it.name)))?;
            self.store.write(&self.path(MERGED_PART), &answer)?;
        }
        let mut outcome = JobOutcome { answer, summary: self.describe(summary), build: None };
        match self.output {
            JobOutput::Lines(dir)
            | JobOutput::Files(dir, _)
            | JobOutput::Count(Some(dir))
            | JobOutput::CountBy(Some(dir), _) => self
                .staging
                .publish_files()
                .map(|()| outcome.summary.insert_str(0, &format!("wrote {dir}\n")))?,
            JobOutput::Index(dir) => {
                let build = Build::begin(
                    &self.store,
                    &[self.staging.dir()],
                    &dir,
                    &self.index_settings,
                    &Progress::new(),
                )?;
                outcome.build = Some((build, self.staging));
            }
            JobOutput::Count(None) | JobOutput::CountBy(None, _) => {}
        }
        Ok(outcome)
    }

    fn describe(&self, summary: JoinSummary) -> String {
        let JoinSummary { rows, groups, malformed: [malformed, _], .. } = summary;
        let groups = groups.map_or(String::new(), |it| format!(", in {it} groups"));
        match self.planned {
            Planned::Join(_) => summary.to_string(),
            _ if malformed > 0 => {
                format!("{rows} matches{groups}\n{malformed} malformed records are left out")
            }
            _ => format!("{rows} matches{groups}"),
        }
    }

    fn sum(&self, parts: &[Entry]) -> Result<u64> {
        let count = |part: &Entry| {
            let bytes = self.store.read(&self.path(&part.name))?.try_into();
            bytes
                .map(u64::from_le_bytes)
                .map_err(|_| Error::damaged(&part.name, "it holds no count"))
        };
        parts.iter().map(count).sum()
    }

    /// Puts one part with the groups in the place of the tasks' own, and gives their number.
    fn merge_groups(&self, result: &ResultPlan, parts: &[Entry]) -> Result<u64> {
        let merge = |deliver: Deliver| {
            let groups = Groups::new(result, self.memory, 1)?
                .ok_or_else(|| Error::Bug("the rows have no groups".into()))?;
            parts.iter().try_for_each(|it| {
                groups.absorb(&it.name, self.store.open(&self.path(&it.name))?)
            })?;
            groups.finish(self.limit, &Progress::new(), deliver)
        };
        let count = match self.output.part_form() {
            PartForm::Count | PartForm::CountBy => merge(&|_| Ok(()))?,
            form => self.write_part(result, &form, merge)?,
        };
        parts.iter().try_for_each(|it| self.store.remove(&self.path(&it.name))).map(|()| count)
    }

    /// Readers take the types of CSV from the first file, so none may lack rows unless all do.
    fn drop_empty(&self, result: &ResultPlan, parts: &[Entry]) -> Result<()> {
        parts
            .iter()
            .filter(|it| it.size == 0)
            .try_for_each(|it| self.store.remove(&self.path(&it.name)))?;
        if parts.iter().all(|it| it.size == 0) {
            self.write_part(result, &self.output.part_form(), |_| Ok(()))
        } else {
            Ok(())
        }
    }

    fn write_part<T>(
        &self,
        result: &ResultPlan,
        form: &PartForm,
        produce: impl Fn(Deliver) -> Result<T>,
    ) -> Result<T> {
        let (schema, progress) = (&result.schema, &Progress::new());
        let PartForm::File(extension) = form else {
            let path = self.path(MERGED_PART);
            return Export::of_format(&self.store, &path, format_for("csv")?)?
                .write_lines(progress, |print| produce(&as_csv(schema, print)));
        };
        let path = self.path(&format!("{MERGED_PART}.{extension}"));
        Export::of_format(&self.store, &path, format_for(extension)?)?.write_rows(
            schema,
            self.memory,
            progress,
            produce,
        )
    }
}
