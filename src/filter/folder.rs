//! A folder with results for each shard, which a later run can complete.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::ScopedJoinHandle;

use rayon::prelude::*;

use super::job::Summary;
use super::layout::{Kept, Layout};
use super::receipt::{Identity, RECEIPTS, Receipt};
use super::rows::Notation;
use super::run::{Ending, ShardPlan};
use super::split::ByLabel;
use super::writer::Writer;
use crate::corpus::{Format, Shard};
use crate::error::{Context, Error, Message, Result, ensure};
use crate::store::{Guard, Output};

/// So many files of all threads together may be waiting for the disk.
const MAX_COMMITS: usize = 64;

pub(super) struct OutputFolder {
    path: PathBuf,
    /// If results are split.
    labels: Option<Vec<String>>,
    identity: Identity,
    guard: Guard,
    /// By shard, that of its output.
    names: Vec<PathBuf>,
    /// By name, what earlier runs of this job have written.
    receipts: HashMap<PathBuf, Receipt>,
}

/// A table of results has the shard's name too, with its own format before any compression.
fn output_name(shard: &Shard, plan: &ShardPlan) -> PathBuf {
    let name = shard.relative_path();
    let format = if plan.notation == Notation::Json { Format::Jsonl } else { Format::Tsv };
    if plan.options.annotate.is_some() || Format::of_path(name) == Some(format) {
        return name.into();
    }
    match name.extension().filter(|_| Output::compresses(name)) {
        Some(compression) => {
            name.with_extension("").with_added_extension(format.to_string()).with_added_extension(compression)
        }
        None => name.with_added_extension(format.to_string()),
    }
}

impl OutputFolder {
    /// Refuses a folder in which results would be mixed with those of another job.
    pub fn open(
        path: PathBuf,
        labels: Option<Vec<String>>,
        identity: Identity,
        guard: Guard,
        plan: &ShardPlan,
    ) -> Result<Self> {
        guard.check_folder(&path)?;
        let names = Vec::from_iter(plan.shards.iter().map(|shard| output_name(shard, plan)));
        let mut owners = HashMap::new();
        for (name, shard) in names.iter().zip(&plan.shards) {
            if let Some(other) = owners.insert(name, shard) {
                let message =
                    format_args!("{} and {} would both be written as {}", other.name(), shard.name(), name.display());
                return Err(Error::settings(message).with_advice("give one folder that holds both, or run them apart"));
            }
        }
        let mut receipts = HashMap::new();
        for receipt in Receipt::all(&path)? {
            match identity.difference(&receipt.identity) {
                None => _ = receipts.insert(receipt.name.clone().into(), receipt),
                Some(what) => ensure!(
                    !receipt.outputs(&path).iter().any(|output| output.exists()),
                    Error::settings(format_args!("{} holds results that were made with {what}", path.display()))
                        .with_advice("remove them, or name another folder")
                ),
            }
        }
        create_folder(&path.join(RECEIPTS))?;
        Ok(Self { path, labels, identity, guard, names, receipts })
    }

    /// The shards that are not finished. The others are added to the summary.
    pub fn pending(&self, plan: &ShardPlan, summary: &mut Summary) -> Result<Vec<usize>> {
        let finished: Vec<_> =
            self.names.par_iter().zip(&plan.shards).map(|(name, shard)| self.finished(name, shard)).collect();
        let mut pending = Vec::new();
        for (shard, receipt) in finished.into_iter().enumerate() {
            let Some(receipt) = receipt? else {
                pending.push(shard);
                continue;
            };
            summary.finished_before += 1;
            summary.documents += receipt.documents;
            summary.kept += receipt.kept;
            summary.losses.extend(receipt.losses.iter().map(Message::new));
        }
        Ok(pending)
    }

    fn finished(&self, name: &Path, shard: &Shard) -> Result<Option<&Receipt>> {
        let Some(receipt) = self.receipts.get(name) else { return Ok(None) };
        let outputs = receipt.outputs(&self.path);
        let existing = Vec::from_iter(outputs.iter().filter(|output| output.exists()));
        let is_unchanged = receipt.checksum.is_some() && receipt.checksum == shard.checksum()?;
        if let Some(output) = existing.first().filter(|_| !is_unchanged) {
            let change = if receipt.checksum.is_some() { "is not" } else { "may not be" };
            let message = format_args!("{} {change} the input that {} was made from", shard.name(), output.display());
            return Err(
                Error::settings(message).with_advice("remove its results to make them again, or name another folder")
            );
        }
        Ok((is_unchanged && receipt.is_finished && existing.len() == outputs.len()).then_some(receipt))
    }

    pub fn shard_output<'a>(&'a self, plan: &'a ShardPlan, shard: usize) -> ShardOutput<'a> {
        ShardOutput {
            folder: self,
            plan,
            shard,
            writer: None,
            by_label: ByLabel::new(self.path.join(RECEIPTS)),
            kept: 0,
        }
    }

    fn create(&self, path: &Path, layout: &Arc<Layout>, plan: &ShardPlan) -> Result<Writer> {
        create_folder(path.parent().unwrap_or(&self.path))?;
        Writer::new(self.guard.create(path)?, layout.clone(), plan)
    }
}

fn create_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).with_context(|| format!("cannot make the folder {}", path.display()))
}

/// Committing is mostly a wait for the disk, so a few files do it on other threads while the next is written.
fn commit_all(writers: impl Iterator<Item = Result<Writer>>) -> Result<()> {
    let max_waiting = (MAX_COMMITS / rayon::current_num_threads()).clamp(1, 8);
    let wait = |commit: ScopedJoinHandle<Result<()>>| commit.join().expect("committing does not panic");
    std::thread::scope(|scope| {
        let mut waiting = VecDeque::new();
        for writer in writers {
            let writer = writer?;
            if waiting.len() == max_waiting {
                waiting.pop_front().map_or(Ok(()), wait)?;
            }
            waiting.push_back(std::thread::Builder::new().spawn_scoped(scope, || writer.commit())?);
        }
        waiting.into_iter().try_for_each(wait)
    })
}

/// The results of one shard, on their way into a folder.
pub(super) struct ShardOutput<'a> {
    folder: &'a OutputFolder,
    plan: &'a ShardPlan<'a>,
    shard: usize,
    writer: Option<Writer>,
    /// Split results wait here, so that few files are open at a time.
    by_label: ByLabel,
    kept: u64,
}

impl ShardOutput<'_> {
    fn writer(&mut self, layout: &Arc<Layout>) -> Result<&mut Writer> {
        let Self { folder, plan, shard, writer, .. } = self;
        let create = || folder.create(&folder.path.join(&folder.names[*shard]), layout, plan);
        let open = writer.take().map_or_else(create, Ok)?;
        Ok(writer.insert(open))
    }

    pub fn write(&mut self, kept: &Kept, layout: &Arc<Layout>) -> Result<()> {
        self.kept += kept.count;
        match self.folder.labels {
            Some(_) => self.by_label.add(kept),
            None => self.writer(layout)?.write(&kept.bytes),
        }
    }

    /// A shard that could not be opened gets no output, so a later run tries it again.
    pub fn commit(&mut self, Ending { documents, losses, layout }: Ending) -> Result<()> {
        let Some(layout) = layout else { return Ok(()) };
        let OutputFolder { path, labels, identity, names, .. } = self.folder;
        let sorted = self.by_label.finish()?;
        let mut receipt = Receipt {
            identity: identity.clone(),
            checksum: self.plan.shards[self.shard].checksum()?,
            name: names[self.shard].clone().into(),
            labels: labels.as_ref().map(|labels| sorted.labels().map(|label| labels[label].clone()).collect()),
            is_finished: false,
            documents,
            kept: self.kept,
            losses: losses.messages().iter().map(Message::to_string).collect(),
        };
        if labels.is_some() {
            // After a kill in between, another job must not find these files unaccounted for.
            receipt.save(path)?;
            commit_all(sorted.labels().zip(receipt.outputs(path)).map(|(label, output)| {
                let mut writer = self.folder.create(&output, &layout, self.plan)?;
                sorted.write(label, &mut writer).map(|()| writer)
            }))?;
        } else {
            self.writer(&layout)?;
            self.writer.take().map_or(Ok(()), Writer::commit)?;
        }
        receipt.is_finished = true;
        receipt.save(path)
    }
}
