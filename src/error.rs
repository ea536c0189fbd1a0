//! What can go wrong, in a form that a program can act on and a person can read.

use std::{fmt, io};

/// The result of anything in this library that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. Its [`kind`](Self::kind) is for programs, and its [`message`](Self::message) for people.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: Message,
    /// Whether the message is only the system's, and so names no file.
    is_bare: bool,
    skip: Option<Skip>,
}

/// What a reader loses if it goes on after a fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Skip {
    Record,
    /// The rest of one file.
    Input,
}

/// What sort of thing went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Documents, or another file of text, are malformed, past a limit, or unfit for the job.
    Input {
        /// The file, if the fault lies in one.
        file: Option<String>,
        /// The line or row from 1, if the fault lies in one.
        line: Option<u64>,
    },
    /// A model file is damaged, cut short, of another kind, or was overwritten while in use.
    CorruptModel {
        /// The file.
        file: String,
    },
    /// A setting or recipe is out of range, or does not go with another or with this build.
    Settings,
    /// A model from another toolkit needs its text prepared, and the [`Loader`](crate::lm::Loader) does not say how.
    NeedsPreprocessing,
    /// The system failed to read or write, or compressed data is damaged.
    Io(io::ErrorKind),
    /// The work was called off.
    Interrupted,
    /// An error of the caller's own, from [`Error::other`].
    Other,
}

impl Error {
    /// An error for a callback or a corpus of your own to return.
    pub fn other(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// What went wrong and what to do about it, causes included.
    pub fn message(&self) -> &Message {
        &self.0.message
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: Message::new(message), is_bare: false, skip: None }))
    }

    /// A fault of the documents as a whole.
    pub(crate) fn input(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Input { file: None, line: None }, message)
    }

    /// A fault of a whole file. The message must name it.
    pub(crate) fn in_file(file: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Input { file: Some(file.to_string()), line: None }, message)
    }

    /// The message gets the file and line in front.
    pub(crate) fn at_line(file: impl fmt::Display, line: u64, message: impl fmt::Display) -> Self {
        let kind = ErrorKind::Input { file: Some(file.to_string()), line: Some(line) };
        Self::new(kind, format_args!("{file}, line {line}: {message}"))
    }

    /// The message gets the file in front, so it starts with a verb: "is cut short".
    pub(crate) fn corrupt_model(file: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::CorruptModel { file: file.to_string() }, format_args!("{file} {message}"))
    }

    pub(crate) fn settings(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Settings, message)
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// See [`Message::with_advice`].
    pub(crate) fn with_advice(mut self, advice: impl Into<String>) -> Self {
        self.0.message = self.0.message.with_advice(advice);
        self
    }

    /// Puts in front what was being done.
    pub(crate) fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message.text = format!("{context}: {}", self.0.message.text);
        self.0.is_bare = false;
        self
    }

    pub(crate) fn skippable(mut self, skip: Skip) -> Self {
        self.0.skip = Some(skip);
        self
    }

    /// Nothing if reading cannot go on.
    pub(crate) fn skip(&self) -> Option<Skip> {
        self.0.skip
    }

    pub(crate) fn is_bare_io(&self) -> bool {
        self.0.is_bare
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        let mut error = Self::new(ErrorKind::Io(cause.kind()), cause);
        error.0.is_bare = true;
        error
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.message.fmt(formatter)
    }
}

impl std::error::Error for Error {}

/// The text of an error or warning. Its advice may name settings, which each front end spells in its own way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    text: String,
    advice: Option<String>,
}

impl Message {
    pub(crate) fn new(text: impl fmt::Display) -> Self {
        Self { text: text.to_string(), advice: None }
    }

    /// Adds what to do. A setting is written `` `temp_dir` ``, or with a value `` `unit=char` ``. Backticks
    /// around anything else stay. Advice must hold none of the user's own text.
    pub(crate) fn with_advice(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    /// The message, with `spell` given the name of each setting and perhaps a value for it. The command
    /// line makes `--unit char` of `("unit", Some("char"))`.
    pub fn spelled(&self, spell: impl Fn(&str, Option<&str>) -> String) -> String {
        let Some(advice) = &self.advice else { return self.text.clone() };
        let mut message = format!("{}; ", self.text);
        for (index, part) in advice.split('`').enumerate() {
            let is_quoted = index % 2 == 1;
            let (name, value) = part.split_once('=').map_or((part, None), |(name, value)| (name, Some(value)));
            if !is_quoted {
                message += part;
            } else if name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') {
                message += &spell(name, value);
            } else {
                message += &format!("`{part}`");
            }
        }
        message
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.advice {
            Some(advice) => write!(formatter, "{}; {advice}", self.text),
            None => formatter.write_str(&self.text),
        }
    }
}

/// The first few items for a message, and how many are left out.
pub(crate) fn list_some(mut items: impl Iterator<Item = String>, max_items: usize) -> String {
    let listed = Vec::from_iter(items.by_ref().take(max_items)).join(", ");
    match items.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

/// Says what was being done when a call failed.
pub(crate) trait Context<T> {
    fn with_context<C: fmt::Display>(self, context: impl FnOnce() -> C) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn with_context<C: fmt::Display>(self, context: impl FnOnce() -> C) -> Result<T> {
        self.map_err(|error| error.into().context(context()))
    }
}

/// Returns the error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $error:expr $(,)?) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($error);
        }
    }};
}
pub(crate) use ensure;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_settings_in_advice_are_spelled_anew() {
        let error =
            Error::at_line("`a`.txt", 3, "it is `odd`").with_advice("give `unit=char` or `temp_dir`, or `ls -l`");
        let spell = |name: &str, value: Option<&str>| format!("<{name} {value:?}>");
        assert_eq!(
            error.clone().context("in r").message().spelled(spell),
            "in r: `a`.txt, line 3: it is `odd`; give <unit Some(\"char\")> or <temp_dir None>, or `ls -l`"
        );
        assert_eq!(error.kind(), &ErrorKind::Input { file: Some("`a`.txt".into()), line: Some(3) });
    }
}
