//! From a plan and labelled documents to a classifier: what is held out, and how the members are weighed on it.

mod adapting;
mod centring;
pub(super) mod excerpts;
mod fit;
pub(super) mod folds;
mod genres;
pub(super) mod groups;
mod pieces;
pub(super) mod plan;
mod saving;
mod say;
pub(super) mod stacking;
pub(super) mod training;
mod translations;
mod weighing;
