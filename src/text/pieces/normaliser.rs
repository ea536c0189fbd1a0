//! SentencePiece's own normalisation: the model's replacement rules, and spaces as `▁`.

use super::proto::{Model, USER_DEFINED};
use super::trie::Trie;

pub(super) struct Normaliser {
    /// Strings that the user wants kept as they are.
    protected: Option<Trie>,
    rules: Option<Trie>,
    replacements: String,
    /// ASCII characters that no rule touches unless something other than ASCII follows.
    inert: [bool; 128],
    gap: char,
    adds_gap_before: bool,
    adds_gap_after: bool,
    squeezes_spaces: bool,
}

impl Normaliser {
    pub fn new(model: &Model) -> Result<Self, String> {
        let spec = &model.normalising;
        let suffix = model.training.gap_is_suffix;
        let (rules, replacements) = match spec.rules.split_first_chunk() {
            None => (None, String::new()),
            Some((&size, rest)) => {
                let size = u32::from_le_bytes(size) as usize;
                let (units, text) = rest.split_at_checked(size).ok_or("its rules are cut short")?;
                let trie = Trie::from_units(units.to_vec())?;
                let replacements = str::from_utf8(text).map_err(|error| error.to_string())?;
                (Some(trie), replacements.into())
            }
        };
        let mut normaliser = Self {
            protected: Trie::build(model.keys(&[USER_DEFINED]))?,
            rules,
            replacements,
            inert: [false; 128],
            gap: if spec.shows_spaces() { '▁' } else { ' ' },
            adds_gap_before: spec.adds_gap() && !suffix,
            adds_gap_after: spec.adds_gap() && suffix,
            squeezes_spaces: spec.squeezes_spaces(),
        };
        // SentencePiece's built-in rules never start with two ASCII characters. A user's own may.
        if normaliser.protected.is_none() && ["nmt_nfkc", "nfkc", "identity"].contains(&&*spec.name) {
            normaliser.inert = std::array::from_fn(|byte| (byte as u8).is_ascii_graphic());
        }
        Ok(normaliser)
    }

    pub fn normalise<'a>(&'a self, mut text: &'a str, out: &mut String) {
        out.clear();
        while self.squeezes_spaces
            && let Some((" ", rest)) = self.replace_first(text)
        {
            text = rest;
        }
        if text.is_empty() {
            return;
        }
        if self.adds_gap_before {
            out.push(self.gap);
        }
        let mut after_space = self.squeezes_spaces;
        loop {
            let inert = self.inert_length(text);
            out.push_str(&text[..inert]);
            after_space &= inert == 0;
            let Some((mut replacement, rest)) = self.replace_first(&text[inert..]) else { break };
            if after_space {
                replacement = replacement.trim_start_matches(' ');
            }
            if !replacement.is_empty() {
                out.extend(replacement.chars().map(|character| if character == ' ' { self.gap } else { character }));
                after_space = self.squeezes_spaces && replacement.ends_with(' ');
            }
            text = rest;
        }
        if self.squeezes_spaces {
            out.truncate(out.trim_end_matches(self.gap).len());
        }
        if self.adds_gap_after {
            out.push(self.gap);
        }
    }

    /// How many bytes at the start of `text` no rule touches.
    #[inline]
    fn inert_length(&self, text: &str) -> usize {
        let is_inert = |pair: &&[u8]| pair[1].is_ascii() && self.inert.get(usize::from(pair[0])) == Some(&true);
        text.as_bytes().windows(2).take_while(is_inert).count()
    }

    /// What the start of `text` becomes, and the rest of it.
    #[inline]
    fn replace_first<'a>(&'a self, text: &'a str) -> Option<(&'a str, &'a str)> {
        if let Some(protected) = &self.protected {
            // An empty cell of the trie can pass for a NUL, which no piece has.
            let lengths = protected.prefixes(text).map(|(_, length)| length);
            if let Some(length) = lengths.take_while(|&length| !text[..length].contains('\0')).last() {
                return Some(text.split_at(length));
            }
        }
        if let Some(rules) = &self.rules
            && let Some((offset, length)) = rules.prefixes(text).last()
            && let Some(replacements) = self.replacements.get(offset as usize..)
            && let Some(replacement) = replacements.split('\0').next()
        {
            return Some((replacement, &text[length..]));
        }
        let first = text.chars().next()?;
        Some(text.split_at(first.len_utf8()))
    }
}
