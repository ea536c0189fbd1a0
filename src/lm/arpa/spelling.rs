//! How a model's preprocessing, and words that look like marks, are written in ARPA.

use crate::text::{Unit, View};

/// Ordinary words that other toolkits would take for marks. They are written with a backslash in
/// front, as is any word that is one of them behind backslashes.
const LOOKALIKES: [&[u8]; 3] = [b"<s>", b"</s>", b"<UNK>"];
const COMMENT: &str = "# gramlet ";

pub(super) fn needs_escape(word: &[u8]) -> bool {
    LOOKALIKES.contains(&&word[word.iter().take_while(|&&byte| byte == b'\\').count()..])
}

/// The line before `\data\` that records a view, or nothing if the text is taken as it stands.
pub(super) fn comment(view: &View) -> String {
    if *view == (View { unit: Unit::Word, ..View::default() }) {
        return String::new();
    }
    format!("{COMMENT}{}\n", serde_json::to_string(view).expect("a view is plain data"))
}
