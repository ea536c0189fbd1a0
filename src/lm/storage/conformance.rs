//! What every layout must do, checked against the back-off rule on a plain map of the same n-grams.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use super::WINDOW;
use crate::corpus::Batch;
use crate::lm::test_text::sentences;
use crate::lm::{
    Builder, Engine, KenlmFormat, KenlmLayout, Layout, Loader, Marks, Model, Settings, State, Token, TrieFormat, WordId,
};
use crate::store::{Limits, Output};

/// By n-gram, its log probability and back-off.
struct Reference(HashMap<Vec<String>, (f32, f32)>);

impl Reference {
    fn parse(arpa: &str) -> Self {
        let entry = |line: &str| {
            let mut fields = line.split('\t');
            let log10 = fields.next()?.parse().ok()?;
            let words = fields.next()?.split(' ').map(String::from).collect();
            Some((words, (log10, fields.next().map_or(0.0, |backoff| backoff.parse().unwrap()))))
        };
        Self(arpa.lines().filter_map(entry).collect())
    }

    /// The same n-grams with the weights that a model lists, which must be near these.
    fn rounded_as(&self, model: &Model) -> Self {
        let mut arpa = Vec::new();
        model.write_arpa(&Limits::default(), &mut arpa).unwrap();
        let rounded = Self::parse(str::from_utf8(&arpa).unwrap());
        assert_eq!(rounded.0.len(), self.0.len());
        for (words, exact) in &self.0 {
            let (log10, backoff) = rounded.0[words];
            assert!((log10 - exact.0).abs() < 0.03 && (backoff - exact.1).abs() < 0.03, "{words:?}");
        }
        rounded
    }

    /// The log probability of the last word, and the length of its n-gram.
    fn score_last(&self, words: &[String]) -> (f32, usize) {
        if let Some(&(log10, _)) = self.0.get(words) {
            return (log10, words.len());
        }
        let (log10, length) = self.score_last(&words[1..]);
        (log10 + self.0.get(&words[..words.len() - 1]).map_or(0.0, |&(_, backoff)| backoff), length)
    }

    fn known(&self, word: &str) -> String {
        if self.0.contains_key(&[word.to_owned()][..]) { word } else { "<unk>" }.into()
    }
}

/// What a layout can give back besides scores.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Lists {
    #[cfg_attr(not(feature = "kenlm"), expect(dead_code, reason = "only KenLM itself hides its words"))]
    Nothing,
    Words,
    Ngrams,
}

/// `open` makes a model of an ARPA file.
fn conforms(orders: &[usize], lists: Lists, open: impl Fn(&Path) -> Model) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.arpa");
    // Few words and many, to reach both ways of finding bigrams.
    for (&order, (words, prune)) in orders.iter().cartesian_product([(30, vec![]), (3000, vec![]), (300, vec![0, 1])]) {
        let prune = prune.into_iter().take(order).collect();
        let builder = Builder { settings: Settings { order, prune, ..Settings::default() }, ..Builder::default() };
        let train = sentences(1, 1500, words);
        let mut arpa = Vec::new();
        builder.write_arpa(Batch::from_texts(&train), &mut arpa).unwrap();
        std::fs::write(&path, &arpa).unwrap();
        let mut reference = Reference::parse(str::from_utf8(&arpa).unwrap());
        let model = open(&path);
        if model.layout() == Some(Layout::Compact) {
            reference = reference.rounded_as(&model);
        }

        let test = [&train[..300], &sentences(2, 2000, words + 10)].concat();
        scores_by_the_rule(&model, &reference, &test);
        assert_eq!(model.order(), order);
        assert_eq!(model.words().is_ok(), lists >= Lists::Words);
        assert_eq!(model.iter_ngrams().is_ok(), lists == Lists::Ngrams);
        if lists >= Lists::Words {
            lists_its_words(&model, &reference);
        }
        if lists == Lists::Ngrams {
            lists_its_ngrams(&model, &reference);
        }
    }
}

/// Whole texts across windows, and word by word.
fn scores_by_the_rule(model: &Model, reference: &Reference, lines: &[String]) {
    for begin in [true, false] {
        let mut scorer = model.scorer();
        let scored = scorer.score_tokens(lines, Marks { begin, end: true }).map(<[Token]>::to_vec).collect_vec();
        assert!(scored.iter().map(|tokens| tokens.len() + 1).sum::<usize>() > 8 * WINDOW);
        for (line, tokens) in lines.iter().zip_eq(scored) {
            let mut state = if begin { model.begin_sentence() } else { State::default() };
            let mut history = Vec::from_iter(begin.then(|| "<s>".to_owned()));
            for (word, token) in line.split_whitespace().chain(["</s>"]).zip_eq(tokens) {
                history.push(reference.known(word));
                let (log10, length) = reference.score_last(&history[history.len().saturating_sub(model.order())..]);
                assert!((token.log10 - log10).abs() < 1e-5, "{history:?}: {} is not {log10}", token.log10);
                assert_eq!(usize::from(token.length), length, "{history:?}");
                assert_eq!(token.is_oov(), reference.known(word) == "<unk>");

                let (step, next) = model.score_word(&state, model.id(word));
                assert_eq!(step, token, "{history:?}");
                assert!(next.words().len() < model.order());
                state = next;
            }
        }
    }
}

fn lists_its_words(model: &Model, reference: &Reference) {
    let words = model.words().unwrap();
    let listed = words.iter().map(|(_, word)| str::from_utf8(word).unwrap()).sorted().collect_vec();
    let unigrams = reference.0.keys().filter(|words| words.len() == 1).map(|words| &*words[0]).sorted().collect_vec();
    assert_eq!(listed, unigrams);
    for (id, word) in words.iter() {
        assert_eq!((model.id(word), words.get(id)), (id, Some(word)));
    }
    assert_eq!(words.get(WordId(u32::MAX)), None);
}

fn lists_its_ngrams(model: &Model, reference: &Reference) {
    let words = model.words().unwrap();
    let spell = |&id: &WordId| String::from_utf8(words.get(id).unwrap().to_vec()).unwrap();
    let ngrams = model.iter_ngrams().unwrap().collect_vec();
    assert!(ngrams.is_sorted_by_key(|ngram| ngram.words().len()));
    assert_eq!(ngrams.len(), reference.0.len());
    let listed = ngrams.iter().map(|ngram| (ngram.words().iter().map(spell).collect(), (ngram.log10, ngram.backoff)));
    assert!(listed.collect::<HashMap<Vec<_>, _>>() == reference.0);
}

fn kenlm_binary(layout: KenlmLayout, arpa: &Path, engine: Engine) -> Model {
    let binary = arpa.with_extension("bin");
    let format = KenlmFormat { layout, ..KenlmFormat::default() };
    Loader::default().write_kenlm(arpa, &format, Output::create(&binary).unwrap()).unwrap();
    Loader { engine, ..Loader::default() }.open(binary).unwrap()
}

#[test]
fn the_hash_layout_conforms() {
    conforms(&[1, 2, 4, 9], Lists::Ngrams, |arpa| Loader::default().open(arpa).unwrap());
}

#[test]
fn the_compact_layout_conforms() {
    let loader = Loader { layout: Layout::Compact, ..Loader::default() };
    conforms(&[1, 2, 4, 9], Lists::Ngrams, |arpa| loader.open(arpa).unwrap());
}

#[test]
fn kenlms_probing_layout_conforms() {
    conforms(&[2, 4, 7], Lists::Words, |arpa| kenlm_binary(KenlmLayout::Probing, arpa, Engine::Gramlet));
}

#[test]
fn kenlms_tries_conform() {
    for pointer_bits in [None, Some(255)] {
        let layout = KenlmLayout::Trie(TrieFormat { quantisation: None, pointer_bits });
        conforms(&[2, 5], Lists::Ngrams, |arpa| kenlm_binary(layout, arpa, Engine::Gramlet));
    }
}

#[cfg(feature = "kenlm")]
#[test]
fn kenlm_itself_conforms() {
    let layout = KenlmLayout::Trie(TrieFormat::default());
    conforms(&[2, 4], Lists::Nothing, |arpa| kenlm_binary(layout, arpa, Engine::Kenlm));
}
