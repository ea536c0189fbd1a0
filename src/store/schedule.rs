//! When a model file is verified: at once if that is quick, and else when the run has grown long beside it.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::parallel::lock;

/// How fast a file in the system's cache is mapped and checksummed.
const BYTES_PER_SECOND: f64 = 10e9;
/// A wait that nobody notices.
const UNNOTICED: Duration = Duration::from_millis(10);
/// Verifying may take one part in so many of the time for which a file has been open.
const PARTS: u32 = 20;

pub(super) struct Schedule {
    opened: Instant,
    /// How long verifying is likely to take, until it is done.
    cost: Mutex<Option<Duration>>,
}

impl Schedule {
    pub fn new(bytes: usize) -> Self {
        let cost = Duration::from_secs_f64(bytes as f64 / BYTES_PER_SECOND);
        Self { opened: Instant::now(), cost: Mutex::new(Some(cost)) }
    }

    pub fn done() -> Self {
        Self { opened: Instant::now(), cost: Mutex::new(None) }
    }

    /// `verify` may be given a deadline, and says whether it met that. After an error it is due again.
    pub fn run_if_due(&self, verify: impl FnOnce(Option<Instant>) -> Result<bool>) -> Result<()> {
        let mut pending = lock(&self.cost);
        let Some(cost) = *pending else { return Ok(()) };
        let allowance = self.opened.elapsed() / PARTS;
        let deadline = if cost <= UNNOTICED {
            None
        } else if cost <= allowance {
            Some(Instant::now() + 2 * allowance)
        } else {
            return Ok(());
        };
        // A slow disk misses the deadline. What it has read by then is cached for the next try.
        let is_done = verify(deadline)?;
        *pending = (!is_done).then_some(4 * allowance);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_due(schedule: &Schedule, finishes: bool) -> bool {
        let mut was_run = false;
        let verify = |_| {
            was_run = true;
            Ok(finishes)
        };
        schedule.run_if_due(verify).unwrap();
        was_run
    }

    #[test]
    fn a_small_file_is_verified_at_once_and_once_only() {
        let schedule = Schedule::new(30 << 20);
        assert!(is_due(&schedule, true));
        assert!(!is_due(&schedule, true));
    }

    #[test]
    fn a_large_file_waits_until_the_run_is_long() {
        assert!(!is_due(&Schedule::new(1 << 40), true));
        let schedule = Schedule::new(1 << 30);
        let schedule = Schedule { opened: schedule.opened - Duration::from_secs(10), ..schedule };
        assert!(is_due(&schedule, false));
        assert!(!is_due(&schedule, true), "a missed deadline puts off the next try");
        let schedule = Schedule { opened: schedule.opened - Duration::from_secs(40), ..schedule };
        assert!(is_due(&schedule, true));
    }
}
