//! Explanations, reports, and decisions over a batch.

mod common;

use common::*;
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
        let (verdicts, spans) = (
            sandbox.write("t.jsonl", &documents).rows("classify m.gram t.jsonl"),
            sandbox.rows("explain m.gram t.jsonl"),
        );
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
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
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
