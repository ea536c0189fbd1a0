//! Damages the model that `GRAMLET_FUZZ_MODEL` names, and uses it in every way. That may fail, but not panic or hang.
//!
//! The checksums of a `.gram` file are made to fit the damage, which then reaches the tables as it can in a large file.
#![no_main]

use std::ops::Range;
use std::sync::LazyLock;

use gramlet::classify::{Classifier, Prior};
use gramlet::lm::Loader;
use gramlet::store::Limits;
use serde_json::Value;

const TEXT: &str = include_str!("../../examples/train.tsv");
/// Enough for each kind of look-up, and few enough for thousands of runs a second.
const TEXT_LINES: usize = 8;
/// Sections under these keys are always checked before they are read.
const CHECKED: [&str; 6] = ["transducer", "vocabulary", "kit", "parameters", "top_ngrams", "packed-lm"];

static MODEL: LazyLock<Vec<u8>> =
    LazyLock::new(|| std::fs::read(std::env::var("GRAMLET_FUZZ_MODEL").expect("a model is named")).unwrap());
static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|patches: &[u8]| {
    let mut bytes = MODEL.clone();
    for &[a, b, c, byte] in patches.as_chunks().0 {
        bytes[u32::from_le_bytes([a, b, c, 0]) as usize % MODEL.len()] = byte;
    }
    if MODEL.starts_with(b"\x89gramlet") {
        reseal(&mut bytes);
    }
    _ = use_classifier(&bytes).or_else(|_| use_language_model(&bytes));
});

fn use_classifier(bytes: &[u8]) -> gramlet::Result<()> {
    let classifier = Classifier::from_bytes(bytes)?;
    classifier.predictor(Prior::Training).predict_all(TEXT.lines().take(TEXT_LINES));
    Ok(())
}

fn use_language_model(bytes: &[u8]) -> gramlet::Result<()> {
    let path = FOLDER.path().join("model");
    std::fs::write(&path, bytes)?;
    let loader = Loader { limits: Limits { memory: Some(1 << 26), temp_dir: None }, ..Loader::default() };
    let model = loader.inspect(path)?;
    model.scorer().score_all(TEXT.lines().take(TEXT_LINES));
    let words = TEXT.lines().take(TEXT_LINES).flat_map(str::split_whitespace);
    words.fold(model.begin_sentence(), |state, word| model.score_word(&state, model.id(word)).1);
    model.words()?;
    model.iter_ngrams()?.for_each(drop);
    Ok(())
}

/// Undoes the damage outside the tables, and gives the rest their new checksums.
fn reseal(bytes: &mut Vec<u8>) {
    let manifest_offset = u64::from_le_bytes(MODEL[16..24].try_into().unwrap()) as usize;
    let mut manifest: Value = serde_json::from_slice(&MODEL[manifest_offset..]).unwrap();
    let mut sealed = MODEL[..manifest_offset].to_vec();
    for_each_section(&mut manifest["model"], true, &mut |range, _| {
        sealed[range.clone()].copy_from_slice(&bytes[range])
    });
    for_each_section(&mut manifest, false, &mut |range, checksum| *checksum = crc32fast::hash(&sealed[range]).into());
    let manifest = serde_json::to_vec(&manifest).unwrap();
    sealed[12..16].copy_from_slice(&crc32fast::hash(&manifest).to_le_bytes());
    sealed[24..32].copy_from_slice(&((manifest_offset + manifest.len()) as u64).to_le_bytes());
    *bytes = [sealed, manifest].concat();
}

/// Visits each section's place and checksum.
fn for_each_section(value: &mut Value, only_tables: bool, visit: &mut dyn FnMut(Range<usize>, &mut Value)) {
    let number = |key| value.get(key).and_then(Value::as_u64);
    if let (Some(offset), Some(bytes)) = (number("offset"), number("bytes")) {
        return visit(offset as usize..(offset + bytes) as usize, &mut value["checksum"]);
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_section(item, only_tables, visit)),
        Value::Object(fields) => {
            // A hash table's vocabulary has an index too, which is not checked.
            let is_checked = |key: &str, field: &Value| CHECKED.contains(&key) && field.get("index").is_none();
            for (_, field) in fields.iter_mut().filter(|(key, field)| !(only_tables && is_checked(key, field))) {
                for_each_section(field, only_tables, visit);
            }
        }
        _ => {}
    }
}
