//! Members that are sums over n-grams are added, each with its weight, into one table for each way of reading a text.
//! Those tables then give their evidence, in a fraction of the time that the members would take one by one.

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::attribution::{Attribution, add_weighted};
use super::{Member, MemberScorer, SavedMember, WeightedNgram};
use crate::classify::Dataset;
use crate::corpus::Batch;
use crate::error::{Result, ensure};
use crate::fused::{Growth, SavedTable, Table, TableBuilder, TableScorer, Terms};
use crate::lm::Encoded;
use crate::store::{ModelFile, ModelWriter, Section};
use crate::text::{Interner, Preprocessing, Spans};

/// The tables' part of the manifest.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SavedFusion {
    /// The indices of the members whose evidence the tables give.
    pub members: Vec<usize>,
    pub tables: Vec<SavedTable>,
    /// By class, what those members add to every document. Empty if there are none.
    biases: Vec<f64>,
}

impl SavedFusion {
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// How each table reads a text.
    pub fn readings(&self) -> impl Iterator<Item = &Preprocessing> {
        self.tables.iter().map(|table| &table.preprocessing)
    }
}

/// Takes terms from a member: an n-gram, a class, and a weight on the scale of the member's evidence.
pub(crate) type AddTerm<'a> = dyn FnMut(&[u32], u16, f32) + Send + 'a;

/// The tables while members are added to them.
pub(crate) struct Fusion<'a> {
    data: &'a Dataset,
    /// The index of the member in hand, and its weight.
    member: (usize, f64),
    members: Vec<usize>,
    tables: Vec<TableBuilder>,
    biases: Vec<f64>,
    /// Whether members also save what only describes them: their language models and their top n-grams.
    pub has_extras: bool,
}

impl<'a> Fusion<'a> {
    pub fn new(data: &'a Dataset, has_extras: bool) -> Self {
        let biases = vec![0.0; data.labels.len()];
        Self { data, member: (0, 1.0), members: Vec::new(), tables: Vec::new(), biases, has_extras }
    }

    /// What is added from now on is this member's.
    pub fn for_member(&mut self, index: usize, weight: f64) -> &mut Self {
        self.member = (index, weight);
        self
    }

    pub fn add_biases(&mut self, biases: &[f32]) {
        add_weighted(&mut self.biases, self.member.1, biases);
    }

    pub fn drop_biases(&mut self) {
        self.biases.fill(0.0);
    }

    /// `symbols` are all those of the training text.
    pub fn add_terms(
        &mut self,
        preprocessing: &Preprocessing,
        growth: Growth,
        symbols: &Interner,
        terms: impl FnOnce(&mut AddTerm) -> Result<()>,
    ) -> Result<()> {
        let place = self.tables.iter().position(|table| table.is_for(preprocessing, growth));
        let place = place.unwrap_or_else(|| {
            self.tables.push(TableBuilder::new(preprocessing, growth, symbols, self.biases.len(), &self.data.scratch));
            self.tables.len() - 1
        });
        let builder = &mut self.tables[place];
        let (index, member_weight) = self.member;
        terms(&mut |ngram, class, weight| builder.add(ngram, class, weight * member_weight as f32))?;
        builder.end_model();
        self.members.push(index);
        Ok(())
    }

    /// Returns what is saved besides the tables, and the terms of each.
    pub fn finish(self) -> Result<(SavedFusion, Vec<Terms>)> {
        let biases = if self.members.is_empty() { Vec::new() } else { self.biases };
        let terms = self.tables.into_iter().map(TableBuilder::sort).try_collect()?;
        Ok((SavedFusion { members: self.members, tables: Vec::new(), biases }, terms))
    }
}

/// The tables in a mapped file.
pub(crate) struct FusedMembers {
    tables: Vec<Table>,
    biases: Vec<f64>,
}

impl FusedMembers {
    pub fn open(saved: &SavedFusion, file: &ModelFile, classes: usize) -> Result<Self> {
        ensure!(saved.is_empty() || saved.biases.len() == classes, file.damaged("its classes do not add up"));
        let tables = saved.tables.iter().map(|table| Table::open(file, table, classes)).try_collect()?;
        Ok(Self { tables, biases: saved.biases.clone() })
    }

    /// Adds what the members give every document.
    pub fn add_biases(&self, logits: &mut [f64]) {
        add_weighted(logits, 1.0, &self.biases);
    }

    pub fn scorer(&self) -> FusedScorer<'_> {
        FusedScorer { tables: self.tables.iter().map(Table::scorer).collect(), classes: self.biases.len() }
    }
}

/// One thread's means of scoring with the tables.
pub(crate) struct FusedScorer<'a> {
    tables: Vec<TableScorer<'a>>,
    classes: usize,
}

impl FusedScorer<'_> {
    /// Adds the members' weighted evidence, less their biases. The logits are by document, then class.
    pub fn add(&mut self, batch: &Batch, logits: &mut [f64]) {
        for table in &mut self.tables {
            table.add_scores(batch.texts(), logits);
        }
    }

    /// The batch that was last added, as one of the tables read it.
    pub fn text(&self, table: usize) -> &Encoded {
        self.tables[table].text()
    }

    /// Takes that apart for one document, table by table.
    pub fn explain<'b>(&'b mut self, spans: &Spans) -> impl Iterator<Item = Box<dyn Attribution + 'b>> {
        self.tables.iter_mut().map(|scorer| {
            let owners = scorer.read_document(spans);
            let rest = vec![0.0; self.classes];
            Box::new(ByPosition { scorer, owners, no_token: spans.tokens.len(), done: 0, rest }) as _
        })
    }
}

/// Gives each position's score to the token that it belongs to.
struct ByPosition<'a, 't> {
    scorer: &'a mut TableScorer<'t>,
    /// For each position, its token or `no_token`. The tokens come in order.
    owners: Vec<usize>,
    no_token: usize,
    /// How many positions have been scored.
    done: usize,
    /// The sum for those that belong to no token.
    rest: Vec<f64>,
}

impl Attribution for ByPosition<'_, '_> {
    fn add_tokens(&mut self, tokens: Range<usize>, weight: f64, rows: &mut [f64]) {
        let classes = self.rest.len();
        while let Some(&owner) = self.owners.get(self.done) {
            if owner == self.no_token {
                self.scorer.add_position(self.done, 1.0, &mut self.rest);
            } else if owner < tokens.end {
                self.scorer.add_position(self.done, weight, &mut rows[(owner - tokens.start) * classes..][..classes]);
            } else {
                break;
            }
            self.done += 1;
        }
    }

    fn add_rest(&mut self, weight: f64, row: &mut [f64]) {
        // A document with no tokens has no stretches, but its sentence marks are scored.
        self.add_tokens(self.no_token..self.no_token, weight, &mut []);
        add_weighted(row, weight, &self.rest);
    }
}

/// All that is kept, besides the tables, of a member that lives only there.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FusedSummary {
    name: String,
    description: Vec<(String, String)>,
    /// By class, strongest first.
    top_ngrams: Section,
}

impl FusedSummary {
    pub fn save(
        name: String,
        description: Vec<(String, String)>,
        top_ngrams: &[Vec<WeightedNgram>],
        file: &ModelWriter,
    ) -> Result<SavedMember> {
        Ok(SavedMember::Fused(Self {
            name,
            description,
            top_ngrams: file.compressed(&postcard::to_stdvec(top_ngrams).expect("n-grams are plain data"))?,
        }))
    }

    pub fn extra_bytes(&self) -> u64 {
        self.top_ngrams.bytes()
    }

    pub fn open(&self, file: &ModelFile) -> Box<dyn Member> {
        Box::new(FusedMember { summary: self.clone(), file: file.clone() })
    }
}

struct FusedMember {
    summary: FusedSummary,
    file: ModelFile,
}

impl Member for FusedMember {
    fn name(&self) -> String {
        self.summary.name.clone()
    }

    fn describe(&self) -> Vec<(String, String)> {
        self.summary.description.clone()
    }

    fn scorer(&self) -> Box<dyn MemberScorer + '_> {
        Box::new(NoEvidence)
    }

    fn top_ngrams(&self, max_ngrams: usize) -> Result<Vec<Vec<WeightedNgram>>> {
        let mut lists: Vec<Vec<WeightedNgram>> =
            postcard::from_bytes(&self.file.decompressed(self.summary.top_ngrams)?)
                .map_err(|_| self.file.damaged("its n-grams cannot be read"))?;
        for list in &mut lists {
            list.truncate(max_ngrams);
        }
        Ok(lists)
    }
}

/// The scorer of a member that has neither evidence nor details of its own.
struct NoEvidence;

impl MemberScorer for NoEvidence {
    fn scores(&mut self, _batch: &Batch, _scores: &mut Vec<f32>, _details: Option<&mut Vec<f64>>) {}
}
