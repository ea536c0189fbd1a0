//! The list of the kinds of member, from a recipe's key or a file's to the code for each.

use std::sync::{Arc, OnceLock};

use serde::Deserialize;

use super::cotrain::{CotrainPlan, Cotrained};
use super::linear::delta::DeltaPlan;
use super::linear::{LinearPlan, SharedWork};
use super::lm::{LanguageModels, LmPlan, PackedModels, Save};
use super::neural::{self, NeuralPlan};
use super::recipe::{Nested, RecipePlan};
use super::vector::{VectorModel, VectorPlan, WithResources};
use super::{FitContext, Learner, Member, SavedMember};
use crate::classify::{Dataset, Plan};
use crate::error::Result;
use crate::resources::{Needs, Resources};
use crate::store::ModelFile;

/// A member as a recipe describes it.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum MemberPlan {
    Lm(LmPlan),
    Linear(LinearPlan),
    Delta(DeltaPlan),
    Vector(VectorPlan),
    Cotrain(Box<CotrainPlan>),
    Neural(NeuralPlan),
    Recipe(RecipePlan),
}

/// A case for which a recipe has a member of its own.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Occasion {
    /// A few long documents were cut into pieces.
    Cut,
    /// Genres are held out, and the evidence will be centred on a sample of a new one.
    Centred,
    /// Documents have any number of labels.
    MultiLabel,
}

impl Occasion {
    pub fn holds(self, context: FitContext) -> bool {
        match self {
            Self::Cut => context.data.is_cut,
            Self::MultiLabel => context.data.is_multi_label(),
            Self::Centred => context.hold_out.by_genre && context.will_be_centred,
        }
    }
}

impl MemberPlan {
    /// Does the work that all folds share.
    pub fn prepare<'a>(&'a self, context: FitContext<'a>, shared: &SharedWork) -> Result<Box<dyn Learner + 'a>> {
        match self {
            Self::Lm(plan) => Ok(Box::new(plan.learner(context)?)),
            Self::Linear(plan) => plan.prepare(context, shared),
            Self::Delta(plan) => plan.prepare(context, shared),
            Self::Vector(plan) => plan.prepare(context),
            Self::Cotrain(plan) => plan.prepare(context),
            Self::Neural(plan) => neural::prepare(plan, context),
            Self::Recipe(plan) => plan.prepare(context),
        }
    }

    /// Notes which of its classifier's resources the member uses.
    pub fn add_needs(&self, needs: &mut Needs) {
        match self {
            Self::Lm(plan) => plan.view.add_needs(needs),
            Self::Vector(plan) => plan.add_needs(needs),
            Self::Cotrain(plan) => {
                for learner in &plan.learners {
                    learner.add_needs(needs);
                }
            }
            Self::Neural(plan) => plan.add_needs(needs),
            Self::Linear(_) | Self::Delta(_) | Self::Recipe(_) => {}
        }
    }

    /// The plan of a member that is a recipe, once that is loaded.
    pub fn nested(&self) -> Option<&Plan> {
        match self {
            Self::Recipe(recipe) => recipe.plan.as_deref(),
            _ => None,
        }
    }

    /// Whether the member can take part with so many classes, and so many labels a document.
    pub fn suits(&self, data: &Dataset) -> bool {
        if data.is_multi_label() && !matches!(self, Self::Linear(plan) if plan.say.is_none()) {
            return false;
        }
        let max_classes = match self {
            Self::Lm(plan) => plan.max_classes,
            Self::Linear(plan) => plan.max_classes,
            Self::Vector(plan) => plan.max_classes,
            _ => None,
        };
        max_classes.is_none_or(|max| data.labels.len() <= max)
    }

    /// If there is one, the member takes part only then.
    pub fn occasion(&self) -> Option<Occasion> {
        match self {
            Self::Linear(plan) => plan.only_if,
            Self::Delta(plan) => plan.only_if,
            _ => None,
        }
    }

    /// If there is one, the member's weight is not fitted, but set to this multiple of the others' influence.
    pub fn say(&self) -> Option<f64> {
        let say = match self {
            Self::Linear(plan) => plan.say,
            Self::Delta(plan) => plan.say,
            _ => None,
        };
        say.map(|say| say.0.into())
    }

    /// The member's own limit, in place of the recipe's.
    pub fn drop_below(&self) -> Option<f64> {
        if let Self::Lm(plan) = self { plan.drop_below } else { None }
    }

    /// Whether the member is saved, with a weight of 0, if it is dropped.
    pub fn is_always_saved(&self) -> bool {
        matches!(self, Self::Lm(plan) if plan.save == Save::Always)
    }

    /// Whether its evidence already favours the larger classes.
    pub fn includes_prior(&self) -> bool {
        matches!(self, Self::Linear(_) | Self::Vector(_) | Self::Neural(_))
    }
}

impl SavedMember {
    /// The bytes of what only describes the member.
    pub fn extra_bytes(&self) -> u64 {
        match self {
            Self::PackedLm(_, packed) => packed.bytes(),
            Self::Fused(summary) => summary.extra_bytes(),
            _ => 0,
        }
    }

    /// Checks whatever a scorer takes on trust.
    pub fn open(&self, file: &ModelFile, resources: &Arc<Resources>, classes: usize) -> Result<Box<dyn Member>> {
        let resources = resources.clone();
        Ok(match self {
            Self::Lm(saved) => Box::new(LanguageModels::open(saved, file, resources, classes)?),
            Self::PackedLm(view, packed) => {
                let (view, packed, file) = (*view, (**packed).clone(), file.clone());
                Box::new(PackedModels { view, packed, file, resources, classes, unpacked: OnceLock::new() })
            }
            Self::Vector(section) => Box::new(WithResources::<VectorModel> { model: file.value(*section)?, resources }),
            Self::Cotrain(section) => Box::new(WithResources::<Cotrained> { model: file.value(*section)?, resources }),
            Self::Neural(section) => neural::open(file, *section, resources, classes)?,
            Self::Recipe(section) => Box::new(Nested::open(file, *section)?),
            Self::Fused(summary) => summary.open(file),
        })
    }
}
