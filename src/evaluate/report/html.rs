//! What the report and explanations share: the page, and coloured text. Everything is escaped by
//! the template library, and the page allows no scripts and no requests.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::classify::Explanation;

pub(crate) fn page(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { h1 { (title) } (body) }
        }
    };
    // Users' text is the only source of control characters, and the page may be shown in a terminal.
    visible(&page.into_string()) + "\n"
}

/// Text with its control characters, other than tab and line break, shown as symbols.
pub(crate) fn visible(text: &str) -> String {
    let show = |character: char| match character {
        '\n' | '\t' => character,
        '\r' => ' ',
        '\0'..='\x1F' => char::from_u32(0x2400 + u32::from(character)).unwrap_or(char::REPLACEMENT_CHARACTER),
        '\x7F'..='\u{9F}' => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(show).collect()
}

/// The style for a cell or span of this strength, from 0 to 1.
pub(super) fn shade(strength: f64) -> String {
    format!("--a:{:.2}", 0.6 * strength.clamp(0.0, 1.0))
}

/// A document coloured by what pushed it towards the first label or the second.
pub(crate) fn explained(explanation: &Explanation, [winner, rival]: [&str; 2]) -> Markup {
    html! {
        p.note { span.for style=(shade(0.6)) { "towards " (winner) } " " span.against style=(shade(0.6)) { "towards " (rival) } }
        div.text dir="auto" {
            @for (text, push) in explanation.pushes() {
                @if push.abs() < 0.03 { (text) } @else { span class=(if push > 0.0 { "for" } else { "against" }) style=(shade(push.abs())) { (text) } }
            }
        }
    }
}
