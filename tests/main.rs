//! The tests of the public library and the command. As one program, they are linked once and keep every core busy.

mod adapting;
mod arpa;
mod classifiers;
mod common;
mod docs;
mod explaining;
mod familiarity;
mod faults;
mod filtering;
mod folds;
mod format;
mod fused;
mod input;
mod kenlm_flags;
mod language_models;
mod neural;
mod outputs;
mod peers;
mod pieces;
mod preprocessing;
mod queries;
mod resources;
mod sizes;
mod statistics;
mod transforms;
