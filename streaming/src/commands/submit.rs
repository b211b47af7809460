//! `plan`, a Streaming job and `commit`, as one command.
//!
//! Each mapper is told its splits, and reads their files itself. That spares Hadoop's line-by-line
//! pipe, and takes every form that `index` takes.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::ArgMatches;
use gridwright_core::frontend::{
    Build, ClusterBuild, Durability, HadoopSettings, IfExists, JobOptions, LocalScratch, MapTask,
    typed_options,
};
use gridwright_core::{IndexOptions, Progress, Store};
use gridwright_hdfs::{Config, FileSystems};

use crate::console;
use crate::hadoop::installation::Installation;
use crate::hadoop::job::{MapInput, StreamingJob, unique_name};
use crate::hadoop::locality;

/// Build an index with a Hadoop Streaming job
#[derive(clap::Args)]
#[command(after_help = "\
A path with no scheme is on fs.defaultFS.

Examples:
  gridwright submit /data/roads /indexes/roads --sindex rtree
  gridwright submit /data/roads /indexes/roads -D mapreduce.job.queuename=maps --dry-run")]
pub struct Args {
    /// Hadoop's Streaming jar [default: found beside the hadoop command]
    #[arg(long, value_name = "JAR")]
    streaming_jar: Option<PathBuf>,
    /// A setting for Hadoop
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = setting)]
    settings: Vec<(String, String)>,
    /// Print the commands, and run none
    #[arg(long)]
    dry_run: bool,
    /// Shuffle lines of text, which is slower, and not blocks
    #[arg(long)]
    text: bool,
    #[command(flatten)]
    job: JobOptions,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.trim().into(), value.into()))
        .ok_or("expected KEY=VALUE")
}

pub fn run(args: &Args, executable: &std::path::Path, typed: &ArgMatches) -> Result<()> {
    let installation = Installation::find(args.streaming_jar.as_deref(), args.dry_run)?;
    let mut config = Config::load(installation.home().as_deref())?;
    args.settings.iter().for_each(|(key, value)| config.set(key, value));
    let (inputs, output) = args.job.split()?;
    let inputs = inputs
        .iter()
        .map(|input| FileSystems::qualify(&config, input))
        .collect::<Result<Vec<_>, _>>()?;
    let output = FileSystems::qualify(&config, output)?;

    let store = &Store::new(FileSystems::hadoop_first(config.clone()));
    let (settings, progress) = (args.job.options.settings(), console::interruptible()?);
    let begin = if args.dry_run { Build::propose } else { Build::begin };
    let mut cluster = ClusterBuild::new(
        begin(store, &inputs, &output, &settings, progress)?,
        args.job.reducers,
        &SiteSettings(&config),
    )?;
    let scratch = LocalScratch::new(&std::env::temp_dir())?;
    let plan = unique_name("gridwright-plan");
    // The commands of a dry run outlive this process, and remove their plan themselves.
    let plan = if args.dry_run {
        std::env::temp_dir().join(plan).display().to_string()
    } else {
        scratch.path(&plan)
    };
    let job = StreamingJob {
        executable: executable.display().to_string(),
        plan,
        output: cluster.build.staging.dir(),
        text: args.text,
    };
    let mut job_settings = [&args.settings[..], &cluster.required_settings].concat();
    // `hadoop fs` takes a bare `host:port` there, but MapReduce's client does not.
    if config.get("fs.defaultFS").is_some_and(|name| name != config.default_file_system()) {
        job_settings.push(("fs.defaultFS".into(), config.default_file_system()));
    }
    let hadoop = |input: &MapInput| installation.command_line(job.arguments(input, &job_settings));

    if args.dry_run {
        let own = |command: &str, rest: Vec<String>| {
            [vec![job.executable.clone(), command.into()], rest].concat()
        };
        let splits = vec![
            job.plan.clone(),
            format!("--splits={}", cluster.tasks_path()),
            format!("--split-size={}", cluster.split_size),
        ];
        let plan = own("plan", [inputs, splits, index_options(typed, &config)?].concat());
        let publish = [job.output.clone(), format!("--publish={output}")]
            .into_iter()
            .chain((settings.if_exists == IfExists::Replace).then(|| "--overwrite".into()))
            .chain(
                (settings.records.durability == Durability::Unsynced).then(|| "--no-sync".into()),
            );
        let hadoop = hadoop(&MapInput::Listed(cluster.tasks_path()));
        let quoted =
            [plan, hadoop, own("commit", publish.collect()), vec!["rm".into(), job.plan.clone()]]
                .map(|words| shlex::try_join(words.iter().map(String::as_str)));
        return Ok(console::print(
            quoted.into_iter().collect::<Result<Vec<_>, _>>()?.join(" &&\n") + "\n",
        )?);
    }
    loop {
        if job.text {
            cluster.build.planned.plan.check_text_mode()?;
        }
        Store::local().without_sync().write(&job.plan, &cluster.build.planned.plan.to_json()?)?;
        match run_job(&hadoop(&save_tasks(&cluster, &config, &scratch)?), progress) {
            Err(_) if cluster.start_again(progress)? => {}
            ended => break ended?,
        }
    }
    let summary = cluster.build.finish()?;
    console::say(format!("wrote {output}\n{summary}"));
    Ok(())
}

fn save_tasks(cluster: &ClusterBuild, config: &Config, scratch: &LocalScratch) -> Result<MapInput> {
    // The local runner cuts a file only at its blocks, and has no other host to be near.
    let cuts_as_asked = config.get("mapreduce.framework.name").is_some_and(|name| name != "local");
    let mut files = locality::anchor_files(&cluster.tasks)
        .filter(|files| cuts_as_asked || files.len() == cluster.tasks.len())
        .unwrap_or_default();
    let Some(first_file) = files.pop_first().map(String::from) else {
        log::info!("the mappers run anywhere: placing them needs YARN, one HDFS and plain names");
        cluster.save_tasks()?;
        return Ok(MapInput::Listed(cluster.tasks_path()));
    };
    let [tasks, configuration] =
        ["gridwright-tasks", "gridwright-input"].map(|it| scratch.path(&unique_name(it)));
    let local = Store::local().without_sync();
    local.write(&tasks, &MapTask::to_lines(&cluster.tasks))?;
    local.write(&configuration, locality::input_configuration(files).as_bytes())?;
    let (count, split_size) = (cluster.tasks.len(), cluster.split_size);
    Ok(MapInput::Placed { tasks, first_file, configuration, count, split_size })
}

/// The indexing options as they were typed, for `plan`.
fn index_options(typed: &ArgMatches, config: &Config) -> Result<Vec<String>> {
    let word = |(name, value): (String, Option<String>)| match value {
        None => Ok(format!("--{name}")),
        Some(path) if name == "plan" => {
            Ok(format!("--plan={}", FileSystems::qualify(config, &path)?))
        }
        Some(value) => Ok(format!("--{name}={value}")),
    };
    typed_options::<IndexOptions>(typed).into_iter().map(word).collect()
}

fn run_job(words: &[String], progress: &Progress) -> Result<()> {
    let started = Command::new(&words[0])
        .args(&words[1..])
        .stdin(Stdio::null())
        .stdout(std::io::stderr())
        .spawn();
    let mut hadoop = started.map_err(|cause| anyhow!("cannot run {}: {cause}", words[0]))?;
    let status = loop {
        let status = hadoop.try_wait()?;
        if let Err(interrupted) = progress.check() {
            hadoop.kill().and_then(|()| hadoop.wait())?;
            log::warn!(
                "a job on YARN runs on, though it publishes nothing; end it with `yarn application -kill`"
            );
            return Err(interrupted.into());
        }
        match status {
            Some(status) => break status,
            None => std::thread::sleep(Duration::from_millis(20)),
        }
    };
    ensure!(
        status.success(),
        "the Streaming job failed ({status}); the cause is above, or in its tasks' stderr logs"
    );
    Ok(())
}

struct SiteSettings<'a>(&'a Config);

impl HadoopSettings for SiteSettings<'_> {
    fn setting(&self, key: &str) -> gridwright_core::Result<Option<String>> {
        Ok(self.0.get(key))
    }
}
