//! Files that are often given where a model is expected, so that an error can say what they are.

const FASTTEXT_MAGIC: [u8; 4] = 793_712_314_u32.to_le_bytes();

/// What a file that opens with these bytes is, to follow "NAME is". ARFF may open with some
/// kilobytes of comments.
pub(crate) fn foreign_format(opening: &[u8]) -> Option<&'static str> {
    let text = opening.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(opening);
    // Sphinx's older format puts the length of its signature first.
    let after_length = opening.get(4..).unwrap_or_default();
    if text.starts_with(b"version https://git-lfs.github.com/spec/") {
        Some("a Git LFS pointer, not the file that it stands for; fetch that with `git lfs pull`")
    } else if opening.starts_with(&FASTTEXT_MAGIC) {
        Some("a fastText binary, which gramlet does not read")
    } else if opening.starts_with(b"Trie Language Model") || after_length.starts_with(b"Darpa Trigram LM") {
        Some("a Sphinx binary, which gramlet does not read; sphinx_lm_convert turns it into ARPA")
    } else if is_arff(text) {
        Some("a table in Weka's ARFF format, which gramlet does not read")
    } else {
        None
    }
}

fn is_arff(text: &[u8]) -> bool {
    let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let declaration = lines.find(|line| !line.is_empty() && !line.starts_with(b"%"));
    let keyword = declaration.and_then(|line| line.split(u8::is_ascii_whitespace).next());
    keyword.is_some_and(|keyword| keyword.eq_ignore_ascii_case(b"@relation"))
}
