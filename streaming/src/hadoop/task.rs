//! What Streaming tells a task through its environment, and hears back on stderr.

use std::time::{Duration, Instant};

use gridwright_core::frontend::{HadoopSettings, ReduceTask, TaskId};
use gridwright_core::{Error, Result};
use gridwright_hdfs::task_variable;

use super::locality::HadoopSplit;
use crate::console;

pub const MARK_SUCCESS: &str = "mapreduce.fileoutputcommitter.marksuccessfuljobs";

/// The job's configuration, as a task sees it.
pub struct Environment;

impl HadoopSettings for Environment {
    fn setting(&self, key: &str) -> Result<Option<String>> {
        Ok(task_variable(key))
    }
}

pub fn is_in_job() -> bool {
    task_variable("mapreduce.task.attempt.id").is_some()
}

/// This task's number, and the number of reducers. Outside a job it is the only one.
pub fn current() -> Result<ReduceTask> {
    match number("mapreduce.job.reduces")?.unwrap_or(1) {
        0 => Err(Error::usage("the job needs at least one reducer")),
        count => Ok(ReduceTask { number: number("mapreduce.task.partition")?.unwrap_or(0), count }),
    }
}

fn number(key: &str) -> Result<Option<u32>> {
    Environment.parsed_setting(key, |text| text.parse().ok())
}

/// How many map tasks Hadoop has made, if this is a job.
pub fn map_count() -> Result<Option<u32>> {
    number("mapreduce.job.maps")
}

/// This mapper among those, for input that Hadoop has split.
pub fn current_map() -> Result<Option<TaskId>> {
    let place = number("mapreduce.task.partition")?.zip(map_count()?);
    Ok(place.map(|(number, count)| TaskId { input: 0, number, count }))
}

/// The part of a file that Hadoop has given to this mapper.
pub fn current_split() -> Result<HadoopSplit> {
    let bytes = |key| Environment.parsed_setting(key, |text| text.parse().ok());
    let range = bytes("mapreduce.map.input.start")?.zip(bytes("mapreduce.map.input.length")?);
    match task_variable("mapreduce.map.input.file").zip(range) {
        Some((file, (start, length))) => Ok(HadoopSplit { file, start, length }),
        None => Err(Error::usage("Hadoop has not told this mapper its split")),
    }
}

pub fn hadoop_marks_success() -> bool {
    is_in_job()
        && task_variable(MARK_SUCCESS).is_none_or(|value| !value.eq_ignore_ascii_case("false"))
}

/// Writes `reporter:` lines, if there is a Hadoop to read them. They hold fixed words only.
pub struct Reporter {
    is_heard: bool,
    last: Instant,
    records: u32,
}

impl Reporter {
    pub fn new() -> Self {
        Self {
            is_heard: is_in_job() || task_variable("mapreduce.task.partition").is_some(),
            last: Instant::now(),
            records: 0,
        }
    }

    /// Call it only after real progress: silence is how Hadoop finds a task that hangs.
    pub fn alive(&mut self, doing: &'static str) {
        if self.is_heard && self.last.elapsed() >= Duration::from_secs(1) {
            self.last = Instant::now();
            console::say_verbatim(&format!("reporter:status:{doing}"));
        }
    }

    /// Like `alive`, where reading the clock at every call would cost too much.
    pub fn alive_after_record(&mut self, doing: &'static str) {
        const RECORDS_BETWEEN_LOOKS: u32 = 256;
        self.records = (self.records + 1) % RECORDS_BETWEEN_LOOKS;
        if self.records == 0 {
            self.alive(doing);
        }
    }

    pub fn count(&self, counter: &'static str, amount: u64) {
        if self.is_heard {
            console::say_verbatim(&format!("reporter:counter:gridwright,{counter},{amount}"));
        }
    }
}
