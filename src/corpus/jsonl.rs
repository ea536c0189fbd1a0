//! JSON Lines: an object per line.

use std::borrow::Cow;
use std::fmt;

use anyhow::Result;
use serde::Deserializer;
use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::columns::{self, FIELDS, Names, TEXT};
use super::lines::Lines;
use super::{Batch, Document, Options, Source};

pub(super) struct JsonLines {
    lines: Lines,
    names: Names,
    annotate: Option<String>,
}

impl JsonLines {
    pub fn new(lines: Lines, options: &Options) -> Self {
        Self { lines, names: Names::new(options), annotate: options.annotate.clone() }
    }
}

impl Source for JsonLines {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let Some(line) = self.lines.next()? else { return Ok(false) };
        let record = line.whole()?.trim_start_matches('\u{FEFF}');
        if record.trim_ascii_start().is_empty() {
            return Ok(true);
        }
        let mut json = serde_json::Deserializer::from_str(record.trim_ascii_end());
        let parsed = json.deserialize_map(Record { names: &self.names, reserved: self.annotate.as_deref() });
        let fields = parsed.and_then(|fields| json.end().map(|()| fields)).map_err(|error| {
            let message = error.to_string();
            let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
            match error.is_data() {
                true => line.bad(message),
                false => line.bad(format_args!(
                    "{message} at column {}; JSON Lines has one whole object on each line",
                    error.column()
                )),
            }
        })?;
        let document = columns::document(std::array::from_fn(|field| &*fields[field]), line.number);
        batch.push(Document { record: if self.annotate.is_some() { record } else { "" }, ..document });
        Ok(true)
    }

    fn may_block(&self) -> bool {
        self.lines.may_block()
    }
}

/// A string that is borrowed from the line unless it has escapes.
#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Record<'a> {
    names: &'a Names,
    reserved: Option<&'a str>,
}

impl<'de> Visitor<'de> for Record<'_> {
    type Value = [Cow<'de, str>; FIELDS];

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("one JSON object on each line")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut values, mut keys) = (Self::Value::default(), [const { None::<Cow<str>> }; FIELDS]);
        while let Some(Text(key)) = map.next_key()? {
            if self.reserved == Some(&key) {
                return Err(de::Error::custom(format_args!(
                    "the record already has the key {key:?}; name another with --field"
                )));
            }
            let mut fields = self.names.fields(&key);
            let mut value = match fields {
                0 => map.next_value::<IgnoredAny>().map(|_| Cow::default())?,
                1 => map.next_value::<Option<Text>>()?.map(|text| text.0).unwrap_or_default(),
                _ => scalar(map.next_value()?)
                    .ok_or_else(|| de::Error::custom(format_args!("{key:?} should be a string or a number")))?,
            };
            while fields != 0 {
                let field = fields.trailing_zeros() as usize;
                fields &= fields - 1;
                if let Some(first) = keys[field].replace(key.clone()) {
                    return Err(de::Error::custom(columns::ambiguous(field, &first, &key)));
                }
                values[field] = if fields == 0 { std::mem::take(&mut value) } else { value.clone() };
            }
        }
        match self
            .names
            .given
            .iter()
            .enumerate()
            .find(|&(field, given)| keys[field].is_none() && (field == TEXT || given.is_some()))
        {
            None => Ok(values),
            Some((field, given)) => {
                let flag = columns::flag(field);
                Err(de::Error::custom(format_args!(
                    "there is no key {:?}; name the one with the {flag} with --{flag}",
                    given.as_deref().unwrap_or(flag)
                )))
            }
        }
    }
}

/// Numbers keep their digits, so a long id is exact. `1.0`, as data frames write it, is `1`.
fn scalar(value: &RawValue) -> Option<Cow<'_, str>> {
    let json = value.get();
    Some(match json.as_bytes().first()? {
        b'"' if !json.contains('\\') => json[1..json.len() - 1].into(),
        b'"' => serde_json::from_str::<String>(json).ok()?.into(),
        b'{' | b'[' => return None,
        b'n' => "".into(),
        _ => json.strip_suffix(".0").unwrap_or(json).into(),
    })
}
