//! How a thread of Python's waits for the engine.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::thread;
use std::time::Duration;

use gridwright_core::frontend::{MIB, catching_panics};
use gridwright_core::{Error, Progress, Result};
use pyo3::prelude::*;

use crate::errors::exception;
use crate::forks::AtWork;
use crate::logging;

/// How long it waits at a time.
pub const TICK: Duration = Duration::from_millis(50);
/// How long work that is interrupted has to clean up before Python goes on. It can no longer commit.
pub const GRACE: Duration = Duration::from_millis(700);

/// What is due between two waits. `show` takes the bytes that are done, and those that there are.
pub fn tick(py: Python, progress: &Progress, show: Option<&Bound<PyAny>>) -> PyResult<()> {
    py.check_signals()?;
    logging::flush_log(py)?;
    show.map_or(Ok(()), |it| it.call1(progress.bytes()).map(drop))
}

type Call = Box<dyn FnOnce(Python) -> PyResult<()> + Send>;

enum Event<T> {
    Call(Call),
    Done(Result<T>),
}

/// Sends a call to the thread that waits.
type Caller = Box<dyn Fn(Call)>;

thread_local! {
    static CALLER: RefCell<Option<Caller>> = const { RefCell::new(None) };
}

/// For the work of `run`. Spark keeps a job's group and pool with the caller's own thread, so that must start it.
/// An exception interrupts the work, and is raised as it is.
pub fn call_on_waiting_thread<T: Send + 'static>(
    call: impl FnOnce(Python) -> PyResult<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = sync_channel(1);
    let call: Call = Box::new(move |py| call(py).map(|it| _ = sender.send(it)));
    CALLER.with_borrow(|caller| caller.as_ref().map(|send| send(call)));
    receiver.recv().map_err(|_| Error::Interrupted)
}

/// Runs `work` on a thread of its own.
pub fn run<T: Send + 'static>(
    show: &Bound<PyAny>,
    work: impl FnOnce(&Progress) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let (py, progress) = (show.py(), Arc::new(Progress::new()));
    let at_work = AtWork::begin().map_err(|it| exception(py, it))?;
    logging::start();
    let ((sender, mut receiver), shared) = (sync_channel(1), progress.clone());
    let whole = move || {
        let for_calls = sender.clone();
        CALLER.set(Some(Box::new(move |call| _ = for_calls.send(Event::Call(call)))));
        let outcome = catching_panics(|| work(&shared));
        drop(at_work);
        // Nobody waits for work that was interrupted and is late.
        _ = sender.send(Event::Done(outcome));
    };
    // The executable plans on its main thread, whose stack has this size.
    let spawned = thread::Builder::new().name("gridwright".into()).stack_size(8 * MIB).spawn(whole);
    spawned.map_err(|cause| exception(py, Error::io("start", "a thread")(cause)))?;
    let mut wait = |time| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(time))
    };
    let outcome = loop {
        let called = match wait(TICK) {
            Ok(Event::Done(outcome)) => break outcome,
            Ok(Event::Call(call)) => call(py),
            Err(RecvTimeoutError::Disconnected) => {
                break Err(Error::Bug("a thread has ended without a result".into()));
            }
            Err(RecvTimeoutError::Timeout) => Ok(()),
        };
        if let Err(raised) = called.and_then(|()| tick(py, &progress, Some(show))) {
            progress.interrupt();
            if let Ok(Event::Done(Ok(_))) = wait(GRACE) {
                log::warn!("the work was interrupted too late, and is complete");
            }
            return logging::flush_log(py).and(Err(raised));
        }
    };
    logging::flush_log(py)?;
    outcome.map_err(|it| exception(py, it))
}
