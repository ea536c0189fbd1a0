//! Several streams of work at once, each read and consumed in its own order.
//!
//! A free worker turns to the oldest lane that it can do something for. It opens another only if there is none, so a few
//! workers share one lane, and many read and write side by side.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, PoisonError};

use super::{check_interrupt, lock, on_each_thread};
use crate::error::Result;

/// A lane is not read while its results take this much room.
const MAX_WAITING_BYTES: usize = 8 << 20;

/// A stream of items, and what takes their results. Making one must be quick, since all workers wait for it.
pub(crate) struct Lane<'a, I, R> {
    pub source: Source<'a, I>,
    pub sink: Sink<'a, R>,
}

type Source<'a, I> = Box<dyn Iterator<Item = Result<I>> + Send + 'a>;
type Sink<'a, R> = Box<dyn FnMut(R) -> Result<()> + Send + 'a>;

/// When a lane's results are consumed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Turns {
    AtOnce,
    /// After those of all lanes before it.
    InOrder,
}

/// Runs `work` on each item, on one thread per element of `states`. It gives a result and the bytes that this holds. After an error
/// the lanes before it are finished, so the first error in their order is returned.
///
/// Workers block while they wait, so nothing here may use rayon itself.
pub(crate) fn in_lanes<'a, I, S: Send, R: Send>(
    unopened: impl Iterator<Item = Lane<'a, I, R>> + Send + 'a,
    turns: Turns,
    states: &mut [S],
    work: impl Fn(&mut S, I) -> Result<(R, usize)> + Sync,
) -> Result<()> {
    let board = Board {
        unopened: Box::new(unopened.fuse().enumerate()),
        open: VecDeque::new(),
        max_open: states.len(),
        turns,
        outcome: Ok(()),
    };
    let shared = Shared { board: Mutex::new(board), changed: Condvar::new() };
    on_each_thread(states, |state| {
        let _guard = StopOnPanic(&shared);
        while let Some((lane, task)) = shared.next_task() {
            match task {
                Task::Read(index, mut source) => {
                    let item = check_interrupt().and_then(|()| source.next().transpose());
                    if matches!(item, Ok(Some(_))) {
                        shared.update(|board| board.with_lane(lane, |open| open.source = Some(source)));
                    }
                    let result = item.and_then(|item| item.map(|item| work(state, item)).transpose());
                    shared.update(|board| board.with_lane(lane, |open| open.add(index, result)));
                }
                Task::Consume(result, mut sink) => {
                    let has_more = result.and_then(|result| result.map(|(result, _)| sink(result)).transpose());
                    shared.update(|board| match has_more {
                        Ok(Some(())) => board.with_lane(lane, |open| open.sink = Some(sink)),
                        Ok(None) => board.open.retain(|open| open.number != lane),
                        Err(error) if board.open.iter().any(|open| open.number == lane) => {
                            board.give_up_from(lane);
                            board.outcome = Err(error);
                        }
                        Err(_) => {}
                    });
                }
            }
        }
    });
    std::mem::replace(&mut lock(&shared.board).outcome, Ok(()))
}

/// A result with its bytes, or nothing at the end of a lane.
type SizedResult<R> = Result<Option<(R, usize)>>;

/// Whoever has a task holds the lane's source or sink, so no other worker can use that.
enum Task<'a, I, R> {
    Read(usize, Source<'a, I>),
    Consume(SizedResult<R>, Sink<'a, R>),
}

struct OpenLane<'a, I, R> {
    number: usize,
    source: Option<Source<'a, I>>,
    sink: Option<Sink<'a, R>>,
    items_read: usize,
    items_consumed: usize,
    waiting: BTreeMap<usize, SizedResult<R>>,
    waiting_bytes: usize,
}

impl<'a, I, R> OpenLane<'a, I, R> {
    fn bytes_of(result: &SizedResult<R>) -> usize {
        size_of_val(result) + if let Ok(Some((_, bytes))) = result { *bytes } else { 0 }
    }

    fn add(&mut self, index: usize, result: SizedResult<R>) {
        self.waiting_bytes += Self::bytes_of(&result);
        self.waiting.insert(index, result);
    }

    fn task_of_consuming(&mut self) -> Option<(usize, Task<'a, I, R>)> {
        let sink = self.sink.take_if(|_| self.waiting.contains_key(&self.items_consumed))?;
        let result = self.waiting.remove(&self.items_consumed)?;
        self.items_consumed += 1;
        self.waiting_bytes -= Self::bytes_of(&result);
        Some((self.number, Task::Consume(result, sink)))
    }

    fn task_of_reading(&mut self) -> Option<(usize, Task<'a, I, R>)> {
        let source = self.source.take_if(|_| self.waiting_bytes < MAX_WAITING_BYTES)?;
        self.items_read += 1;
        Some((self.number, Task::Read(self.items_read - 1, source)))
    }
}

struct Board<'a, I, R> {
    unopened: Box<dyn Iterator<Item = (usize, Lane<'a, I, R>)> + Send + 'a>,
    /// The oldest first.
    open: VecDeque<OpenLane<'a, I, R>>,
    max_open: usize,
    turns: Turns,
    outcome: Result<()>,
}

impl<'a, I, R> Board<'a, I, R> {
    fn take_task(&mut self) -> Option<(usize, Task<'a, I, R>)> {
        let due = if self.turns == Turns::InOrder { 1 } else { self.open.len() };
        let consuming = self.open.iter_mut().take(due).find_map(OpenLane::task_of_consuming);
        consuming.or_else(|| self.open.iter_mut().find_map(OpenLane::task_of_reading)).or_else(|| self.open_lane())
    }

    fn open_lane(&mut self) -> Option<(usize, Task<'a, I, R>)> {
        if self.open.len() >= self.max_open {
            return None;
        }
        let (number, Lane { source, sink }) = self.unopened.next()?;
        self.open.push_back(OpenLane {
            number,
            source: Some(source),
            sink: Some(sink),
            items_read: 0,
            items_consumed: 0,
            waiting: BTreeMap::new(),
            waiting_bytes: 0,
        });
        self.open.back_mut()?.task_of_reading()
    }

    /// Does nothing if the lane has been given up.
    fn with_lane(&mut self, number: usize, change: impl FnOnce(&mut OpenLane<'a, I, R>)) {
        if let Some(lane) = self.open.iter_mut().find(|lane| lane.number == number) {
            change(lane);
        }
    }

    fn give_up_from(&mut self, number: usize) {
        self.open.retain(|lane| lane.number < number);
        self.max_open = 0;
    }
}

struct Shared<'a, I, R> {
    board: Mutex<Board<'a, I, R>>,
    changed: Condvar,
}

impl<'a, I, R> Shared<'a, I, R> {
    /// Waits for a task, and gives it after the number of its lane. Nothing when all is done.
    fn next_task(&self) -> Option<(usize, Task<'a, I, R>)> {
        let mut board = lock(&self.board);
        loop {
            let task = board.take_task();
            if task.is_some() || board.open.is_empty() {
                return task;
            }
            board = self.changed.wait(board).unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn update(&self, change: impl FnOnce(&mut Board<'a, I, R>)) {
        change(&mut lock(&self.board));
        self.changed.notify_all();
    }
}

/// Releases the other workers, who would wait for ever for a result that a panic took away.
struct StopOnPanic<'s, 'a, I, R>(&'s Shared<'a, I, R>);

impl<I, R> Drop for StopOnPanic<'_, '_, I, R> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.update(|board| board.give_up_from(0));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::error::Error;

    /// Lanes of 300 numbers, which count on from each other. Returns what was consumed.
    fn run(turns: Turns, bad: &[usize]) -> (Vec<usize>, Result<()>) {
        let seen = Mutex::new(Vec::new());
        let lane = |number: usize| Lane {
            source: Box::new((300 * number..300 * (number + 1)).map(Ok)),
            sink: Box::new(|item| {
                lock(&seen).push(item);
                Ok(())
            }),
        };
        let work = |_: &mut (), item| if bad.contains(&item) { Err(Error::other(item)) } else { Ok((item, 1 << 20)) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        let outcome = pool.install(|| in_lanes((0..20).map(lane), turns, &mut [(); 4], work));
        (seen.into_inner().unwrap(), outcome)
    }

    #[test]
    fn lanes_in_order_are_one_stream_up_to_the_first_error() {
        assert_eq!(run(Turns::InOrder, &[]).0, Vec::from_iter(0..6000));
        let (seen, outcome) = run(Turns::InOrder, &[2999, 3000]);
        assert_eq!((seen, outcome.unwrap_err().to_string()), (Vec::from_iter(0..2999), "2999".into()));
    }

    #[test]
    fn lanes_at_once_keep_their_own_order_and_those_before_an_error_are_finished() {
        let (mut seen, outcome) = run(Turns::AtOnce, &[2999, 3000]);
        seen.sort_by_key(|item| item / 300);
        assert_eq!(seen[..2999], Vec::from_iter(0..2999));
        assert_eq!(outcome.unwrap_err().to_string(), "2999");
    }

    #[test]
    fn sources_are_read_at_the_same_time() {
        let all_reading = Barrier::new(3);
        let leaders = Mutex::new(0);
        let lane = |_| Lane {
            source: Box::new(std::iter::once_with(|| Ok(all_reading.wait().is_leader()))),
            sink: Box::new(|is_leader| {
                *lock(&leaders) += u32::from(is_leader);
                Ok(())
            }),
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        pool.install(|| in_lanes((0..3).map(lane), Turns::InOrder, &mut [(); 3], |(), item: bool| Ok((item, 0))))
            .unwrap();
        assert_eq!(*lock(&leaders), 1);
    }
}
