//! Parallel work whose results come out in input order.

mod lanes;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

pub(crate) use self::lanes::{Lane, Turns, in_lanes};
use crate::error::{Error, Result, ensure};

/// The most threads that a pool may be given.
#[cfg(feature = "cli")]
pub(crate) const MAX_THREADS: u16 = 1024;
/// Results that may wait for a slower predecessor, per worker.
const BACKLOG_PER_WORKER: usize = 8;

thread_local! {
    /// Set on the threads of a pool whose work can be called off.
    pub(crate) static INTERRUPT: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() };
}

/// Fails if the work of this thread's pool has been called off.
pub(crate) fn check_interrupt() -> Result<()> {
    ensure!(!INTERRUPT.with(|flag| flag.get().is_some_and(|flag| flag.load(Ordering::Relaxed))), Error::interrupted());
    Ok(())
}

/// Runs jobs that use rayon themselves, never more at once than there are threads.
pub(crate) fn run_all(jobs: Vec<impl FnOnce() -> Result<()> + Send>) -> Result<()> {
    let workers = rayon::current_num_threads().min(jobs.len());
    let waiting = Mutex::new(jobs.into_iter());
    (0..workers)
        .into_par_iter()
        .try_for_each(|_| std::iter::from_fn(|| lock(&waiting).next()).try_for_each(|job| job()))
}

/// Locks a mutex. Poison is ignored because the panic that caused it is already on its way out.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on each item, on one thread per element of `states`, and gives the results to
/// `consume` in the order of `source`. The first error in that order ends the run.
///
/// Workers block while they wait their turn, so the three closures must not use rayon themselves.
pub(crate) fn in_order<I, S: Send, R: Send>(
    source: impl Iterator<Item = Result<I>> + Send,
    states: &mut [S],
    work: impl Fn(&mut S, I) -> Result<R> + Sync,
    consume: impl FnMut(R) -> Result<()> + Send,
) -> Result<()> {
    let source = Mutex::new(source.fuse().enumerate());
    let queue = Queue {
        backlog: Mutex::new(Backlog { waiting: BTreeMap::new(), next: 0, stopped: false, outcome: Ok(()) }),
        moved: Condvar::new(),
        consume: Mutex::new(consume),
        max_waiting: BACKLOG_PER_WORKER * states.len(),
    };
    let run = |state: &mut S| {
        let _guard = StopOnPanic(&queue);
        loop {
            let Some((index, item)) = lock(&source).next() else { break };
            if !queue.submit(index, check_interrupt().and(item).and_then(|item| work(state, item))) {
                break;
            }
        }
    };
    on_each_thread(states, run);
    std::mem::replace(&mut lock(&queue.backlog).outcome, Ok(()))
}

/// With one state, rayon is left alone.
fn on_each_thread<S: Send>(states: &mut [S], run: impl Fn(&mut S) + Sync) {
    match states {
        [only] => run(only),
        _ => rayon::scope(|scope| {
            for state in states {
                scope.spawn(|_| run(state));
            }
        }),
    }
}

/// Runs `work` on each item with one state per thread, and joins the results in order.
pub(crate) fn concat<I, S: Send, T: Send>(
    source: impl Iterator<Item = Result<I>> + Send,
    state: impl FnMut() -> S,
    work: impl Fn(&mut S, I) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    concat_on(&mut per_thread(state), source, work)
}

/// The same with these states. With one, rayon is left alone.
pub(crate) fn concat_on<I, S: Send, T: Send>(
    states: &mut [S],
    source: impl Iterator<Item = Result<I>> + Send,
    work: impl Fn(&mut S, I) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let mut all = Vec::new();
    in_order(source, states, work, |part| {
        all.extend(part);
        Ok(())
    })?;
    Ok(all)
}

/// One state for each thread of the current rayon pool.
pub(crate) fn per_thread<S>(state: impl FnMut() -> S) -> Vec<S> {
    std::iter::repeat_with(state).take(rayon::current_num_threads()).collect()
}

/// The results that wait for their turn.
struct Backlog<R> {
    waiting: BTreeMap<usize, Result<R>>,
    next: usize,
    stopped: bool,
    outcome: Result<()>,
}

struct Queue<R, C> {
    backlog: Mutex<Backlog<R>>,
    moved: Condvar,
    consume: Mutex<C>,
    max_waiting: usize,
}

impl<R, C: FnMut(R) -> Result<()>> Queue<R, C> {
    /// Hands in a result and consumes all that are due. Returns whether to go on.
    fn submit(&self, index: usize, result: Result<R>) -> bool {
        let failed = result.is_err();
        let mut backlog = lock(&self.backlog);
        backlog.waiting.insert(index, result);
        // `next` moves only after its result is consumed, so one worker at a time gets in here.
        while let Backlog { waiting, next, stopped: false, .. } = &mut *backlog
            && let Some(due) = waiting.remove(next)
        {
            drop(backlog);
            let outcome = due.and_then(&mut *lock(&self.consume));
            backlog = lock(&self.backlog);
            backlog.next += 1;
            backlog.stopped |= outcome.is_err();
            backlog.outcome = outcome;
            self.moved.notify_all();
        }
        while !backlog.stopped && backlog.waiting.len() >= self.max_waiting {
            backlog = self.moved.wait(backlog).unwrap_or_else(PoisonError::into_inner);
        }
        !(failed || backlog.stopped)
    }
}

/// Releases the other workers, who would wait for ever for a result that a panic took away.
struct StopOnPanic<'a, R, C>(&'a Queue<R, C>);

impl<R, C> Drop for StopOnPanic<'_, R, C> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(&self.0.backlog).stopped = true;
            self.0.moved.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_order_and_stops_at_the_first_error() {
        let mut seen = Vec::new();
        let outcome = in_order(
            (0..5000).map(Ok),
            &mut [(); 4],
            |(), item| if item < 3000 { Ok(item) } else { Err(Error::other(format_args!("item {item}"))) },
            |item| {
                seen.push(item);
                Ok(())
            },
        );
        assert_eq!(outcome.unwrap_err().to_string(), "item 3000");
        assert_eq!(seen, (0..3000).collect::<Vec<_>>());
    }
}
