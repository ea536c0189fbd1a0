//! Timing whole processes, and printing the comparison.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use gramlet::corpus::{Corpus, Document, Options};

#[derive(Clone, Copy)]
pub struct Measure {
    pub seconds: f64,
    megabytes: f64,
    runs: usize,
}

impl Measure {
    /// A time that a peer took itself.
    pub fn of_seconds(seconds: f64) -> Self {
        Self { seconds, megabytes: f64::NAN, runs: 1 }
    }

    /// Two commands, one after the other.
    pub fn then(self, next: Self) -> Self {
        Self {
            seconds: self.seconds + next.seconds,
            megabytes: self.megabytes.max(next.megabytes),
            runs: self.runs.min(next.runs),
        }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { seconds: self.seconds * factor, ..self }
    }
}

/// A folder in which shell commands run, with this build of gramlet first on the path.
pub struct Bench {
    folder: tempfile::TempDir,
    runs: usize,
    patience: f64,
}

impl Bench {
    pub fn new(runs: usize, patience: f64) -> Result<Self> {
        println!(
            "| Work | gramlet, s | Peer, s | Speed-up | Peak MB, gramlet / peer | Runs | Check |\n|---|---|---|---|---|---|---|"
        );
        Ok(Self { folder: tempfile::tempdir()?, runs, patience })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn megabytes(&self, name: &str) -> Result<f64> {
        Ok(self.path(name).metadata()?.len() as f64 / 1e6)
    }

    /// The standard output of a command.
    pub fn run(&self, script: &str) -> Result<String> {
        let ours = Path::new(env!("CARGO_BIN_EXE_gramlet")).parent().context("gramlet has a folder")?;
        let path = format!("{}:{}", ours.display(), std::env::var("PATH")?);
        let output =
            Command::new("sh").args(["-ec", script]).current_dir(self.folder.path()).env("PATH", path).output()?;
        ensure!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Medians for several commands, which take turns so that they share any change in the machine's speed.
    pub fn time<const N: usize>(&self, scripts: [&str; N]) -> Result<[Measure; N]> {
        self.run("sync")?;
        let mut samples = [const { (Vec::new(), Vec::new()) }; N];
        for round in 0.. {
            let mut ran = false;
            for (script, (seconds, megabytes)) in scripts.iter().zip(&mut samples) {
                // Very short commands are noisy, and cheap to repeat.
                let spent: f64 = seconds.iter().sum();
                if round == 0 || spent < self.patience && round < self.runs || spent < 0.3 {
                    fs::write(self.path("script"), script)?;
                    let start = Instant::now();
                    self.run("exec time -f %M -o peak sh -e script >/dev/null")?;
                    seconds.push(start.elapsed().as_secs_f64());
                    megabytes.push(fs::read_to_string(self.path("peak"))?.trim().parse::<f64>()? * 1.024e-3);
                    ran = true;
                }
            }
            if !ran {
                break;
            }
        }
        Ok(samples.map(|(seconds, megabytes)| Measure {
            runs: seconds.len(),
            seconds: median(seconds),
            megabytes: median(megabytes),
        }))
    }

    /// Writes a file with a line for each document of a corpus.
    pub fn prepare(
        &self,
        corpus: &Path,
        options: &Options,
        name: &str,
        mut line: impl FnMut(&Document, &str) -> String,
    ) -> Result<()> {
        let mut file = BufWriter::new(File::create(self.path(name))?);
        for batch in Corpus::open([corpus], options.clone())? {
            for document in batch?.documents() {
                writeln!(file, "{}", line(&document, str::from_utf8(document.text)?))?;
            }
        }
        Ok(file.flush()?)
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
}

pub fn report(work: &str, ours: Measure, theirs: Measure, check: &str) {
    let digits = if ours.seconds < 0.1 { 4 } else { 2 };
    println!(
        "| {work} | {:.digits$} | {:.digits$} | {:.1}x | {:.0} / {:.0} | {} / {} | {check} |",
        ours.seconds,
        theirs.seconds,
        theirs.seconds / ours.seconds,
        ours.megabytes,
        theirs.megabytes,
        ours.runs,
        theirs.runs
    );
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\0', '\t', '\n', '\x0B', '\x0C', '\r', ' ']).filter(|word| !word.is_empty())
}

/// Characters as KenLM needs them: with spaces between, and `<sp>` between words.
pub fn spaced_out(text: &str) -> String {
    let mut spaced = String::new();
    for word in words(text) {
        spaced += if spaced.is_empty() { "" } else { "<sp> " };
        for character in word.chars() {
            spaced.extend([character, ' ']);
        }
    }
    spaced
}
