//! What a classifier is to be made of, and what that needs.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;

use super::folds::FOLDS;
use super::stacking::Rule;
use super::training::Training;
use crate::classify::members::kinds::MemberPlan;
use crate::classify::members::linear::cannot_vote;
use crate::classify::members::vector::VectorPlan;
use crate::error::{Context, Error, Result, ensure};
use crate::resources::{Files, Needs, ResourcePlan};

/// The most times that a plan's members may be fitted, those of the recipes inside it included.
const MAX_FITS: u64 = 100_000;
/// So many have 4,525 subsets to try.
const MAX_SEARCHED_FEATURES: usize = 30;

/// What a classifier is made of. It is read from a [`Recipe`](crate::recipe::Recipe).
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Plan {
    /// A line about it, for lists.
    #[serde(default)]
    pub description: String,
    /// The name that a fitted classifier reports.
    #[serde(skip)]
    pub name: String,
    #[serde(default)]
    pub(super) combine: Rule,
    /// Whether the held-out folds are whole genres, where the data has several.
    #[serde(default)]
    pub(super) hold_out_genres: bool,
    /// A member with less than this share of the strongest one's influence is dropped.
    #[serde(default)]
    pub(super) drop_below: f64,
    /// The fused tables leave out the weights that matter least, up to this share of what all of them matter.
    #[serde(default)]
    pub(super) drop_weights: f64,
    #[serde(default)]
    pub(super) resources: ResourcePlan,
    #[serde(rename = "member")]
    pub(super) members: Vec<MemberPlan>,
}

impl Plan {
    /// Fails if this build of gramlet cannot fit the plan, whatever the data.
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(
            (0.0..1.0).contains(&self.drop_weights),
            Error::settings(format_args!("drop-weights in the recipe {} must be from 0 to below 1", self.name))
        );
        let fits = self.max_fits();
        ensure!(
            fits <= MAX_FITS,
            Error::settings(format_args!(
                "the recipe {} would fit its members {fits} times, and the limit is {MAX_FITS}; nest fewer recipes",
                self.name
            ))
        );
        for member in &self.members {
            self.check_member(member).with_context(|| format!("cannot use the recipe {}", self.name))?;
            member.nested().map_or(Ok(()), Self::check)?;
        }
        Ok(())
    }

    fn check_member(&self, member: &MemberPlan) -> Result<()> {
        let has_others = || self.members.iter().any(|other| other.say().is_none() && other.occasion().is_none());
        ensure!(
            member.say().is_none() || self.combine == Rule::Stack && has_others(),
            Error::settings("a member can have a say only beside others that are stacked")
        );
        match member {
            MemberPlan::Linear(_) | MemberPlan::Delta(_) if !self.combine.is_linear() => Err(cannot_vote()),
            MemberPlan::Linear(plan) => plan.check(),
            MemberPlan::Neural(plan) => plan.check(),
            _ => Ok(()),
        }
    }

    /// A member is fitted on everything and for each fold, so each level of nesting multiplies the work.
    fn max_fits(&self) -> u64 {
        let own = |member: &MemberPlan| member.nested().map_or(1, Self::max_fits);
        let rounds = if self.combine == Rule::Sum { 1 } else { 1 + FOLDS as u64 };
        rounds * self.members.iter().map(own).sum::<u64>()
    }

    pub(super) fn own_needs(&self) -> Needs {
        let mut needs = Needs { normaliser: self.resources.normalise, ..Needs::default() };
        for member in self.members.iter() {
            member.add_needs(&mut needs);
        }
        needs
    }

    /// Whether `holds` is true of this plan or any inside it.
    fn any(&self, holds: &impl Fn(&Self) -> bool) -> bool {
        holds(self) || self.members.iter().filter_map(MemberPlan::nested).any(|plan| plan.any(holds))
    }

    /// Whether the plan co-trains, and so learns from the unlabelled text of the genre that it will meet.
    pub fn adapts(&self) -> bool {
        self.any(&|plan| plan.members.iter().any(|member| matches!(member, MemberPlan::Cotrain(_))))
    }

    /// The settings that `training` has and this plan would not use, by the names of their fields: `vectors`,
    /// `clusters`, `lexicon`, `pairs` and `unlabelled`.
    pub fn unused(&self, training: &Training) -> Vec<&'static str> {
        let files = &training.files;
        let settings = [
            ("vectors", files.vectors.is_some(), self.uses_vectors(files)),
            ("clusters", files.clusters.is_some(), self.needs(|needs| needs.clusters)),
            ("lexicon", !files.lexicon.is_empty(), self.needs(|needs| needs.lexicon)),
            ("pairs", files.pairs.is_some(), self.needs(|needs| needs.normaliser)),
            ("unlabelled", !training.unlabelled.is_empty(), self.uses_unlabelled(files)),
        ];
        settings.into_iter().filter(|&(_, is_given, is_used)| is_given && !is_used).map(|(name, ..)| name).collect()
    }

    /// Fails if `training` has a setting that is [unused](Self::unused) by every one of the plans.
    pub fn check_all_used(plans: &[Self], training: &Training) -> Result<()> {
        let Some((first, others)) = plans.split_first() else { return Ok(()) };
        for setting in first.unused(training) {
            if others.iter().all(|plan| plan.unused(training).contains(&setting)) {
                let thing = if setting == "unlabelled" { "unlabelled text" } else { setting };
                let error = Error::settings(format_args!("the recipe {} makes no use of {thing}", first.name));
                return Err(error.with_advice(format!("leave out `{setting}`, or see `gramlet recipes` for others")));
            }
        }
        Ok(())
    }

    fn needs(&self, wanted: fn(Needs) -> bool) -> bool {
        self.any(&|plan| wanted(plan.own_needs()))
    }

    /// Clusters are made from vectors, unless a file has them.
    fn uses_vectors(&self, files: &Files) -> bool {
        self.needs(|needs| needs.vectors) || (self.needs(|needs| needs.clusters) && files.clusters.is_none())
    }

    /// Whether the plan would learn anything from unlabelled text.
    pub(crate) fn uses_unlabelled(&self, files: &Files) -> bool {
        let learns_vectors = self.uses_vectors(files) && files.vectors.is_none();
        self.adapts() || self.needs(|needs| needs.ranks) || learns_vectors
    }

    /// The files of its own treebank.
    pub(crate) fn treebank(&self) -> &[PathBuf] {
        &self.resources.treebank
    }

    /// Takes the plan's file names as relative to `folder`, and loads the recipes that it names.
    pub(crate) fn resolve(&mut self, folder: &Path, mut load: impl FnMut(&str) -> Result<Self>) -> Result<()> {
        for path in self.resources.treebank.iter_mut() {
            *path = folder.join(&path);
        }
        for member in &mut self.members {
            if let MemberPlan::Recipe(recipe) = member {
                recipe.plan = Some(Box::new(load(&recipe.name)?));
            }
        }
        Ok(())
    }

    /// The plan with each of its features alone, then with each pair, then with each triple. The
    /// features are those of its learner if it has only one, and otherwise its members.
    pub fn feature_subsets(&self) -> Result<Vec<Self>> {
        let variant =
            |names: String, members| Self { name: format!("{}[{names}]", self.name), members, ..self.clone() };
        let mut variants = Vec::new();
        if let [MemberPlan::Vector(whole)] = &self.members[..] {
            for chosen in self.subsets(whole.features.len())? {
                let features = chosen.iter().map(|&feature| whole.features[feature].clone()).collect_vec();
                let names = features.iter().map(|feature| feature.name()).join("+");
                variants.push(variant(names, vec![MemberPlan::Vector(VectorPlan { features, ..whole.clone() })]));
            }
        } else {
            // A member for one occasion has nothing to show alone.
            let usual = self.members.iter().positions(|member| member.occasion().is_none() && member.say().is_none());
            let usual = usual.collect_vec();
            for chosen in self.subsets(usual.len())? {
                let chosen = chosen.into_iter().map(|rank| usual[rank]).collect_vec();
                let names = chosen.iter().map(|member| format!("member{}", member + 1)).join("+");
                variants.push(variant(names, chosen.iter().map(|&member| self.members[member].clone()).collect()));
            }
        }
        Ok(variants)
    }

    /// Every choice of one, two or three of so many features.
    fn subsets(&self, count: usize) -> Result<Vec<Vec<usize>>> {
        ensure!(
            count <= MAX_SEARCHED_FEATURES,
            Error::settings(format_args!(
                "the recipe {} has {count} features, and a search takes at most {MAX_SEARCHED_FEATURES}",
                self.name
            ))
        );
        Ok((1..=3).flat_map(|size| (0..count).combinations(size)).collect())
    }
}
