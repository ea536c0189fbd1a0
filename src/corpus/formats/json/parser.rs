//! JSON as Python writes it. jiter takes `NaN` and `Infinity`, and serde_json takes half a surrogate
//! pair, so the first reads the structure and the second the strings.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, JiterErrorType, JiterResult, JsonErrorType, Peek};
use serde::Deserialize;
use serde::de::IgnoredAny;

/// The deepest nesting around half a surrogate pair. jiter has its own limit for other values.
const MAX_DEPTH: usize = 100;

/// Text that is not JSON.
pub(super) struct SyntaxError {
    pub offset: usize,
    pub message: String,
    is_half_pair: bool,
}

impl SyntaxError {
    /// Whether more text could put it right: the fault is no further from the end than the longest token.
    pub fn may_be_cut_off(&self, json: &str) -> bool {
        self.offset + r"\ud83d\ude00".len() >= json.len()
    }
}

type Result<T> = std::result::Result<T, SyntaxError>;

/// A string that is borrowed unless it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// A string in WTF-8, which is UTF-8 that allows surrogates.
#[derive(Deserialize)]
struct Wtf8<'a>(#[serde(borrow)] Cow<'a, [u8]>);

/// A place in some JSON.
#[derive(Clone, Copy)]
pub(super) struct Parser<'a> {
    json: &'a str,
    pub offset: usize,
}

impl<'a> Parser<'a> {
    pub fn new(json: &'a str) -> Self {
        Self { json, offset: 0 }
    }

    /// The kind of the next value.
    #[inline]
    pub fn peek(&mut self) -> Result<Peek> {
        self.step(Jiter::peek)
    }

    /// Checks that only space is left.
    pub fn finish(&mut self) -> Result<()> {
        self.step(Jiter::finish)
    }

    /// Enters an array, or moves on in one. Returns false at its end.
    pub fn next_element(&mut self, is_first: bool) -> Result<bool> {
        Ok(self.step(if is_first { Jiter::next_array } else { Jiter::array_step })?.is_some())
    }

    /// Enters an object, or moves on in one. Returns nothing at its end.
    #[inline]
    pub fn next_key(&mut self, is_first: bool) -> Result<Option<Cow<'a, str>>> {
        let mut key = *self;
        let length = self.step(|jiter| {
            let raw = if is_first { jiter.next_object_bytes() } else { jiter.next_key_bytes() };
            Ok(raw?.map(<[u8]>::len))
        });
        let to_quote = || key.rest().bytes().take_while(|&byte| byte != b'"').count();
        match length {
            Ok(None) => Ok(None),
            Ok(Some(length)) => {
                key.offset += to_quote();
                let raw = &key.rest()[1..=length];
                Ok(Some(if raw.contains('\\') { key.string()? } else { raw.into() }))
            }
            Err(error) if error.is_half_pair => {
                key.offset += to_quote();
                let name = key.string()?;
                if key.peek()? != Peek::new(b':') {
                    return Err(error);
                }
                self.offset = key.offset + 1;
                Ok(Some(name))
            }
            Err(error) => Err(error),
        }
    }

    /// The next value, which must be a string. Half a surrogate pair becomes U+FFFD.
    #[inline]
    pub fn string(&mut self) -> Result<Cow<'a, str>> {
        match self.deserialize() {
            Ok(Text(text)) => Ok(text),
            Err(_) => self.lossy_string().map(Cow::Owned),
        }
    }

    #[cold]
    fn lossy_string(&mut self) -> Result<String> {
        // Skipping checks all but the surrogates, and reading bytes checks next to nothing.
        let mut check = *self;
        check.deserialize::<IgnoredAny>()?;
        let Wtf8(bytes) = self.deserialize()?;
        let mut text = String::new();
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            // A surrogate makes three invalid chunks, of which this is the first.
            if chunk.invalid() == [0xED] {
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Ok(text)
    }

    /// Passes over the next value, and returns it as it is written.
    #[inline]
    pub fn skip(&mut self) -> Result<&'a str> {
        let start = self.offset;
        self.skip_nested(0)?;
        Ok(self.json[start..self.offset].trim_ascii_start())
    }

    fn skip_nested(&mut self, depth: usize) -> Result<()> {
        match self.step(Jiter::next_skip) {
            Err(error) if error.is_half_pair && depth < MAX_DEPTH => {}
            skipped => return skipped,
        }
        let kind = self.peek()?;
        if kind == Peek::String {
            return self.string().map(drop);
        }
        let mut is_first = true;
        loop {
            let has_more =
                if kind == Peek::Array { self.next_element(is_first)? } else { self.next_key(is_first)?.is_some() };
            if !has_more {
                return Ok(());
            }
            self.skip_nested(depth + 1)?;
            is_first = false;
        }
    }

    fn rest(&self) -> &'a str {
        &self.json[self.offset..]
    }

    /// One step by jiter, which can start anywhere, as it keeps no stack.
    #[inline]
    fn step<T>(&mut self, step: impl FnOnce(&mut Jiter<'a>) -> JiterResult<T>) -> Result<T> {
        let mut jiter = Jiter::new(self.rest().as_bytes()).with_allow_inf_nan();
        let value = step(&mut jiter).map_err(|error| self.syntax_error(error))?;
        self.offset += jiter.current_index();
        Ok(value)
    }

    #[cold]
    fn syntax_error(&self, error: JiterError) -> SyntaxError {
        use JsonErrorType::{LoneLeadingSurrogateInHexEscape, UnexpectedEndOfHexEscape};
        SyntaxError {
            offset: self.json.len().min(self.offset + error.index),
            message: error.error_type.to_string(),
            is_half_pair: matches!(
                error.error_type,
                JiterErrorType::JsonError(LoneLeadingSurrogateInHexEscape | UnexpectedEndOfHexEscape)
            ),
        }
    }

    /// One value by serde_json.
    #[inline]
    fn deserialize<T: Deserialize<'a>>(&mut self) -> Result<T> {
        let mut values = serde_json::Deserializer::from_str(self.rest()).into_iter();
        let (offset, message) = match values.next() {
            Some(Ok(value)) => {
                self.offset += values.byte_offset();
                return Ok(value);
            }
            Some(Err(error)) if !error.is_eof() => (self.offset, "a bad escape or control character in the string"),
            _ => (self.json.len(), "EOF while parsing a string"),
        };
        Err(SyntaxError { offset, message: message.into(), is_half_pair: false })
    }
}
