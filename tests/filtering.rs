//! Filtering and sorting a crawl: records out, folders of shards, the best share, and a second model.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::*;

fn with_model() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("train", "red fox\nred hen\n").run("build train --order 2 -o m.gram");
    sandbox
}

/// Also three shards in `crawl`, of several batches each, and `other.gram`.
fn with_crawl() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("train", prose(1, 2000, 300)).run("build train --order 3 -o m.gram");
    sandbox.write("other", prose(2, 200, 900)).run("build other --order 2 -o other.gram");
    for (seed, name) in (3..).zip(SHARDS) {
        let record = |(line, text): (usize, &str)| json!({ "id": format!("{seed}-{line}"), "page": { "body": text } });
        let records = prose(seed, 3000, 400).lines().enumerate().map(record).join("\n");
        // Compression is read by its signature, and written by the name.
        sandbox.write(&format!("crawl/{name}"), records);
    }
    sandbox
}

const SHARDS: [&str; 3] = ["a.jsonl.gz", "b.jsonl", "deep/c.jsonl.zst"];
const KEEP: &str = "score m.gram crawl --text page.body --against other.gram --keep 30% --annotate";

fn records(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn records_keep_their_format_and_every_byte() {
    let sandbox = with_model();
    let figures = r#""gramlet":{"log10":-2.045758,"tokens":3,"oov":1,"perplexity":4.807499}"#;
    let (names, cells) = ("gramlet_log10,gramlet_tokens,gramlet_oov,gramlet_perplexity", "-2.045758,3,1,4.807499");
    let by = |delimiter: &str, text: &str| text.replace(',', delimiter);
    for (name, input, flags, expected) in [
        ("d.txt", "red  owl\r\nred fox\nred owl", "", "red  owl\r\nred owl\n".to_owned()),
        ("d.txt", "__label__a red owl\n", "", "__label__a red owl\n".into()),
        (
            "d.json",
            r#"[{"text":"red fox"}, {"text":"red owl"},{"text":"red owl"}]"#,
            "",
            format!("[\n{{\"text\":\"red owl\",{figures}}},\n{{\"text\":\"red owl\",{figures}}}\n]\n"),
        ),
        (
            "d.csv",
            "Title\r\nn;text;\r\n\"1;\"\"\n\";red owl\r\n2;red fox\r\n3;red owl;;;",
            "",
            format!("n;text;;{}\r\n\"1;\"\"\n\";red owl;;{1}\r\n3;red owl;;{1}\n", by(";", names), by(";", cells)),
        ),
        ("d.csv", "text,n\nred fox,1\n", "", format!("text,n,{names}\n")),
        ("d.csv", "text,n\n", "", format!("text,n,{names}\n")),
        (
            "d.csv",
            "text,n\nred owl,1\ntext,n\nred owl,2\n",
            "",
            format!("text,n,{names}\nred owl,1,{cells}\nred owl,2,{cells}\n"),
        ),
        ("d.tsv", "\"a\tred owl\n", "--text 2 --no-header", format!("\"a\tred owl\t{}\n", by("\t", cells))),
    ] {
        let line = format!("score m.gram {name} --annotate --min-perplexity 3 {flags}");
        assert_eq!(sandbox.write(name, input).run(&line), expected, "{input:?}");
    }
}

#[test]
fn records_that_cannot_share_an_output_are_refused() {
    let sandbox = with_model();
    sandbox.write("a.csv", "text,n\nred,1\n").write("b.csv", "n,text\n2,fox\n").write("c.jsonl", "{\"text\":\"a\"}");
    sandbox.write("joined.csv", "text,id\nred,1\nid,text\n2,fox\n").write("d.txt", "<doc id=\"1\">\nred\n</doc>\n");
    assert_eq!(sandbox.run("score m.gram a.csv a.csv --annotate -o twice.csv"), "");
    assert_eq!(sandbox.text("twice.csv").lines().count(), 3);
    for (line, part) in [
        ("a.csv b.csv --annotate", "--output FOLDER/"),
        ("a.csv c.jsonl --annotate", "another format"),
        ("joined.csv --annotate", "line 3"),
        ("d.txt --annotate", "does not write"),
        ("twice.csv --annotate", "--field"),
        ("a.csv --annotate -o out.jsonl", "stay csv"),
        ("a.csv -o out.parquet", "TSV or JSON"),
        ("a.csv -o a.csv", "both input and output"),
        ("a.csv a.csv -o out/", "both be written"),
        (". -o out/", "part of the input"),
        ("--keep 30% < a.csv", "--max-perplexity"),
    ] {
        sandbox.refuses(&format!("score m.gram {line}"), &[part]);
    }
}

#[test]
fn a_folder_has_each_shard_under_its_name_and_compression() {
    let sandbox = with_crawl();
    sandbox.run(&format!("{KEEP} -o kept/ --threads 3"));
    sandbox.run(&format!("{KEEP} -o again/ --threads 1"));
    for (name, signature) in SHARDS.into_iter().zip([&b"\x1F\x8B"[..], b"{", b"\x28\xB5"]) {
        let bytes = sandbox.bytes(&format!("kept/{name}"));
        assert!(bytes.starts_with(signature) && bytes == sandbox.bytes(&format!("again/{name}")), "{name}");
    }
    let ids = records(&sandbox.run(KEEP)).iter().map(|record| record["id"].as_str().unwrap().to_owned()).collect_vec();
    assert_eq!(sandbox.rows("score m.gram kept --text page.body").column("id"), ids);

    sandbox.run("score m.gram crawl --text page.body -o rows/");
    assert!(sandbox.path("rows/a.jsonl.tsv.gz").is_file());
    assert_eq!(sandbox.text("rows/b.jsonl.tsv"), sandbox.run("score m.gram crawl/b.jsonl --text page.body"));
}

#[test]
fn the_best_share_is_exact_over_all_shards() {
    let sandbox = with_crawl();
    for (flags, column) in [("", "perplexity"), ("--against other.gram", "difference")] {
        let line = format!("score m.gram crawl --text page.body {flags}");
        let (all, kept) = (sandbox.rows(&line), sandbox.rows(&format!("{line} --keep 30%")));
        let sorted = |table: &Table| table.numbers(column).into_iter().sorted_by(f64::total_cmp).collect_vec();
        assert_eq!(sorted(&kept), sorted(&all)[..2700]);
        let mut rows = all.0.iter();
        assert!(kept.0.iter().all(|row| rows.contains(row)), "rows keep their order and figures");
        let report = sandbox.messages(&format!("{line} --keep 0.3"));
        assert!(
            report.contains(&format!("2700 of 9000 documents, up to a {column} of {:.6}", sorted(&all)[2699])),
            "{report}"
        );
    }
    let below = sandbox.rows("score m.gram crawl --text page.body --against other.gram --max-difference -0.5");
    assert!(below.0.len() > 100 && below.numbers("difference").iter().all(|&difference| difference <= -0.5));
}

#[test]
fn a_rerun_completes_the_same_job_and_no_other() {
    let sandbox = with_crawl();
    let line = "score m.gram crawl --text page.body --annotate --max-perplexity 60 -o kept/";
    let whole = sandbox.bytes("crawl/deep/c.jsonl.zst");
    sandbox.write("crawl/deep/c.jsonl.zst", [&whole[..], b"\nbroken"].concat()).refuses(line, &["line 3001"]);
    assert!(!sandbox.path("kept/deep/c.jsonl.zst").exists());

    // A mark shows that a file is not written again.
    sandbox.write("crawl/deep/c.jsonl.zst", whole).write("kept/b.jsonl", "mark");
    let report = sandbox.messages(line);
    assert!(report.contains("skipped 2 shard") && report.contains("of 9000"), "{report}");
    assert!(sandbox.text("kept/b.jsonl") == "mark" && sandbox.path("kept/deep/c.jsonl.zst").exists());

    sandbox.refuses(&line.replace("60", "61"), &["other options"]);
    sandbox.refuses(&line.replace("m.gram", "other.gram"), &["another model"]);
    sandbox.write("crawl/b.jsonl", sandbox.text("crawl/b.jsonl").replace("4-1", "5-1"));
    sandbox.refuses(line, &["b.jsonl is not the input"]);
    fs::remove_file(sandbox.path("kept/b.jsonl")).unwrap();
    assert!(sandbox.messages(line).contains("skipped 2 shard") && sandbox.text("kept/b.jsonl").contains("5-1"));

    sandbox.run(&format!("{KEEP} -o share/"));
    sandbox.write("crawl/new.jsonl", "").refuses(&format!("{KEEP} -o share/"), &["other input"]);
}

#[test]
fn a_difference_follows_its_rule_and_unknown_words_make_none() {
    let sandbox = with_crawl();
    for name in ["m", "other"] {
        sandbox.run(&format!("convert {name}.gram -o {name}.arpa"));
    }
    let models = ["m.arpa", "other.arpa"].map(|name| Arpa::parse(&sandbox.text(name)));
    let text = prose(9, 50, 1500) + "zzz yyy xxx www\n";
    let difference = |line: &str| {
        let [own, other] = models.each_ref().map(|model| {
            let words = [model.context(line), vec!["</s>"]].concat();
            (1..words.len()).map(|at| (model.last(&words[..=at]), words[at] == "<unk>")).collect_vec()
        });
        let loss = |(&(own, is_new), &(other, is_new_to_other)): (&(f64, bool), &(f64, bool))| {
            (if is_new_to_other { own.min(other) } else { other }) - if is_new { own.min(other) } else { own }
        };
        own.iter().zip(&other).map(loss).sum::<f64>() / own.len() as f64 / 2_f64.log10()
    };
    let rows = sandbox.write("test", &text).rows("score m.gram test --against other.gram");
    assert_close(&rows.numbers("difference"), &text.lines().map(difference).collect_vec(), 1e-4);
    assert_eq!(rows.column("log10"), sandbox.rows("score m.gram test").column("log10"));
    assert!(rows.numbers("difference")[50].abs() < 0.5);
    sandbox.run("build train --lowercase -o lower.gram");
    sandbox.refuses("score m.gram test --against lower.gram", &["prepare text differently"]);
}

#[test]
fn reviews_are_found_among_old_books_and_other_languages() {
    let (Some(reviews), Some(ecco), Some(udhr)) = (shared("movie-reviews"), shared("ecco"), shared("udhr")) else {
        return;
    };
    let sandbox = Sandbox::new();
    let books = zstd::decode_all(fs::File::open(format!("{ecco}/test.txt.zst")).unwrap()).unwrap();
    let books = str::from_utf8(&books).unwrap().lines().take(104_000).collect_vec();
    let declarations = fs::read_to_string(format!("{udhr}/train.txt")).unwrap();
    let foreign = declarations.lines().map(|line| line.split_once(' ').unwrap().1).take(4000).collect_vec();
    let pages = books[100_000..].chunks(10).chain(foreign.chunks(5));
    sandbox.write("crawl.jsonl", pages.map(|page| json!({ "id": "other", "text": page.join("\n") })).join("\n"));
    sandbox.write("general", books[..100_000].join("\n")).run("build general --order 3 -o general.gram");
    // A far smaller vocabulary than the general model's is what makes unknown words cheap.
    let few = fs::read_dir(format!("{reviews}/train/pos")).unwrap().map(|file| file.unwrap().path()).sorted().take(100);
    sandbox
        .write("few", few.map(|file| fs::read_to_string(file).unwrap()).join(""))
        .run("build few --order 3 -o few.gram");
    let kept = sandbox.rows(&format!("score few.gram crawl.jsonl {reviews}/test --against general.gram --keep 25%"));
    let others = kept.column("id").iter().filter(|&&id| id == "other").count();
    assert!(kept.0.len() == 401 && others <= 20, "{others} of those kept are no reviews");
}

#[test]
fn each_label_gets_a_folder_inside_the_output() {
    let sandbox = Sandbox::new();
    let labels = ["../up", "a,\"b\"", "=1+1"];
    let table = labelled(1, 3, 300);
    let renamed = labels
        .iter()
        .enumerate()
        .fold(table.clone(), |table, (class, label)| table.replace(&format!("\nc{class}"), &format!("\n{label}")));
    sandbox.write("train.tsv", renamed).run("train train.tsv --recipe lm -o m.gram");
    sandbox.write("crawl/d.csv", table.replace('\t', ",") + "c0,g0,\n");
    let line = "classify m.gram crawl --top 1 --min-confidence 0.5 --annotate";
    sandbox.run(&format!("{line} --split -o deep/out"));
    let whole = sandbox.run(line);
    let (header, rows) = whole.split_once('\n').unwrap();
    assert_eq!(header, "label,genre,text,gramlet_label,gramlet_probability");
    let cells = [("%2E.%2Fup", ",../up,"), ("a,%22b%22", ",\"a,\"\"b\"\"\","), ("%3D1+1", ",\\=1+1,"), ("%3F", ",?,")];
    for (folder, cell) in cells {
        let own = rows.lines().filter(|row| row.contains(cell));
        assert_eq!(sandbox.text(&format!("deep/out/{folder}/d.csv")), format!("{header}\n{}\n", own.format("\n")));
    }
    assert_eq!(sandbox.path("deep").read_dir().unwrap().count(), 1);
    fs::remove_file(sandbox.path("deep/out/%3F/d.csv")).unwrap();
    assert_eq!(sandbox.messages(&format!("{line} --split -o deep/out")), "");
    assert!(sandbox.path("deep/out/%3F/d.csv").is_file());
}

#[cfg(unix)]
#[test]
fn splitting_needs_few_open_files_and_keeps_the_order_beyond_memory() {
    let sandbox = Sandbox::new();
    let table = (0..600).map(|row| format!("c{0}\tword{0} and{0}\n", row % 150)).join("");
    sandbox.write("train.tsv", format!("label\ttext\n{table}")).run("train train.tsv --recipe lm -o m.gram");
    let padding = "x".repeat(20_000);
    let record = |row: usize| json!({ "id": row, "text": format!("word{0} and{0}", row % 150), "padding": padding });
    sandbox.write("d.jsonl", (0..1050).map(record).join("\n"));
    let script = format!("ulimit -n 40; {GRAMLET} classify m.gram d.jsonl --top 1 --annotate --split -o out");
    assert!(sandbox.command("sh", "-c").arg(script).status().unwrap().success());
    for class in 0..150 {
        let ids =
            records(&sandbox.text(&format!("out/c{class}/d.jsonl"))).into_iter().map(|record| record["id"].clone());
        assert!(ids.eq((class..1050).step_by(150).map(Value::from)), "class {class}");
    }
}

#[test]
fn only_some_labels_share_all_the_probability() {
    let sandbox = Sandbox::new();
    sandbox.write("d.tsv", labelled(1, 4, 400)).write("test.tsv", labelled(2, 4, 40));
    sandbox.run("train d.tsv --recipe abi-bayes -o m.gram");
    let all = sandbox.rows("classify m.gram test.tsv");
    let some = sandbox.rows("classify m.gram test.tsv --only C3,c1");
    assert_eq!(some.0[0], ["id", "label", "p_c1", "p_c3"]);
    let [first, second] = ["p_c1", "p_c3"].map(|name| some.numbers(name));
    assert_close(&first.iter().zip(&second).map(|(a, b)| a + b).collect_vec(), &[1.0; 40], 1e-6);
    for (label, narrowed) in all.column("label").into_iter().zip(some.column("label")) {
        assert!(narrowed == label || ["c0", "c2"].contains(&label) && ["c1", "c3"].contains(&narrowed));
    }
    assert_eq!(sandbox.rows("classify m.gram test.tsv --only c0,c1 --only c2,c3"), all);
    assert_eq!(sandbox.rows("classify m.gram test.tsv --only c2 --top 3").0[1][1..], ["c2", "1"]);
    sandbox.refuses("classify m.gram test.tsv --only c1,c9", &["no label \"c9\""]);
}

#[test]
fn any_percentile_can_be_asked_for() {
    let sandbox = with_crawl();
    let table = sandbox.rows("perplexity m.gram --on crawl --text page.body --percentiles 30,99.5");
    let all = sandbox.rows("score m.gram crawl --text page.body").numbers("perplexity");
    let sorted = all.into_iter().sorted_by(f64::total_cmp).collect_vec();
    assert_close(&[table.numbers("p30")[0] / sorted[2699], table.numbers("p99.5")[0] / sorted[8954]], &[1.0; 2], 5e-4);
}
