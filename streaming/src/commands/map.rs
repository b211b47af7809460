use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::sync::Arc;

use gridwright_core::frontend::{
    HadoopSettings, KIB, MIB, MapOutput, MapTask, Mapper, Plan, Shuffle, for_each_line, scheme,
};
use gridwright_core::{Error, Result, Store};
use gridwright_hdfs::task_variable;

use crate::console;
use crate::hadoop::framing::{rawbytes, text};
use crate::hadoop::task::{self, Environment, Reporter};

/// Not `console::STDOUT`: here a closed pipe means lost records, so it must not end quietly.
const PIPE: &str = "the mapper's output";

/// Streaming's mapper: route the records on stdin to cells
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  gridwright map --plan plan.json --text < points.csv | sort | gridwright reduce --plan plan.json --text --output points")]
pub struct Args {
    /// The file that `plan` wrote
    #[arg(long)]
    plan: String,
    /// Print cell<TAB>record lines, and not blocks as rawbytes
    #[arg(long)]
    text: bool,
    /// Stdin holds lines from `plan --splits`; read the files that they name
    #[arg(long)]
    splits: bool,
    /// For `submit`: run those of these tasks whose anchors lie in Hadoop's split
    #[arg(long, hide = true, conflicts_with = "splits")]
    anchored_tasks: Option<String>,
}

pub fn run(store: &Store, args: &Args) -> anyhow::Result<()> {
    let plan = Arc::new(Plan::load(store, &args.plan)?);
    args.text.then(|| plan.check_text_mode()).transpose()?;
    let reducers = task::current()?.count;
    let mut mapper = Mapper::new(store, plan.clone())?.refusing_returns(args.text);
    if let Some(path) = &args.anchored_tasks {
        let (list, split) =
            (File::open(path).map_err(Error::io("open", path))?, task::current_split()?);
        add_listed_tasks(&mut mapper, list, |task| split.holds_anchor_of(task))?;
    } else if args.splits {
        add_listed_tasks(&mut mapper, io::stdin(), |_| true)?;
    } else {
        add_piped_lines(&mut mapper, store, &plan)?;
    }

    // In a shell, the lines of a pipe may be meant for any program.
    let sends_receipt = !args.text || args.splits || task::is_in_job();
    let (mut shuffle, mut reporter) = (Shuffle::new(&plan, reducers), Reporter::new());
    let mut out = BufWriter::with_capacity(64 * KIB, io::stdout().lock());
    let mut emit = |sent: MapOutput| {
        let written = match sent {
            MapOutput::Receipt(_) if !sends_receipt => Ok(()),
            _ if args.text => text::write(&mut out, &sent),
            _ => shuffle
                .receivers(&sent)
                .try_for_each(|reducer| rawbytes::write(&mut out, &sent, reducer, reducers)),
        };
        written.map_err(Error::io("write", PIPE))
    };
    while mapper.step(&mut emit)?.is_some() {
        reporter.alive("mapping");
    }
    let tally = mapper.finish(&mut emit)?;
    out.flush().map_err(Error::io("write", PIPE))?;
    tally.map_counters().into_iter().for_each(|(name, amount)| reporter.count(name, amount));
    Ok(())
}

fn add_listed_tasks(
    mapper: &mut Mapper,
    list: impl Read + Send,
    is_ours: impl Fn(&MapTask) -> bool,
) -> Result<()> {
    const MAX_LINE: usize = 256 * MIB;
    for_each_line(list, MAX_LINE, |line| {
        // NLineInputFormat puts the line's offset first. JSON has no raw tab.
        let json = line.rsplit(|&byte| byte == b'\t').next().unwrap_or(line);
        let task = MapTask::from_json(json)?;
        if is_ours(&task) {
            mapper.add_task(task);
        }
        Ok(())
    })
}

fn add_piped_lines(mapper: &mut Mapper, store: &Store, plan: &Plan) -> Result<()> {
    Environment.check_every_line_arrives()?;
    let starts_a_file = task_variable("mapreduce.map.input.start").is_none_or(|start| start == "0");
    if let Some(file) = task_variable("mapreduce.map.input.file") {
        if plan.needs_splits(&file) {
            let problem = "Hadoop's line reader would misread this input (UTF-16, a GeoJSON collection or an \
                           index) or hide that it is damaged (bzip2, snappy, lz4); use `gridwright submit`";
            return Err(Error::usage(problem));
        }
        if starts_a_file && scheme(&file) == Some("hdfs") {
            store.check_closed(&file)?;
        }
    }
    mapper.add_pipe(io::stdin(), starts_a_file, task::current_map()?)
}

/// After any failure of `map`, even a mistyped option, makes the reducer down a shell's pipe fail
/// too. It would otherwise see an ordinary end of input.
pub fn poison_if_mapping() {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    if args.first().is_some_and(|command| command == "map")
        && !io::IsTerminal::is_terminal(&io::stdout())
    {
        let poison = if args.iter().any(|arg| arg == "--text") {
            text::poison()
        } else {
            rawbytes::poison()
        };
        if let Err(error) = console::print(poison) {
            log::debug!("the reducer was not told: {error}");
        }
    }
}
