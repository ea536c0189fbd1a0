//! Text and numbers in the cells of the tables that gramlet writes.

use std::borrow::Cow;

/// What a column of results holds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum FigureKind {
    Text,
    Texts,
    Count,
    Number,
}

/// Escapes what would end a cell or drive a terminal, and a start that a spreadsheet would take
/// for a formula or a quotation.
pub(crate) fn write_cell(text: &str, out: &mut Vec<u8>) {
    let is_number =
        || text.bytes().skip(1).all(|byte| byte.is_ascii_digit() || byte == b'.') && text.parse::<f64>().is_ok();
    if text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '"']) && !is_number() {
        out.push(b'\\');
    }
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'\\') {
        return out.extend_from_slice(text.as_bytes());
    }
    for character in text.chars() {
        match character {
            '\\' | '\t' | '\n' | '\r' => out.extend(character.escape_default().map(|ascii| ascii as u8)),
            '\u{2028}' | '\u{2029}' | '\0'..='\x1F' | '\x7F'..='\u{9F}' => {
                out.extend(format!("\\u{:04x}", u32::from(character)).bytes())
            }
            _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

/// Writes control characters, other than tab and line breaks, as JSON's escapes. So JSON means the same after it.
pub(crate) fn escape_controls(text: &str) -> Cow<'_, str> {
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

/// The shortest text that reads back as the same number.
#[inline(always)]
pub(crate) fn write_float(value: f32, out: &mut Vec<u8>) {
    let mut buffer = zmij::Buffer::new();
    let digits = buffer.format(value);
    out.extend_from_slice(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
}

/// The reverse of [`write_cell`]. A backslash that escapes nothing stays.
pub(crate) fn unescape_cell(mut cell: &str) -> String {
    let mut text = String::new();
    while let Some((before, rest)) = cell.split_once('\\') {
        let coded = rest.strip_prefix('u').and_then(from_hex);
        let (character, length) = match (rest.chars().next(), coded) {
            (_, Some(character)) => (character, 5),
            (Some('t'), _) => ('\t', 1),
            (Some('n'), _) => ('\n', 1),
            (Some('r'), _) => ('\r', 1),
            (Some(plain @ ('\\' | '=' | '+' | '-' | '@' | '"' | ' ')), _) => (plain, 1),
            _ => ('\\', 0),
        };
        text.push_str(before);
        text.push(character);
        cell = &rest[length..];
    }
    text + cell
}

/// The character whose code is the first four hexadecimal digits.
fn from_hex(digits: &str) -> Option<char> {
    let code = u32::from_str_radix(digits.get(..4)?, 16).ok()?;
    char::from_u32(code)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_drives_a_terminal_is_escaped() {
        assert_eq!(
            super::escape_controls("é\tb\r\n\x1B[2J\r\u{9B}\x7F\n"),
            "é\tb\r\n\\u001b[2J\\u000d\\u009b\\u007f\n"
        );
    }

    #[test]
    fn escapes_can_be_undone() {
        for text in ["plain", "=1+1", " @x", "-1", "\"a\"\tb\r\n", "c:\\temp\\u0041", "\u{1B}é\u{85}", "\\"] {
            let mut cell = Vec::new();
            super::write_cell(text, &mut cell);
            assert_eq!(super::unescape_cell(str::from_utf8(&cell).unwrap()), text);
        }
    }
}
