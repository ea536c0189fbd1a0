//! How a model's preprocessing, and words that look like marks, are written in ARPA.

use crate::text::{Interner, MARKS, Preprocessing};

/// Ordinary words that other toolkits would take for marks. They are written with a backslash in
/// front, as is any word that is one of them behind backslashes.
const LOOKALIKES: [&[u8]; 3] = [b"<s>", b"</s>", b"<UNK>"];
/// Opens each line of the JSON that records preprocessing.
pub(super) const COMMENT: &str = "# gramlet: ";
/// Some toolkits read lines into a fixed buffer.
const COMMENT_CHARACTERS: usize = 900;

fn needs_escape(word: &[u8]) -> bool {
    LOOKALIKES.contains(&&word[word.iter().take_while(|&&byte| byte == b'\\').count()..])
}

/// How a word or mark is written.
pub(crate) fn spell(symbols: &Interner, id: u32) -> Vec<u8> {
    let word = symbols.symbol(id);
    let is_escaped = id as usize >= MARKS.len() && needs_escape(word);
    [if is_escaped { &b"\\"[..] } else { b"" }, word].concat()
}

/// The ordinary word that a spelling other than a mark's stands for.
pub(crate) fn unescape(spelling: &[u8]) -> &[u8] {
    spelling.strip_prefix(b"\\").filter(|word| needs_escape(word)).unwrap_or(spelling)
}

/// The lines before `\data\` that record preprocessing.
pub(super) fn comment(recorded: Option<&Preprocessing>) -> String {
    let Some(preprocessing) = recorded else { return String::new() };
    let json: Vec<_> = serde_json::to_string(preprocessing).expect("preprocessing is plain data").chars().collect();
    json.chunks(COMMENT_CHARACTERS).map(|part| format!("{COMMENT}{}\n", String::from_iter(part))).collect()
}
