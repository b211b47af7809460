use std::io;

use gridwright_core::frontend::{
    HadoopSettings, IfExists, MapOutput, Plan, STORED_COUNTER, Staging, SyncOptions, commit,
    commit_unmarked,
};
use gridwright_core::{Error, GridRecordWriter, Shape, Store};
use gridwright_hdfs::task_variable;

use crate::console;
use crate::hadoop::framing::{rawbytes, text};
use crate::hadoop::task::{self, Environment, Reporter};

/// Streaming's reducer: write the cells on stdin to files
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  my-mapper < points.csv | gridwright reduce --plan plan.json --text --output points")]
pub struct Args {
    /// The file that `plan` wrote
    #[arg(long)]
    plan: String,
    /// Read cell<TAB>record lines, in any order, and not blocks as rawbytes
    #[arg(long)]
    text: bool,
    /// Where to write [default: the work directory of Hadoop's task attempt]
    #[arg(long, value_name = "DIR")]
    output: Option<String>,
    #[command(flatten)]
    sync: SyncOptions,
}

pub fn run(store: &Store, args: &Args) -> anyhow::Result<()> {
    let (plan, task) = (Plan::load(store, &args.plan)?, task::current()?);
    let store = &store.limited_to(plan.durability).limited_to(args.sync.durability());
    args.text.then(|| plan.check_text_mode()).transpose()?;
    let no_dir = || Error::usage("outside a Streaming job, reduce needs --output DIR");
    let output = args
        .output
        .clone()
        .or_else(|| task_variable("mapreduce.task.output.dir"))
        .ok_or_else(no_dir)?;
    // With no Hadoop to commit it, a lone reducer's output must be whole or absent by itself.
    let stage = || {
        let if_exists =
            if store.is_empty_dir(&output)? { IfExists::Replace } else { IfExists::Refuse };
        Staging::begin(store, &output, if_exists)
    };
    let staging = (args.output.is_some() && task.count == 1 && !store.is_object_store(&output)?)
        .then(stage)
        .transpose()?;
    let dir = staging.as_ref().map_or(output.clone(), Staging::dir);

    // Text may come from a user's own mapper, which sends no receipt. Only Hadoop vouches for that.
    let needs_receipts =
        (!args.text || Environment.tolerates_loss()?) && task::map_count()? != Some(0);
    let options =
        Environment.with_job_codec(plan.reducer(task).needing_receipts(needs_receipts))?;
    let (mut writer, mut reporter) =
        (GridRecordWriter::create(store, &dir, options)?, Reporter::new());
    match args.text {
        true => text::read(io::stdin(), plan.policy.max_record, |line| {
            reporter.alive_after_record("reducing");
            match line {
                text::Line::Record { cell, text } => writer.write_to(cell, Shape::text(text)),
                text::Line::SetAside(text, reason) => writer.set_aside(text, reason),
                text::Line::Receipt(receipt) => writer.receive(MapOutput::Receipt(receipt)),
            }
        })?,
        false => rawbytes::read(io::stdin().lock(), |sent| {
            reporter.alive("reducing");
            writer.receive(sent)
        })?,
    }
    let stored = writer.stored();
    writer.close(|| {
        reporter.alive("closing cells");
        Ok(())
    })?;
    reporter.count(STORED_COUNTER, stored);

    if task.count > 1 {
        if task::hadoop_marks_success() {
            log::warn!("_SUCCESS will precede the master; set {}=false", task::MARK_SUCCESS);
        }
        return Ok(());
    }
    let is_marked_by_hadoop = staging.is_none() && task::hadoop_marks_success();
    let summary =
        if is_marked_by_hadoop { commit_unmarked(store, &dir) } else { commit(store, &dir) }?;
    staging.map(|it| it.publish(&summary)).transpose()?;
    console::say(format!("wrote {output}\n{summary}"));
    Ok(())
}
