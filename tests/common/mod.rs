//! What the test files share: running programs, seeded text, and a plain reading of ARPA.
#![allow(dead_code, reason = "the library's benchmark uses only a part")]

mod outside;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

#[allow(unused_imports, reason = "the library's benchmark uses only a part")]
pub use outside::*;
use proptest::test_runner::{Config, RngSeed};

pub const GRAMLET: &str = env!("CARGO_BIN_EXE_gramlet");

/// Keys of a neural member that learns [`labelled`] in a moment.
pub const TINY_NETWORK: &str =
    "embedding = 8\nhidden = 16\ntraining = { learning-rate = 0.02, most-epochs = 8, dropout = 0.1 }";

/// Quick, repeatable property tests.
pub fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 200, ..Config::default() }
}

pub fn example(name: &str) -> String {
    format!("{}/examples/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// A temporary folder in which commands run. Commands are split at spaces.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn files(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(self.0.path())
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// `< FILE` at the end of a line gives standard input.
    pub fn command(&self, program: &str, line: &str) -> Command {
        let (arguments, stdin) = line.split_once("< ").map_or((line, Stdio::null()), |(arguments, file)| {
            (arguments, fs::File::open(self.path(file)).unwrap().into())
        });
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).stdin(stdin);
        command
    }

    pub fn attempt(&self, line: &str) -> Output {
        self.command(GRAMLET, line).output().unwrap()
    }

    /// The standard output of a program that must succeed.
    #[track_caller]
    pub fn peer(&self, program: &str, line: &str) -> String {
        let output = self.command(program, line).output().unwrap();
        assert!(output.status.success(), "{program} {line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.peer(GRAMLET, line)
    }

    /// What a command that must succeed writes to standard error.
    #[track_caller]
    pub fn messages(&self, line: &str) -> String {
        let output = self.attempt(line);
        let messages = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{line}: {messages}");
        messages
    }

    #[track_caller]
    pub fn rows(&self, line: &str) -> Table {
        Table::parse(&self.run(line))
    }

    /// Asserts that a command exits with 1 and a message that has all these parts.
    #[track_caller]
    pub fn refuses(&self, line: &str, parts: &[&str]) {
        let output = self.attempt(line);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{line}: {message}");
        assert!(parts.iter().all(|part| message.contains(part)), "{line}: {message:?} lacks one of {parts:?}");
    }
}

#[derive(Debug, PartialEq)]
pub struct Table(pub Vec<Vec<String>>);

impl Table {
    pub fn parse(text: &str) -> Self {
        Self(text.lines().map(|line| line.split('\t').map(String::from).collect()).collect())
    }

    #[track_caller]
    pub fn column(&self, name: &str) -> Vec<&str> {
        let index = self.0[0]
            .iter()
            .position(|header| header == name)
            .unwrap_or_else(|| panic!("no {name} in {:?}", self.0[0]));
        self.0[1..].iter().map(|row| &*row[index]).collect()
    }

    #[track_caller]
    pub fn numbers(&self, name: &str) -> Vec<f64> {
        self.column(name).iter().map(|number| number.parse().unwrap()).collect()
    }
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "item {index} is {found}, not {expected}");
    }
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }
}

/// Lines of made-up words with skewed frequencies and some habits of word order.
pub fn prose(seed: u64, lines: usize, words: usize) -> String {
    let mut random = Random(seed);
    let mut text = String::new();
    for _ in 0..lines {
        let mut word = 0;
        for position in 0..random.below(14) {
            let rank = (words as f64).powf(random.below(1 << 20) as f64 / f64::from(1 << 20)) as usize;
            word = if random.below(3) == 0 { (word * 7 + 1) % words } else { rank };
            text.extend((position > 0).then_some(' '));
            text.extend(
                std::iter::successors(Some(word + 19), |rest| (*rest >= 19).then_some(rest / 19))
                    .map(|digit| char::from(b'a' + (digit % 19) as u8)),
            );
        }
        text.push('\n');
    }
    text
}

/// An ARPA file as a map, scored by the textbook rule.
pub struct Arpa {
    /// Log probability and back-off.
    pub ngrams: HashMap<String, (f64, f64)>,
}

impl Arpa {
    pub fn parse(text: &str) -> Self {
        let entry = |line: &str| {
            let mut fields = line.split('\t');
            let probability = fields.next()?.parse().ok()?;
            let words = fields.next()?;
            Some((words.into(), (probability, fields.next().map_or(0.0, |backoff| backoff.parse().unwrap()))))
        };
        Self { ngrams: text.lines().filter_map(entry).collect() }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.ngrams.keys().map(String::as_str).filter(|ngram| !ngram.contains(' '))
    }

    /// The log probability of the last word after the others.
    pub fn last(&self, words: &[&str]) -> f64 {
        match self.ngrams.get(&words.join(" ")) {
            Some(&(probability, _)) => probability,
            None if words.len() == 1 => -100.0,
            None => {
                self.ngrams.get(&words[..words.len() - 1].join(" ")).map_or(0.0, |entry| entry.1)
                    + self.last(&words[1..])
            }
        }
    }

    /// `<s>`, and the words of a line as the model knows them.
    pub fn context<'a>(&self, line: &'a str) -> Vec<&'a str> {
        let known = line.split_whitespace().map(|word| if self.ngrams.contains_key(word) { word } else { "<unk>" });
        ["<s>"].into_iter().chain(known).collect()
    }

    /// Each word but `<s>`, with its log probability after a context.
    pub fn distribution(&self, context: &[&str]) -> Vec<(&str, f64)> {
        self.words().filter(|&word| word != "<s>").map(|word| (word, self.last(&[context, &[word]].concat()))).collect()
    }

    #[track_caller]
    pub fn assert_normalised(&self) {
        let listed = self.ngrams.keys().map(|ngram| Vec::from_iter(ngram.split(' ')));
        let contexts = std::collections::BTreeSet::from_iter(listed.map(|words| words[..words.len() - 1].to_vec()));
        for context in contexts {
            let total: f64 = self.distribution(&context).iter().map(|&(_, log10)| 10_f64.powf(log10)).sum();
            assert!((total - 1.0).abs() < 1e-4, "after {context:?}, the sum is {total}");
        }
    }

    pub fn sentence(&self, line: &str) -> f64 {
        let words = [self.context(line), vec!["</s>"]].concat();
        (2..=words.len()).map(|end| self.last(&words[end.saturating_sub(21)..end])).sum()
    }

    pub fn sentences(&self, text: &str) -> Vec<f64> {
        text.lines().map(|line| self.sentence(line)).collect()
    }

    #[track_caller]
    pub fn assert_same(&self, other: &Self, tolerance: f64) {
        assert_eq!(self.ngrams.len(), other.ngrams.len());
        for (ngram, ours) in &self.ngrams {
            let theirs = other.ngrams.get(ngram).unwrap_or_else(|| panic!("only one has {ngram:?}"));
            assert!(
                (ours.0 - theirs.0).abs() <= tolerance && (ours.1 - theirs.1).abs() <= tolerance,
                "{ngram:?}: {ours:?} and {theirs:?}"
            );
        }
    }
}

/// Text with a space between characters, and `<sp>` between words.
pub fn spaced_out(text: &str) -> String {
    let spell = |word: &str| word.chars().map(String::from).collect::<Vec<_>>().join(" ");
    text.lines().map(|line| line.split_whitespace().map(spell).collect::<Vec<_>>().join(" <sp> ") + "\n").collect()
}

/// A table in which each class has some words of its own.
pub fn labelled(seed: u64, classes: usize, documents: usize) -> String {
    let text = prose(seed, documents, 300);
    let mut random = Random(seed);
    let row = |(index, line): (usize, &str)| {
        format!("c{0}\tg{1}\t{line} own{0}x{2}\n", index % classes, index / classes % 3, random.below(3))
    };
    "label\tgenre\ttext\n".to_owned() + &text.lines().enumerate().map(row).collect::<String>()
}
