//! Several inputs as one stream of batches.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{BadRecord, Batch, Input, Options, Source, format};

/// The documents of some inputs, in order. It is an iterator of [`Batch`]es that ends at the
/// first error, after the documents before it.
pub struct Corpus {
    inputs: std::vec::IntoIter<Input>,
    several: bool,
    options: Options,
    /// The input being read, with an empty batch of it.
    current: Option<(Box<dyn Source>, Batch)>,
    failure: Option<anyhow::Error>,
    skipped: u64,
    first_skipped: Option<String>,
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
            skipped: 0,
            first_skipped: None,
        })
    }

    /// How many bad records were skipped so far, and what was wrong with the first.
    pub fn skipped(&self) -> Option<(u64, &str)> {
        self.first_skipped.as_deref().map(|first| (self.skipped, first))
    }

    /// Returns an empty batch only when all is read or an error is held.
    fn read(&mut self) -> Result<Batch> {
        loop {
            let Some((source, empty)) = &mut self.current else {
                let Some(input) = self.inputs.next() else { return Ok(Batch::default()) };
                let empty = Batch::of_input(input.name().into(), self.several, input.label.as_deref().map(Arc::from));
                self.current = Some((format::open(&input, &self.options)?, empty));
                continue;
            };
            let (mut batch, mut more) = (empty.clone(), true);
            while more && !batch.is_full() && (batch.is_empty() || !source.may_block()) {
                match source.read(&mut batch) {
                    Ok(go_on) => more = go_on,
                    Err(error) if self.options.skip_bad && error.is::<BadRecord>() => {
                        self.skipped += 1;
                        self.first_skipped.get_or_insert_with(|| error.to_string());
                    }
                    Err(error) => {
                        self.failure = Some(error);
                        return Ok(batch);
                    }
                }
            }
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
