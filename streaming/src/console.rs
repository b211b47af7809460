//! Results on stdout; progress, logs and errors on stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use gridwright_core::frontend::SUMMARY_LOG;
use gridwright_core::{Error, Progress, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use log::LevelFilter;

pub const STDOUT: &str = "standard output";
/// The exit code after Ctrl-C.
pub const INTERRUPTED: u8 = 130;

static PROGRESS: Progress = Progress::new();

pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout
        .write_all(bytes.as_ref())
        .and_then(|()| stdout.flush())
        .map_err(Error::io("write", STDOUT))
}

/// A terminal would obey the escapes among the bytes of a user's values.
pub fn check_takes_bytes() -> Result<()> {
    match io::stdout().is_terminal() {
        true => Err(Error::usage(
            "an Arrow stream is not for a terminal; pipe it to a program, or give --output",
        )),
        false => Ok(()),
    }
}

/// Hadoop obeys stderr lines that start with `reporter:`, and a terminal obeys escapes. A message
/// may quote a user's text, so it can do neither.
pub fn defused(message: impl Display) -> String {
    let line = |line: &str| line.replace(|c: char| c.is_control() && c != '\t', "?");
    message.to_string().split('\n').map(line).collect::<Vec<_>>().join("\n  ")
}

pub fn say(message: impl Display) {
    say_verbatim(&defused(message));
}

pub fn say_verbatim(line: &str) {
    // With stderr gone there is nobody to tell, and the work itself may still succeed.
    _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn start_logging() {
    let logger = env_logger::Builder::from_env(
        env_logger::Env::default()
            .default_filter_or(format!("warn,hdfs_native=error,{SUMMARY_LOG}=info")),
    )
    .format(|out, record| {
        if record.target() == SUMMARY_LOG {
            return writeln!(out, "{}", defused(record.args()));
        }
        writeln!(
            out,
            "gridwright: {}: {}",
            record.level().as_str().to_lowercase(),
            defused(record.args())
        )
    })
    .build();
    log::set_max_level(logger.filter());
    if log::set_logger(Box::leak(Box::new(WithoutSecrets(logger)))).is_ok() {
        // The panic itself is reported as an error, by whoever catches it.
        std::panic::set_hook(Box::new(|panic| log::debug!("{panic}")));
    }
}

/// Libraries such as hdfs-native print tokens and keys below their warnings, whatever `RUST_LOG` was meant for.
struct WithoutSecrets(env_logger::Logger);

impl log::Log for WithoutSecrets {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        let may_hold_secrets =
            !metadata.target().starts_with("gridwright") && metadata.level() > LevelFilter::Warn;
        !may_hold_secrets && self.0.enabled(metadata)
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            self.0.log(record);
        }
    }

    fn flush(&self) {}
}

/// Makes Ctrl-C and SIGTERM stop the run cleanly. One that does not stop soon is ended anyway, and
/// the next run clears its scratch.
pub fn interruptible() -> anyhow::Result<&'static Progress> {
    ctrlc::set_handler(|| {
        PROGRESS.interrupt();
        thread::sleep(Duration::from_secs(5));
        std::process::exit(INTERRUPTED.into());
    })?;
    Ok(&PROGRESS)
}

/// Shows a bar while `work` runs, if stderr is a terminal.
pub fn with_bar<T>(progress: &Progress, work: impl FnOnce() -> Result<T>) -> anyhow::Result<T> {
    if !io::stderr().is_terminal() {
        return Ok(work()?);
    }
    let style = ProgressStyle::with_template("{msg:9} {wide_bar} {bytes}/{total_bytes} {elapsed}")?;
    let bar = ProgressBar::new(1).with_style(style).with_finish(ProgressFinish::AndClear);
    let (running, ended) = channel::<()>();
    Ok(thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                let (done, total) = progress.bytes();
                bar.set_message(if total == 0 {
                    "sampling"
                } else if done < total {
                    "indexing"
                } else {
                    "closing"
                });
                bar.set_length(total.max(done).max(1));
                bar.set_position(done);
            }
        });
        let _running = running;
        work()
    })?)
}
