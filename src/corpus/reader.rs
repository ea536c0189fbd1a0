//! Several inputs as one stream of batches.

use std::sync::Arc;

use super::decoding::lines::Lines;
use super::folder::{Folder, InputFile};
use super::formats::{Opened, open};
use super::inherited::Inherited;
use super::{Batch, Document, Input, Losses, Options, Shape, Source};
use crate::error::{Context, Error, Message, Result, Skip, ensure};

/// The documents of some inputs, in order. It is an iterator of [`Batch`]es that ends at the
/// first error, after the documents before it.
pub struct Corpus {
    inputs: std::vec::IntoIter<Input>,
    several: bool,
    options: Options,
    /// The rest of the folder being read.
    folder: Option<Box<Folder>>,
    /// The file being read, with an empty batch of it.
    current: Option<(Box<dyn Source>, Batch)>,
    /// Files that are a document each, gathered because a batch for each would be slow.
    whole_files: Batch,
    failure: Option<Error>,
    pub(crate) skipped: Losses,
    /// That of the last file that was opened, even if it had no documents.
    pub(crate) last_shape: Option<Arc<Shape>>,
}

pub(super) fn check_inputs(inputs: &[Input]) -> Result<()> {
    for input in inputs.iter().filter(|input| !input.is_stdin()) {
        input.path.metadata().with_context(|| format!("cannot read {}", input.name()))?;
    }
    ensure!(
        inputs.iter().filter(|input| input.is_stdin()).count() <= 1,
        Error::settings("standard input can be read only once")
    );
    Ok(())
}

impl Corpus {
    /// Checks that the inputs exist. Each is opened when its turn comes.
    pub fn open(inputs: impl IntoIterator<Item = impl Into<Input>>, options: Options) -> Result<Self> {
        let inputs: Vec<Input> = inputs.into_iter().map(Into::into).collect();
        check_inputs(&inputs)?;
        let several = inputs.len() > 1;
        Ok(Self::new(inputs, None, several, options))
    }

    /// The folder is read first.
    pub(super) fn new(inputs: Vec<Input>, folder: Option<Folder>, several: bool, options: Options) -> Self {
        Self {
            inputs: inputs.into_iter(),
            several,
            options,
            folder: folder.map(Box::new),
            current: None,
            whole_files: Batch::default(),
            failure: None,
            skipped: Losses::default(),
            last_shape: None,
        }
    }

    /// How many bad records were skipped so far, and what was wrong with the first.
    pub fn skipped(&self) -> Option<(u64, &Error)> {
        self.skipped.first_record.as_ref().map(|first| (self.skipped.records, first))
    }

    /// What was wrong with each input that was given up so far, such as a file that is cut short.
    pub fn abandoned(&self) -> &[Error] {
        &self.skipped.inputs
    }

    /// What has been skipped so far, in words.
    pub fn losses(&self) -> Vec<Message> {
        self.skipped.messages()
    }

    /// Opens the next file or folder. Returns false if there is none.
    fn open_next(&mut self) -> Result<bool> {
        let from_folder = self.folder.as_mut().and_then(Iterator::next);
        let in_folder = from_folder.is_some();
        let next_argument = || {
            let input = self.inputs.next()?;
            let inherited = Inherited::default().with_label(input.label.as_deref());
            Some(InputFile { input, options: self.options.clone(), inherited })
        };
        let Some(InputFile { input, options, inherited }) = from_folder.or_else(next_argument) else {
            return Ok(false);
        };
        match open(&input, in_folder, &options) {
            Ok(Opened::Records(source)) => {
                self.last_shape = options.annotate.as_ref().map(|_| shape_of(&*source, &input)).transpose()?;
                let several = self.several || in_folder;
                let empty = Batch::of_input(input.name().into(), several, inherited, self.last_shape.clone());
                self.current = Some((source, empty));
            }
            Ok(Opened::Document(lines)) => self.add_whole_file(lines, &inherited)?,
            Ok(Opened::Folder(folder)) => self.folder = Some(folder),
            Err(error) if error.skip() == Some(Skip::Input) => _ = self.skipped.add(error, &options)?,
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    fn add_whole_file(&mut self, mut lines: Lines, inherited: &Inherited) -> Result<()> {
        match lines.rest() {
            Ok(text) => {
                let record = if self.options.annotate.is_some() { text.as_bytes() } else { &[] };
                let document = Document { text: text.as_bytes(), id: &lines.name, record, ..Document::default() };
                self.whole_files.push(inherited.apply(document, |_| false));
            }
            Err(error) => _ = self.skipped.add(error, &self.options)?,
        }
        Ok(())
    }

    /// Adds the next documents to an empty batch, which stays empty only when all is read.
    fn read(&mut self, batch: &mut Batch) -> Result<()> {
        while batch.is_empty() {
            let Some((source, empty)) = &mut self.current else {
                let has_more = self.open_next()?;
                if !has_more || self.current.is_some() || self.whole_files.is_full() {
                    *batch = std::mem::take(&mut self.whole_files);
                }
                if !has_more {
                    break;
                }
                continue;
            };
            *batch = empty.clone();
            let mut more = true;
            while more && !batch.is_full() && (batch.is_empty() || !source.may_block()) {
                more = source.read(batch).or_else(|error| self.skipped.add(error, &self.options))?;
            }
            *empty = batch.successor();
            if !more {
                self.current = None;
            }
            if self.options.labelled {
                batch.check_labels()?;
            }
        }
        Ok(())
    }
}

fn shape_of(source: &dyn Source, input: &Input) -> Result<Arc<Shape>> {
    let name = input.name();
    source.shape().map(Arc::new).ok_or_else(|| {
        Error::in_file(&name, format_args!("{name} is in a format that gramlet does not write"))
            .with_advice("`annotate` passes on JSON, Parquet, CSV, TSV and lines, so save it as one of those")
    })
}

impl Iterator for Corpus {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failure.is_none() {
            let mut batch = Batch::default();
            self.failure = self.read(&mut batch).err();
            // At most one of the two has the documents before a failure.
            if batch.is_empty() {
                batch = std::mem::take(&mut self.whole_files);
            }
            if !batch.is_empty() {
                batch.is_multi_label = self.options.multi_label;
                return Some(Ok(batch));
            }
        }
        self.inputs = Vec::new().into_iter();
        self.folder = None;
        self.current = None;
        self.failure.take().map(Err)
    }
}
