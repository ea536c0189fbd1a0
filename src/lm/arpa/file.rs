//! An ARPA file being read: its header and unigrams at once, and the rest in blocks.

use std::fs::File;
use std::path::Path;

use super::lines::Block;
use super::spelling::{self, COMMENT};
use crate::corpus::{Lines, Options};
use crate::error::{Context, Error, Result, ensure};
use crate::lm::MAX_ORDER;
use crate::lm::preprocessing::vocabulary_kind::{VocabularyKind, WordList};
use crate::store::foreign_format;
use crate::text::{BEGIN, END, Interner, MARKS, Preprocessing, UNKNOWN};

/// A file that has this many lines other than comments before `\data\` is something else.
const MAX_PREAMBLE_LINES: usize = 1000;

#[derive(Clone, Copy)]
pub(super) struct Unigram {
    pub probability: f32,
    pub backoff: f32,
}

pub(crate) struct ArpaFile {
    pub name: String,
    /// The counts in the header, by order.
    pub ngrams: Vec<u64>,
    pub preprocessing: Option<Preprocessing>,
    pub(super) symbols: Interner,
    /// By id. Only a mark can be missing.
    pub(super) unigrams: Vec<Option<Unigram>>,
    /// Whether `<UNK>` is this file's spelling of `<unk>`.
    pub(super) capital_unknown: bool,
    /// The log probabilities above 0 so far.
    pub(super) clamped: u64,
    /// The unigram lines whose word was already listed.
    pub(super) repeated: u64,
    lines: Lines,
    /// The order of the section in hand.
    section: usize,
    /// Whether `\end\` has been seen.
    complete: bool,
}

impl ArpaFile {
    pub fn open(path: &Path) -> Result<Self> {
        let lines = Lines::open(&path.into(), &Options::default());
        Self::new(lines.with_context(|| not_a_model(&path.display().to_string(), None))?)
    }

    pub fn from_file(file: File, name: &Path) -> Result<Self> {
        Self::new(Lines::from_file(file, name.display().to_string()))
    }

    fn new(mut lines: Lines) -> Result<Self> {
        let name = lines.name.clone();
        let preprocessing = read_preamble(&mut lines)?;
        let symbols = Interner::new();
        let unigrams = vec![None; MARKS.len()];
        let mut file = Self {
            name,
            ngrams: Vec::new(),
            preprocessing,
            symbols,
            unigrams,
            capital_unknown: false,
            clamped: 0,
            repeated: 0,
            lines,
            section: 0,
            complete: false,
        };
        file.read_counts()?;
        file.read_unigrams()?;
        Ok(file)
    }

    fn read_counts(&mut self) -> Result<()> {
        while let Some(line) = self.lines.next()? {
            let text = String::from_utf8_lossy(line.bytes.trim_ascii());
            if text.starts_with('\\') && !self.ngrams.is_empty() {
                ensure!(text.eq_ignore_ascii_case("\\1-grams:"), line.bad("the first section should be \\1-grams:"));
                self.section = 1;
                return Ok(());
            } else if !text.is_empty() {
                let order = self.ngrams.len() + 1;
                let count = text
                    .strip_prefix("ngram")
                    .and_then(|rest| rest.split_once('='))
                    .filter(|(found, _)| found.trim().parse() == Ok(order));
                let count = count.and_then(|(_, count)| count.trim().parse().ok());
                self.ngrams.push(count.ok_or_else(|| line.bad(format_args!("this should read ngram {order}=COUNT")))?);
                ensure!(
                    order <= MAX_ORDER,
                    line.bad(format_args!("the order is over {MAX_ORDER}, which is the limit"))
                );
            }
        }
        return Err(Error::other(format_args!("{} is cut short in its header", self.name)));
    }

    fn read_unigrams(&mut self) -> Result<()> {
        let mut count = 0;
        let mut capitals = Vec::new();
        while self.section == 1
            && !self.complete
            && let Some(block) = self.next_block_of_section()?
        {
            let (lines, clamped) = block.parse(&self.name, |line| {
                let word = &line.text[line.words[0].clone()];
                let unigram = Unigram { probability: line.probability, backoff: line.backoff };
                let id = match MARKS.iter().position(|&mark| mark == word) {
                    Some(mark) => mark,
                    None if word == b"<UNK>" => return capitals.push(unigram),
                    None => self.symbols.intern(spelling::unescape(word)) as usize,
                };
                self.unigrams.resize(self.symbols.len(), None);
                let is_repeat = self.unigrams[id].is_some();
                self.repeated += u64::from(is_repeat);
                // KenLM finds a word's first entry, but keeps `<unk>` in a fixed place that each entry overwrites.
                if !is_repeat || id == UNKNOWN as usize {
                    self.unigrams[id] = Some(unigram);
                }
            })?;
            (count, self.clamped) = (count + lines, self.clamped + clamped);
        }
        self.repeated += capitals.len().saturating_sub(1) as u64;
        self.capital_unknown = !capitals.is_empty() && self.unigrams[UNKNOWN as usize].is_none();
        if self.capital_unknown {
            self.unigrams[UNKNOWN as usize] = capitals.last().copied();
        } else if let Some(&first) = capitals.first() {
            let id = self.symbols.intern(b"<UNK>");
            self.unigrams.resize(self.symbols.len(), None);
            self.unigrams[id as usize] = Some(first);
        }
        self.check_count(1, count)?;
        ensure!(count > 0, Error::other(format_args!("{} has no words", self.name)));
        Ok(())
    }

    /// How each word is spelled in this file, with its id.
    pub(super) fn spellings(&self) -> Vec<(Vec<u8>, u32)> {
        let spell = |id: u32| match self.symbols.symbol(id) {
            word if id > END && spelling::needs_escape(word) => [b"\\", word].concat(),
            word => word.to_vec(),
        };
        let present = (0..self.unigrams.len() as u32).filter(|&id| id <= BEGIN || self.unigrams[id as usize].is_some());
        let capital = if self.capital_unknown { Some(UNKNOWN) } else { self.symbols.find(b"<UNK>") };
        present.map(|id| (spell(id), id)).chain(capital.map(|id| (b"<UNK>".to_vec(), id))).collect()
    }

    /// The next lines of any section above the unigrams.
    pub(super) fn next_block(&mut self) -> Result<Option<Block>> {
        loop {
            let section = self.section;
            match self.next_block_of_section()? {
                None if self.section != section => {}
                block => return Ok(block),
            }
        }
    }

    /// At the end of a section, reads the line that opens the next and returns nothing.
    fn next_block_of_section(&mut self) -> Result<Option<Block>> {
        if self.complete {
            return Ok(None);
        }
        let first_line = self.lines.number + 1;
        if let Some(text) = self.lines.block_until(b'\\')? {
            return Ok(Some(Block { order: self.section, first_line, text }));
        }
        let Some(line) = self.lines.next()? else { return Ok(None) };
        let text = String::from_utf8_lossy(line.bytes.trim_ascii()).to_lowercase();
        self.complete = text == "\\end\\";
        if !self.complete && line.bytes.ends_with(b"\n") {
            let order = text.strip_prefix('\\').and_then(|text| text.strip_suffix("-grams:")?.parse().ok());
            let order = order.filter(|order| (self.section + 1..=self.ngrams.len()).contains(order));
            self.section = order.ok_or_else(|| {
                line.bad(format_args!(
                    "the header announces {} order(s), and this is not the next section",
                    self.ngrams.len()
                ))
            })?;
        }
        Ok(None)
    }

    pub(super) fn check_count(&self, order: usize, found: u64) -> Result<()> {
        let name = &self.name;
        let expected = self.ngrams[order - 1];
        let cause = if self.complete || order < self.section { "" } else { "; the file is cut short" };
        ensure!(
            found == expected,
            Error::other(format_args!(
                "{name}: the header announces {expected} {order}-grams, and the section \\{order}-grams: has {found}{cause}"
            ))
        );
        Ok(())
    }

    pub(super) fn check_complete(&self) -> Result<()> {
        ensure!(
            self.complete,
            Error::other(format_args!(
                "{} is cut short: \\end\\ does not follow the section \\{}-grams:",
                self.name, self.section
            ))
        );
        Ok(())
    }
}

impl WordList for ArpaFile {
    fn vocabulary_kind(&self) -> Option<VocabularyKind> {
        Some(VocabularyKind::of(self.symbols.ordinary()))
    }

    fn for_each_word(&self, visit: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.symbols.ordinary().for_each(visit);
        Ok(())
    }
}

fn not_a_model(name: &str, foreign_format: Option<&str>) -> String {
    let format = foreign_format.unwrap_or("not a model: neither a .gram file, nor ARPA, nor a KenLM binary");
    format!("{name} is {format}")
}

/// Reads up to `\data\`, and returns the preprocessing that the comments record.
fn read_preamble(lines: &mut Lines) -> Result<Option<Preprocessing>> {
    let format = foreign_format(lines.opening());
    let mut json = Vec::new();
    let mut others = 0;
    while others < MAX_PREAMBLE_LINES
        && let Some(line) = lines.next()?
    {
        let text = line.bytes.trim_ascii();
        if text.eq_ignore_ascii_case(b"\\data\\") {
            let preprocessing = (!json.is_empty()).then(|| serde_json::from_slice(&json)).transpose();
            return preprocessing
                .with_context(|| format!("{}: the preprocessing in its `{COMMENT}` lines cannot be read", lines.name));
        }
        // IRSTLM's intermediate and quantised files look like ARPA, but their numbers mean other things.
        ensure!(
            line.number > 1 || !(text == b"iARPA" || text.starts_with(b"qARPA")),
            line.bad("this is IRSTLM's own format; convert it with compile-lm --text=yes")
        );
        match text.strip_prefix(COMMENT.as_bytes()) {
            Some(part) => json.extend_from_slice(part),
            None => others += usize::from(!text.starts_with(b"#")),
        }
    }
    return Err(Error::other(not_a_model(&lines.name, format)));
}
