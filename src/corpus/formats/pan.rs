//! PAN author-profiling folders: an XML file per author, beside a `truth.txt` with the labels.
//! An author is one document, as in the PAN tasks, with each post on lines of its own.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::corpus::decoding::lines::Lines;
use crate::corpus::fault::bad_record;
use crate::corpus::{Batch, Document, Input, Options, Source};
use crate::error::{Error, Result, Skip};

const TRUTH: &str = "truth.txt";

pub(super) struct Pan {
    files: std::vec::IntoIter<PathBuf>,
    /// By author. Absent if labels are not wanted or the folder has none.
    labels: Option<HashMap<String, String>>,
    options: Options,
}

fn is_xml(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml"))
}

/// Whether the files of a folder are those of a PAN corpus, with or without its labels.
pub(super) fn recognises(folder: &Path, files: &[PathBuf], options: &Options) -> bool {
    let is_author = |file| {
        Lines::open(&Input::from(file), options)
            .is_ok_and(|lines| memchr::memmem::find(lines.opening(), b"<author").is_some())
    };
    let first = files.iter().find(|file| is_xml(file));
    first.is_some_and(|first| folder.join(TRUTH).is_file() || files.iter().all(|file| is_xml(file)) && is_author(first))
}

impl Pan {
    pub fn open(folder: &Path, mut files: Vec<PathBuf>, options: &Options) -> Result<Self> {
        files.retain(|file| is_xml(file));
        let truth = folder.join(TRUTH);
        let mut labels = None;
        if options.labelled && truth.is_file() {
            let listed = read_truth(&truth, options)?;
            let authors: HashSet<_> = files.iter().filter_map(|file| file.file_stem()?.to_str()).collect();
            if let Some(author) = listed.keys().filter(|author| !authors.contains(author.as_str())).min() {
                let name = truth.display();
                let message = format!("{name} lists the author {author:?}, and there is no {author}.xml");
                return Err(Error::in_file(name, message));
            }
            labels = Some(listed);
        }
        Ok(Self { files: files.into_iter(), labels, options: options.clone() })
    }
}

/// The number, from 1, of the field in `truth.txt` that has the labels.
fn label_field(path: &Path, options: &Options) -> Result<usize> {
    match options.columns.label.as_deref().map(str::parse) {
        None => Ok(2),
        Some(Ok(number @ 2..)) => Ok(number),
        Some(_) => Err(Error::settings(format_args!("the fields of {} go by number", path.display()))
            .with_advice("1 is the author, so `label` takes 2 or more")),
    }
}

fn read_truth(path: &Path, options: &Options) -> Result<HashMap<String, String>> {
    let number = label_field(path, options)?;
    let mut lines = Lines::open(&path.into(), options)?;
    let mut labels = HashMap::new();
    while let Some(line) = lines.next()? {
        let fields: Vec<_> = line.text()?.split(":::").map(str::trim).collect();
        if fields == [""] {
            continue;
        }
        let label = *fields
            .get(number - 1)
            .ok_or_else(|| line.bad(format_args!("there is no field {number}; fields are split by :::")))?;
        if labels.insert(fields[0].to_owned(), label.to_owned()).is_some_and(|earlier| earlier != label) {
            return Err(line.bad("this author already has another label"));
        }
    }
    Ok(labels)
}

/// The input is the whole folder, and the other authors in it can still be read.
fn costs_one_author(error: Error) -> Error {
    if error.skip().is_some() { error.skippable(Skip::Record) } else { error }
}

impl Source for Pan {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let Some(file) = self.files.next() else { return Ok(false) };
        let author = file.file_stem().unwrap_or_default().to_string_lossy();
        let mut lines = Lines::open(&Input::from(&file), &self.options).map_err(costs_one_author)?;
        let xml = lines.rest().map_err(costs_one_author)?;
        let tree =
            roxmltree::Document::parse(&xml).map_err(|error| bad_record(&lines.name, error.pos().row.into(), error))?;
        let mut text = String::new();
        let is_post = |node: &roxmltree::Node| node.has_tag_name("document") || node.has_tag_name("conversation");
        for post in tree.descendants().filter(is_post) {
            let post: String =
                post.descendants().filter(roxmltree::Node::is_text).filter_map(|node| node.text()).collect();
            text.extend([post.trim(), "\n"]);
        }
        if !tree.root_element().has_tag_name("author") {
            return Err(bad_record(&lines.name, 1, "a PAN file holds one <author>"));
        }
        let label = match &self.labels {
            Some(labels) => {
                labels.get(&*author).ok_or_else(|| bad_record(&lines.name, 1, "truth.txt does not list this author"))?
            }
            None => "",
        };
        batch.push(Document { text: text.as_bytes(), id: &author, label, author: &author, ..Document::default() });
        Ok(true)
    }
}
