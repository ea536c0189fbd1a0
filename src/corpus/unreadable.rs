//! Saying what a file is, when it is not what it was given as.

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// Where a signature is, the signature, and what the file then is.
const BINARIES: [(usize, &[u8], &str); 11] = [
    (0, b"\xBA\x16\x4F\x2F", "a fastText binary model, not text; its word vectors come as a .vec file"),
    (0, b"Trie Language Model", "a Sphinx binary language model, not text"),
    (4, b"Darpa Trigram LM\0", "a Sphinx binary language model, not text"),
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
pub(super) fn binary(opening: &[u8]) -> Option<&'static str> {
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

/// What a file with this opening is, if it is text that would be mistaken for plain lines.
pub(super) fn text(opening: &[u8]) -> Option<&'static str> {
    if opening.starts_with(LFS_POINTER) {
        return Some("a Git LFS pointer, not the file itself; fetch that with git lfs pull");
    }
    is_arff(opening).then_some("in Weka's ARFF format, which gramlet does not read; save it as CSV")
}

fn is_arff(opening: &[u8]) -> bool {
    let lines = opening.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let mut statements = lines.filter(|line| !line.is_empty() && !line.starts_with(b"%"));
    // A tweet may start with the first keyword, but the next will not start with the second.
    [&b"@relation"[..], b"@attribute"].into_iter().all(|keyword| {
        let start = statements.next().and_then(|line| line.get(..keyword.len()));
        start.is_some_and(|start| start.eq_ignore_ascii_case(keyword))
    })
}

/// What to say about bytes that are not UTF-8.
#[cold]
pub(super) fn not_utf8(bytes: &[u8]) -> &'static str {
    match has_control_bytes(bytes) {
        true => "this is binary data, not text; if it is text after all, name its encoding with --encoding",
        false => "the text is not UTF-8; name its encoding, as in --encoding windows-1252",
    }
}

/// Whether there are bytes that no text has.
fn has_control_bytes(bytes: &[u8]) -> bool {
    bytes.iter().any(|byte| matches!(byte, 0..=8))
}
