//! The note of what was written for a shard, by which a later run knows that it is finished.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::rows::Notation;
use super::run::{ShardPlan, Task};
use super::split::folder_name;
use crate::corpus::Shard;
use crate::error::{Context, Result};
use crate::store::Output;

/// Hidden, so that readers of the results pass over it.
pub(super) const RECEIPTS: &str = ".gramlet";

/// What tells one job from another, apart from each shard's own bytes.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Identity {
    version: String,
    models: Vec<u64>,
    settings: u64,
    /// The checksum of all of them, if each result depends on that.
    shards: Option<u64>,
}

impl Identity {
    pub fn new(task: &Task, plan: &ShardPlan, split: bool) -> Result<Self> {
        let is_json = plan.notation == Notation::Json;
        let settings = format!("{:?}", (&task.settings, &task.figures, &plan.options, is_json, split));
        let mut shards = None;
        if task.needs_all_shards {
            let checksums: Vec<_> = plan.shards.par_iter().map(Shard::checksum).collect::<Result<_>>()?;
            shards = Some(xxh3_64(format!("{checksums:?}").as_bytes()));
        }
        let version = env!("CARGO_PKG_VERSION").into();
        Ok(Self { version, models: task.models.clone(), settings: xxh3_64(settings.as_bytes()), shards })
    }

    /// What the other was made with, if it is not the same.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        let parts = [
            (self.version == other.version, "another version of gramlet"),
            (self.models == other.models, "another model"),
            (self.settings == other.settings, "other options"),
            (self.shards == other.shards, "other input"),
        ];
        parts.into_iter().find(|(is_same, _)| !is_same).map(|(_, what)| what)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    pub identity: Identity,
    /// Nothing for a pipe.
    pub checksum: Option<u64>,
    /// That of the output, below the folder or below each label's.
    pub name: OsString,
    /// Those that have an output, if results are split.
    pub labels: Option<Vec<String>>,
    /// Until it is, the receipt only says which files may have been written.
    pub is_finished: bool,
    pub documents: u64,
    pub kept: u64,
    pub losses: Vec<String>,
}

impl Receipt {
    /// The receipts in a folder of results. One that cannot be understood counts as none.
    pub fn all(folder: &Path) -> Result<Vec<Self>> {
        let receipts = folder.join(RECEIPTS);
        let read = || -> std::io::Result<Vec<Self>> {
            let mut all = Vec::new();
            for entry in receipts.read_dir()? {
                all.extend(serde_json::from_slice(&std::fs::read(entry?.path())?).ok().filter(Self::stays_inside));
            }
            Ok(all)
        };
        if receipts.exists() {
            read().with_context(|| format!("cannot read {}", receipts.display()))
        } else {
            Ok(Vec::new())
        }
    }

    fn stays_inside(&self) -> bool {
        Path::new(&self.name).components().all(|part| matches!(part, Component::Normal(_)))
    }

    pub fn outputs(&self, folder: &Path) -> Vec<PathBuf> {
        match &self.labels {
            None => vec![folder.join(&self.name)],
            Some(labels) => labels.iter().map(|label| folder.join(folder_name(label)).join(&self.name)).collect(),
        }
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let path = folder.join(RECEIPTS).join(format!("{:016x}", xxh3_64(self.name.as_encoded_bytes())));
        let json = serde_json::to_vec(self).expect("a receipt is plain data");
        let mut output = Output::create(path)?;
        output.write_all(&json).with_context(|| output.error_context())?;
        output.commit()
    }
}
