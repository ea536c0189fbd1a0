//! An ARPA file as a source of n-grams: its unigrams at once, and the rest in blocks, on all threads.

use std::path::Path;

use super::lines::{Block, LineCounts};
use super::sections::{Sections, read_preamble};
use super::spelling;
use crate::corpus::{Lines, Options};
use crate::error::{Error, Message, Result, ensure};
use crate::lm::pipeline::source::{Consume, NgramBlock, ReadNgrams, Sink, Source, Weights};
use crate::lm::storage::WordId;
use crate::parallel;
use crate::text::{BEGIN, Deferred, Interner, MARKS, Resolve, UNKNOWN, WordIndex};

/// How some toolkits spell `<unk>`.
const CAPITAL_UNKNOWN: &[u8] = b"<UNK>";

/// Reads a file, compressed or not, as far as its unigrams.
pub(crate) fn open(path: &Path) -> Result<Source<'static>> {
    let mut lines = Lines::open(&path.into(), &Options::default())?;
    let preprocessing = read_preamble(&mut lines)?;
    let mut sections = Sections::new(lines)?;
    let unigrams = Unigrams::read(&mut sections)?;
    Ok(Source {
        name: sections.name().into(),
        preprocessing,
        counts: sections.counts.clone(),
        longer: Box::new(Longer {
            sections,
            spellings: unigrams.spellings(),
            repeated: unigrams.repeated,
            clamped: unigrams.clamped,
        }),
        symbols: unigrams.symbols,
        unigrams: unigrams.weights,
        unigram_order: unigrams.order,
    })
}

struct Unigrams {
    symbols: Interner,
    /// By id. Only a mark can be missing.
    weights: Vec<Option<Weights>>,
    /// The ids as they are first listed.
    order: Vec<u32>,
    /// What `<UNK>` stands for in this file: `<unk>` if that is missing, and else a word of its own.
    capital_unknown: Option<u32>,
    /// The lines whose word was already listed.
    repeated: u64,
    /// The log probabilities above 0.
    clamped: u64,
}

impl Unigrams {
    fn read(sections: &mut Sections) -> Result<Self> {
        let mut unigrams = Self {
            symbols: Interner::new(),
            weights: vec![None; MARKS.len()],
            order: Vec::new(),
            capital_unknown: None,
            repeated: 0,
            clamped: 0,
        };
        let mut lines = 0;
        let mut capitals = Vec::new();
        while let Some(block) = sections.next_unigrams()? {
            let counts = block.parse(sections.name(), |line| match &line.text[line.words[0].clone()] {
                CAPITAL_UNKNOWN => capitals.push(line.weights),
                word => unigrams.add(word, line.weights),
            })?;
            lines += counts.lines;
            unigrams.clamped += counts.clamped;
        }
        if !capitals.is_empty() {
            let is_the_mark = unigrams.weights[UNKNOWN as usize].is_none();
            let id = if is_the_mark { UNKNOWN } else { unigrams.symbols.intern(CAPITAL_UNKNOWN) };
            for weights in capitals {
                unigrams.set(id, weights);
            }
            unigrams.capital_unknown = Some(id);
        }
        sections.check_count(1, lines)?;
        ensure!(lines > 0, Error::corrupt_model(sections.name(), "has no words"));
        Ok(unigrams)
    }

    fn add(&mut self, word: &[u8], weights: Weights) {
        let id = match WordId::of_mark(word) {
            Some(mark) => mark.0,
            None => self.symbols.intern(spelling::unescape(word)),
        };
        self.set(id, weights);
    }

    fn set(&mut self, id: u32, weights: Weights) {
        self.weights.resize(self.symbols.len(), None);
        let slot = &mut self.weights[id as usize];
        self.repeated += u64::from(slot.is_some());
        if slot.is_none() {
            self.order.push(id);
        }
        // KenLM finds a word's first entry, but keeps `<unk>` in a fixed place that each entry overwrites.
        if slot.is_none() || id == UNKNOWN {
            *slot = Some(weights);
        }
    }

    /// How each word is spelled in this file, with its id.
    fn spellings(&self) -> Vec<(Vec<u8>, u32)> {
        // `<unk>` and `<s>` are added to a model that lacks them.
        let present = (0..self.weights.len() as u32).filter(|&id| id <= BEGIN || self.weights[id as usize].is_some());
        let capital = self.capital_unknown.or_else(|| self.symbols.find(CAPITAL_UNKNOWN));
        present
            .map(|id| (spelling::spell(&self.symbols, id), id))
            .chain(capital.map(|id| (CAPITAL_UNKNOWN.to_vec(), id)))
            .collect()
    }
}

/// The sections above the unigrams.
struct Longer {
    sections: Sections,
    spellings: Vec<(Vec<u8>, u32)>,
    repeated: u64,
    clamped: u64,
}

impl ReadNgrams for Longer {
    fn read(self: Box<Self>, ids: &[u32], sinks: &mut [&mut dyn Sink], consume: &mut Consume) -> Result<Vec<Message>> {
        let Self { mut sections, spellings, repeated, mut clamped } = *self;
        let name = sections.name().to_owned();
        // Ids are indexed plus one, so that 0 is a word that is not among the unigrams.
        let index = WordIndex::build(spellings.iter().map(|(spelling, id)| (&spelling[..], ids[*id as usize] + 1)));
        let mut lines_by_order = vec![0; sections.counts.len()];
        let mut orphans = 0;
        parallel::in_order(
            std::iter::from_fn(|| sections.next_block().transpose()),
            sinks,
            |sink, block| read_block(block, &name, WordIndex(&index), *sink),
            |(ngrams, counts)| {
                lines_by_order[ngrams.order - 1] += counts.lines;
                clamped += counts.clamped;
                orphans += counts.lines - ngrams.weights.len() as u64;
                consume(ngrams)
            },
        )?;
        for (order, &lines) in (1..).zip(&lines_by_order).skip(1) {
            sections.check_count(order, lines)?;
        }
        sections.check_complete()?;

        let findings = [
            (repeated, "unigrams repeat a word; as in KenLM, its first entry counts, or for <unk> its last"),
            (clamped, "log probabilities are above 0, and are taken as 0"),
            (
                orphans,
                "n-grams have a word that is not among the unigrams, so no text can match them; they are left out",
            ),
        ];
        let findings = findings.into_iter().filter(|&(count, _)| count > 0);
        Ok(findings.map(|(count, what)| Message::new(format_args!("{name}: {count} {what}"))).collect())
    }
}

/// Leaves out the n-grams with a word that is not among the unigrams.
fn read_block(block: Block, name: &str, index: WordIndex, sink: &mut dyn Sink) -> Result<(NgramBlock, LineCounts)> {
    let order = block.order;
    let mut vocabulary = Deferred::new(index);
    let mut words = Vec::with_capacity(block.text.len() / 6);
    let mut weights = Vec::with_capacity(block.text.len() / 16);
    // The quick look-up pads words with zeros.
    let has_nul = memchr::memchr(0, &block.text).is_some();
    let lines = block.parse(name, |line| {
        for word in line.words {
            if has_nul {
                words.push(vocabulary.id(&line.text[word.clone()]));
            } else {
                vocabulary.push_word(&line.text[word.start..], word.len(), &mut words);
            }
        }
        weights.push(line.weights);
    })?;
    vocabulary.settle(&mut words);

    if words.contains(&0) {
        let ngrams = words.chunks_exact(order).zip(weights).filter(|(words, _)| !words.contains(&0));
        let (known, their_weights): (Vec<_>, _) = ngrams.unzip();
        weights = their_weights;
        words = known.concat();
    }
    for word in &mut words {
        *word -= 1;
    }
    sink.add(order, &words, &weights);
    Ok((NgramBlock { order, words, weights }, lines))
}
