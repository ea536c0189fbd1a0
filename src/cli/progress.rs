//! Lines of progress. They show on a terminal only, and vanish when dropped.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::classify::Progress;
use crate::parallel::lock;

static LINES: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub fn spinner(template: &str) -> ProgressBar {
    if !std::io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let progress = LINES.add(ProgressBar::new_spinner().with_style(style));
    progress.enable_steady_tick(Duration::from_millis(120));
    progress
}

/// Shows a bar for each network that is in the middle of an epoch.
pub fn epoch_bars() -> impl Fn(Progress) + Send + Sync {
    let bars = Mutex::new(HashMap::new());
    move |Progress { task, epoch, done, total }| {
        let mut bars = lock(&bars);
        let new = || spinner("{msg} {wide_bar} {pos}/{len}").with_message(format!("{task}, epoch {epoch}"));
        let bar = bars.entry(task.to_owned()).or_insert_with(new);
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        if done == total {
            bars.remove(task);
        }
    }
}
