//! From a JSON object to the fields of a document.

use std::borrow::Cow;

use jiter::Peek;

use super::parser::{Parser, SyntaxError};
use crate::corpus::columns::{self, ColumnNames, FIELDS, LABEL, SEVERAL_LABELS, TEXT};
use crate::corpus::document::join_label;
use crate::corpus::{Batch, Document};
use crate::error::{Error, Skip};

pub(super) enum Fault {
    Syntax(SyntaxError),
    /// The JSON is sound so far, but it is no document.
    Content(BadContent),
}

impl Fault {
    fn content(message: impl Into<String>, advice: Option<String>) -> Self {
        Self::Content(BadContent { message: message.into(), advice })
    }
}

/// What is wrong with a record whose place is not known here.
pub(super) struct BadContent {
    message: String,
    advice: Option<String>,
}

impl BadContent {
    /// `locate` makes an error of the message that says where the record is.
    pub fn into_error(self, locate: impl FnOnce(&str) -> Error) -> Error {
        let error = locate(&self.message).skippable(Skip::Record);
        match self.advice {
            Some(advice) => error.with_advice(advice),
            None => error,
        }
    }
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
    pub fn parse(parser: &mut Parser<'a>, names: &ColumnNames, reserved: Option<&str>) -> Result<Self, Fault> {
        if parser.peek()? != Peek::Object {
            parser.skip()?;
            return Err(Fault::content("a document should be an object, as in {\"text\": \"…\"}", None));
        }
        let object = *parser;
        let mut record = Self::default();
        let mut keys = <[Cow<str>; FIELDS]>::default();
        let mut is_first = true;
        while let Some(key) = parser.next_key(is_first)? {
            is_first = false;
            if reserved == Some(&key) {
                let advice = "name another with `field`".into();
                return Err(Fault::content(format!("the record already has the key {key:?}"), Some(advice)));
            }
            let mut fields = names.fields(&key);
            if fields == 0 {
                parser.skip()?;
                continue;
            }
            let mut value = value(parser, &key, fields, names)?;
            while fields != 0 {
                let field = fields.trailing_zeros() as usize;
                fields &= fields - 1;
                if record.present & 1 << field != 0 {
                    let (message, advice) = columns::ambiguous(field, &keys[field], &key);
                    return Err(Fault::content(message, Some(advice)));
                }
                record.present |= 1 << field;
                record.values[field] = if fields == 0 { std::mem::take(&mut value) } else { value.clone() };
                keys[field] = key.clone();
            }
        }
        for (field, given) in names.given.iter().enumerate() {
            if record.present & 1 << field == 0 && (field == TEXT || given.is_some()) {
                record.values[field] = indirect_value(object, names, field)?;
                record.present |= 1 << field;
            }
        }
        Ok(record)
    }

    /// Adds the document, with `json` as its [`Document::record`].
    #[inline]
    pub fn add_to(&self, batch: &mut Batch, line: u64, json: &str) {
        let document = columns::document(self.values.each_ref().map(|value| &**value), line);
        batch.declare(self.present, line);
        batch.push(Document { record: json.as_bytes(), ..document });
    }
}

/// The value of a field that no key of the object is named for: a nested one, or several texts.
fn indirect_value<'a>(object: Parser<'a>, names: &ColumnNames, field: usize) -> Result<Cow<'a, str>, Fault> {
    let setting = columns::setting(field);
    let value = |name: &str| match find(object, name)? {
        Some(mut found) => self::value(&mut found, name, 1 << field, names),
        None => {
            let advice = format!("name the one with the {setting} with `{setting}`");
            Err(Fault::content(format!("there is no key {name:?}"), Some(advice)))
        }
    };
    let name = names.given[field].as_deref().unwrap_or(setting);
    if field != TEXT || names.text_parts.is_empty() || find(object, name)?.is_some() {
        return value(name);
    }
    let mut text = String::new();
    for part in &names.text_parts {
        columns::join_text(&mut text, &value(part)?);
    }
    Ok(text.into())
}

/// The value under a key of this name, or else at the end of this path of keys. All that is inside a `null` is `null`.
fn find<'a>(mut object: Parser<'a>, path: &str) -> Result<Option<Parser<'a>>, SyntaxError> {
    let mut nested = None;
    let mut is_first = true;
    while let Some(key) = object.next_key(is_first)? {
        is_first = false;
        if columns::is_same(path, key.trim()) {
            return Ok(Some(object));
        }
        if let Some((dot, _)) = path.match_indices('.').find(|&(dot, _)| columns::is_same(&path[..dot], &key)) {
            match object.peek()? {
                Peek::Object => nested = nested.or(find(object, &path[dot + 1..])?),
                Peek::Null => nested = nested.or(Some(object)),
                _ => {}
            }
        }
        object.skip()?;
    }
    Ok(nested)
}

/// The next value, for the fields that are given as bits.
#[inline]
fn value<'a>(parser: &mut Parser<'a>, key: &str, fields: u8, names: &ColumnNames) -> Result<Cow<'a, str>, Fault> {
    if fields != 1 << LABEL || parser.peek()? != Peek::Array {
        return scalar(parser, key, fields == 1 << TEXT);
    }
    if !names.takes_lists {
        return Err(Fault::content(format!("{key:?} should be a string or a number"), Some(SEVERAL_LABELS.into())));
    }
    let mut labels = String::new();
    let mut is_first = true;
    while parser.next_element(std::mem::take(&mut is_first))? {
        join_label(&mut labels, &scalar(parser, key, false)?);
    }
    Ok(labels.into())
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
        _ if is_text => Err(Fault::content(format!("{key:?} should be a string"), None)),
        Peek::Array | Peek::Object => Err(Fault::content(format!("{key:?} should be a string or a number"), None)),
        _ => Ok(json.strip_suffix(".0").unwrap_or(json).into()),
    }
}
