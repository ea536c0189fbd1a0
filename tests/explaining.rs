//! Explanations, reports, and decisions over a batch.

use crate::common::*;
use itertools::Itertools;

const HOSTILE: &str = "<script>document.title='run'</script> \u{1B}[31m <img src=x>";

fn trained(recipe: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("d.tsv", labelled(1, 3, 300)).run(&format!("train d.tsv --recipe {recipe} -o m.gram"));
    sandbox
}

#[test]
fn contributions_add_up_to_the_score_and_point_at_the_cause() {
    let documents = ["bb own1x0 cb", "", "İb  Bb!\r\n\nik own2x1 e\u{301}e 😂 bb bb"]
        .map(|text| serde_json::json!({"text": text}))
        .iter()
        .join("\n");
    for recipe in [
        "lm",
        "best",
        "lm-clusters",
        "lm-lexicon",
        "lm-shapes",
        "abi-kenlm",
        "abi-logreg",
        "abi-bayes",
        "abi-forest",
        "wugs-svm",
        "wugs-cotrain",
    ] {
        let sandbox = trained(recipe);
        let verdicts = sandbox.write("t.jsonl", &documents).rows("classify m.gram t.jsonl");
        let spans = sandbox.rows("explain m.gram t.jsonl");
        for document in 0..3 {
            let own = |class| {
                spans
                    .numbers(&format!("score_c{class}"))
                    .into_iter()
                    .zip(spans.numbers("id"))
                    .filter(|&(_, id)| id == document as f64 + 1.0)
            };
            let sums = [0, 1, 2].map(|class| own(class).map(|(part, _)| part).sum::<f64>().exp());
            let expected = [0, 1, 2].map(|class| verdicts.numbers(&format!("p_c{class}"))[document]);
            assert_close(
                &sums.map(|odds| (odds / sums.iter().sum::<f64>()).max(1e-8).ln()),
                &expected.map(|p| p.max(1e-8).ln()),
                1e-2,
            );
        }
        if ["lm", "best", "wugs-svm"].contains(&recipe) {
            let strongest = spans.numbers("score_c1")[..3].iter().position_max_by(|a, b| a.total_cmp(b)).unwrap();
            assert_eq!(spans.0[1 + strongest][2..5], ["3", "9", "own1x0"], "{recipe}");
            let telling = sandbox.rows("explain m.gram --top 2");
            assert!(
                telling
                    .column("label")
                    .iter()
                    .zip(telling.column("ngram"))
                    .any(|(label, ngram)| *label == "c2" && ngram.contains("2x")),
                "{telling:?}"
            );
        }
    }
}

#[test]
fn a_long_document_is_explained_as_its_lines_are() {
    // Few classes have dense rows only; many have sparse ones too.
    for classes in [3, 40] {
        let sandbox = Sandbox::new();
        sandbox.write("d.tsv", labelled(1, classes, 400));
        sandbox.write("r.toml", "[[member]]\nlm = { view = \"char\", order = 5 }\n");
        sandbox.run("train d.tsv --recipe r.toml -o m.gram");
        // Every copy of the line must get the same scores, wherever a stretch ends in it.
        sandbox.write("book", "bb own1x0 cb own2x1 db eb own0x2\n".repeat(2000));
        let spans = sandbox.rows("explain m.gram book --per-file");
        let scores = spans.numbers("score_c1");
        assert_eq!(scores.len(), 7 * 2000 + 1);
        assert!(scores[1] > 0.0);
        assert_close(&scores[..7 * 2000], &scores[..7].repeat(2000), 2e-6);
        assert_eq!(spans.column("end")[7 * 2000 - 1], (33 * 2000 - 1).to_string());
    }
}

#[test]
fn contributions_of_a_long_document_add_up_and_keep_their_place_among_short_ones() {
    let texts =
        ["bb own1x0".into(), prose(4, 8000, 300), prose(5, 3000, 300).replace([' ', '\n'], ""), "cb own2x0".into()];
    let documents = texts.iter().map(|text| serde_json::json!({"text": text})).join("\n");
    for recipe in ["lm", "wugs-svm", "abi-logreg"] {
        // With classes that are alike, even a long document has no probability that prints as 0.
        let sandbox = Sandbox::new();
        sandbox.write("a", prose(1, 200, 300)).write("b", prose(2, 200, 300));
        sandbox.run(&format!("train c0=a c1=b --recipe {recipe} -o m.gram"));
        let verdicts = sandbox.write("t.jsonl", &documents).rows("classify m.gram t.jsonl");
        let spans = sandbox.rows("explain m.gram t.jsonl");
        let ids = spans.numbers("id");
        assert!(ids.is_sorted());
        let margins = spans.numbers("score_c0").into_iter().zip(spans.numbers("score_c1")).map(|(a, b)| a - b);
        let sums = ids.iter().map(|&id| id as usize).zip(margins).into_grouping_map().sum();
        for (index, (a, b)) in verdicts.numbers("p_c0").into_iter().zip(verdicts.numbers("p_c1")).enumerate() {
            assert_close(&[sums[&(index + 1)]], &[(a / b).ln()], 0.01);
        }
    }
}

/// Each text on a page that is in the colour of a class, with its hue.
fn hues(page: &str) -> Vec<(&str, &str)> {
    let spans = page.split("--hue:").skip(1);
    spans.map(|span| (span.split(['>', '<']).nth(1).unwrap(), span.split(';').next().unwrap())).collect()
}

#[test]
fn the_report_contrasts_mistakes_with_the_truth_in_one_colour_a_class() {
    let sandbox = trained("lm");
    // In each, the true class is the least likely.
    let long = format!("{} own2x0 own2x1 own2x2 own0x0", "~".repeat(5000));
    sandbox.write("t.tsv", format!("label\ttext\nc2\town0x0 own0x1 own1x0\nc0\town1x0 own1x1 own2x0\nc1\t{long}\n"));
    sandbox.run("evaluate t.tsv --model m.gram --threads 2 --report report.html");
    let page = sandbox.text("report.html");
    let keys = hues(&page).into_iter().filter(|(text, _)| text.starts_with("towards")).collect_vec();
    let pairs = keys.iter().map(|(text, _)| &text["towards ".len()..]).tuples().sorted().collect::<Vec<(_, _)>>();
    assert_eq!(pairs, [("c0", "c2"), ("c1", "c0"), ("c2", "c1")]);
    assert_eq!(keys.iter().unique().count(), 3);
    assert_eq!(keys.iter().map(|(_, hue)| hue).unique().count(), 3);
    assert!(page.contains("2000 of its 5004 tokens") && page.contains("own2x2") && page.matches('~').count() < 2100);
    assert!(page.contains(concat!("gramlet ", env!("CARGO_PKG_VERSION"))));
    assert!(page.contains("gramlet evaluate t.tsv --model m.gram --report report.html"));

    sandbox.run("explain m.gram t.tsv --html explained.html");
    let explained = sandbox.text("explained.html");
    let own_keys = hues(&explained).into_iter().filter(|(text, _)| text.starts_with("towards"));
    assert_eq!(own_keys.unique().sorted().collect_vec(), keys.into_iter().unique().sorted().collect_vec());
}

#[test]
fn the_report_has_every_confusion_of_fifty_classes() {
    let sandbox = Sandbox::new();
    sandbox.write("d.tsv", labelled(1, 50, 500)).write("t.tsv", labelled(2, 50, 300).replace("own", ""));
    let cells = sandbox.rows("evaluate d.tsv --test t.tsv --confusion --report report.html");
    let page = sandbox.text("report.html");
    let errors = cells.0[1..].iter().filter(|cell| cell[4] != cell[5]).collect_vec();
    assert!(errors.len() > 50);
    for cell in errors {
        let row = page.split("<tr>").find(|row| row.starts_with(&format!("<th class=\"name\">{}<", cell[4]))).unwrap();
        assert!(row.contains(&format!("<bdi>{}</bdi> <b>{}</b>", cell[5], cell[6])), "{cell:?}");
    }
}

/// Nine documents in ten are A, and the text says nothing about the class.
fn skewed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a", prose(1, 900, 30)).write("b", prose(2, 100, 30));
    sandbox
}

#[test]
fn pooling_takes_out_only_a_prior_that_was_put_in() {
    let sandbox = skewed();
    let texts = prose(3, 20, 30);
    let rows = texts.lines().enumerate().map(|(author, text)| format!("u{author}\t{text}\n").repeat(9)).join("");
    sandbox.write("t.tsv", format!("author\ttext\n{rows}"));
    for (recipe, prior, odds_before) in
        [("abi-kenlm", "training", 1.0_f64), ("abi-kenlm", "even", 1.0), ("lm", "training", 9.0), ("lm", "even", 1.0)]
    {
        sandbox.run(&format!("train A=a B=b --recipe {recipe} -o m.gram"));
        let evidence = |flags: &str| {
            let verdicts = sandbox.rows(&format!("classify m.gram t.tsv --prior {prior} {flags}"));
            let pairs = verdicts.numbers("p_A").into_iter().zip(verdicts.numbers("p_B"));
            pairs.map(|(a, b)| (a / b / odds_before).ln()).collect_vec()
        };
        let thrice = evidence("").into_iter().step_by(9).map(|evidence| 3.0 * evidence).collect_vec();
        assert_close(&evidence("--by-author"), &thrice, 1e-3);
    }
}

#[test]
fn a_member_that_is_left_out_brings_no_prior() {
    let sandbox = skewed();
    let recipe = r#"combine = "sum"
        [[member]]
        lm = { view = "word", order = 1 }
        [[member]]
        vector.most-classes = 1
        vector.learner.logistic = {}
        vector.features = [{ ngrams = { view = "word", orders = [1, 1] } }]"#;
    sandbox.write("r.toml", recipe).run("train A=a B=b --recipe r.toml -o m.gram");
    assert_eq!(sandbox.run("classify m.gram b --prior even"), sandbox.run("classify m.gram b"));
}

#[test]
fn terminal_escapes_in_a_document_are_shown_not_sent() {
    let coloured = trained("lm").write("t", HOSTILE).run("explain m.gram t --colour");
    assert!(
        coloured.contains('␛')
            && coloured.split('\u{1B}').skip(1).all(|code| code.starts_with("[38;5;16;") || code.starts_with("[0m")),
        "{coloured:?}"
    );
}

#[test]
fn pages_show_documents_as_text_in_a_browser() {
    let sandbox = trained("lm");
    sandbox.write(
        "t.tsv",
        format!(
            "id\tlabel\tgenre\ttext\n<b>id\tc0\tg0\town1x0 own1x1 {HOSTILE}\n2\t<i>new\tg1\town2x0\n3\tc2\tg2\town2x1\n"
        ),
    );
    sandbox.run("evaluate d.tsv --test t.tsv --in-genre --matrix --recipe lm --recipe wugs-svm --report report.html");
    sandbox.run("explain m.gram t.tsv --html explained.html");
    for heading in [
        "by source and target",
        "Confusion matrix",
        "Calibration",
        "by document length",
        "telling n-grams",
        "confident mistakes",
    ] {
        assert!(sandbox.text("report.html").contains(heading), "{heading}");
    }
    if !has_peer("chromium") {
        return;
    }
    // Chromium's sandbox cannot start as root.
    let sandboxing = if sandbox.peer("id", "-u").trim() == "0" { "--no-sandbox" } else { "" };
    for page in ["report.html", "explained.html"] {
        let flags = "--headless --disable-gpu --disable-quic --no-first-run \
            --disable-background-networking --disable-component-update --disable-sync";
        let dom = sandbox.peer(
            "chromium",
            &format!("{flags} {sandboxing} --user-data-dir=profile --dump-dom file://{}", sandbox.path(page).display()),
        );
        let text = dom.split('<').map(|part| part.split_once('>').map_or("", |(_, text)| text)).join("");
        assert!(
            text.contains("&lt;script&gt;document.title='run'&lt;/script&gt; ␛[31m") && text.contains("&lt;b&gt;id"),
            "{page}"
        );
        assert!(["<script", "<img", "<i>", "<title>run"].iter().all(|element| !dom.contains(element)), "{page}");
    }
}

#[test]
fn shares_confidence_and_authors() {
    let sandbox = trained("lm");
    let labels = |flags: &str| {
        sandbox.rows(&format!("classify m.gram {flags}")).column("label").into_iter().map(String::from).counts()
    };
    sandbox.write(
        "t",
        prose(9, 400, 300)
            .lines()
            .enumerate()
            .map(|(index, line)| format!("{line} {}\n", "bb ".repeat(index % 17)))
            .join(""),
    );
    let counts = labels("t --expect-shares c0=0.1,C1=0.2,c2=0.7");
    assert_close(&["c0", "c1", "c2"].map(|label| counts[label] as f64), &[40.0, 80.0, 280.0], 4.0);
    sandbox.refuses("classify m.gram t --expect-shares c0=1", &["\"c1\""]);
    let sure = sandbox.rows("classify m.gram t").0[1..]
        .iter()
        .filter(|row| row[2..].iter().any(|p| p.parse::<f64>().unwrap() >= 0.6))
        .count();
    assert_eq!(labels("t --min-confidence 0.6")["?"], 400 - sure);
    sandbox.write("a.tsv", "author\ttext\nAn\town1x0\nBo\town2x0\nan\town1x1\nAn\town0x1\n");
    let pooled = sandbox.rows("classify m.gram a.tsv --by-author");
    assert_eq!((pooled.column("id"), pooled.column("label")), (vec!["An", "Bo"], vec!["c1", "c2"]));
    sandbox.refuses("classify m.gram t --by-author", &["line 1", "--author"]);
}
