//! A result for a caller who pulls.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{Builder, JoinHandle};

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
    receiver: Option<Receiver<RecordBatch>>,
    progress: Arc<Progress>,
    worker: Option<JoinHandle<Result<()>>>,
}

impl Batches {
    #[doc(hidden)]
    pub fn start(producer: impl Producer + 'static) -> Result<Self> {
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
        let work = move || catching_panics(|| producer.produce(&shared, &send).map(drop));
        let worker = Builder::new().name("gridwright-result".into()).spawn(work);
        Ok(Self {
            schema,
            receiver: Some(receiver),
            progress,
            worker: Some(worker.map_err(Error::io("start", "a thread"))?),
        })
    }

    /// The columns of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn end(&mut self) -> Result<()> {
        self.receiver = None;
        self.worker
            .take()
            .map_or(Ok(()), |it| it.join().unwrap_or_else(|panic| Err(Error::from_panic(panic))))
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    /// An error is the last item.
    fn next(&mut self) -> Option<Self::Item> {
        match self.receiver.as_ref()?.recv() {
            Ok(batch) => Some(Ok(batch)),
            Err(_) => self.end().err().map(Err),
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
