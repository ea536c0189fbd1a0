//! Keeps users' text from driving the terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Write;

/// Prints a message on standard error.
pub fn note(message: impl Display) {
    let _ = writeln!(std::io::stderr(), "gramlet: {}", harmless(message.to_string().trim_end()));
}

/// Writes control characters, other than tab and line breaks, as JSON's escapes. So JSON means the same after it.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let drives_terminal = |(at, character): (usize, char)| {
        let breaks_line = character == '\n' || text[at..].starts_with("\r\n");
        character.is_control() && character != '\t' && !breaks_line
    };
    if !text.char_indices().any(drives_terminal) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::new();
    for (at, character) in text.char_indices() {
        if drives_terminal((at, character)) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_drives_a_terminal_is_escaped() {
        assert_eq!(super::harmless("é\tb\r\n\x1B[2J\r\u{9B}\x7F\n"), "é\tb\r\n\\u001b[2J\\u000d\\u009b\\u007f\n");
    }
}
