//! Runs work on threads of its own, while Python's thread feeds it text and listens for Ctrl-C.
//!
//! Each job has its own pool, because a forked process would inherit a shared one without its threads.

use std::num::NonZeroU16;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use super::exception;
use super::texts::Texts;
use crate::corpus::{Batch, Batches};
use crate::error::{Error, Result};
use crate::parallel::{INTERRUPT, MAX_THREADS, lock};

const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(20);
/// Python's lock can take 5 ms to get back, so the workers need some supply.
const BATCHES_IN_STOCK: usize = 64;

/// None means one per core.
pub type Threads = Option<NonZeroU16>;

/// Dropping it calls off whatever is left of the work, which then writes no file.
struct Job<T> {
    is_off: Arc<AtomicBool>,
    outcome: Mutex<Receiver<Result<T>>>,
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.is_off.store(true, Ordering::Relaxed);
    }
}

/// The next message, or nothing if its sender is gone.
fn receive<T: Send>(python: Python, inbox: &Mutex<Receiver<T>>) -> PyResult<Option<T>> {
    loop {
        python.check_signals()?;
        match python.detach(|| lock(inbox).recv_timeout(BETWEEN_SIGNAL_CHECKS)) {
            Err(RecvTimeoutError::Timeout) => {}
            other => return Ok(other.ok()),
        }
    }
}

impl<T: Send + 'static> Job<T> {
    fn start(threads: Threads, work: impl FnOnce() -> Result<T> + Send + 'static) -> PyResult<Self> {
        let is_off = Arc::new(AtomicBool::new(false));
        let (sender, outcome) = mpsc::channel();
        let flag = is_off.clone();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads.map_or(0, |threads| threads.get().min(MAX_THREADS).into()))
            .start_handler(move |_| INTERRUPT.with(|own| _ = own.set(flag.clone())))
            // Without a handler, a panic would abort the interpreter.
            .panic_handler(drop)
            .build();
        pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?.spawn(move || _ = sender.send(work()));
        Ok(Self { is_off, outcome: outcome.into() })
    }

    fn wait(self, python: Python) -> PyResult<T> {
        receive(python, &self.outcome)?.ok_or_else(|| PyRuntimeError::new_err("gramlet panicked"))?.map_err(exception)
    }
}

pub fn run<T: Send + 'static>(
    python: Python,
    threads: Threads,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<T> {
    Job::start(threads, work)?.wait(python)
}

/// The texts are read on this thread, to which an iterator such as a database cursor may be bound.
pub fn stream<T: Send + 'static>(
    python: Python,
    threads: Threads,
    batches: impl Iterator<Item = PyResult<Batch>>,
    work: impl FnOnce(Box<dyn Batches>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let (sender, stock) = mpsc::channel();
    let (acknowledge, taken) = mpsc::channel();
    // Only an explicit end counts as one, so that an exception cannot pass for a short corpus.
    let next = move || match stock.recv() {
        Ok(batch) => Option::map(batch, |batch| {
            _ = acknowledge.send(());
            Ok(batch)
        }),
        Err(_) => Some(Err(Error::interrupted())),
    };
    let job = Job::start(threads, || work(Box::new(std::iter::from_fn(next).fuse())))?;
    let taken = Mutex::new(taken);
    for (number, batch) in batches.enumerate() {
        python.check_signals()?;
        if sender.send(Some(batch?)).is_err() || number >= BATCHES_IN_STOCK && receive(python, &taken)?.is_none() {
            break;
        }
    }
    _ = sender.send(None);
    job.wait(python)
}

/// The figures that `work` gives for each batch, end to end, as the bytes of a NumPy array.
pub fn figures<'py, M: Clone + Send + Sync + 'static>(
    texts: &Bound<'py, PyAny>,
    threads: Threads,
    model: &M,
    work: impl Fn(&M, Box<dyn Batches>, usize) -> Result<Vec<f64>> + Send + Sync + 'static,
) -> PyResult<Bound<'py, pyo3::types::PyByteArray>> {
    let python = texts.py();
    let mut batches = Texts::new(texts)?.peekable();
    let first = batches.next().transpose()?;
    let figures = if batches.peek().is_none() {
        // One batch is not worth starting threads for.
        python.detach(|| work(model, Box::new(first.into_iter().map(Ok)), 1)).map_err(exception)?
    } else {
        let model = model.clone();
        let batches = first.into_iter().map(Ok).chain(batches);
        stream(python, threads, batches, move |corpus| work(&model, corpus, rayon::current_num_threads()))?
    };
    Ok(pyo3::types::PyByteArray::new(python, bytemuck::cast_slice(&figures)))
}
