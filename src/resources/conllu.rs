//! Treebanks in the CoNLL-U format of Universal Dependencies.

use std::path::Path;

use itertools::Itertools;

use crate::corpus::{Lines, Options};
use crate::error::Result;

pub(super) struct Token {
    pub form: String,
    /// The universal part-of-speech tag.
    pub tag: String,
    #[cfg_attr(not(test), expect(dead_code, reason = "tests check the rule for diminutives against it"))]
    pub treebank_tag: String,
}

pub(super) type Sentence = Vec<Token>;

pub(super) fn read_conllu(paths: &[impl AsRef<Path>]) -> Result<Vec<Sentence>> {
    let mut sentences = Vec::new();
    for path in paths {
        let mut lines = Lines::open(&path.as_ref().into(), &Options::default())?;
        let mut sentence = Sentence::new();
        while let Some(line) = lines.next()? {
            match line.text()?.split('\t').collect_vec()[..] {
                [blank] if blank.trim().is_empty() => sentences.push(std::mem::take(&mut sentence)),
                [comment, ..] if comment.starts_with('#') => {}
                // Ranges and empty nodes are not tokens of their own.
                [id, _, _, _, _, ..] if id.parse::<u32>().is_err() => {}
                [_, form, _, tag, treebank_tag, ..] => {
                    sentence.push(Token { form: form.into(), tag: tag.into(), treebank_tag: treebank_tag.into() })
                }
                _ => return Err(line.bad("this is not CoNLL-U, which has ten fields split by tabs")),
            }
        }
        sentences.push(sentence);
    }
    sentences.retain(|sentence| !sentence.is_empty());
    Ok(sentences)
}
