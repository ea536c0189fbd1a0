//! Saying what a file is that should be text. [`foreign_format`](crate::store::foreign_format) knows more kinds.

/// Where a signature is, the signature, and what the file then is.
const BINARIES: [(usize, &[u8], &str); 8] = [
    (0, b"mmap lm http://kheafield.com/code", "a KenLM binary language model, not text"),
    (0, b"PK\x03\x04", "a zip archive, not text; unpack it, or for a workbook give --format xlsx"),
    (0, b"PAR1\x15", "Parquet, not text; give --format parquet"),
    (0, b"\xD0\xCF\x11\xE0", "an old or encrypted Office file; save it as .xlsx with no password, or as text"),
    (0, b"ARROW1\0\0", "an Arrow file, not text; save it as Parquet or JSON Lines"),
    (0, b"SQLite format 3\0", "an SQLite database, not text; export a table as CSV"),
    (0, b"%PDF-1.", "a PDF file, not text"),
    (257, b"ustar\x0000", "a tar archive, not text; unpack it"),
];

/// What a file with this opening is, if that is certainly not text.
pub(crate) fn binary(opening: &[u8]) -> Option<&'static str> {
    let is_at = |offset: usize, signature| opening.get(offset..).is_some_and(|rest| rest.starts_with(signature));
    if let Some(&(.., what)) = BINARIES.iter().find(|&&(offset, signature, _)| is_at(offset, signature))
        && has_control_bytes(opening)
    {
        return Some(what);
    }
    let start = &opening[..opening.len().min(256)];
    let [even, odd] = [0, 1].map(|first| start.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count());
    if even + odd < 4 || 5 * (even + odd) < 2 * start.len() {
        return None;
    }
    // In UTF-16, the zeros are nearly all on the same side of their characters.
    Some(match 8 * even.min(odd) < even.max(odd) {
        true => "not UTF-8 text; if it is UTF-16 with no byte order mark, give --encoding utf-16le or utf-16be",
        false => "a binary file, not text",
    })
}

/// What to say about bytes that are not UTF-8.
#[cold]
pub(crate) fn not_utf8(bytes: &[u8]) -> &'static str {
    match has_control_bytes(bytes) {
        true => "this is binary data, not text; if it is text after all, name its encoding with --encoding",
        false => "the text is not UTF-8; name its encoding, as in --encoding windows-1252",
    }
}

/// Whether there are bytes that no text has.
fn has_control_bytes(bytes: &[u8]) -> bool {
    bytes.iter().any(|byte| matches!(byte, 0..=8))
}
