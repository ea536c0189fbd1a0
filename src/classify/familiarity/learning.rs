//! Filling the filters, and measuring each held-out text against those of the other folds.

use itertools::{Itertools, izip};

use super::known::{DocumentSymbols, FilterLayout};
use super::norms::{Norms, Observation};
use super::{Parameters, SavedFamiliarity, Source};
use crate::classify::Dataset;
use crate::classify::caution::{Cases, Caution, Circumstances};
use crate::classify::fitting::folds::HoldOut;
use crate::corpus::{Batch, Batches};
use crate::error::Result;
use crate::learn::argmax;
use crate::lm::Encoded;
use crate::parallel;
use crate::resources::View;
use crate::store::ModelWriter;
use crate::text::{Encoder, Hashed, Preprocessing};

/// More of a class's text would only make its filter too large for the cache.
const MAX_CLASS_BYTES: usize = 1 << 17;
/// So that one long document does not stand for its class.
const MAX_DOCUMENT_CHARACTERS: usize = 1 << 14;

/// A classifier's logits less the prior, for the texts that were held out of it: by text, and then by class.
pub(in crate::classify) struct HeldOutEvidence {
    pub documents: Vec<f64>,
    /// Empty if some member cannot score excerpts.
    pub excerpts: Vec<f64>,
    pub log_prior: Vec<f64>,
}

impl SavedFamiliarity {
    /// `data` is what `hold_out` divides. `tables` says how each fused table reads a text.
    pub fn learn(
        data: &Dataset,
        hold_out: &HoldOut,
        evidence: &HeldOutEvidence,
        tables: &[Preprocessing],
        file: &ModelWriter,
    ) -> Result<Self> {
        let (characters, character_source) = reading(View::Char, tables);
        let (words, word_source) = reading(View::Word, tables);
        let readings = [characters, words];
        let filters = FoldFilters::new(data, hold_out, &readings)?;

        let classes = data.labels.len();
        let mut winners = [&evidence.documents, &evidence.excerpts].map(|scores| scores.chunks(classes).map(argmax));
        let [mut documents, mut excerpts] = [Vec::new(), Vec::new()];
        for fold in hold_out.used_folds() {
            let others = filters.without(Some(fold));
            let observer = Observer { readings: &readings, layout: &filters.layout, filters: &others };
            let scored = hold_out.scored_in(fold, data);
            documents.extend(observer.observe(scored.batches(), &mut winners[0])?);
            excerpts.extend(observer.observe(hold_out.excerpt_batches(hold_out.excerpts_of(fold)), &mut winners[1])?);
        }

        let (norms, fits) = Norms::new(&documents, &evidence.documents);
        let circumstances = |observation: &Observation, fit| Circumstances { length: observation.length, fit };
        let documents = izip!(&documents, fits).map(|(document, fit)| circumstances(document, fit)).collect_vec();
        let excerpts = excerpts.iter().map(|excerpt| circumstances(excerpt, norms.fit(excerpt))).collect_vec();
        let caution = Caution::new(
            Cases { circumstances: &documents, evidence: &evidence.documents },
            Cases { circumstances: &excerpts, evidence: &evidence.excerpts },
            &hold_out.excerpts.iter().map(|excerpt| excerpt.class).collect_vec(),
            &evidence.log_prior,
        );
        Ok(Self {
            sources: [character_source, word_source],
            filters: file.section(&filters.without(None))?,
            parameters: file.value(&Parameters { layout: filters.layout, norms, caution })?,
        })
    }
}

/// Reads text as a fused table does, if one has this view.
fn reading(view: View, tables: &[Preprocessing]) -> (Preprocessing, Source) {
    let lowercased = view.preprocessing(true);
    let tables = tables.iter().enumerate().filter(|(_, reading)| reading.unit == lowercased.unit);
    match tables.min_by_key(|(_, reading)| !reading.lowercase) {
        Some((index, reading)) => (Preprocessing { distinct: false, ..reading.clone() }, Source::Table(index)),
        None => (lowercased.clone(), Source::Own(lowercased)),
    }
}

/// One thread's means of reading documents as characters and as words.
struct SymbolReader([(Encoder<Hashed>, Encoded); 2]);

impl SymbolReader {
    fn new(readings: &[Preprocessing; 2]) -> Self {
        Self(readings.each_ref().map(|reading| (Encoder::new(reading, Hashed), Encoded::default())))
    }

    fn read(&mut self, batch: &Batch) -> impl Iterator<Item = DocumentSymbols<'_>> {
        for (encoder, text) in &mut self.0 {
            text.fill(encoder, batch.texts());
        }
        let [(_, characters), (_, words)] = &self.0;
        (0..batch.len())
            .map(|index| DocumentSymbols { characters: characters.document(index), words: words.document(index) })
    }
}

/// The filters of each fold's own documents. Those of several folds are their union.
struct FoldFilters {
    layout: FilterLayout,
    by_fold: Vec<Vec<u64>>,
}

impl FoldFilters {
    fn new(data: &Dataset, hold_out: &HoldOut, readings: &[Preprocessing; 2]) -> Result<Self> {
        let mut sizes = vec![0; data.labels.len()];
        let mut chosen = Vec::new();
        // In the order of the fingerprints, so that the order of the input changes nothing.
        for (index, metadata) in data.metadata.iter().enumerate().sorted_by_key(|(_, metadata)| metadata.fingerprint) {
            let size = &mut sizes[usize::from(metadata.class)];
            if *size < MAX_CLASS_BYTES {
                *size += MAX_DOCUMENT_CHARACTERS.min(metadata.bytes as usize);
                chosen.push(index);
            }
        }
        chosen.sort_unstable();

        let sample = data.select(|index, _| chosen.binary_search(&index).is_ok());
        let layout = FilterLayout::new(characters_by_class(&sample, readings)?.into_iter());
        let folds = 1 + usize::from(hold_out.folds.iter().copied().max().unwrap_or(0));
        let mut by_fold = vec![vec![0; layout.blocks()]; folds];
        let find_keys = |reader: &mut SymbolReader, batch: Batch| {
            let indices = batch.lines_and_texts().map(|(line, _)| chosen[line as usize]);
            let keys = reader.read(&batch).map(|text| text.keys(MAX_DOCUMENT_CHARACTERS).collect_vec());
            Ok(indices.zip(keys).collect_vec())
        };
        let insert = |documents: Vec<(usize, Vec<u64>)>| {
            for (index, keys) in documents {
                layout.insert(
                    &mut by_fold[usize::from(hold_out.folds[index])],
                    data.metadata[index].class.into(),
                    &keys,
                );
            }
            Ok(())
        };
        parallel::in_order(
            sample.batches(),
            &mut parallel::per_thread(|| SymbolReader::new(readings)),
            find_keys,
            insert,
        )?;
        Ok(Self { layout, by_fold })
    }

    fn without(&self, held_out: Option<u16>) -> Vec<u64> {
        let mut union = vec![0; self.layout.blocks()];
        for (blocks, _) in self.by_fold.iter().zip(0..).filter(|&(_, fold)| Some(fold) != held_out) {
            for (all, block) in union.iter_mut().zip(blocks) {
                *all |= block;
            }
        }
        union
    }
}

/// How many characters each class's filter will be given.
fn characters_by_class(sample: &Dataset, readings: &[Preprocessing; 2]) -> Result<Vec<usize>> {
    let measure = |reader: &mut SymbolReader, batch: Batch| Ok(reader.read(&batch).map(|text| text.len()).collect());
    let lengths = parallel::concat(sample.batches(), || SymbolReader::new(readings), measure)?;
    let mut counts = vec![0; sample.labels.len()];
    for (metadata, length) in sample.metadata.iter().zip(lengths) {
        counts[usize::from(metadata.class)] += length.min(MAX_DOCUMENT_CHARACTERS);
    }
    Ok(counts)
}

struct Observer<'a> {
    readings: &'a [Preprocessing; 2],
    layout: &'a FilterLayout,
    filters: &'a [u64],
}

impl Observer<'_> {
    /// Observes each text under the next of the `winners`, for as long as there are any.
    fn observe(
        &self,
        corpus: impl Batches,
        winners: &mut (impl Iterator<Item = usize> + Send),
    ) -> Result<Vec<Observation>> {
        let with_winners = corpus.map_ok(|batch| (winners.by_ref().take(batch.len()).collect_vec(), batch));
        parallel::concat(
            with_winners,
            || SymbolReader::new(self.readings),
            |reader, (classes, batch)| {
                let texts = classes.into_iter().zip(reader.read(&batch));
                Ok(texts.map(|(class, text)| Observation::new(self.layout, self.filters, class, text)).collect())
            },
        )
    }
}
