//! The symbols of a document, each with the place in the raw text that it came from.
//!
//! Preprocessing only ever rewrites a word within itself. So the *size* of a text, which is the bytes of its symbols without
//! their gaps, is the sum of its words' sizes, and a symbol's place follows from the size of those before it.

use std::ops::Range;

use super::unicode::{as_text, is_unicode_space};
use super::words::Collector;
use super::{END, Encoder, MARKS, Preprocessing, is_space};

/// A longer word is measured in parts, since that takes the square of their length.
const MAX_PART_BYTES: usize = 48;

/// A symbol of a document.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Located {
    pub spelling: String,
    /// In characters.
    pub span: Range<usize>,
}

/// One thread's means of locating symbols.
pub(crate) struct Locator {
    preprocessing: Preprocessing,
    encoder: Encoder<Collector>,
    /// For each character of the sentence in hand, the size up to its end, and whether it is a space.
    sizes: Vec<(usize, bool)>,
}

impl Locator {
    pub fn new(preprocessing: &Preprocessing) -> Self {
        Self {
            preprocessing: preprocessing.clone(),
            encoder: Encoder::new(preprocessing, Collector::default()),
            sizes: Vec::new(),
        }
    }

    /// The symbols that [`Encoder::document`] gives, with `</s>` but without `<s>`, and before any are dropped as repeats.
    pub fn locate(&mut self, document: &[u8]) -> Vec<Located> {
        let document = as_text(document);
        let mut located = Vec::new();
        let (mut bytes_passed, mut characters_passed) = (0, 0);
        for sentence in self.preprocessing.sentences(document.as_bytes()) {
            characters_passed += document[bytes_passed..sentence.start].chars().count();
            bytes_passed = sentence.start;
            self.locate_sentence(&document[sentence], characters_passed, &mut located);
        }
        located
    }

    fn locate_sentence(&mut self, sentence: &str, offset: usize, located: &mut Vec<Located>) {
        let symbols = Vec::from_iter(
            self.encoder
                .spellings(sentence.as_bytes())
                .map(|symbol| (String::from_utf8_lossy(symbol).into_owned(), self.preprocessing.size_of(symbol))),
        );
        self.measure(sentence, symbols.iter().map(|(_, size)| size).sum());
        let sizes = &self.sizes[..];
        // The first character that reaches past a size.
        let past = |size: usize| sizes.partition_point(|&(end, _)| end <= size);
        let (mut passed, mut last_end) = (0, 0);
        for (spelling, size) in symbols {
            let start = past(passed);
            passed += size;
            let span = if size == 0 {
                // A gap. Inside a character that has become several symbols, it takes no room.
                last_end.min(start)..start
            } else {
                let last = past(passed - 1).min(sizes.len().saturating_sub(1));
                // Characters that leave no trace, such as accents that are dropped, go with the one before.
                let silent =
                    sizes.iter().skip(last + 1).take_while(|&&(end, is_space)| end == sizes[last].0 && !is_space);
                start.min(last)..sizes.len().min(last + 1 + silent.count())
            };
            last_end = span.end;
            located.push(Located { spelling, span: offset + span.start..offset + span.end });
        }
        let end = offset + sentence.trim_end_matches(['\r', '\n']).chars().count();
        located.push(Located { spelling: as_text(MARKS[END as usize]).into_owned(), span: end..end });
    }

    /// `total` is the size of the whole sentence.
    fn measure(&mut self, sentence: &str, total: usize) {
        self.sizes.clear();
        let mut size = 0;
        let visible = sentence.bytes().filter(|&byte| !is_space(byte));
        if sentence.is_ascii() && visible.count() == total {
            self.sizes.extend(sentence.bytes().map(|byte| {
                size += usize::from(!is_space(byte));
                (size, is_space(byte))
            }));
            return;
        }
        let mut rest = sentence;
        while !rest.is_empty() {
            let part;
            (part, rest) = rest.split_at(first_part(rest));
            let first = self.sizes.len();
            for (start, character) in part.char_indices() {
                let own = self.inner_size(&part[..start + character.len_utf8()]);
                self.sizes.push((size + own, character == '\0' || is_unicode_space(character)));
            }
            size = self.sizes[self.sizes.len() - 1].0;
            // A later character can undo an earlier one, as when `1.` and then `1.5` become one digit.
            for index in (first + 1..self.sizes.len()).rev() {
                self.sizes[index - 1].0 = self.sizes[index - 1].0.min(self.sizes[index].0);
            }
        }
        if self.preprocessing.normalise.is_some() {
            let stripped = (self.size(&format!("x {sentence}")) - self.size("x")).saturating_sub(total);
            self.sizes.iter_mut().for_each(|(size, _)| *size = size.saturating_sub(stripped));
        }
    }

    /// Normalising strips spaces from the ends of a text, even those that it keeps as symbols in the middle.
    fn inner_size(&mut self, text: &str) -> usize {
        match self.preprocessing.normalise {
            Some(_) => self.size(&format!("x {text} x")) - self.size("x x"),
            None => self.size(text),
        }
    }

    fn size(&mut self, text: &str) -> usize {
        self.encoder.spellings(text.as_bytes()).map(|symbol| self.preprocessing.size_of(symbol)).sum()
    }
}

/// The length of a text's first word with the ASCII space after it. A long one is cut before a letter that stands by itself.
fn first_part(text: &str) -> usize {
    let stands_alone = |character: char| character.is_alphabetic() && !super::unicode::may_compose(character);
    let mut after_space = false;
    let ends_part = |&(start, character): &(usize, char)| {
        let is_long = start >= MAX_PART_BYTES && stands_alone(character) || start >= 8 * MAX_PART_BYTES;
        std::mem::replace(&mut after_space, character == ' ') || is_long
    };
    text.char_indices().find(ends_part).map_or(text.len(), |(start, _)| start)
}
