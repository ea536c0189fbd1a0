//! ARPA files, one per class, to a tree of contexts.

use std::sync::Arc;

use itertools::Itertools;

use super::file::{ArpaFile, Unigram};
use crate::error::{Error, Result};
use crate::lm::pipeline::assemble::{Flaw, IMPLIED, Imported, LOWEST_CLASS_WEIGHT, Layout, Path};
use crate::lm::pipeline::counts::NgramCounts;
use crate::lm::pipeline::packed::{bits_for, with_limbs};
use crate::lm::pipeline::quantise::Centres;
use crate::lm::pipeline::sort::{Scatter, Shards, Sorter};
use crate::lm::pipeline::tree::{Node, Successor, Tree};
use crate::parallel;
use crate::store::{Scratch, SpillBuffer};
use crate::text::{BEGIN, Deferred, Interner, Resolve, UNKNOWN, WordIndex};

const MAX_SHARDS: usize = 512;

/// How ARPA files are read.
#[derive(Clone, Debug)]
pub struct ImportSettings {
    /// The log probability of `<unk>` in a model that lacks it.
    pub unknown: f32,
    /// Rounds probabilities and back-offs above the unigrams to so many bits, as KenLM's quantised
    /// tries do. The file gets no smaller.
    pub quantise: Option<(u8, u8)>,
}

impl Default for ImportSettings {
    fn default() -> Self {
        Self { unknown: -100.0, quantise: None }
    }
}

/// Also returns the vocabulary of all classes, and warnings.
pub(crate) fn import(
    mut files: Vec<ArpaFile>,
    settings: &ImportSettings,
    scratch: &Arc<Scratch>,
) -> Result<(Tree<Imported>, Interner, Vec<String>)> {
    let spellings: Vec<_> = files.iter().map(ArpaFile::spellings).collect();
    let (symbols, renumberings) =
        Interner::merge(files.iter_mut().map(|file| std::mem::replace(&mut file.symbols, Interner::new())).collect());
    for file in &mut files {
        file.unigrams[UNKNOWN as usize].get_or_insert(Unigram { probability: settings.unknown, backoff: 0.0 });
        file.unigrams[BEGIN as usize].get_or_insert(Unigram { probability: -99.0, backoff: 0.0 });
    }
    let order = files.iter().map(|file| file.ngrams.len()).max().unwrap_or(1);
    let layout = Layout { order, word_bits: bits_for(symbols.len() + 1), class_bits: bits_for(files.len() - 1) };
    let centres = (0..order).map(|_| Default::default()).collect();
    let walk = Imported {
        layout,
        symbols: symbols.len(),
        classes: files.len(),
        root: root(&files, &renumberings, symbols.len()),
        centres,
    };
    let workers = scratch.workers(32 * symbols.len() + (4 << 20));
    let shards = Shards::new(&frequencies(&files, &walk), MAX_SHARDS, workers, scratch);
    let importer = Importer { walk, shards, workers, scratch };
    let mut warnings = Vec::new();
    let tree = with_limbs!(layout.bits(), W => {
        let mut scatters = importer.scatters::<W>();
        for (class, (file, (spellings, ids))) in files.iter_mut().zip(spellings.into_iter().zip(&renumberings)).enumerate() {
            warnings.extend(importer.read(file, class as u32, &spellings, ids, &mut scatters)?);
        }
        let names = files.into_iter().map(|file| file.name).collect_vec();
        let describe = |words: &[u32], class: u32| {
            let words = words.iter().map(|&word| String::from_utf8_lossy(symbols.symbol(word))).join(" ");
            format!("{}: the n-gram {words:?} is listed twice, with different weights", names[class as usize])
        };
        let buffers = Scatter::gather(scatters)?;
        importer.assemble::<W>(buffers, settings, describe)?
    });
    Ok((tree, symbols, warnings))
}

/// With several classes, a word that a class lacks gets that class's probability for `<unk>`.
fn root(files: &[ArpaFile], renumberings: &[Vec<u32>], symbols: usize) -> Node {
    let mut root = Node::default();
    for ((file, ids), class) in files.iter().zip(renumberings).zip(0..) {
        let bounded = |unigram: &Unigram| {
            if files.len() > 1 { unigram.probability.max(LOWEST_CLASS_WEIGHT) } else { unigram.probability }
        };
        let unseen = file.unigrams[UNKNOWN as usize].as_ref().filter(|_| files.len() > 1).map_or(0.0, bounded);
        root.backoffs.push((class, unseen));
        for (probability, &word) in
            file.unigrams.iter().zip(ids).filter_map(|(unigram, word)| Some((bounded(unigram.as_ref()?), word)))
        {
            root.successors.push(Successor {
                word,
                class,
                weight: probability - unseen,
                probability,
                suffix: 0,
                listed: true,
            });
        }
    }
    root.successors.sort_unstable_by_key(|successor| (successor.word, successor.class));
    root.index_successors(symbols);
    root
}

/// A guess at the records that each stored word will open.
fn frequencies(files: &[ArpaFile], walk: &Imported) -> Vec<u64> {
    let records = 2.0 * files.iter().flat_map(|file| &file.ngrams).map(|&count| count as f64).sum::<f64>().min(1e15)
        / files.len() as f64;
    let mut frequencies = vec![0; walk.symbols + 1];
    for successor in walk.root.successors.iter().filter(|successor| successor.word != BEGIN) {
        frequencies[successor.word as usize + 1] +=
            1 + (records * 10_f64.powf(successor.probability.into())).min(1e9) as u64;
    }
    frequencies
}

struct Importer<'a> {
    walk: Imported,
    /// Over stored words, which are ids plus one.
    shards: Shards,
    workers: usize,
    scratch: &'a Arc<Scratch>,
}

/// What one pass over the sorted records finds.
#[derive(Default)]
struct Survey {
    /// By length of context, from 1.
    ngrams: Vec<u64>,
    contexts: Vec<Vec<u32>>,
    /// By order, the probabilities and the back-offs, if they are to be quantised.
    weights: Vec<[Vec<f32>; 2]>,
    has_gaps: bool,
}

impl Importer<'_> {
    fn scatters<const W: usize>(&self) -> Vec<Scatter<'_, W>> {
        (0..self.workers).map(|_| Scatter::new(&self.shards, self.walk.layout.word_bits, self.scratch)).collect()
    }

    /// Reads the rest of one file. `ids` turns its own ids into those of all classes.
    fn read<const W: usize>(
        &self,
        file: &mut ArpaFile,
        class: u32,
        spellings: &[(Vec<u8>, u32)],
        ids: &[u32],
        scatters: &mut [Scatter<W>],
    ) -> Result<Vec<String>> {
        let layout = self.walk.layout;
        let name = file.name.clone();
        let top = file.ngrams.len();
        for (unigram, &word) in file.unigrams.iter().zip(ids) {
            let backoff = unigram.map(|unigram| if top > 1 { unigram.backoff.to_bits() } else { 0 });
            if let Some(backoff) = backoff {
                layout.records(&[word], class, 0, backoff, |record| scatters[0].push(record));
            }
        }
        // Ids are stored plus one, so that 0 is a word that is not among the unigrams.
        let index = WordIndex::build(spellings.iter().map(|(spelling, id)| (&spelling[..], ids[*id as usize] + 1)));
        let mut counts = vec![0; top + 1];
        let mut clamped = file.clamped;
        let mut orphans = 0;
        parallel::in_order(
            std::iter::from_fn(|| file.next_block().transpose()),
            scatters,
            |scatter, block| {
                let order = block.order;
                let mut vocabulary = Deferred::new(WordIndex(&index));
                let mut words = Vec::with_capacity(block.text.len() / 6);
                let mut weights = Vec::with_capacity(block.text.len() / 16);
                let has_nul = memchr::memchr(0, &block.text).is_some();
                let (lines, clamped) = block.parse(&name, |line| {
                    for word in line.words {
                        if has_nul {
                            words.push(vocabulary.id(&line.text[word.clone()]));
                        } else {
                            vocabulary.push_word(&line.text[word.start..], word.len(), &mut words);
                        }
                    }
                    weights.push((line.probability.to_bits(), if order < top { line.backoff.to_bits() } else { 0 }));
                })?;
                vocabulary.settle(&mut words);
                let mut orphans = 0;
                for (words, (probability, backoff)) in words.chunks_exact_mut(order).zip(weights) {
                    if words.iter().fold(false, |orphan, &word| orphan | (word == 0)) {
                        orphans += 1;
                        continue;
                    }
                    for word in words.iter_mut() {
                        *word -= 1;
                    }
                    layout.records(words, class, probability, backoff, |record| scatter.push(record));
                }
                Ok((order, lines, clamped, orphans))
            },
            |(order, lines, more_clamped, more_orphans)| {
                counts[order] += lines;
                (clamped, orphans) = (clamped + more_clamped, orphans + more_orphans);
                Ok(())
            },
        )?;
        (2..=top).try_for_each(|order| file.check_count(order, counts[order]))?;
        file.check_complete()?;
        let warnings = [
            (file.repeated, "unigrams repeat a word; as in KenLM, its first entry counts, or for <unk> its last"),
            (clamped, "log probabilities are above 0, and are taken as 0"),
            (
                orphans,
                "n-grams have a word that is not among the unigrams, so no text can match them; they are left out",
            ),
        ];
        Ok(warnings
            .into_iter()
            .filter(|&(count, _)| count > 0)
            .map(|(count, what)| format!("{name}: {count} {what}"))
            .collect())
    }

    /// Sorts the records, and adds the contexts and suffixes that pruning left out.
    fn assemble<const W: usize>(
        mut self,
        mut buffers: Vec<Vec<SpillBuffer>>,
        settings: &ImportSettings,
        conflict: impl Fn(&[u32], u32) -> String + Sync,
    ) -> Result<Tree<Imported>> {
        let (sorted, survey) = loop {
            let mut scatters = self.scatters::<W>();
            let (sorted, survey) = self.survey(buffers, &mut scatters, settings.quantise.is_some(), &conflict)?;
            if !survey.has_gaps {
                break (sorted, survey);
            }
            buffers = Scatter::gather(scatters)?;
            for (implied, listed) in buffers.iter_mut().zip(sorted) {
                implied.push(listed);
            }
        };
        if let Some((probability_bits, backoff_bits)) = settings.quantise {
            // Two codes are set aside for a back-off of 0.
            let bins = [1 << probability_bits, (1_usize << backoff_bits).saturating_sub(2)];
            for (centres, [probabilities, backoffs]) in self.walk.centres.iter_mut().zip(survey.weights).skip(1) {
                *centres = [Centres::new(probabilities, bins[0]), Centres::new(backoffs, bins[1])];
            }
        }
        let ngrams = std::iter::once(distinct_words(&self.walk.root)).chain(survey.ngrams).collect();
        let shards = sorted
            .into_iter()
            .enumerate()
            .map(|(shard, buffer)| (self.shards.words(shard).start.saturating_sub(1), buffer))
            .collect();
        Ok(Tree {
            counts: NgramCounts::new(self.walk.symbols, ngrams, survey.contexts)?,
            classes: self.walk.classes,
            walk: self.walk,
            shards,
            workers: self.workers,
        })
    }

    fn survey<const W: usize>(
        &self,
        buffers: Vec<Vec<SpillBuffer>>,
        scatters: &mut [Scatter<W>],
        keep_weights: bool,
        conflict: &(impl Fn(&[u32], u32) -> String + Sync),
    ) -> Result<(Vec<SpillBuffer>, Survey)> {
        let layout = self.walk.layout;
        let new_survey = |words: usize| Survey {
            ngrams: vec![0; layout.order - 1],
            contexts: vec![vec![0; words]; layout.order - 1],
            weights: vec![Default::default(); layout.order],
            has_gaps: false,
        };
        let mut all = new_survey(0);
        let mut sorted = Vec::new();
        parallel::in_order(
            buffers.into_iter().enumerate().map(Ok),
            &mut scatters
                .iter_mut()
                .map(|scatter| (scatter, Sorter::<W>::new(self.workers, self.scratch), Path::default()))
                .collect_vec(),
            |(scatter, sorter, path), (shard, buffers)| {
                let stored = self.shards.words(shard);
                let words = stored.start.saturating_sub(1)..stored.end - 1;
                let buffer = sorter.sort_to_buffer(&buffers)?;
                let mut survey = new_survey(words.len());
                let mut has_gaps = false;
                let mut clash = None;
                drop(buffers);
                let visit = |length: usize, last_word: u32, node: &Node| {
                    survey.ngrams[length - 1] += distinct_words(node);
                    survey.contexts[length - 1][(last_word - words.start) as usize] += 1;
                    if keep_weights {
                        survey.weights[length][0].extend(node.successors.iter().map(|successor| successor.probability));
                        survey.weights[length - 1][1].extend(
                            node.backoffs.iter().map(|&(_, backoff)| backoff).filter(|&backoff| backoff != 0.0),
                        );
                    }
                };
                self.walk.read::<W>(&buffer, path, visit, |flaw| match flaw {
                    Flaw::Conflict(words, class) => clash = Some(conflict(&words, class)),
                    Flaw::Gap(words, class) => {
                        has_gaps = true;
                        for part in (2..words.len()).flat_map(|length| words.windows(length)) {
                            layout.records(part, class, IMPLIED, IMPLIED, |record| scatter.push(record));
                        }
                    }
                })?;
                if let Some(message) = clash {
                    return Err(Error::other(message));
                }
                Ok((buffer, Survey { has_gaps, ..survey }))
            },
            |(buffer, part)| {
                sorted.push(buffer);
                all.has_gaps |= part.has_gaps;
                for (all, part) in all.ngrams.iter_mut().zip(part.ngrams) {
                    *all += part;
                }
                for (all, part) in all.contexts.iter_mut().zip(part.contexts) {
                    all.extend(part);
                }
                for (all, part) in all.weights.as_flattened_mut().iter_mut().zip(part.weights.into_flattened()) {
                    all.extend(part);
                }
                Ok(())
            },
        )?;
        Ok((sorted, all))
    }
}

fn distinct_words(node: &Node) -> u64 {
    node.successors.chunk_by(|a, b| a.word == b.word).count() as u64
}
