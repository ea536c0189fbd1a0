//! Takes each shard from its reader, through the workers, to its output.

use std::sync::{Arc, Mutex};

use super::folder::OutputFolder;
use super::job::{Destination, Event, Job, Summary};
use super::layout::{Kept, Layout, Results};
use super::receipt::Identity;
use super::rows::Notation;
use super::writer::SingleOutput;
use crate::corpus::{Batch, FigureKind, Losses, Options, Shape, Shard};
use crate::error::{Error, Result, ensure};
use crate::parallel::{self, Lane, Turns, lock};

/// Small files that go to one output are read together, since a batch for each would be slow.
const MIN_SHARD_BYTES: u64 = 1 << 20;

/// What scoring or classifying adds to a [`Job`].
pub(super) struct Task {
    pub figures: Vec<(String, FigureKind)>,
    /// Nothing if documents get none.
    pub labels: Option<Vec<String>>,
    /// The checksums of the models.
    pub models: Vec<u64>,
    /// All else that decides the results.
    pub settings: String,
    /// Whether a document's result depends on all the others.
    pub needs_all_shards: bool,
}

/// One thread's means of adding the results for a batch.
pub(super) type Worker<'a> = Box<dyn FnMut(Batch, Place, &mut Results) -> Result<()> + Send + 'a>;

/// Where a batch starts.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub shard: usize,
    /// The documents before it in the shard.
    pub document: u64,
}

/// What all threads share.
pub(super) struct ShardPlan<'a> {
    pub shards: Vec<Shard>,
    pub options: Options,
    pub figures: Vec<(String, FigureKind)>,
    /// That of a table of results.
    pub notation: Notation,
    pub observer: &'a (dyn Fn(Event) + Sync),
}

/// A job that has been checked.
pub(super) struct Run<'a> {
    pub plan: ShardPlan<'a>,
    /// The shards that are still to be done.
    pub pending: Vec<usize>,
    target: Target,
    summary: Summary,
}

enum Target {
    Single(Box<Mutex<SingleOutput>>),
    Folder(Box<OutputFolder>),
}

/// What passes along a lane: batches or their results, and then the end of the shard.
pub(super) enum Piece<T> {
    Documents(T, Place, Arc<Layout>),
    End(Ending),
}

pub(super) struct Ending {
    pub documents: u64,
    pub losses: Losses,
    /// Nothing if the shard could not be opened.
    pub layout: Option<Arc<Layout>>,
}

impl<'a> Run<'a> {
    pub fn new(job: Job<'a>, task: Task) -> Result<Self> {
        let Job { inputs, options, destination, json, mut guard, observer } = job;
        let min_bytes = if matches!(destination, Destination::Single(_)) { MIN_SHARD_BYTES } else { 0 };
        let shards = Shard::list(&inputs, &options, min_bytes)?;
        if let Some(pipe) = shards.iter().find(|shard| task.needs_all_shards && shard.is_pipe()) {
            let message =
                format_args!("the best share is known only at the end, and {} cannot be read again", pipe.name());
            return Err(Error::settings(message).with_advice(
                "save it to a file, or give a threshold with `max_perplexity` or `max_difference`; `keep` on a sample prints one",
            ));
        }
        let notation = match &destination {
            Destination::Single(output) if options.annotate.is_none() => Notation::for_table(output, json)?,
            _ if json => Notation::Json,
            _ => Notation::TSV,
        };
        let mut pending = Vec::from_iter(0..shards.len());
        let mut summary = Summary::default();
        let plan = ShardPlan { shards, options, figures: task.figures.clone(), notation, observer };
        let target = match destination {
            Destination::Single(output) => Target::Single(Box::new(SingleOutput::new(output).into())),
            Destination::Folder { path, split } => {
                ensure!(!split || task.labels.is_some(), Error::settings("only documents with labels can be split"));
                guard.protect(inputs.iter().map(|input| &input.path));
                let identity = Identity::new(&task, &plan, split)?;
                let folder = OutputFolder::open(path, task.labels.filter(|_| split), identity, guard, &plan)?;
                pending = folder.pending(&plan, &mut summary)?;
                Target::Folder(folder.into())
            }
        };
        Ok(Self { plan, pending, target, summary })
    }

    /// `new_worker` is called once for each thread.
    pub fn finish<'w>(self, new_worker: impl FnMut() -> Worker<'w>) -> Result<Summary> {
        let Self { plan, pending, target, mut summary } = self;
        let mut tallies = vec![(0, 0, Losses::default()); pending.len()];
        let lanes = pending.iter().zip(&mut tallies).map(|(&shard, (documents, kept, losses))| {
            let mut sink = target.sink(&plan, shard);
            let count = move |piece: Piece<Kept>| {
                match &piece {
                    Piece::Documents(results, ..) => *kept += results.count,
                    Piece::End(ending) => (*documents, *losses) = (ending.documents, ending.losses.clone()),
                }
                sink(piece)
            };
            Lane { source: Box::new(plan.read(shard)), sink: Box::new(count) }
        });
        let work = |worker: &mut Worker, piece| match piece {
            Piece::Documents(batch, place, layout) => {
                let mut results = Results::new(&layout);
                worker(batch, place, &mut results)?;
                let kept = results.finish();
                let bytes = kept.bytes.capacity();
                Ok((Piece::Documents(kept, place, layout), bytes))
            }
            Piece::End(ending) => Ok((Piece::End(ending), 0)),
        };
        let turns = if matches!(target, Target::Single(_)) { Turns::InOrder } else { Turns::AtOnce };
        parallel::in_lanes(lanes, turns, &mut parallel::per_thread(new_worker), work)?;

        if let Target::Single(output) = target {
            let mut output = output.into_inner().expect("no worker panicked");
            if plan.options.annotate.is_none() {
                output.spare_layout = Some(plan.layout(None, "")?);
            }
            output.commit(&plan)?;
        }
        let mut all_losses = Losses::default();
        for (documents, kept, losses) in tallies {
            summary.documents += documents;
            summary.kept += kept;
            all_losses.append(losses);
        }
        summary.losses.extend(all_losses.messages());
        Ok(summary)
    }
}

impl Target {
    fn sink<'s>(&'s self, plan: &'s ShardPlan, shard: usize) -> Box<dyn FnMut(Piece<Kept>) -> Result<()> + Send + 's> {
        match self {
            Self::Single(output) => {
                let name = plan.shards[shard].name();
                Box::new(move |piece| match piece {
                    Piece::Documents(kept, _, layout) => lock(output).write(&kept.bytes, &layout, &name, plan),
                    Piece::End(Ending { layout, .. }) => {
                        let spare = &mut lock(output).spare_layout;
                        *spare = spare.take().or(layout);
                        Ok(())
                    }
                })
            }
            Self::Folder(folder) => {
                let mut output = folder.shard_output(plan, shard);
                Box::new(move |piece| match piece {
                    Piece::Documents(kept, _, layout) => output.write(&kept, &layout),
                    Piece::End(ending) => output.commit(ending),
                })
            }
        }
    }
}

impl ShardPlan<'_> {
    /// Whole files have no shape of their own.
    fn layout(&self, shape: Option<&Arc<Shape>>, input: &str) -> Result<Arc<Layout>> {
        let layout = match &self.options.annotate {
            None => Layout::of_table(self.notation, &self.figures),
            Some(field) => {
                let shape = shape.cloned().unwrap_or_else(|| Shape::Lines.into());
                Layout::of_records(shape, field, &self.figures, input)?
            }
        };
        Ok(layout.into())
    }

    /// The shard is opened when its first piece is asked for.
    pub fn read(&self, shard: usize) -> impl Iterator<Item = Result<Piece<Batch>>> + Send {
        let name = self.shards[shard].name();
        let mut corpus = Some(self.shards[shard].open(&self.options));
        let mut documents = 0;
        // A layout serves for as long as batches have the same shape.
        let mut last: Option<(Option<Arc<Shape>>, Arc<Layout>)> = None;
        let mut layout_of = move |shape: Option<Arc<Shape>>| -> Result<Arc<Layout>> {
            let is_current =
                |(known, _): &(Option<_>, _)| known.as_ref().map(Arc::as_ptr) == shape.as_ref().map(Arc::as_ptr);
            let layout = match last.take().filter(is_current) {
                Some((_, layout)) => layout,
                None => self.layout(shape.as_ref(), &name)?,
            };
            Ok(last.insert((shape, layout)).1.clone())
        };
        std::iter::from_fn(move || {
            let Some(batch) = corpus.as_mut()?.next() else {
                let corpus = corpus.take()?;
                let was_opened = documents > 0 || corpus.last_shape.is_some() || corpus.abandoned().is_empty();
                let layout = was_opened.then(|| layout_of(corpus.last_shape)).transpose();
                return Some(layout.map(|layout| Piece::End(Ending { documents, losses: corpus.skipped, layout })));
            };
            Some(batch.and_then(|batch| {
                let place = Place { shard, document: documents };
                documents += batch.len() as u64;
                (self.observer)(Event::Read(batch.len()));
                let layout = layout_of(batch.shape.clone())?;
                Ok(Piece::Documents(batch, place, layout))
            }))
        })
    }
}
