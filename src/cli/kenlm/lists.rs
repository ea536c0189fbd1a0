//! The flags of `lmplz` that take lists, read as Boost's program options reads them.
//!
//! There `--prune=0 0 1` is a list of three, whereas clap ends a list that has an equals sign after
//! one value. So what clap takes for operands is handed to the flag before it.

use std::str::FromStr;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, Error};

const PRUNE: &str = "prune";
const DISCOUNT_FALLBACK: &str = "discount_fallback";
const OPERANDS: &str = "operands";

/// It must be the first field of its command, because clap takes each field out of the matches in turn.
pub struct Lists {
    pub prune: Vec<u64>,
    pub discount_fallback: Option<Vec<f32>>,
    /// The operands that follow no list, which `lmplz` passes over.
    pub strays: Vec<String>,
}

impl clap::Args for Lists {
    fn augment_args(command: Command) -> Command {
        let list = |name: &'static str| Arg::new(name).long(name).action(ArgAction::Append);
        let prune = list(PRUNE).num_args(1..).value_name("COUNT");
        let discounts = list(DISCOUNT_FALLBACK).num_args(0..).value_name("DISCOUNT");
        command
            .arg(prune.help("Drops n-grams seen this often or less, by order"))
            .arg(discounts.help("The discounts for an order whose counts give none [default: 0.5 1 1.5]"))
            .arg(Arg::new(OPERANDS).action(ArgAction::Append).hide(true))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Lists {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let mut prune = Vec::new();
        let mut discounts = Vec::new();
        let mut strays = Vec::new();
        let mut flag = OPERANDS;
        for (id, value) in values_in_order(matches) {
            if id != OPERANDS {
                flag = id;
            }
            match flag {
                PRUNE => prune.push(number(flag, &value)?),
                DISCOUNT_FALLBACK => discounts.push(number(flag, &value)?),
                _ if id == OPERANDS => strays.push(value),
                _ => {}
            }
        }
        Ok(Self { prune, discount_fallback: matches.contains_id(DISCOUNT_FALLBACK).then_some(discounts), strays })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// Each value on the command line, with the id of its argument. A switch has the value `true`.
fn values_in_order(matches: &ArgMatches) -> impl Iterator<Item = (&str, String)> {
    let mut values = Vec::new();
    // `--threads` may come before the command, and its index then counts from there.
    for id in matches.ids().map(clap::Id::as_str).filter(|&id| id != "threads") {
        if matches.value_source(id) == Some(ValueSource::CommandLine)
            && let Some((indices, raw)) = matches.indices_of(id).zip(matches.get_raw(id))
        {
            values.extend(indices.zip(raw).map(|(index, value)| (index, id, value.to_string_lossy().into_owned())));
        }
    }
    values.sort_unstable();
    values.into_iter().map(|(_, id, value)| (id, value))
}

fn number<T: FromStr>(flag: &str, value: &str) -> Result<T, Error> {
    value.parse().map_err(|_| Error::raw(ErrorKind::ValueValidation, format!("invalid value {value:?} for --{flag}")))
}
