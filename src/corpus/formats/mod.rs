//! Telling an input's format, and opening it as that.

mod fasttext;
mod gxg;
mod json;
mod pan;
mod plain;
mod table;

use std::path::{Path, PathBuf};

use super::columns::{ColumnNames, TEXT};
use super::decoding::lines::Lines;
use super::decoding::stream;
use super::fault::bad_input;
use super::folder::{self, Folder};
use super::{Format, Input, Options, Source};
use crate::error::{Error, Result};
use crate::store::foreign_format;
use fasttext::FastText;
use gxg::Gxg;
use json::jsonl::{self, JsonLines};
use json::stream::{self as json_stream, JsonStream};
use pan::Pan;
use plain::PlainLines;
use table::Table;
use table::delimited::Delimited;
use table::delimiter::{delimiter_of_header, first_lines};
#[cfg(feature = "parquet")]
pub(crate) use table::parquet::{
    record::write_list, record::write_scalar, writer::ParquetSchema, writer::ParquetWriter,
};

/// What an input turned out to hold.
pub(super) enum Opened {
    Records(Box<dyn Source>),
    /// Plain text that is all one document.
    Document(Lines),
    Folder(Box<Folder>),
}

fn records(source: impl Source + 'static) -> Opened {
    Opened::Records(Box::new(source))
}

/// The one way from a name to a reader. In a folder, plain text is one document unless a format is given.
pub(super) fn open(input: &Input, in_folder: bool, options: &Options) -> Result<Opened> {
    if !in_folder && input.is_folder() {
        return open_folder(input, options);
    }
    let implied = if in_folder && options.per_file { Some(Format::Lines) } else { Format::of_path(&input.path) };
    match options.format.or(implied) {
        Some(Format::Pan) => {
            let name = input.name();
            Err(Error::in_file(&name, format_args!("{name} is not a folder")).with_advice("`format=pan` needs one"))
        }
        Some(format @ (Format::Xlsx | Format::Parquet)) => open_binary(input, format, options),
        format => open_text(input, format, in_folder, options),
    }
}

/// The files of a folder that are read.
pub(super) enum Listing {
    /// Each by itself.
    Files(Vec<PathBuf>),
    /// All together.
    Pan(Vec<PathBuf>),
}

pub(super) fn list_folder(path: &Path, options: &Options) -> Result<Listing> {
    let files = folder::files(path)?;
    let is_pan = match options.format {
        Some(format) => format == Format::Pan,
        None => pan::recognises(path, &files, options),
    };
    Ok(if is_pan { Listing::Pan(files) } else { Listing::Files(folder::without_notes(path, files, options)) })
}

fn open_folder(input: &Input, options: &Options) -> Result<Opened> {
    match list_folder(&input.path, options)? {
        Listing::Files(files) => Ok(Opened::Folder(Box::new(Folder::new(input.clone(), files, options)))),
        Listing::Pan(files) => Pan::open(&input.path, files, options).map(records),
    }
}

fn open_binary(input: &Input, format: Format, options: &Options) -> Result<Opened> {
    if input.path.is_file() {
        refuse_foreign(input)?;
    }
    if format == Format::Xlsx { open_workbook(input, options) } else { open_parquet(input, options) }
}

#[cfg(feature = "xlsx")]
fn open_workbook(input: &Input, options: &Options) -> Result<Opened> {
    table::xlsx::open(input, options).map(records)
}

#[cfg(not(feature = "xlsx"))]
fn open_workbook(input: &Input, _: &Options) -> Result<Opened> {
    Err(missing_feature(input, "a workbook", "xlsx"))
}

#[cfg(feature = "parquet")]
fn open_parquet(input: &Input, options: &Options) -> Result<Opened> {
    Table::open(table::parquet::Parquet::open(input, options)?, &input.name(), options).map(records)
}

#[cfg(not(feature = "parquet"))]
fn open_parquet(input: &Input, _: &Options) -> Result<Opened> {
    Err(missing_feature(input, "Parquet", "parquet"))
}

#[cfg(not(all(feature = "xlsx", feature = "parquet")))]
fn missing_feature(input: &Input, what: &str, feature: &str) -> Error {
    Error::settings(format_args!("{} is {what}, which this gramlet was built without", input.name()))
        .with_advice(format!("install it with --features {feature}"))
}

fn open_text(input: &Input, format: Option<Format>, in_folder: bool, options: &Options) -> Result<Opened> {
    let name = input.name();
    let mut lines = Lines::open(input, options)?;
    // Spark writes a file for a partition with no rows, too.
    let is_shard =
        in_folder && input.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"part-"));
    if lines.opening().is_empty() && (is_shard || options.annotate.is_some()) {
        return Ok(records(PlainLines::new(lines, options)));
    }
    let format = match format {
        Some(format) => format,
        None => detect(&mut lines, options)?,
    };
    if format == Format::Jsonl && !json_stream::is_array(&mut lines) && !json_stream::is_indented(&lines) {
        return Ok(records(JsonLines::new(lines, options)));
    }
    Ok(match format {
        Format::Tsv => records(Table::open(Delimited::tsv(lines, options), &name, options)?),
        Format::Csv => records(Table::open(Delimited::csv(lines, options), &name, options)?),
        Format::Jsonl => records(JsonStream::new(lines, options)),
        Format::Fasttext => records(FastText::new(lines, options)),
        Format::Gxg => records(Gxg::new(lines)),
        _ if options.per_file || in_folder && options.format.is_none() => Opened::Document(lines),
        _ => records(PlainLines::new(lines, options)),
    })
}

/// Names what stands in for a workbook or Parquet file, which a reader would only call corrupt.
fn refuse_foreign(input: &Input) -> Result<()> {
    let name = input.name();
    match foreign_format(&stream::read_start(input, 4096)?) {
        Some(what) => Err(bad_input(&name, format_args!("{name} is {what}"))),
        None => Ok(()),
    }
}

/// The format that the opening of an input shows.
fn detect(lines: &mut Lines, options: &Options) -> Result<Format> {
    if json_stream::is_array(lines) {
        return Ok(Format::Jsonl);
    }
    let names = ColumnNames::new(options);
    // A label may end the first line.
    lines.look_ahead(|opening| memchr::memchr2(b'\n', b'\r', opening.trim_ascii_start()).is_some());
    let table = delimiter_of_header(lines, &names);
    let opening = String::from_utf8_lossy(lines.opening());
    let first = first_lines(&opening).next().unwrap_or_default().trim_start_matches(['\u{FEFF}', ' ', '\t']);
    if first.starts_with(gxg::OPENING) {
        Ok(Format::Gxg)
    } else if fasttext::recognises(first) || options.multi_label && first_lines(&opening).any(fasttext::recognises) {
        Ok(Format::Fasttext)
    } else if jsonl::recognises(first) {
        Ok(Format::Jsonl)
    } else if let Some(delimiter) = table {
        Ok(if delimiter == '\t' { Format::Tsv } else { Format::Csv })
    } else if names.given[TEXT].is_none() || opening.is_empty() {
        Ok(Format::Lines)
    } else {
        let advice = "`text` is for tables, so give `format=tsv` or `format=csv`, or for a folder of texts, `per_file`";
        Err(Error::in_file(&lines.name, format_args!("nothing shows that {} is a table", lines.name))
            .with_advice(advice))
    }
}
