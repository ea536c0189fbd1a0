//! Telling an input's format, and opening it as that.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::columns::{Names, TEXT};
use super::delimited::{self, Delimited, first_lines};
use super::fasttext::{self, FastText};
use super::folder::{self, Folder};
use super::gxg::{self, Gxg};
use super::json_stream::{self, JsonStream};
use super::jsonl::{self, JsonLines};
use super::lines::Lines;
use super::pan::{self, Pan};
use super::plain::{PlainLines, WholeFile};
use super::table::Table;
use super::{BadInput, Input, Options, Source, stream, unreadable, xlsx};

/// A format of input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Plain text, a document per line
    Lines,
    /// Tab-separated, with no quoting unless --quoted
    Tsv,
    /// Separated by commas or semicolons, with quoting
    Csv,
    /// A JSON object per line, or an array of objects
    #[value(alias = "json")]
    Jsonl,
    /// Lines with a __label__
    Fasttext,
    /// The `<doc>` elements of the CLIN29 task
    Gxg,
    /// An Excel workbook
    Xlsx,
    /// Apache Parquet
    Parquet,
    /// A folder with an XML file per author
    Pan,
}

impl Format {
    fn of_path(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let mut extensions = name.split('.').skip(1).collect::<Vec<_>>().into_iter().rev();
        match extensions.find(|extension| !matches!(*extension, "gz" | "bz2" | "xz" | "zst" | "zstd"))? {
            "tsv" | "tab" => Some(Self::Tsv),
            "csv" => Some(Self::Csv),
            "jsonl" | "ndjson" | "json" => Some(Self::Jsonl),
            "xlsx" | "xlsm" => Some(Self::Xlsx),
            "parquet" => Some(Self::Parquet),
            _ => None,
        }
    }

    fn of_opening(lines: &mut Lines, options: &Options) -> Result<Self> {
        if json_stream::is_array(lines) {
            return Ok(Self::Jsonl);
        }
        let names = Names::new(options);
        // A label may end the first line.
        lines.look_ahead(|opening| memchr::memchr2(b'\n', b'\r', opening.trim_ascii_start()).is_some());
        let table = delimited::delimiter_of_header(lines, &names);
        let opening = String::from_utf8_lossy(lines.opening());
        let first = first_lines(&opening).next().unwrap_or_default().trim_start_matches(['\u{FEFF}', ' ', '\t']);
        Ok(if first.starts_with(gxg::OPENING) {
            Self::Gxg
        } else if fasttext::recognises(first) {
            Self::Fasttext
        } else if jsonl::recognises(first) {
            Self::Jsonl
        } else if let Some(delimiter) = table {
            if delimiter == '\t' { Self::Tsv } else { Self::Csv }
        } else {
            ensure!(
                names.given[TEXT].is_none() || opening.is_empty(),
                "--text is for tables, and nothing shows that {} is one; give --format tsv or --format csv",
                lines.name
            );
            Self::Lines
        })
    }
}

pub(super) fn open(input: &Input, options: &Options) -> Result<Box<dyn Source>> {
    let name = input.name();
    let not_json = || ensure_json(false, &name, options);
    if input.path.is_dir() && !input.is_stdin() {
        not_json()?;
        let files = folder::files(&input.path)?;
        return Ok(match options.format {
            Some(Format::Pan) => Box::new(Pan::open(&input.path, files, options)?),
            None if pan::recognises(&input.path, &files, options) => Box::new(Pan::open(&input.path, files, options)?),
            None | Some(Format::Lines) => Box::new(Folder::new(input, files, options)),
            Some(_) => bail!(
                "in a folder each file is one document; to read the files in {name} in a format, list them, as in {name}/*"
            ),
        });
    }
    let format = options.format.or_else(|| Format::of_path(&input.path));
    if matches!(format, Some(Format::Xlsx | Format::Parquet)) && input.path.is_file() {
        refuse_text(input)?;
    }
    match format {
        Some(Format::Xlsx) => return not_json().and_then(|()| Ok(Box::new(xlsx::open(input, options)?) as _)),
        #[cfg(feature = "parquet")]
        Some(Format::Parquet) => {
            return not_json().and_then(|()| {
                Ok(Box::new(Table::open(super::parquet::Parquet::open(input, options)?, &name, options)?) as _)
            });
        }
        #[cfg(not(feature = "parquet"))]
        Some(Format::Parquet) => {
            bail!("{name} is Parquet, which this gramlet was built without; install it with --features parquet")
        }
        Some(Format::Pan) => bail!("{name} is not a folder, which --format pan needs"),
        _ => {}
    }
    let mut lines = Lines::open(input, options)?;
    let format = format.map_or_else(|| Format::of_opening(&mut lines, options), Ok)?;
    if format == Format::Jsonl && (json_stream::is_array(&mut lines) || json_stream::is_indented(&lines)) {
        not_json()?;
        return Ok(Box::new(JsonStream::new(lines, options)));
    }
    ensure_json(format == Format::Jsonl || lines.opening().is_empty(), &name, options)?;
    Ok(match format {
        Format::Tsv => Box::new(Table::open(Delimited::tsv(lines, options.quoted), &name, options)?),
        Format::Csv => Box::new(Table::open(Delimited::csv(lines, &Names::new(options)), &name, options)?),
        Format::Jsonl => Box::new(JsonLines::new(lines, options)),
        Format::Fasttext => Box::new(FastText::new(lines)),
        Format::Gxg => Box::new(Gxg::new(lines)),
        _ if options.per_file => Box::new(WholeFile(Some(lines))),
        _ => Box::new(PlainLines { lines, any_bytes: options.any_bytes }),
    })
}

/// Names the text that stands where a binary file should, which a reader would only call corrupt.
fn refuse_text(input: &Input) -> Result<()> {
    let mut opening = Vec::new();
    let read = stream::open_bytes(input)?.take(4096).read_to_end(&mut opening);
    read.with_context(|| BadInput(format!("cannot read {}", input.name())))?;
    match unreadable::text(&opening) {
        Some(what) => bail!(BadInput(format!("{} is {what}", input.name()))),
        None => Ok(()),
    }
}

fn ensure_json(is_json: bool, name: &str, options: &Options) -> Result<()> {
    ensure!(is_json || options.annotate.is_none(), "--annotate passes JSON Lines through, and {name} is not that");
    Ok(())
}
