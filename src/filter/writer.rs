//! One file of results.

use std::sync::Arc;

use super::layout::Layout;
use super::run::ShardPlan;
use crate::corpus::{Format, escape_controls};
#[cfg(feature = "parquet")]
use crate::corpus::{ParquetWriter, Shape};
#[cfg(feature = "parquet")]
use crate::error::{Context, ensure};
use crate::error::{Error, Result};
use crate::store::{Output, TextOutput};

pub(super) struct Writer {
    pub layout: Arc<Layout>,
    target: Target,
    is_empty: bool,
    /// Text that is passed through as it came must not drive a terminal either.
    escapes_controls: bool,
}

enum Target {
    Text(Box<TextOutput>),
    /// With what messages start with.
    #[cfg(feature = "parquet")]
    Parquet(Box<ParquetWriter<Output>>, String),
}

impl Writer {
    #[cfg_attr(not(feature = "parquet"), expect(unused_variables, reason = "only Parquet has a schema to write"))]
    pub fn new(output: Output, layout: Arc<Layout>, plan: &ShardPlan) -> Result<Self> {
        let escapes_controls = output.is_terminal();
        let target = match layout.shape.as_deref() {
            #[cfg(feature = "parquet")]
            Some(Shape::Parquet(schema)) => {
                let terminal =
                    Error::settings("Parquet is not written to a terminal").with_advice("name a file with `output`");
                ensure!(!output.is_terminal(), terminal);
                let error_context = output.error_context();
                let field = plan.options.annotate.as_deref().unwrap_or_default();
                let writer =
                    ParquetWriter::new(output, schema, field, &plan.figures).with_context(|| &error_context)?;
                Target::Parquet(writer.into(), error_context)
            }
            _ => Target::Text(output.into_text()?.into()),
        };
        let (opening, _) = layout.frame();
        let mut writer = Self { layout, target, is_empty: true, escapes_controls };
        writer.put(&opening)?;
        Ok(writer)
    }

    /// Takes the bytes of whole documents.
    pub fn write(&mut self, documents: &[u8]) -> Result<()> {
        if documents.is_empty() {
            return Ok(());
        }
        let skipped = if std::mem::take(&mut self.is_empty) { self.layout.separator().len() } else { 0 };
        self.put(&documents[skipped..])
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.target {
            Target::Text(text) if self.escapes_controls => {
                text.write(escape_controls(&String::from_utf8_lossy(bytes)).as_bytes())
            }
            Target::Text(text) => text.write(bytes),
            #[cfg(feature = "parquet")]
            Target::Parquet(parquet, error_context) => parquet.write(bytes).with_context(|| error_context),
        }
    }

    pub fn commit(mut self) -> Result<()> {
        let (_, closing) = self.layout.frame();
        self.put(closing)?;
        match self.target {
            Target::Text(text) => text.commit(),
            #[cfg(feature = "parquet")]
            Target::Parquet(parquet, error_context) => parquet.finish().with_context(|| error_context)?.commit(),
        }
    }
}

/// All results in one output, which is started with the first of them so that a failure before those writes nothing.
pub(super) struct SingleOutput {
    waiting: Option<Output>,
    /// With the name of the first input.
    writer: Option<(Writer, String)>,
    /// That of an input with no documents, in case no other has any.
    pub spare_layout: Option<Arc<Layout>>,
}

impl SingleOutput {
    pub fn new(output: Output) -> Self {
        Self { waiting: Some(output), writer: None, spare_layout: None }
    }

    pub fn write(&mut self, documents: &[u8], layout: &Arc<Layout>, input: &str, plan: &ShardPlan) -> Result<()> {
        if let Some(output) = self.waiting.take() {
            check_name(&output, layout, input)?;
            self.writer = Some((Writer::new(output, layout.clone(), plan)?, input.into()));
        }
        let Some((writer, first)) = &mut self.writer else { return Ok(()) };
        if let Some((shape, other)) = writer.layout.shape.as_ref().zip(layout.shape.as_ref())
            && !shape.matches(other)
        {
            let message = format_args!("{input} has another format or other columns than {first}");
            return Err(Error::in_file(input, message).with_advice("write a file for each with `output=FOLDER/`"));
        }
        writer.write(documents)
    }

    pub fn commit(self, plan: &ShardPlan) -> Result<()> {
        match (self.writer, self.waiting, self.spare_layout) {
            (Some((writer, _)), ..) => writer.commit(),
            (None, Some(output), Some(layout)) => Writer::new(output, layout, plan)?.commit(),
            (None, output, _) => output.map_or(Ok(()), |output| output.into_text()?.commit()),
        }
    }
}

fn check_name(output: &Output, layout: &Layout, input: &str) -> Result<()> {
    let named = Format::of_path(output.path());
    match named.zip(layout.shape.as_ref().map(|shape| shape.format())) {
        Some((named, format)) if named != format => Err(Error::settings(format_args!(
            "{}: its name says {named}, and the records of {input} stay {format}",
            output.error_context()
        ))),
        _ => Ok(()),
    }
}
