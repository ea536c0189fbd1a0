//! From a JSON object to the fields of a document.

use std::borrow::Cow;

use jiter::Peek;

use super::parser::{Parser, SyntaxError};
use crate::corpus::columns::{self, FIELDS, Names, TEXT};
use crate::corpus::{Batch, Document};

pub(super) enum Fault {
    Syntax(SyntaxError),
    /// The JSON is sound so far, but it is no document.
    Content(String),
}

impl From<SyntaxError> for Fault {
    fn from(error: SyntaxError) -> Self {
        Self::Syntax(error)
    }
}

#[derive(Default)]
pub(super) struct Record<'a> {
    values: [Cow<'a, str>; FIELDS],
    /// The fields that have a key, as bits.
    present: u8,
}

impl<'a> Record<'a> {
    /// Reads the next value. It must not have the `reserved` key.
    #[inline]
    pub fn parse(parser: &mut Parser<'a>, names: &Names, reserved: Option<&str>) -> Result<Self, Fault> {
        if parser.peek()? != Peek::Object {
            parser.skip()?;
            return Err(Fault::Content("a document should be an object, as in {\"text\": \"…\"}".into()));
        }
        let mut record = Self::default();
        let mut keys = <[Cow<str>; FIELDS]>::default();
        let mut is_first = true;
        while let Some(key) = parser.next_key(std::mem::take(&mut is_first))? {
            if reserved == Some(&key) {
                return Err(Fault::Content(format!(
                    "the record already has the key {key:?}; name another with --field"
                )));
            }
            let mut fields = names.fields(&key);
            if fields == 0 {
                parser.skip()?;
                continue;
            }
            let mut value = scalar(parser, &key, fields == 1 << TEXT)?;
            while fields != 0 {
                let field = fields.trailing_zeros() as usize;
                fields &= fields - 1;
                if record.present & 1 << field != 0 {
                    return Err(Fault::Content(columns::ambiguous(field, &keys[field], &key)));
                }
                record.present |= 1 << field;
                record.values[field] = if fields == 0 { std::mem::take(&mut value) } else { value.clone() };
                keys[field] = key.clone();
            }
        }
        for (field, given) in names.given.iter().enumerate() {
            if record.present & 1 << field == 0 && (field == TEXT || given.is_some()) {
                let flag = columns::flag(field);
                let key = given.as_deref().unwrap_or(flag);
                return Err(Fault::Content(format!(
                    "there is no key {key:?}; name the one with the {flag} with --{flag}"
                )));
            }
        }
        Ok(record)
    }

    /// Adds the document, with `json` as its [`Document::record`].
    #[inline]
    pub fn add_to(&self, batch: &mut Batch, line: u64, json: &str) {
        let document = columns::document(self.values.each_ref().map(|value| &**value), line);
        batch.declare(self.present, line);
        batch.push(Document { record: json, ..document });
    }
}

/// Numbers keep their digits, so a long id is exact. As data frames write them, `1.0` is `1` and `NaN` is no value.
#[inline]
fn scalar<'a>(parser: &mut Parser<'a>, key: &str, is_text: bool) -> Result<Cow<'a, str>, Fault> {
    let kind = parser.peek()?;
    if kind == Peek::String {
        return Ok(parser.string()?);
    }
    let json = parser.skip()?;
    match kind {
        Peek::Null | Peek::NaN => Ok("".into()),
        _ if is_text => Err(Fault::Content(format!("{key:?} should be a string"))),
        Peek::Array | Peek::Object => Err(Fault::Content(format!("{key:?} should be a string or a number"))),
        _ => Ok(json.strip_suffix(".0").unwrap_or(json).into()),
    }
}
