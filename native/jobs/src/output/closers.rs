//! A bounded pool that finishes files in the background and hands back every outcome.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use gridwright_catalog::commit::fragment::TaskFile;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::{catching_panics, lock};
use gridwright_runtime::units::KIB;
use gridwright_tables::cell_format::Packer;

use super::directory::{OpenFile, OutputDirectory};

/// Completing a file on HDFS can take half a second whatever its size, and a small file needs
/// little memory, so this many small ones close in the place of one large one.
const SMALL_FOR_LARGE: usize = 8;
const SMALL: u64 = 256 * KIB as u64;
/// Each holds a descriptor or a socket.
const MAX_WORKERS: usize = 32;

/// Called while a close is being waited for, and only if it gets anywhere.
pub(crate) type OnProgress<'a> = &'a mut dyn FnMut() -> Result<()>;

/// The room that the file took, and how its close went.
type Outcome = (usize, Result<TaskFile>);

struct Shared {
    output: Arc<OutputDirectory>,
    /// `None` tells a worker to stop.
    queue: Mutex<Receiver<Option<OpenFile>>>,
    /// Those of large files, whose buffers would be slow to fault in again for each file.
    packers: Mutex<Vec<Box<dyn Packer>>>,
}

pub(crate) struct Closers {
    shared: Arc<Shared>,
    jobs: Sender<Option<OpenFile>>,
    report: Sender<Outcome>,
    outcomes: Receiver<Outcome>,
    workers: Vec<JoinHandle<()>>,
    pending: usize,
    /// For so many more small files.
    room: usize,
    closed: Vec<TaskFile>,
}

fn room_for(file: &OpenFile) -> usize {
    if file.written.size < SMALL { 1 } else { SMALL_FOR_LARGE }
}

impl Shared {
    fn close_next(&self) -> Option<Outcome> {
        let file = lock(&self.queue).recv().ok()??;
        let room = room_for(&file);
        let is_large = room == SMALL_FOR_LARGE;
        let mut packer = is_large.then(|| lock(&self.packers).pop()).flatten();
        let closed = catching_panics(|| self.output.close(file, &mut packer));
        lock(&self.packers).extend(packer.filter(|_| is_large));
        Some((room, closed))
    }
}

impl Closers {
    /// Closes at most `limit` large files at once.
    pub fn new(output: Arc<OutputDirectory>, limit: usize) -> Self {
        let ((jobs, queue), (report, outcomes)) = (channel(), channel());
        let shared =
            Arc::new(Shared { output, queue: Mutex::new(queue), packers: Mutex::default() });
        let room = limit.max(1) * SMALL_FOR_LARGE;
        Self {
            shared,
            jobs,
            report,
            outcomes,
            workers: Vec::new(),
            pending: 0,
            room,
            closed: Vec::new(),
        }
    }

    /// Starts to close a file, first waiting if too many are on their way.
    pub fn submit(&mut self, file: OpenFile, progress: OnProgress) -> Result<()> {
        self.check()?;
        if !self.shared.output.is_slow_to_close(&file) {
            self.closed.push(self.shared.output.close(file, &mut None)?);
            return progress();
        }
        while self.room < room_for(&file) {
            self.wait(progress)?;
        }
        if self.pending >= self.workers.len() && self.workers.len() < MAX_WORKERS {
            self.spawn()?;
        }
        self.pending += 1;
        self.room -= room_for(&file);
        self.jobs.send(Some(file)).map_err(|_| Error::Bug("the closing threads are gone".into()))
    }

    fn spawn(&mut self) -> Result<()> {
        let (shared, report) = (self.shared.clone(), self.report.clone());
        let work = move || {
            while shared.close_next().is_some_and(|outcome| report.send(outcome).is_ok()) {}
        };
        let worker = Builder::new().name("gridwright-close".into()).spawn(work);
        self.workers.push(worker.map_err(Error::io("start", "a thread"))?);
        Ok(())
    }

    /// Fails if a close has failed since the last call.
    #[inline]
    pub fn check(&mut self) -> Result<()> {
        while self.pending > 0
            && let Ok(outcome) = self.outcomes.try_recv()
        {
            self.accept(outcome)?;
        }
        Ok(())
    }

    fn accept(&mut self, (room, closed): Outcome) -> Result<()> {
        self.pending -= 1;
        self.room += room;
        self.closed.push(closed?);
        Ok(())
    }

    /// Waits a moment for a close to end.
    fn wait(&mut self, progress: OnProgress) -> Result<()> {
        let before = self.shared.output.activity.steps();
        match self.outcomes.recv_timeout(Duration::from_millis(250)) {
            Ok(outcome) => self.accept(outcome)?,
            Err(RecvTimeoutError::Timeout) if self.shared.output.activity.steps() == before => {
                return Ok(());
            }
            Err(_) => {}
        }
        progress()
    }

    /// Waits for every close, and gives all that was written.
    pub fn finish(&mut self, progress: OnProgress) -> Result<Vec<TaskFile>> {
        while self.pending > 0 {
            self.wait(progress)?;
        }
        Ok(std::mem::take(&mut self.closed))
    }
}

impl Drop for Closers {
    /// No thread may outlive its writer: it could write into a directory that is being removed.
    fn drop(&mut self) {
        self.shared.output.activity.give_up();
        let stopped = self.workers.iter().all(|_| self.jobs.send(None).is_ok());
        if !stopped || self.workers.drain(..).any(|worker| worker.join().is_err()) {
            log::error!("a closing thread did not stop cleanly");
        }
    }
}
