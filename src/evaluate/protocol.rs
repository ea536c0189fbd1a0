//! Ways of dividing documents into training and test sets.

use foldhash::HashSet;
use itertools::Itertools;

use super::labels::Coverage;
use super::{Finding, Outcome, Testing};
use crate::classify::{Adaptation, Dataset, Groups, Plan, Training};
use crate::corpus::{Batch, Batches};
use crate::error::{Context, Error, Result, ensure};
use crate::store::Limits;

/// How documents are divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Train on the main documents, and test on the test documents.
    Test,
    /// Test on each of so many folds in turn.
    Folds(usize),
    /// As [`Test`](Self::Test), or as [`Folds`](Self::Folds) if a number is given, within each genre.
    InGenre(Option<usize>),
    /// Test on each genre, after training on all others.
    CrossGenre,
    /// Test on each genre, after training on each other genre alone.
    Matrix,
}

impl Protocol {
    /// The name for tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::Test => "test",
            Self::Folds(_) => "folds",
            Self::InGenre(_) => "in-genre",
            Self::CrossGenre => "cross-genre",
            Self::Matrix => "matrix",
        }
    }
}

/// The protocols that are asked for, as the flags of `gramlet evaluate` ask for them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Protocols {
    /// Whether there are test documents.
    pub test: bool,
    /// Cross-validates in so many folds, in place of using test documents.
    pub folds: Option<usize>,
    /// Applies either of those to each genre by itself.
    pub in_genre: bool,
    /// Adds [`Protocol::CrossGenre`].
    pub cross_genre: bool,
    /// Adds [`Protocol::Matrix`].
    pub matrix: bool,
}

impl Protocols {
    /// In the order in which their results are shown.
    pub fn list(self) -> Vec<Protocol> {
        let within = match self.folds {
            folds if self.in_genre => Some(Protocol::InGenre(folds)),
            Some(folds) => Some(Protocol::Folds(folds)),
            None => self.test.then_some(Protocol::Test),
        };
        let across = [self.cross_genre.then_some(Protocol::CrossGenre), self.matrix.then_some(Protocol::Matrix)];
        std::iter::once(within).chain(across).flatten().collect()
    }
}

/// All the documents of an evaluation, read in the order main, test, extra.
pub struct Experiment {
    /// The documents.
    pub data: Dataset,
    /// How many are main documents.
    pub main: usize,
    /// How many after those are test documents. The rest are only ever trained on.
    pub test: usize,
}

/// One row of results: one or more pairs of training and test sets, whose verdicts are pooled.
pub struct Trial {
    /// How the documents were divided.
    pub protocol: Protocol,
    /// What is trained on: a genre, `others` or `all`.
    pub source: String,
    /// What is tested on: a genre or `all`.
    pub target: String,
    /// Training set and test set.
    pub splits: Vec<(Dataset, Dataset)>,
    /// What a reader of the figures should know about the splits.
    pub warnings: Vec<String>,
}

impl Experiment {
    /// Reads the three sets of labelled documents in turn. For one that is not wanted, give [`std::iter::empty`].
    pub fn read(main: impl Batches, test: impl Batches, extra: impl Batches, limits: &Limits) -> Result<Self> {
        let mut main_count = 0;
        let mut test_count = 0;
        let corpus = counted(main, &mut main_count).chain(counted(test, &mut test_count)).chain(extra);
        let data = Dataset::read(corpus, limits)?;
        Ok(Self { data, main: main_count, test: test_count })
    }

    /// The trials of a protocol. Those across genres use the main and test documents alike.
    pub fn trials(&self, protocol: Protocol, seed: u64) -> Result<Vec<Trial>> {
        let mut trials: Vec<_> = match protocol {
            Protocol::Test => vec![self.within(protocol, None, None, seed)?],
            Protocol::Folds(folds) => vec![self.within(protocol, None, Some(folds), seed)?],
            Protocol::InGenre(folds) => {
                let genres = self.genres(protocol)?;
                genres.into_iter().map(|genre| self.within(protocol, Some(genre), folds, seed)).try_collect()?
            }
            Protocol::CrossGenre => {
                self.genres(protocol)?.into_iter().map(|target| self.across(protocol, None, target)).collect()
            }
            Protocol::Matrix => {
                let genres = self.genres(protocol)?;
                let pairs = genres.iter().cartesian_product(&genres).filter(|(source, target)| source != target);
                pairs.map(|(&source, &target)| self.across(protocol, Some(source), target)).collect()
            }
        };
        for trial in &trials {
            let is_tested = trial.splits.iter().any(|(_, test)| !test.metadata.is_empty());
            ensure!(is_tested, Error::input(format_args!("there are no test documents for {}", trial.target)));
        }
        Coverage::of_splits(trials.iter().flat_map(|trial| &trial.splits)).check()?;
        for trial in &mut trials {
            let coverage = Coverage::of_splits(&trial.splits);
            // A genre may be all of one new class. If it has several and no other, it spells its labels its own way.
            if coverage.unknown_labels() > 1 {
                coverage.check().with_context(|| format!("cannot test on {}", trial.target))?;
            }
            if let Some(warning) = coverage.warning() {
                trial.warnings.push(warning);
            }
        }
        Ok(trials)
    }

    /// The genres of the main and test documents, if they suit a protocol that goes by genre.
    fn genres(&self, protocol: Protocol) -> Result<Vec<u16>> {
        let documents = &self.data.metadata[..self.main + self.test];
        let nameless = documents.iter().filter(|document| self.genre_name(document.genre).is_empty()).count();
        ensure!(
            nameless == 0,
            Error::input(format_args!("{nameless} of the documents have no genre"))
                .with_advice("name its column with `genre`")
        );
        let genres = documents.iter().map(|document| document.genre).unique().sorted().collect_vec();
        ensure!(
            genres.len() > 1 || matches!(protocol, Protocol::InGenre(_)),
            Error::input("all documents are of one genre, so none can be left out")
        );
        Ok(genres)
    }

    fn genre_name(&self, genre: u16) -> &str {
        &self.data.genres[usize::from(genre)]
    }

    /// Trains and tests on one genre, or on all. Without folds, it tests on the test documents.
    fn within(&self, protocol: Protocol, genre: Option<u16>, folds: Option<usize>, seed: u64) -> Result<Trial> {
        let name = genre.map_or("all", |genre| self.genre_name(genre));
        let is_in_genre = |index: usize| genre.is_none_or(|genre| self.data.metadata[index].genre == genre);
        let is_main = |index: usize| index < self.main && is_in_genre(index);
        let mut warnings = Vec::new();
        let splits = match folds {
            None => vec![self.split(is_main, |index| index >= self.main && is_in_genre(index))],
            Some(folds) => self.folds(folds, seed, is_main, &mut warnings)?,
        };
        Ok(Trial { protocol, source: name.into(), target: name.into(), splits, warnings })
    }

    /// Tests on one genre, after training on another or on all others.
    fn across(&self, protocol: Protocol, source: Option<u16>, target: u16) -> Trial {
        let genre = |index: usize| self.data.metadata[index].genre;
        let trains = |index| genre(index) != target && source.is_none_or(|source| genre(index) == source);
        let (train, test) = self.split(trains, |index| genre(index) == target);
        // Not even extra documents may show the target genre.
        let train = train.select(|_, document| document.genre != target);
        Trial {
            protocol,
            source: source.map_or("others", |source| self.genre_name(source)).into(),
            target: self.genre_name(target).into(),
            splits: vec![(train, test)],
            warnings: Vec::new(),
        }
    }

    fn split(&self, trains: impl Fn(usize) -> bool, tests: impl Fn(usize) -> bool) -> (Dataset, Dataset) {
        let own = self.main + self.test;
        (
            self.data.select(|index, _| index >= own || trains(index)),
            self.data.select(|index, _| index < own && tests(index)),
        )
    }

    fn folds(
        &self,
        folds: usize,
        seed: u64,
        takes_part: impl Fn(usize) -> bool,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<(Dataset, Dataset)>> {
        let pool = self.data.select(|index, _| takes_part(index));
        ensure!(
            (2..=pool.metadata.len()).contains(&folds),
            Error::input(format_args!("{} documents cannot make {folds} folds", pool.metadata.len()))
        );
        let groups = Groups::new(&pool);
        let dealt = groups.assign(folds, seed);
        let filled = dealt.iter().unique().count();
        ensure!(
            filled == folds,
            Error::input(format_args!(
                "only {filled} of {folds} folds can be filled, as duplicates and an author's documents stay together"
            ))
        );
        if groups.freed_documents() > 0 {
            warnings.push(format!(
                "{} document(s) are dealt to folds regardless of their author, who has nearly all of their class or \
                 much of most classes; for those, the figures are not for a new author",
                groups.freed_documents()
            ));
        }
        let extra = &self.data.metadata[self.main + self.test..];
        let split = |fold: usize| {
            let test = pool.select(|index, _| dealt[index] == fold);
            let texts = fingerprints(&test);
            let tested = dealt.iter().positions(|&own| own == fold);
            let authors: HashSet<_> = tested.filter_map(|index| groups.author(index)).collect();
            // Extra documents must not give the fold away either.
            let unrelated = extra
                .iter()
                .filter(|metadata| !texts.contains(&metadata.fingerprint) && !authors.contains(&metadata.author));
            let mut train = pool.select(|index, _| dealt[index] != fold);
            train.metadata.extend(unrelated);
            (train, test)
        };
        Ok((0..folds).map(split).collect())
    }
}

impl Trial {
    /// Fits and tests a plan on each split. Across genres, a plan that [adapts](Plan::adapts) is
    /// given the text of the test documents, without their labels.
    pub fn run(&self, plan: &Plan, training: &Training, testing: &Testing) -> Result<Finding> {
        let mut outcome = Outcome::default();
        let mut reads_test_text = testing.adapts;
        let mut testing = testing.clone();
        let sample_shares = testing.shares.take_if(|_| testing.adapts);
        for (train, test) in &self.splits {
            let mut training = training.clone();
            if testing.adapts {
                training.adaptation = Some(Adaptation { sample: test.unlabelled(), shares: sample_shares.clone() });
            } else if plan.adapts() && self.source != self.target {
                training.unlabelled.push(test.unlabelled());
            }
            // A few short texts occur everywhere, so only a real overlap counts.
            let overlaps = |text: &Dataset| 20 * duplicates(text, test) > test.metadata.len();
            reads_test_text |= plan.uses_unlabelled(&training.files) && training.unlabelled.iter().any(overlaps);
            let classifier = plan
                .fit(train, &training, None)
                .with_context(|| format!("cannot train {} to test on {}", plan.name, self.target))?;
            outcome.pool(Outcome::of(&classifier, test, &testing)?);
        }
        let seen_in_training = Some(self.splits.iter().map(|(train, test)| duplicates(train, test)).sum());

        Ok(Finding {
            recipe: plan.name.clone(),
            protocol: self.protocol.name(),
            source: self.source.clone(),
            target: self.target.clone(),
            seen_in_training,
            reads_test_text,
            outcome,
        })
    }
}

/// Adds the documents to `count` as they pass.
fn counted(corpus: impl Batches, count: &mut usize) -> impl Batches {
    corpus.inspect(|batch| *count += batch.as_ref().map_or(0, Batch::len))
}

/// An empty text is nobody's duplicate.
fn fingerprints(data: &Dataset) -> HashSet<u64> {
    data.metadata.iter().filter(|metadata| metadata.bytes > 0).map(|metadata| metadata.fingerprint).collect()
}

/// How many test documents have a duplicate in `other`.
fn duplicates(other: &Dataset, test: &Dataset) -> usize {
    let seen = fingerprints(other);
    test.metadata.iter().filter(|metadata| seen.contains(&metadata.fingerprint)).count()
}
