//! The client and the tasks of the jar's `query` and `join` jobs.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use clap::Parser;
use gridwright_core::frontend::{
    Build, ClusterBuild, HadoopSettings, JobOutcome, JoinOptions, MapTask, QueryOptions, ResultJob,
    Staging, TaskPlan, join, lock, settings_for_reading,
};
use gridwright_core::{Error, JoinSummary};
use jni::objects::{JObject, JString};
use jni::sys::{jint, jlong};

use crate::boundary::native;
use crate::build_client::{configure, hand_over};
use crate::handles::Held;
use crate::java::{Strings, count, deliver, put_setting, read_counter, report, strings};
use crate::settings::{JobConfiguration, parse_arguments};
use crate::storage::store;

/// Writes the records that pass a filter, with a MapReduce job.
#[derive(Parser)]
#[command(
    name = "hadoop jar gridwright.jar query [generic options]",
    after_help = "Example:\n  hadoop jar gridwright.jar query /indexes/roads /results/nyc --rect -74.3,40.5,-73.7,40.9"
)]
struct QueryArguments {
    #[command(flatten)]
    options: QueryOptions,
    /// A new directory: of lines, of files with --format, or an index with an option for building. A count needs none
    #[arg(help_heading = None::<&str>)]
    output: Option<String>,
}

/// Writes the pairs of records that meet a condition, with a MapReduce job.
#[derive(Parser)]
#[command(
    name = "hadoop jar gridwright.jar join [generic options]",
    after_help = "Example:\n  hadoop jar gridwright.jar join /indexes/trips /data/zones.shp /results/zoned --predicate within"
)]
struct JoinArguments {
    #[command(flatten)]
    options: JoinOptions,
    /// A new directory: of lines, of files with --format, or an index with an option for building. A count needs none
    #[arg(help_heading = None::<&str>)]
    output: Option<String>,
}

struct Client {
    /// Until its tasks have ended.
    job: Option<ResultJob>,
    output: Option<String>,
    /// From then on, if the output is an index: its build, and the rows that it reads.
    build: Option<Build>,
    rows: Option<Staging>,
}

impl Held for Client {
    const NAME: &str = "job";
}

impl Client {
    fn new(job: ResultJob, output: Option<String>) -> Self {
        Self { job: Some(job), output, build: None, rows: None }
    }
}

fn has_ended() -> Error {
    Error::Bug("the job has ended".into())
}

native! {
    fn planQuery<'local>(env, storage: JObject<'local>, args: Strings<'local>) -> jlong {
        let QueryArguments { options, output } = parse_arguments("query", strings(env, &args)?)?;
        let (scan, split_size) = (options.scan(&store(env, &storage)?, None), JobConfiguration(&storage).split_size()?);
        Ok(Client::new(ResultJob::of_query(&scan, options.result.job_output(output.clone())?, split_size)?, output).into_handle())
    }
}

native! {
    fn planJoin<'local>(env, storage: JObject<'local>, args: Strings<'local>) -> jlong {
        let JoinArguments { options, output } = parse_arguments("join", strings(env, &args)?)?;
        let job = ResultJob::of_join(&options.join(&store(env, &storage)?), options.result.job_output(output.clone())?)?;
        Ok(Client::new(job, output).into_handle())
    }
}

native! {
    fn planNextBuild<'local>(env, storage: JObject<'local>, client: jlong, settings: JObject<'local>) -> jlong {
        let next = Client::with(client, |Client { job, output, build, .. }| match job {
            Some(job) => Ok(job.next_build()?.zip(Some("a temporary index".to_owned()))),
            None => Ok(build.take().zip(output.clone())),
        })?;
        let Some((build, name)) = next else { return Ok(0) };
        let cluster = ClusterBuild::new(build, None, &JobConfiguration(&storage))?;
        hand_over(cluster, None, &store(env, &storage)?, &name, &settings)
    }
}

native! {
    fn planResultTasks<'local>(env, storage: JObject<'local>, client: jlong, settings: JObject<'local>) -> () {
        let (store, hadoop) = (store(env, &storage)?.without_sync(), JobConfiguration(&storage));
        Client::with(client, |client| {
            let job = client.job.as_ref().ok_or_else(has_ended)?;
            let (plan, tasks) = job.tasks(hadoop.split_size()?)?;
            let files = ["plan.json", "splits.json"].map(|name| join(job.staging.scratch(), name));
            plan.save(&store, &files[0])?;
            store.write(&files[1], &MapTask::to_lines(&tasks))?;
            put_setting(&settings, "gridwright.internal.extension", plan.extension().unwrap_or_default())?;
            let splits = plan.shared_splits().into_iter().chain(tasks.iter().flat_map(|task| &task.splits));
            configure(&settings, &store, &files, &job.staging, &settings_for_reading(splits, &hadoop)?)
        })
    }
}

native! {
    fn finishResult<'local>(env, client: jlong, tasks: jint, counters: JObject<'local>, answers: JObject<'local>) -> JString<'local> {
        let counted = JoinSummary::from_counters(|name| read_counter(&counters, name))?;
        let summary = Client::with(client, |client| {
            let JobOutcome { answer, summary, build } = client.job.take().ok_or_else(has_ended)?.finish(tasks as usize, counted)?;
            (client.build, client.rows) = build.unzip();
            if !answer.is_empty() {
                deliver(&answers, 0, &answer)?;
            }
            Ok(summary)
        })?;
        Ok(env.new_string(summary)?)
    }
}

native! {
    fn runResultTask<'local>(env, storage: JObject<'local>, plan: JString<'local>, task: JString<'local>, sink: JObject<'local>, progress: JObject<'local>, counters: JObject<'local>) -> () {
        const BETWEEN_REPORTS: Duration = Duration::from_millis(200);
        let (store, task) = (store(env, &storage)?, MapTask::from_json(task.try_to_string(env)?.as_bytes())?);
        let (sink, progress) = (env.new_global_ref(&sink)?, env.new_global_ref(&progress)?);
        let reported = Mutex::new(Instant::now());
        let tick = || {
            if lock(&reported).elapsed() < BETWEEN_REPORTS {
                return Ok(());
            }
            *lock(&reported) = Instant::now();
            report(&progress)
        };
        let write = |bytes: &[u8]| if bytes.is_empty() { Ok(()) } else { deliver(&sink, 0, bytes) };
        let summary = TaskPlan::run_task(&store, &plan.try_to_string(env)?, &task, &write, &tick)?;
        Ok(summary.counters().into_iter().try_for_each(|(name, amount)| count(&counters, name, amount))?)
    }
}
