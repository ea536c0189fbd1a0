//! What the report and explanations share: the page, and coloured text. Everything is escaped by
//! the template library, and the page allows no scripts and no requests.

use std::io::{self, Write};

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::classify::{Contrast, Prediction};

/// What follows the body of a page.
pub(crate) const PAGE_END: &str = "</body></html>\n";

/// The hues of the first classes: blue, orange, and others that are easily told apart.
const HUES: [usize; 8] = [220, 25, 135, 285, 55, 180, 335, 90];
/// A weaker push is not coloured.
const FAINTEST_PUSH: f64 = 0.03;

/// A page up to and with its heading. The rest of the body can then be written piece by piece.
pub(crate) fn page_start(title: &str) -> Markup {
    html! {
        (DOCTYPE)
        (PreEscaped("<html lang=\"en\">"))
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
            title { (title) }
            style { (PreEscaped(include_str!("page.css"))) }
        }
        (PreEscaped("<body>"))
        h1 { (title) }
    }
}

/// The rules of the page's style that coloured text needs, for a page that is not ours. They reach only into a `div.gramlet`.
#[cfg(feature = "python")]
pub(crate) fn scoped_style() -> Markup {
    let rules = include_str!("page.css").lines().filter(|line| line.starts_with(".push") || line.starts_with(".text"));
    html! { style { "div.gramlet {" @for rule in rules { (PreEscaped(rule)) } "}" } }
}

/// Users' text is the only source of control characters, and the page may be shown in a terminal.
pub(crate) fn write(markup: &Markup, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(visible(&markup.0).as_bytes())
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

/// Text in the colour of a class, which is the same all over a page.
fn coloured(text: &str, class: usize, strength: f64, is_underlined: bool) -> Markup {
    let hue = (HUES[class % HUES.len()] + 11 * (class / HUES.len())) % 360;
    html! { span.push.rival[is_underlined] style={ "--hue:" (hue) ";" (shade(strength)) } { (text) } }
}

/// What a prediction is called above its document, and the two classes that this names.
pub(crate) fn heading(prediction: &Prediction, labels: &[String]) -> (String, [usize; 2]) {
    let chance = |class: usize| format!("{} {:.1}%", labels[class], 100.0 * prediction.probabilities[class]);
    let rival = prediction.runner_up();
    (format!("{}, then {}", chance(prediction.class), chance(rival)), [prediction.class, rival])
}

/// A document coloured by what pushed it towards the first class or the second. The second is also underlined, as
/// there may be more classes than colours that an eye tells apart.
pub(crate) fn write_contrast(
    contrast: &Contrast,
    [first, second]: [usize; 2],
    labels: &[String],
    out: &mut dyn Write,
) -> io::Result<()> {
    let key = |class: usize| coloured(&format!("towards {}", labels[class]), class, 0.6, class == second);
    write(&html! { p.note { (key(first)) " " (key(second)) } }, out)?;
    out.write_all(b"<div class=\"text\" dir=\"auto\">")?;
    for (text, push) in contrast.pieces() {
        let class = if push > 0.0 { first } else { second };
        if push.abs() < FAINTEST_PUSH {
            write(&html! { (text) }, out)?;
        } else {
            write(&coloured(text, class, push.abs(), class == second), out)?;
        }
    }
    out.write_all(b"</div>")
}
