//! Which members count and how much, by their scores on held-out folds.

use itertools::{Itertools, izip};

use super::folds::{FOLDS, HoldOut};
use super::genres;
use super::groups::Groups;
use super::plan::Plan;
use super::say::{self, Labelled};
use super::stacking::{Rule, influential_members, to_votes};
use crate::classify::classifier::{ClassifierManifest, HeldOutAccuracy};
use crate::classify::familiarity::HeldOutEvidence;
use crate::classify::members::attribution::add_weighted;
use crate::classify::members::fusion::SavedFusion;
use crate::classify::members::kinds::MemberPlan;
use crate::classify::members::linear::SharedWork;
use crate::classify::members::{FitContext, Learner};
use crate::classify::multi_label::MultiLabel;
use crate::classify::{Dataset, Prior};
use crate::error::Result;
use crate::learn::accuracy;
use crate::learn::calibration::Calibration;
use crate::parallel;
use crate::store::Section;

/// Stacking takes no more folds once it has this many scores from each member, documents, and documents of a class.
const ENOUGH_SCORES: usize = 10_000;
const ENOUGH_DOCUMENTS: usize = 900;
const ENOUGH_PER_CLASS: usize = 8;
const ENOUGH_FOR_THRESHOLDS: usize = 3000;
/// Thresholds need every document of a small corpus scored. Three fits do that as well as five, in half the time.
const MULTI_LABEL_FOLDS: usize = 3;
/// Calibration holds a score for each member, document and class. Past this many it samples the documents, since its
/// time and memory would grow with the square of the classes.
const MAX_CALIBRATION_SCORES: usize = 1 << 24;
const MIN_SAMPLE: usize = 200;

/// A plan's members with their weights. It can be saved with members that were fitted on any documents.
pub(super) struct Weighing<'a> {
    /// Each with its place in the plan, which decides its seed.
    members: Vec<(&'a MemberPlan, u64)>,
    /// It lacks all that lies in a file.
    pub manifest: ClassifierManifest,
    pub evidence: HeldOutEvidence,
    /// As in the plan.
    pub drop_weights: f64,
}

pub(super) type Learners<'a> = Vec<Box<dyn Learner + 'a>>;

impl<'a> Weighing<'a> {
    /// `class_sizes` are from before any cutting. Also returns the learners of the members that are kept.
    pub fn new(plan: &'a Plan, class_sizes: Vec<u64>, context: FitContext<'a>) -> Result<(Self, Learners<'a>)> {
        let FitContext { data, hold_out, .. } = context;
        let classes = data.labels.len();
        let held_out = hold_out.documents();
        let truth = held_out.iter().map(|&index| data.metadata[index].class).collect_vec();
        let held_folds = held_out.iter().map(|&index| hold_out.folds[index]).collect_vec();

        let members = plan.members_for(context).collect_vec();
        let learners = prepare(&members, context)?;
        let used_folds = hold_out.used_folds();
        let scores = learners.iter().map(|learner| learner.held_out_scores(&used_folds));
        let (mut evidence, mut excerpt_evidence): (Vec<_>, Vec<_>) =
            scores.map_ok(|scores| (scores.documents, scores.excerpts)).collect::<Result<_>>()?;
        if plan.combine == Rule::Vote {
            for scores in evidence.iter_mut().chain(&mut excerpt_evidence) {
                to_votes(scores, classes);
            }
        }

        let (multi_label, (mut calibration, counts)) = if data.is_multi_label() {
            let (multi_label, calibration) = MultiLabel::fit(&evidence, data, &held_out);
            (Some(multi_label), (calibration, vec![true; members.len()]))
        } else {
            (None, plan.weigh(&members, &evidence, Labelled { truth: &truth, folds: &held_folds }, context))
        };
        let [mut documents, mut excerpts] = [evidence, excerpt_evidence].map(|evidence| calibration.sums(&evidence));

        let is_saved =
            izip!(&members, counts).map(|((member, _), counts)| counts || member.is_always_saved()).collect_vec();
        let members = retain(members, &is_saved);
        calibration.weights = retain(calibration.weights, &is_saved);
        let mut manifest = ClassifierManifest {
            recipe: plan.name.clone(),
            labels: data.labels.clone(),
            documents: class_sizes,
            rule: plan.combine,
            includes_prior: plan.combine != Rule::Stack && members.iter().any(|(member, _)| member.includes_prior()),
            calibration,
            calibrated_on: truth.len(),
            held_out: None,
            resources: Section::default(),
            members: Vec::new(),
            fusion: SavedFusion::default(),
            familiarity: None,
            adaptation: None,
            max_size: None,
            multi_label,
        };
        let log_prior = manifest.log_prior(Prior::Training);
        let start = manifest.start(Prior::Training);
        for row in documents.chunks_mut(classes).chain(excerpts.chunks_mut(classes)) {
            add_weighted(row, 1.0, &start);
        }
        if !truth.is_empty() && !data.is_multi_label() {
            let accuracy = accuracy(&documents, &truth);
            manifest.held_out = Some(HeldOutAccuracy { accuracy, across_genres: hold_out.by_genre });
        }
        for row in documents.chunks_mut(classes).chain(excerpts.chunks_mut(classes)) {
            add_weighted(row, -1.0, &log_prior);
        }
        let evidence = HeldOutEvidence { documents, excerpts, log_prior };
        Ok((Self { members, manifest, evidence, drop_weights: plan.drop_weights }, retain(learners, &is_saved)))
    }

    /// Learners of the same members, for other documents.
    pub fn prepare<'b>(&'b self, context: FitContext<'b>) -> Result<Learners<'b>> {
        prepare(&self.members, context)
    }
}

fn prepare<'a>(members: &[(&'a MemberPlan, u64)], context: FitContext<'a>) -> Result<Learners<'a>> {
    let seeded = |number| FitContext { seed: context.seed.wrapping_add(number), ..context };
    let shared = SharedWork::default();
    let learners: Learners =
        members.iter().map(|&(member, number)| member.prepare(seeded(number), &shared)).try_collect()?;
    drop(shared);
    parallel::run_all(learners.iter().filter_map(|learner| learner.background_job()).collect())?;
    Ok(learners)
}

impl Plan {
    /// Also returns whether each member counts. One that does not has a weight of 0.
    fn weigh(
        &self,
        members: &[(&MemberPlan, u64)],
        evidence: &[Vec<f32>],
        held_out: Labelled,
        context: FitContext,
    ) -> (Calibration, Vec<bool>) {
        let FitContext { data, hold_out, .. } = context;
        let Labelled { truth, folds } = held_out;
        let shifts = hold_out.by_genre.then_some(folds);
        // A sample has too few documents for each class's bias, but much of that follows from the class's size.
        let trend = if hold_out.is_sample { size_trend(data, truth.len()) } else { vec![0.0; data.labels.len()] };
        let mut counts = members.iter().map(|(member, _)| member.say().is_none()).collect_vec();
        let mut calibration = self.combine.fit_some(evidence, &counts, truth, shifts, &trend);
        let least_shares =
            members.iter().map(|(member, _)| member.drop_below().unwrap_or(self.drop_below)).collect_vec();
        if least_shares.iter().any(|&share| share > 0.0) {
            let is_influential = influential_members(&calibration, evidence, &least_shares);
            let kept = izip!(&counts, is_influential).map(|(&counts, is_influential)| counts && is_influential);
            let kept = kept.collect_vec();
            if kept != counts {
                counts = kept;
                calibration = self.combine.fit_some(evidence, &counts, truth, shifts, &trend);
            }
        }
        for (index, (member, _)) in members.iter().enumerate() {
            if let Some(say) = member.say() {
                say::grant(&mut calibration, index, say, evidence, held_out);
                counts[index] = calibration.weights[index] != 0.0;
            }
        }
        (calibration, counts)
    }

    /// The members that take part, each with its place in the plan.
    fn members_for(&self, context: FitContext) -> impl Iterator<Item = (&MemberPlan, u64)> {
        self.members.iter().zip(0..).filter(move |(member, _)| {
            member.suits(context.data) && member.occasion().is_none_or(|occasion| occasion.holds(context))
        })
    }

    /// How many members take part with these documents, on any occasion.
    pub(super) fn usual_members(&self, data: &Dataset) -> usize {
        self.members.iter().filter(|member| member.suits(data) && member.occasion().is_none()).count()
    }

    /// What to calibrate on.
    pub(super) fn hold_out(&self, data: &Dataset, seed: u64) -> HoldOut {
        if self.combine == Rule::Sum {
            return HoldOut::nothing(data);
        }
        let classes = data.labels.len();
        let members = self.usual_members(data);
        let max_documents = (MAX_CALIBRATION_SCORES / classes / members).max(MIN_SAMPLE);
        let enough_to_stack = ENOUGH_DOCUMENTS.max(ENOUGH_SCORES / classes).max(ENOUGH_PER_CLASS * classes);
        let enough = match self.combine {
            Rule::Scale => 1,
            _ if data.is_multi_label() => enough_to_stack.max(ENOUGH_FOR_THRESHOLDS),
            _ => enough_to_stack,
        };
        let groups = Groups::new(data);
        let mut hold_out = if self.hold_out_genres
            && !data.is_multi_label()
            && let Some(by_genre) = genres::hold_out(data, &groups)
        {
            by_genre
        } else if self.members.iter().all(|member| matches!(member, MemberPlan::Neural(_))) {
            // A network holds these out anyway, so it need not be trained a second time.
            HoldOut::whole(groups.for_validation(seed))
        } else {
            let folds = if data.is_multi_label() { MULTI_LABEL_FOLDS } else { FOLDS };
            HoldOut::whole(groups.for_calibration(folds, seed, enough.min(max_documents)))
        };
        hold_out.limit(max_documents, seed);
        if hold_out.can_calibrate(data) { hold_out } else { HoldOut::nothing(data) }
    }
}

/// For each class, the logarithm of the size of its text, less the mean over classes. It is scaled so that a sample of
/// so many documents moves the biases as far against their prior as all the documents would have.
fn size_trend(data: &Dataset, sampled: usize) -> Vec<f64> {
    let logs = data.class_bytes().into_iter().map(|bytes| (bytes as f64).ln_1p()).collect_vec();
    let mean = logs.iter().sum::<f64>() / logs.len() as f64;
    let trend = logs.iter().map(|log| log - mean).collect_vec();
    let share = sampled as f64 / data.metadata.len().min(ENOUGH_PER_CLASS * trend.len()) as f64;
    let norm = (share * trend.iter().map(|size| size * size).sum::<f64>()).sqrt().max(1.0);
    trend.iter().map(|size| size / norm).collect()
}

/// The items whose flag is set.
fn retain<T>(items: Vec<T>, kept: &[bool]) -> Vec<T> {
    items.into_iter().zip(kept).filter_map(|(item, &is_kept)| is_kept.then_some(item)).collect()
}
