//! Several inputs as one stream of batches.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{BadInput, BadRecord, Batch, Input, Options, Source, format};

/// The documents of some inputs, in order. It is an iterator of [`Batch`]es that ends at the
/// first error, after the documents before it.
pub struct Corpus {
    inputs: std::vec::IntoIter<Input>,
    several: bool,
    options: Options,
    /// The input being read, with an empty batch of it.
    current: Option<(Box<dyn Source>, Batch)>,
    failure: Option<anyhow::Error>,
    skipped: Skipped,
}

/// What [`Options::skip_bad`] has passed over.
#[derive(Default)]
struct Skipped {
    records: u64,
    first_record: Option<String>,
    inputs: Vec<String>,
}

impl Skipped {
    /// Notes a fault and returns whether its input goes on, or else returns the fault.
    fn add(&mut self, error: anyhow::Error, options: &Options) -> Result<bool> {
        if options.skip_bad && error.is::<BadRecord>() {
            self.records += 1;
            self.first_record.get_or_insert_with(|| error.to_string());
            Ok(true)
        } else if options.skip_bad && error.is::<BadInput>() {
            self.inputs.push(format!("{error:#}"));
            Ok(false)
        } else {
            Err(error)
        }
    }
}

impl Corpus {
    /// Checks that the inputs exist. Each is opened when its turn comes.
    pub fn open(inputs: impl IntoIterator<Item = impl Into<Input>>, options: Options) -> Result<Self> {
        let inputs: Vec<Input> = inputs.into_iter().map(Into::into).collect();
        for input in inputs.iter().filter(|input| !input.is_stdin()) {
            input.path.metadata().with_context(|| format!("cannot read {}", input.name()))?;
        }
        ensure!(inputs.iter().filter(|input| input.is_stdin()).count() <= 1, "standard input can be read only once");
        let several = inputs.len() > 1;
        Ok(Self {
            inputs: inputs.into_iter(),
            several,
            options,
            current: None,
            failure: None,
            skipped: Skipped::default(),
        })
    }

    /// How many bad records were skipped so far, and what was wrong with the first.
    pub fn skipped(&self) -> Option<(u64, &str)> {
        self.skipped.first_record.as_deref().map(|first| (self.skipped.records, first))
    }

    /// What was wrong with each input that was given up so far, such as a file that is cut short.
    pub fn abandoned(&self) -> &[String] {
        &self.skipped.inputs
    }

    /// Returns an empty batch only when all is read or an error is held.
    fn read(&mut self) -> Result<Batch> {
        loop {
            let Some((source, empty)) = &mut self.current else {
                let Some(input) = self.inputs.next() else { return Ok(Batch::default()) };
                let empty = Batch::of_input(input.name().into(), self.several, input.label.as_deref().map(Arc::from));
                match format::open(&input, &self.options) {
                    Ok(source) => self.current = Some((source, empty)),
                    Err(error) if error.is::<BadInput>() => _ = self.skipped.add(error, &self.options)?,
                    Err(error) => return Err(error),
                }
                continue;
            };
            let (mut batch, mut more) = (empty.clone(), true);
            while more && !batch.is_full() && (batch.is_empty() || !source.may_block()) {
                match source.read(&mut batch).or_else(|error| self.skipped.add(error, &self.options)) {
                    Ok(go_on) => more = go_on,
                    Err(error) => {
                        self.failure = Some(error);
                        return Ok(batch);
                    }
                }
            }
            *empty = batch.successor();
            if !more {
                self.current = None;
            }
            if !batch.is_empty() {
                return Ok(batch);
            }
        }
    }
}

impl Iterator for Corpus {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failure.is_none() {
            match self.read() {
                Ok(batch) if batch.is_empty() => {}
                Ok(batch) => return Some(Ok(batch)),
                Err(error) => self.failure = Some(error),
            }
        }
        (self.inputs, self.current) = (Vec::new().into_iter(), None);
        self.failure.take().map(Err)
    }
}
