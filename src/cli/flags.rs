//! The flags that fill in the library's settings, which know nothing of a command line.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::{EnumMessage, VariantArray};

use crate::corpus::{Columns, Format, Options};
use crate::resources::{Files, Skipgram};

/// Parses one of the library's choices, with each variant's documentation as its help.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + EnumMessage + Display + FromStr<Err = strum::ParseError> + Clone + Send + Sync,
{
    let value = |variant: &T| {
        let (name, aliases) = variant.get_serializations().split_last().expect("a variant has a name");
        let help = variant.get_documentation().unwrap_or_default().trim_end_matches('.');
        PossibleValue::new(name).aliases(aliases).help(help)
    };
    PossibleValuesParser::new(T::VARIANTS.iter().map(value)).try_map(|name| name.parse::<T>())
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// The format of the input [default: from its extension or its opening]
    #[arg(long, value_parser = choice::<Format>())]
    format: Option<Format>,
    /// The column with the text, by name or by number from 1; also page.body, or title,body
    #[arg(long, value_name = "COLUMN")]
    text: Option<String>,
    /// The column with the label [default: label, gender or class]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// The column with the document's id
    #[arg(long, value_name = "COLUMN")]
    id: Option<String>,
    /// The column with the genre
    #[arg(long, value_name = "COLUMN")]
    genre: Option<String>,
    /// The column with the author
    #[arg(long, value_name = "COLUMN")]
    author: Option<String>,
    /// With columns by number, takes the first row as a header [default: from the rows]
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// With columns by number, takes the first row as a document
    #[arg(long)]
    no_header: bool,
    /// Reads TSV with the quoting of CSV, as spreadsheets save it
    #[arg(long)]
    quoted: bool,
    /// The sheet of a workbook, by name
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The encoding of text with no byte order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Takes a plain file as one document, not one per line, and in a folder, every file
    #[arg(long)]
    per_file: bool,
    /// Skips records that cannot be read, and the rest of a damaged file, and says what was lost
    #[arg(long)]
    skip_bad: bool,
}

/// For commands that read no labels. They take these flags all the same, so that one set of flags serves a whole script.
pub fn hide_labels(flag: clap::Arg) -> clap::Arg {
    let is_for_labels = ["label", "genre", "author"].contains(&flag.get_id().as_str());
    if is_for_labels { flag.hide(true) } else { flag }
}

impl InputFlags {
    pub fn options(&self) -> Options {
        let Self {
            format,
            text,
            label,
            id,
            genre,
            author,
            header,
            no_header,
            quoted,
            sheet,
            encoding,
            per_file,
            skip_bad,
        } = self.clone();
        let columns = Columns { text, label, id, genre, author };
        Options {
            columns,
            format,
            header,
            no_header,
            quoted,
            sheet,
            encoding,
            per_file,
            skip_bad,
            ..Options::default()
        }
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "For other recipes")]
pub struct FileFlags {
    /// Word vectors, as a .vec or GloVe text file [default: trained on the text]
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
    /// Word clusters, as `gramlet cluster` writes them [default: made from the vectors]
    #[arg(long, value_name = "FILE")]
    clusters: Option<PathBuf>,
    /// A list of words to count, with * for prefixes and suffixes; may be repeated
    #[arg(long, value_name = "FILE")]
    lexicon: Vec<PathBuf>,
    /// Lines of a raw word, a tab and its normal form, to learn lexical normalisation from
    #[arg(long, value_name = "FILE")]
    pairs: Option<PathBuf>,
}

impl FileFlags {
    pub fn files(&self) -> Files {
        let Self { vectors, clusters, lexicon, pairs } = self.clone();
        Files { vectors, clusters, lexicon, pairs }
    }
}

#[derive(clap::Args)]
pub struct SkipgramFlags {
    /// The length of each vector
    #[arg(long, default_value_t = Skipgram::default().dimensions, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    dimensions: u16,
    /// The number of passes over the text
    #[arg(long, default_value_t = Skipgram::default().epochs, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    epochs: u16,
    /// Words that occur less often get no vector
    #[arg(long, default_value_t = Skipgram::default().min_count, value_name = "N")]
    min_count: u64,
    /// Lowercases the text
    #[arg(long)]
    lowercase: bool,
    /// Decides everything that is random
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

impl SkipgramFlags {
    pub fn skipgram(&self) -> Skipgram {
        let Self { dimensions, epochs, min_count, lowercase, seed } = *self;
        Skipgram { dimensions, epochs, min_count, lowercase, seed }
    }
}
