//! Raw text as tokens that can be read, for resources that look at the words themselves.

use super::encoder::NOT_SEEN;
use super::unicode::as_text;
use super::{BEGIN, END, Encoder, Preprocessing, Resolve};

/// Keeps the text of every token, in place of looking it up.
#[derive(Default)]
pub(super) struct Collector {
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Resolve for Collector {
    fn id(&mut self, symbol: &[u8]) -> u32 {
        self.text.extend_from_slice(symbol);
        self.ends.push(self.text.len());
        // Any other id would be remembered, and the character not asked for again.
        NOT_SEEN
    }

    fn push_word(&mut self, text: &[u8], length: usize, ids: &mut Vec<u32>) {
        ids.push(self.id(&text[..length]));
    }
}

impl Encoder<Collector> {
    /// The symbols of a text, with no sentence marks.
    pub(super) fn spellings(&mut self, text: &[u8]) -> impl Iterator<Item = &[u8]> {
        self.resolver.text.clear();
        self.resolver.ends.clear();
        self.symbols(text, &mut Vec::new());
        let Collector { text, ends } = &self.resolver;
        let mut start = 0;
        ends.iter().map(move |&end| &text[std::mem::replace(&mut start, end)..end])
    }
}

/// One thread's tokeniser.
pub(crate) struct Words {
    encoder: Encoder<Collector>,
    ids: Vec<u32>,
}

impl Words {
    pub fn new(lowercase: bool) -> Self {
        let preprocessing = Preprocessing { tokenise: true, lowercase, ..Preprocessing::default() };
        Self { encoder: Encoder::new(&preprocessing, Collector::default()), ids: Vec::new() }
    }

    /// Visits the tokens of each line.
    pub fn for_each_line(&mut self, document: &[u8], mut visit: impl FnMut(&[&str])) {
        self.ids.clear();
        self.encoder.resolver.text.clear();
        self.encoder.resolver.ends.clear();
        self.encoder.document(document, &mut self.ids);
        let text = as_text(&self.encoder.resolver.text);
        let mut start = 0;
        let mut tokens = self.encoder.resolver.ends.iter().map(|&end| &text[std::mem::replace(&mut start, end)..end]);
        let mut line = Vec::new();
        for &id in &self.ids {
            match id {
                BEGIN => line.clear(),
                END => visit(&line),
                _ => line.extend(tokens.next()),
            }
        }
    }
}
