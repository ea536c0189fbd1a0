//! What [`Options::skip_bad`] has passed over.

use super::Options;
use crate::error::{Error, Message, Result, Skip};

#[derive(Clone, Default)]
pub(crate) struct Losses {
    pub(super) records: u64,
    pub(super) first_record: Option<Error>,
    pub(super) inputs: Vec<Error>,
}

impl Losses {
    /// Notes a fault and returns whether its input goes on, or else returns the fault.
    pub(super) fn add(&mut self, error: Error, options: &Options) -> Result<bool> {
        if options.skip_bad && error.skip() == Some(Skip::Record) {
            self.records += 1;
            self.first_record.get_or_insert(error);
            Ok(true)
        } else if options.skip_bad && error.skip() == Some(Skip::Input) {
            self.inputs.push(error);
            Ok(false)
        } else {
            Err(error)
        }
    }

    /// Adds those of later inputs.
    pub fn append(&mut self, later: Self) {
        self.records += later.records;
        self.first_record = self.first_record.take().or(later.first_record);
        self.inputs.extend(later.inputs);
    }

    pub fn messages(&self) -> Vec<Message> {
        let records = format!("skipped {} bad record(s); the first", self.records);
        let records = self.first_record.iter().map(|first| first.clone().context(&records));
        let inputs = self.inputs.iter().map(|fault| fault.clone().context("skipped the rest of an input"));
        records.chain(inputs).map(|loss| loss.message().clone()).collect()
    }
}
