//! A result for a caller who pulls.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::thread::{Builder, JoinHandle, sleep};
use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::catching_panics;
use gridwright_runtime::progress::Progress;
use gridwright_tables::rows::result_schema::as_declared;

use super::Producer;

/// The rows of a query or a join, as Arrow's batches, in no set order.
///
/// Threads read a few batches ahead. Dropping it stops them, and removes what they have spilled.
/// Geometries are WKB, with their CRS, under GeoArrow's extension type.
pub struct Batches {
    schema: SchemaRef,
    geometry_column: Option<usize>,
    receiver: Option<Receiver<RecordBatch>>,
    /// One that `wait` has received.
    ahead: Option<RecordBatch>,
    progress: Arc<Progress>,
    /// Until the first batch is asked for.
    work: Option<Box<dyn FnOnce() -> Result<()> + Send>>,
    worker: Option<Result<JoinHandle<Result<()>>>>,
}

impl Batches {
    pub(crate) fn new(producer: impl Producer + 'static) -> Self {
        const BATCHES_AHEAD: usize = 2;
        let (schema, progress) =
            (producer.schema().with_extension_types(), Arc::new(Progress::new()));
        let ((sender, receiver), declared, shared) =
            (sync_channel(BATCHES_AHEAD), schema.clone(), progress.clone());
        let send = move |batch: RecordBatch| {
            let batch =
                as_declared(&declared, &batch).map_err(|it| Error::input("the result", it))?;
            sender.send(batch).or(Err(Error::Interrupted))
        };
        Self {
            schema,
            geometry_column: producer.schema().primary,
            receiver: Some(receiver),
            ahead: None,
            progress,
            work: Some(Box::new(move || {
                catching_panics(|| producer.produce(&shared, &send).map(drop))
            })),
            worker: None,
        }
    }

    /// The columns of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The column that gives a row its place.
    #[doc(hidden)]
    pub fn geometry_column(&self) -> Option<usize> {
        self.geometry_column
    }

    #[doc(hidden)]
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    fn receiver(&mut self) -> Option<&Receiver<RecordBatch>> {
        if let Some(work) = self.work.take() {
            let worker = Builder::new().name("gridwright-result".into()).spawn(work);
            self.worker = Some(worker.map_err(Error::io("start", "a thread")));
        }
        self.receiver.as_ref()
    }

    /// Whether `next` has its answer within so long.
    #[doc(hidden)]
    pub fn wait(&mut self, time: Duration) -> bool {
        if self.ahead.is_some() {
            return true;
        }
        match self.receiver().map(|it| it.recv_timeout(time)) {
            Some(Err(RecvTimeoutError::Timeout)) => return false,
            received => self.ahead = received.and_then(Result::ok),
        }
        true
    }

    /// Like a drop, but it waits only so long for the threads. They hold the `token` until they end.
    #[doc(hidden)]
    pub fn stop_within(mut self, time: Duration, token: impl Send + 'static) {
        self.progress.interrupt();
        self.receiver = None;
        let (began, is_running) =
            (Instant::now(), |it: &Self| matches!(&it.worker, Some(Ok(it)) if !it.is_finished()));
        while is_running(&self) && began.elapsed() < time {
            sleep(Duration::from_millis(1));
        }
        // Without a thread to wait in, the drop of this closure waits here.
        if is_running(&self)
            && let Err(error) = Builder::new().spawn(move || drop((self, token)))
        {
            log::debug!("a result has been waited for: {error}");
        }
    }

    fn end(&mut self) -> Result<()> {
        self.receiver = None;
        self.worker
            .take()
            .map_or(Ok(()), |it| it?.join().unwrap_or_else(|panic| Err(Error::from_panic(panic))))
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    /// An error is the last item.
    fn next(&mut self) -> Option<Self::Item> {
        match self.ahead.take().or_else(|| self.receiver()?.recv().ok()) {
            Some(batch) => Some(Ok(batch)),
            None => self.end().err().map(Err),
        }
    }
}

impl Drop for Batches {
    fn drop(&mut self) {
        self.progress.interrupt();
        if let Err(error) = self.end() {
            log::debug!("a result that was not read to its end has ended: {error}");
        }
    }
}
