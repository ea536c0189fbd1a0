//! Stretches of a document with a label each.

use itertools::Itertools;
use serde_json::json;

use crate::common::*;

#[test]
fn spans_cover_the_raw_text_and_change_where_the_language_does() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("train {} -o m.gram", example("train.tsv")));
    let test = std::fs::read_to_string(example("test.tsv")).unwrap();
    let of = |label: &str| {
        let rows = test.lines().map(|row| row.split('\t').collect_vec()).filter(|cells| cells.contains(&label));
        rows.map(|cells| *cells.iter().max_by_key(|cell| cell.len()).unwrap()).join(" ")
    };
    // Decomposed letters make the raw text longer than the one that the classifier reads.
    let german = of("de").replace('ü', "u\u{308}").replace('ä', "a\u{308}") + " ";
    assert!(german.contains('\u{308}'));
    let texts = [german.clone() + &of("nl"), of("nl"), String::new()];
    sandbox.write("d.jsonl", texts.iter().map(|text| json!({ "text": text })).join("\n"));
    let rows = sandbox.rows("classify m.gram d.jsonl --spans");
    let [cut, both, dutch] = [&german, &texts[0], &texts[1]].map(|text| text.chars().count() as f64);
    assert_eq!(rows.column("id"), ["1", "1", "2", "3"]);
    assert_eq!(rows.column("label")[..3], ["de", "nl", "nl"]);
    assert_eq!((rows.numbers("start"), rows.numbers("end")), (vec![0.0, cut, 0.0, 0.0], vec![cut, both, dutch, 0.0]));
    assert_eq!(sandbox.rows("classify m.gram d.jsonl --spans --only af").column("label"), ["af"; 3]);
}
