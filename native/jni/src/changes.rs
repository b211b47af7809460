//! The client of the jar's `compact` and `delete`, and the tasks of every change.

use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::thread;
use std::time::Duration;

use clap::Parser;
use gridwright_core::frontend::{MIB, catching_panics, compact, delete, run_change_task};
use gridwright_core::{CompactOptions, DeleteOptions, Error, Progress};
use jni::objects::{JObject, JString};

use crate::boundary::native;
use crate::java::{Strings, deliver, report, strings};
use crate::map_jobs::MapJobs;
use crate::settings::{JobConfiguration, parse_arguments};
use crate::storage::{index_to_change, is_local, store};

/// Merges the files that appends have added, and splits the cells that have grown, with MapReduce jobs.
#[derive(Parser)]
#[command(
    name = "hadoop jar gridwright.jar compact [generic options]",
    after_help = "Example:\n  hadoop jar gridwright.jar compact /indexes/roads --keep-for 1h"
)]
struct CompactArguments {
    /// The index's directory
    index: String,
    #[command(flatten)]
    options: CompactOptions,
}

/// Removes the rows that pass a filter or a condition, and leaves none of their values, with MapReduce jobs.
#[derive(Parser)]
#[command(
    name = "hadoop jar gridwright.jar delete [generic options]",
    after_help = "Example:\n  hadoop jar gridwright.jar delete /indexes/trips --where 'customer = 7'"
)]
struct DeleteArguments {
    /// The index's directory
    index: String,
    #[command(flatten)]
    options: DeleteOptions,
}

native! {
    fn compactIndex<'local>(env, storage: JObject<'local>, args: Strings<'local>, runner: JObject<'local>) -> JString<'local> {
        let CompactArguments { index, options } = parse_arguments("compact", strings(env, &args)?)?;
        let (own_store, dir) = index_to_change(env, &storage, &index)?;
        let jobs = MapJobs { store: store(env, &storage)?, hadoop: JobConfiguration(&storage), runner: &runner };
        let update = compact(&own_store, &dir, &options.settings(), Some(&jobs), &Progress::new())?;
        Ok(env.new_string(format!("{index}: {update}"))?)
    }
}

native! {
    fn deleteRows<'local>(env, storage: JObject<'local>, args: Strings<'local>, runner: JObject<'local>, answers: JObject<'local>) -> JString<'local> {
        let DeleteArguments { index, options } = parse_arguments("delete", strings(env, &args)?)?;
        let ((own_store, dir), settings) = (index_to_change(env, &storage, &index)?, options.settings());
        if let Some(file) = settings.search.file() && is_local(env, &storage, &dir)? && !is_local(env, &storage, file)? {
            return Err(Error::usage(format!("the index is on a local disk, so {file} must be too; copy it there")).into());
        }
        let jobs = MapJobs { store: store(env, &storage)?, hadoop: JobConfiguration(&storage), runner: &runner };
        let update = delete(&own_store, &dir, &settings, Some(&jobs), &Progress::new())?;
        if !options.count {
            return Ok(env.new_string(format!("{index}: {update}"))?);
        }
        deliver(&answers, 0, format!("{}\n", update.deleted).as_bytes())?;
        Ok(env.new_string(update.note_on_untested().unwrap_or_default())?)
    }
}

native! {
    fn runChangeTask<'local>(env, storage: JObject<'local>, plan: JString<'local>, task: JString<'local>, sink: JObject<'local>, task_progress: JObject<'local>) -> () {
        const BETWEEN_REPORTS: Duration = Duration::from_secs(1);
        let (store, plan, task) = (store(env, &storage)?, plan.try_to_string(env)?, task.try_to_string(env)?);
        let (progress, (sender, receiver)) = (&Progress::new(), sync_channel(1));
        let work = move || sender.send(catching_panics(|| run_change_task(&store, &plan, &task, progress)));
        // This thread tells Hadoop of real work only, so a task that hangs is still timed out.
        let answer = thread::scope(|scope| {
            thread::Builder::new().stack_size(8 * MIB).spawn_scoped(scope, work).map_err(Error::io("start", "a thread"))?;
            loop {
                match receiver.recv_timeout(BETWEEN_REPORTS) {
                    Ok(answer) => return answer,
                    Err(RecvTimeoutError::Timeout) if progress.has_worked() => report(&task_progress).inspect_err(|_| progress.interrupt())?,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return Err(Error::Bug("a task has ended without an answer".into())),
                }
            }
        })?;
        Ok(deliver(&sink, 0, answer.as_bytes())?)
    }
}
