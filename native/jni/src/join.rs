//! The client and the tasks of the jar's `join` job.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use clap::{CommandFactory, FromArgMatches, Parser};
use gridwright_core::JoinSummary;
use gridwright_core::frontend::{
    ClusterBuild, DistributedJoin, HadoopSettings, JoinJob, JoinOptions, MapTask, join, lock,
    settings_for_reading, usage_error,
};
use jni::objects::{JObject, JString};
use jni::sys::{jint, jlong};

use crate::boundary::native;
use crate::build_client::{configure, hand_over};
use crate::handles::Held;
use crate::java::{Strings, count, deliver, read_counter, report, strings};
use crate::settings::{JobConfiguration, parse_command};
use crate::storage::store;

/// Writes the pairs of records that meet a condition, as CSV, with a MapReduce job.
#[derive(Parser)]
#[command(
    name = "hadoop jar gridwright.jar join [generic options]",
    after_help = "Example:\n  hadoop jar gridwright.jar join /indexes/trips /data/zones.shp /results/zoned --predicate within"
)]
struct Arguments {
    #[command(flatten)]
    options: JoinOptions,
    /// A new directory for the rows, and their _header
    #[arg(help_heading = None::<&str>)]
    output: String,
}

struct Client {
    job: JoinJob,
    output: String,
}

impl Held for Client {
    const NAME: &str = "job";
}

native! {
    fn planJoin<'local>(env, storage: JObject<'local>, args: Strings<'local>) -> jlong {
        let matches = parse_command(Arguments::command(), "join", strings(env, &args)?)?;
        let Arguments { options, output } = Arguments::from_arg_matches(&matches)
            .map_err(usage_error)?;
        let job = JoinJob::begin(&options.join(&store(env, &storage)?), &output)?;
        Ok(Client { job, output }.into_handle())
    }
}

native! {
    fn planPartitioning<'local>(env, storage: JObject<'local>, client: jlong, settings: JObject<'local>) -> jlong {
        let Some(build) = Client::with(client, |client| Ok(client.job.next_build()?))? else { return Ok(0) };
        let cluster = ClusterBuild::new(build, None, &JobConfiguration(&storage))?;
        hand_over(cluster, None, &store(env, &storage)?, "a temporary index", &settings)
    }
}

native! {
    fn planJoinTasks<'local>(env, storage: JObject<'local>, client: jlong, settings: JObject<'local>) -> () {
        let (store, hadoop) = (store(env, &storage)?, JobConfiguration(&storage));
        Client::with(client, |Client { job, .. }| {
            let (plan, tasks) = job.tasks(hadoop.split_size()?)?;
            let files = ["plan.json", "splits.json"].map(|name| join(job.staging.scratch(), name));
            plan.save(&store, &files[0])?;
            store.write(&files[1], &MapTask::to_lines(&tasks))?;
            let splits = plan.shared_splits().chain(tasks.iter().flat_map(|task| &task.splits));
            configure(&settings, &store, &files, &job.staging, &settings_for_reading(splits, &hadoop)?)
        })
    }
}

native! {
    fn finishJoin<'local>(env, client: jlong, tasks: jint, counters: JObject<'local>) -> JString<'local> {
        let Client { job, output } = Client::take(client)?;
        let summary = JoinSummary::from_counters(|name| read_counter(&counters, name))?;
        job.finish(tasks as usize)?;
        Ok(env.new_string(format!("wrote {output}\n{summary}"))?)
    }
}

native! {
    fn runJoinTask<'local>(env, storage: JObject<'local>, plan: JString<'local>, task: JString<'local>, sink: JObject<'local>, progress: JObject<'local>, counters: JObject<'local>) -> () {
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
        // Hadoop ends the last line.
        let write = |lines: &[u8]| deliver(&sink, 0, lines.strip_suffix(b"\n").unwrap_or(lines));
        let summary = DistributedJoin::load(&store, &plan.try_to_string(env)?)?.run_task(&store, &task, &write, &tick)?;
        Ok(summary.counters().into_iter().try_for_each(|(name, amount)| count(&counters, name, amount))?)
    }
}
