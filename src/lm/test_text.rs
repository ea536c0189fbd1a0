//! Seeded text for unit tests.

use itertools::Itertools;

/// Lines of made-up words, drawn from so many with skewed frequencies.
pub(super) fn sentences(seed: u64, lines: usize, words: u32) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut line =
        |_| (0..random.u32(..14)).map(|_| format!("w{}", f64::from(words).powf(random.f64()) as u32)).join(" ");
    (0..lines).map(&mut line).collect()
}
