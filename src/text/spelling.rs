//! What a preprocessing says of sentences and of single symbols, in both directions.

use std::ops::Range;

use super::encoder::trim;
use super::tokenise::Tokeniser;
use super::{BEGIN, END, MARKS, PIECE_GAP, Preprocessing, SPACE, Unit, is_space};

impl Preprocessing {
    /// Where the sentences of a document lie: its lines, unless it is all one sentence.
    #[inline(always)]
    pub(super) fn sentences<'t>(&self, text: &'t [u8]) -> impl Iterator<Item = Range<usize>> + use<'t> {
        let is_whole = self.distinct || self.normalise.is_some_and(|style| !style.is_case_only());
        let may_have_marks = !is_whole && !self.tokenise && self.pieces.is_none() && self.unit == Unit::Word;
        let text = if is_whole { text } else { text.strip_suffix(b"\n").unwrap_or(text) };
        let mut next = 0;
        memchr::memchr_iter(b'\n', if is_whole { &[] } else { text }).chain([text.len()]).map(move |end| {
            let start = std::mem::replace(&mut next, end + 1);
            let inner = if may_have_marks { within_marks(&text[start..end]) } else { None };
            inner.map_or(start..end, |inner| start + inner.start..start + inner.end)
        })
    }

    /// With characters, the symbol for the gap between words. It is empty if gaps are dropped.
    pub(crate) fn gap_symbol(&self) -> &[u8] {
        self.gap.as_ref().map_or(SPACE, String::as_bytes)
    }

    /// A symbol, or the start of one, in the letter case and normal form that text is given.
    pub(crate) fn fold(&self, symbol: &[u8]) -> Vec<u8> {
        let normalise = self.normalise.filter(|style| style.is_case_only());
        let changes_nothing = !self.tokenise && !self.lowercase && normalise.is_none();
        if changes_nothing || self.unit == Unit::Char && symbol == self.gap_symbol() || self.as_byte(symbol).is_some() {
            return symbol.to_vec();
        }
        let Self { tokenise, lowercase, .. } = *self;
        let mut folded = Vec::new();
        Tokeniser::new(&Self { unit: Unit::Char, tokenise, lowercase, normalise, ..Self::default() })
            .prepare(symbol, &mut folded);
        folded
    }

    /// The byte that a piece such as `<0xE2>` stands for.
    fn as_byte(&self, symbol: &[u8]) -> Option<u8> {
        let digits = symbol.strip_prefix(b"<0x")?.strip_suffix(b">").filter(|_| self.pieces.is_some())?;
        u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    }

    /// How many bytes of text a symbol stands for, apart from gaps.
    pub(crate) fn size_of(&self, symbol: &[u8]) -> usize {
        match self.unit {
            Unit::Char if symbol == self.gap_symbol() => 0,
            _ if self.pieces.is_none() => symbol.len(),
            _ if self.as_byte(symbol).is_some() => 1,
            _ => symbol.len() - PIECE_GAP.len() * memchr::memmem::find_iter(symbol, PIECE_GAP).count(),
        }
    }

    /// Raw text that goes on with these symbols.
    pub(crate) fn join<'a>(&self, start: &str, symbols: impl Iterator<Item = &'a [u8]>) -> String {
        let mut text = start.as_bytes().to_vec();
        for symbol in symbols {
            let has_gap = text.last().is_none_or(|&last| is_space(last));
            match (self.unit, self.as_byte(symbol)) {
                (Unit::Char, _) if symbol == self.gap_symbol() => text.push(b' '),
                (Unit::Char, _) => text.extend(symbol),
                (Unit::Word, Some(byte)) => text.push(if is_space(byte) { b' ' } else { byte }),
                (Unit::Word, None) if self.pieces.is_some() => {
                    let piece = String::from_utf8_lossy(symbol).replace(PIECE_GAP, " ");
                    text.extend(if has_gap { piece.trim_start() } else { &piece }.bytes());
                }
                (Unit::Word, None) if has_gap => text.extend(symbol),
                (Unit::Word, None) => text.extend(b" ".iter().chain(symbol)),
            }
        }
        String::from_utf8_lossy(&text).into_owned()
    }
}

/// A pre-tokenised line that is wrapped in `<s>` and `</s>` already has its marks. This is what lies between.
#[inline(always)]
fn within_marks(line: &[u8]) -> Option<Range<usize>> {
    let begin = MARKS[BEGIN as usize];
    let inner = trim(line).strip_prefix(begin)?.strip_suffix(MARKS[END as usize])?;
    let start = line.iter().position(|&byte| !is_space(byte))? + begin.len();
    (is_space(*inner.first()?) && is_space(*inner.last()?)).then_some(start..start + inner.len())
}
