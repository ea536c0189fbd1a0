//! Saying what a file is that should be text. [`foreign_format`](crate::store::foreign_format) knows more kinds.

use crate::corpus::fault::bad_input;
use crate::error::{Error, Result};

/// A kind of file that is not text.
struct Binary {
    signature: &'static [u8],
    /// Where the signature is.
    offset: usize,
    what: &'static str,
    advice: Option<&'static str>,
}

impl Binary {
    const fn new(signature: &'static [u8], what: &'static str, advice: Option<&'static str>) -> Self {
        Self { signature, offset: 0, what, advice }
    }

    fn matches(&self, opening: &[u8]) -> bool {
        opening.get(self.offset..).is_some_and(|rest| rest.starts_with(self.signature))
    }
}

const BINARIES: [Binary; 8] = [
    Binary::new(b"mmap lm http://kheafield.com/code", "a KenLM binary language model, not text", None),
    Binary::new(b"PK\x03\x04", "a zip archive, not text", Some("unpack it, or for a workbook give `format=xlsx`")),
    Binary::new(b"PAR1\x15", "Parquet, not text", Some("give `format=parquet`")),
    Binary::new(
        b"\xD0\xCF\x11\xE0",
        "an old or encrypted Office file",
        Some("save it as .xlsx with no password, or as text"),
    ),
    Binary::new(b"ARROW1\0\0", "an Arrow file, not text", Some("save it as Parquet or JSON Lines")),
    Binary::new(b"SQLite format 3\0", "an SQLite database, not text", Some("export a table as CSV")),
    Binary::new(b"%PDF-1.", "a PDF file, not text", None),
    Binary { offset: 257, ..Binary::new(b"ustar\x0000", "a tar archive, not text", Some("unpack it")) },
];

/// Fails if a file with this opening is certainly not text.
pub(super) fn refuse_binary(input: &str, opening: &[u8]) -> Result<()> {
    let refusal = |what: &str| bad_input(input, format_args!("{input} is {what}"));
    if let Some(binary) = BINARIES.iter().find(|binary| binary.matches(opening))
        && has_control_bytes(opening)
    {
        return Err(match binary.advice {
            Some(advice) => refusal(binary.what).with_advice(advice),
            None => refusal(binary.what),
        });
    }
    let start = &opening[..opening.len().min(256)];
    let count_zeros = |first| start.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count();
    let even = count_zeros(0);
    let odd = count_zeros(1);
    if even + odd < 4 || 5 * (even + odd) < 2 * start.len() {
        return Ok(());
    }
    // In UTF-16, the zeros are nearly all on the same side of their characters.
    if 8 * even.min(odd) < even.max(odd) {
        let advice = "if it is UTF-16 with no byte order mark, give `encoding=utf-16le` or utf-16be";
        return Err(refusal("not UTF-8 text").with_advice(advice));
    }
    Err(refusal("a binary file, not text"))
}

/// The error for bytes that are not UTF-8.
#[cold]
pub(super) fn not_utf8(input: &str, line: u64, bytes: &[u8]) -> Error {
    if has_control_bytes(bytes) {
        Error::at_line(input, line, "this is binary data, not text")
            .with_advice("if it is text after all, name its encoding with `encoding`")
    } else {
        Error::at_line(input, line, "the text is not UTF-8")
            .with_advice("name its encoding, as in `encoding=windows-1252`")
    }
}

/// Whether there are bytes that no text has.
fn has_control_bytes(bytes: &[u8]) -> bool {
    bytes.iter().any(|byte| matches!(byte, 0..=8))
}
