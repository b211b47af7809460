//! The client of the jar's `index` and `append` jobs.

use clap::Parser;
use gridwright_core::frontend::{
    Append, AppendPlan, Build, ClusterBuild, Durability, JobOptions, MapTask, Staging,
};
use gridwright_core::{AppendOptions, Progress, Store};
use jni::objects::{JObject, JString};
use jni::sys::{jboolean, jlong};

use crate::boundary::{Result, native};
use crate::handles::Held;
use crate::java::{Strings, add_split, put_setting, strings};
use crate::map_jobs::MapJobs;
use crate::settings::{JobConfiguration, OUTPUT_DIRECTORY, parse_arguments};
use crate::storage::{check_can_commit, index_to_change, store};

/// Builds an index with a MapReduce job. A path with no scheme is on fs.defaultFS.
#[derive(Parser)]
#[command(
    name = "hadoop jar gridwright.jar index [generic options]",
    after_help = "Example:\n  hadoop jar gridwright.jar index -D dfs.replication=2 /data/roads /indexes/roads --sindex rtree"
)]
struct Arguments {
    #[command(flatten)]
    job: JobOptions,
}

/// Adds records to an index with a MapReduce job. A path with no scheme is on fs.defaultFS.
#[derive(Parser)]
#[command(
    name = "hadoop jar gridwright.jar append [generic options]",
    after_help = "The last path is the index.\n\nExample:\n  hadoop jar gridwright.jar append /data/2025-03-01 /indexes/roads --id 2025-03-01"
)]
struct AppendArguments {
    #[command(flatten)]
    job: JobOptions<AppendOptions>,
}

struct Client {
    cluster: ClusterBuild,
    append: Option<Append>,
    output: String,
}

impl Held for Client {
    const NAME: &str = "job";
}

native! {
    fn planBuild<'local>(env, storage: JObject<'local>, args: Strings<'local>, settings: JObject<'local>) -> jlong {
        let Arguments { job } = parse_arguments("index", strings(env, &args)?)?;
        let (store, (inputs, output)) = (store(env, &storage)?, job.split()?);
        check_can_commit(env, &storage, output)?;
        let build = Build::begin(&store, inputs, output, &job.options.settings(), &Progress::new())?;
        hand_over(ClusterBuild::new(build, job.reducers, &JobConfiguration(&storage))?, None, &store, output, &settings)
    }
}

native! {
    fn planAppend<'local>(env, storage: JObject<'local>, args: Strings<'local>, settings: JObject<'local>) -> jlong {
        let AppendArguments { job } = parse_arguments("append", strings(env, &args)?)?;
        let (store, (inputs, index)) = (store(env, &storage)?, job.split()?);
        let (own_store, dir) = index_to_change(env, &storage, index)?;
        let mut append = Append::open(&own_store, &dir, job.options.settings())?;
        let build = match append.plan(&store, inputs, &Progress::new())? {
            AppendPlan::ToRun(build) => *build,
            AppendPlan::Done(update) => {
                log::warn!("{index}: {update}");
                return Ok(0);
            }
        };
        hand_over(ClusterBuild::new(build, job.reducers, &JobConfiguration(&storage))?, Some(append), &store, index, &settings)
    }
}

/// Saves what the build's tasks need, tells the job where that is, and gives the build's handle.
pub fn hand_over(
    cluster: ClusterBuild,
    append: Option<Append>,
    store: &Store,
    output: &str,
    settings: &JObject,
) -> Result<jlong> {
    let files = save(&cluster)?;
    configure(settings, store, &files, &cluster.build.staging, &cluster.required_settings)?;
    Ok(Client { cluster, append, output: output.into() }.into_handle())
}

/// Gives the paths of the plan and of the tasks.
fn save(cluster: &ClusterBuild) -> Result<[String; 2]> {
    let plan = cluster.build.save_plan()?;
    cluster.save_tasks()?;
    Ok([plan, cluster.tasks_path()])
}

/// For a job whose tasks are listed in a file.
pub fn configure(
    settings: &JObject,
    store: &Store,
    [plan, tasks]: &[String; 2],
    staging: &Staging,
    required: &[(String, String)],
) -> Result<()> {
    put_setting(settings, "gridwright.internal.plan", &store.resolve(plan)?)?;
    put_setting(settings, "gridwright.internal.tasks", &store.resolve(tasks)?)?;
    if staging.durability() == Durability::Unsynced {
        put_setting(settings, "gridwright.no-sync", "true")?;
    }
    put_setting(settings, OUTPUT_DIRECTORY, &staging.resolved_dir()?)?;
    Ok(required.iter().try_for_each(|(key, value)| put_setting(settings, key, value))?)
}

native! {
    fn describeTask<'local>(env, task: JString<'local>, splits: JObject<'local>) -> () {
        let task = task.try_to_string(env)?;
        Ok(add_split(&splits, &task, &MapTask::from_json(task.as_bytes())?.splits)?)
    }
}

native! {
    fn replanBuild<'local>(_, client: jlong) -> jboolean {
        Client::with(client, |Client { cluster, .. }| {
            Ok(cluster.start_again(&Progress::new())? && save(cluster).map(|_| true)?)
        })
    }
}

native! {
    fn finishBuild<'local>(env, storage: JObject<'local>, client: jlong, runner: JObject<'local>) -> JString<'local> {
        let jobs = MapJobs { store: store(env, &storage)?, hadoop: JobConfiguration(&storage), runner: &runner };
        let appended = Client::with(client, |Client { cluster, append, output }| {
            let Some(append) = append else { return Ok(None) };
            let update = append.finish(&mut cluster.build, &jobs, &Progress::new())?;
            if update.is_none() {
                cluster.renew_tasks()?;
                save(cluster)?;
            }
            Ok(Some(update.map_or(String::new(), |update| format!("{output}: {update}"))))
        })?;
        if let Some(summary) = appended {
            return Ok(env.new_string(summary)?);
        }
        let Client { cluster, output, .. } = Client::take(client)?;
        Ok(env.new_string(format!("wrote {output}\n{}", cluster.build.finish()?))?)
    }
}
