//! Finished models, one per class, to a tree of contexts.

use std::sync::Arc;

use itertools::Itertools;

use super::assemble::{Assembler, Flaw, IMPLIED, MIN_CLASS_WEIGHT, Path, RecordLayout};
use super::counts::ModelCounts;
use super::packed::{bits_for, with_limbs};
use super::sort::{Scatter, Shards, Sorter};
use super::source::{self, Sink, Source, Weights};
use super::tree::{Node, Successor, Tree};
use crate::error::{Message, Result};
use crate::parallel;
use crate::store::{Scratch, SpillBuffer};
use crate::text::{BEGIN, Interner, UNKNOWN};

const MAX_SHARDS: usize = 512;

/// How finished models are read.
#[derive(Clone, Debug)]
pub struct ImportSettings {
    /// The log probability of `<unk>` in a model that lacks it.
    pub unknown: f32,
}

impl Default for ImportSettings {
    fn default() -> Self {
        Self { unknown: -100.0 }
    }
}

pub(crate) struct Imported {
    pub tree: Tree<Assembler>,
    /// The vocabulary of all classes.
    pub symbols: Interner,
    pub warnings: Vec<Message>,
}

pub(crate) fn import(mut sources: Vec<Source>, settings: &ImportSettings, scratch: &Arc<Scratch>) -> Result<Imported> {
    let vocabularies = sources.iter_mut().map(|source| std::mem::replace(&mut source.symbols, Interner::new()));
    let (symbols, renumberings) = Interner::merge(vocabularies.collect());
    for source in &mut sources {
        source.unigrams[UNKNOWN as usize].get_or_insert(Weights { log10: settings.unknown, backoff: 0.0 });
        source.unigrams[BEGIN as usize].get_or_insert(Weights::ADDED_BEGIN);
    }
    let order = sources.iter().map(|source| source.counts.len()).max().unwrap_or(1);
    let layout =
        RecordLayout { order, word_bits: bits_for(symbols.len() + 1), class_bits: bits_for(sources.len() - 1) };
    let assembler = Assembler {
        layout,
        symbols: symbols.len(),
        classes: sources.len(),
        root: root(&sources, &renumberings, symbols.len()),
        takes_shares: false,
    };
    let workers = scratch.workers(32 * symbols.len() + (4 << 20));
    let importer = Importer {
        shards: Shards::new(&stored_frequencies(&sources, &assembler), MAX_SHARDS, workers, scratch),
        assembler,
        names: sources.iter().map(|source| source.name.clone()).collect(),
        symbols: &symbols,
        workers,
        scratch,
    };
    let (tree, warnings) = with_limbs!(layout.bits(), W => importer.run::<W>(sources, &renumberings))?;
    Ok(Imported { tree, symbols, warnings })
}

/// With several classes, a word that a class lacks gets that class's probability for `<unk>`.
fn root(sources: &[Source], renumberings: &[Vec<u32>], symbols: usize) -> Node {
    let has_classes = sources.len() > 1;
    let log10 = |unigram: Weights| if has_classes { unigram.log10.max(MIN_CLASS_WEIGHT) } else { unigram.log10 };
    let mut root = Node::default();
    for ((source, ids), class) in sources.iter().zip(renumberings).zip(0..) {
        let unseen = source.unigrams[UNKNOWN as usize].filter(|_| has_classes).map_or(0.0, log10);
        root.backoffs.push((class, unseen));
        for (unigram, &word) in source.unigrams.iter().zip(ids) {
            if let Some(probability) = unigram.map(log10) {
                let weight = probability - unseen;
                root.successors.push(Successor { word, class, weight, probability, suffix: 0, listed: true });
            }
        }
    }
    root.successors.sort_unstable_by_key(|successor| (successor.word, successor.class));
    root.index_successors(symbols);
    root
}

/// A guess at the records that each stored word will open. Most n-grams have two.
fn stored_frequencies(sources: &[Source], assembler: &Assembler) -> Vec<u64> {
    let ngrams: f64 = sources.iter().flat_map(|source| &source.counts).map(|&count| count as f64).sum();
    let records_per_class = 2.0 * ngrams.min(1e15) / sources.len() as f64;
    let unigrams =
        assembler.root.successors.iter().map(|unigram| (unigram.word, unigram.word + 1, unigram.probability));
    source::frequencies(unigrams, assembler.symbols + 1, records_per_class)
}

struct Importer<'a> {
    assembler: Assembler,
    /// Over stored words, which are ids plus one.
    shards: Shards,
    /// By class.
    names: Vec<String>,
    symbols: &'a Interner,
    workers: usize,
    scratch: &'a Arc<Scratch>,
}

/// Turns one class's n-grams into records.
struct RecordSink<'a, 's, const W: usize> {
    scatter: &'a mut Scatter<'s, W>,
    layout: RecordLayout,
    class: u32,
    /// That of the class's own model, whose top n-grams have no back-off.
    top_order: usize,
}

impl<const W: usize> Sink for RecordSink<'_, '_, W> {
    fn add(&mut self, order: usize, words: &[u32], weights: &[Weights]) {
        for (words, weights) in words.chunks_exact(order).zip(weights) {
            let backoff = if order < self.top_order { weights.backoff } else { 0.0 };
            let bits = [weights.log10.to_bits(), backoff.to_bits()];
            self.layout.records(words, self.class, bits, |record| self.scatter.push(record));
        }
    }
}

/// What one pass over sorted records finds. Lists are by length of context, less one.
struct Survey {
    /// The n-grams that follow contexts of each length.
    ngrams: Vec<u64>,
    /// How many contexts end in each word.
    contexts: Vec<Vec<u32>>,
    has_gaps: bool,
}

impl Survey {
    fn new(order: usize, words: usize) -> Self {
        Self { ngrams: vec![0; order - 1], contexts: vec![vec![0; words]; order - 1], has_gaps: false }
    }

    /// Adds the next shard.
    fn append(&mut self, mut shard: Self) {
        self.has_gaps |= shard.has_gaps;
        for level in 0..self.ngrams.len() {
            self.ngrams[level] += shard.ngrams[level];
            self.contexts[level].append(&mut shard.contexts[level]);
        }
    }
}

/// What one thread needs for a survey.
struct Surveyor<'a, 's, const W: usize> {
    sorter: Sorter<W>,
    path: Path,
    /// Takes the n-grams that others imply.
    implied: &'a mut Scatter<'s, W>,
}

impl Importer<'_> {
    fn run<const W: usize>(
        self,
        sources: Vec<Source>,
        renumberings: &[Vec<u32>],
    ) -> Result<(Tree<Assembler>, Vec<Message>)> {
        let mut scatters = self.scatters::<W>();
        let mut warnings = Vec::new();
        for ((source, ids), class) in sources.into_iter().zip(renumberings).zip(0..) {
            warnings.extend(self.read(source, class, ids, &mut scatters)?);
        }
        let (sorted, survey) = self.sort::<W>(Scatter::gather(scatters)?)?;
        Ok((self.into_tree(sorted, survey)?, warnings))
    }

    fn scatters<const W: usize>(&self) -> Vec<Scatter<'_, W>> {
        (0..self.workers).map(|_| Scatter::new(&self.shards, self.assembler.layout.word_bits, self.scratch)).collect()
    }

    /// `ids` turns the source's own ids into those of all classes. Returns warnings.
    fn read<const W: usize>(
        &self,
        source: Source,
        class: u32,
        ids: &[u32],
        scatters: &mut [Scatter<W>],
    ) -> Result<Vec<Message>> {
        let layout = self.assembler.layout;
        let top_order = source.counts.len();
        let mut sinks =
            scatters.iter_mut().map(|scatter| RecordSink { scatter, layout, class, top_order }).collect_vec();
        for (unigram, &word) in source.unigrams.iter().zip(ids) {
            if let Some(weights) = *unigram {
                sinks[0].add(1, &[word], &[weights]);
            }
        }
        let mut sinks = sinks.iter_mut().map(|sink| sink as &mut dyn Sink).collect_vec();
        source.longer.read(ids, &mut sinks, &mut |_| Ok(()))
    }

    /// Sorts each shard, and adds the contexts and suffixes that pruning left out.
    fn sort<const W: usize>(&self, mut shards: Vec<Vec<SpillBuffer>>) -> Result<(Vec<SpillBuffer>, Survey)> {
        loop {
            let mut implied = self.scatters::<W>();
            let (sorted, survey) = self.survey(shards, &mut implied)?;
            if !survey.has_gaps {
                return Ok((sorted, survey));
            }
            shards = Scatter::gather(implied)?;
            for (shard, listed) in shards.iter_mut().zip(sorted) {
                shard.push(listed);
            }
        }
    }

    fn survey<const W: usize>(
        &self,
        shards: Vec<Vec<SpillBuffer>>,
        implied: &mut [Scatter<W>],
    ) -> Result<(Vec<SpillBuffer>, Survey)> {
        let new_surveyor =
            |implied| Surveyor { sorter: Sorter::new(self.workers, self.scratch), path: Path::default(), implied };
        let mut survey = Survey::new(self.assembler.layout.order, 0);
        let mut sorted = Vec::new();
        parallel::in_order(
            shards.into_iter().enumerate().map(Ok),
            &mut implied.iter_mut().map(new_surveyor).collect_vec(),
            |surveyor, (shard, buffers)| self.survey_shard(surveyor, shard, buffers),
            |(records, part)| {
                sorted.push(records);
                survey.append(part);
                Ok(())
            },
        )?;
        Ok((sorted, survey))
    }

    fn survey_shard<const W: usize>(
        &self,
        surveyor: &mut Surveyor<W>,
        shard: usize,
        buffers: Vec<SpillBuffer>,
    ) -> Result<(SpillBuffer, Survey)> {
        let sorted = surveyor.sorter.sort_to_buffer(&buffers)?;
        drop(buffers);
        let layout = self.assembler.layout;
        let words = self.words(shard);
        let mut survey = Survey::new(layout.order, words.len());
        let mut conflict = None;
        let visit = |length: usize, last_word: u32, node: &Node| {
            let level = length - 1;
            survey.ngrams[level] += node.distinct_words();
            survey.contexts[level][(last_word - words.start) as usize] += 1;
        };
        let report = |flaw| match flaw {
            Flaw::Conflict { words, class } => conflict = Some((words, class)),
            Flaw::Gap { words, class } => {
                survey.has_gaps = true;
                for part in (2..words.len()).flat_map(|length| words.windows(length)) {
                    layout.records(part, class, [IMPLIED; 2], |record| surveyor.implied.push(record));
                }
            }
        };
        self.assembler.read::<W>(&sorted, &mut surveyor.path, visit, report)?;
        if let Some((words, class)) = conflict {
            return Err(Source::conflict(&self.names[class as usize], &self.symbols.spell(&words, false)));
        }
        Ok((sorted, survey))
    }

    /// The ids of the words in which a shard's contexts end.
    fn words(&self, shard: usize) -> std::ops::Range<u32> {
        let stored = self.shards.words(shard);
        stored.start.saturating_sub(1)..stored.end - 1
    }

    fn into_tree(self, sorted: Vec<SpillBuffer>, survey: Survey) -> Result<Tree<Assembler>> {
        let ngrams = std::iter::once(self.assembler.root.distinct_words()).chain(survey.ngrams).collect();
        Ok(Tree {
            counts: ModelCounts::new(self.assembler.symbols, ngrams, survey.contexts)?,
            classes: self.assembler.classes,
            shards: sorted.into_iter().enumerate().map(|(shard, records)| (self.words(shard).start, records)).collect(),
            walk: self.assembler,
            workers: self.workers,
        })
    }
}
