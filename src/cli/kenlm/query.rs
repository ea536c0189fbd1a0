use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::raw_lines;
use crate::cli::flags::choice;
use crate::cli::input::Reading;
use crate::cli::rows::Printer;
use crate::cli::warn;
use crate::corpus::{Batch, write_float};
use crate::lm::{Engine, Loader, Marks, Model, Score, Scorer, Token};
use crate::parallel;
use crate::text::{END, MARKS, is_space};

/// Stands in for KenLM's query: scores standard input word by word
#[derive(clap::Args)]
#[command(args_override_self = true, after_help = "Example:\n  gramlet query -v summary corpus.binary < test.txt")]
pub struct Query {
    /// The language model: .gram, ARPA or a KenLM binary
    model: PathBuf,
    /// Adds no `<s>` and `</s>`
    #[arg(short = 'n')]
    no_marks: bool,
    /// What to print; may be repeated [default: everything]
    #[arg(short = 'v', value_parser = ["word", "sentence", "summary", "0", "1", "2"])]
    verbosity: Vec<String>,
    /// Accepted, and needless: lines from a pipe are always answered at once
    #[arg(short = 'b')]
    flush: bool,
    /// Accepted, and needless: models are always mapped lazily
    #[arg(short = 'l', value_parser = ["lazy", "populate", "read", "parallel"])]
    loading: Option<String>,
    /// What does the scoring
    #[arg(long, default_value = "gramlet", value_parser = choice::<Engine>())]
    engine: Engine,
}

impl Query {
    pub fn run(self) -> Result<()> {
        let model = Loader { engine: self.engine, ..Loader::default() }.open_bare(&self.model)?;
        warn(model.warnings());
        let mut printer = Printer::default();
        let mut total = Score::default();
        parallel::in_order(
            Reading::streaming(&[], &raw_lines())?,
            &mut parallel::per_thread(|| None),
            |scorer, batch| Ok(self.answer(&model, scorer.get_or_insert_with(|| model.scorer()), &batch)),
            |(text, scores)| {
                for score in scores {
                    total += score;
                }
                model.check()?;
                printer.print(&text)
            },
        )?;
        if !self.shows(&["summary", "0", "1"]) {
            return Ok(());
        }
        let summary = [
            format!("Perplexity including OOVs:\t{}\n", total.perplexity()),
            format!("Perplexity excluding OOVs:\t{}\n", total.perplexity_excluding_oov()),
            format!("OOVs:\t{}\n", total.oov),
            format!("Tokens:\t{}\n", total.tokens),
        ];
        Ok(printer.print(summary.concat().as_bytes())?)
    }

    fn shows(&self, names: &[&str]) -> bool {
        // A number replaces all that came before it, and a name adds to it.
        let last_number = self.verbosity.iter().rposition(|given| given.parse::<u8>().is_ok());
        let in_force = &self.verbosity[last_number.unwrap_or(0)..];
        in_force.is_empty() || in_force.iter().any(|given| given == "2" || names.contains(&&**given))
    }

    fn answer(&self, model: &Model, scorer: &mut Scorer, batch: &Batch) -> (Vec<u8>, Vec<Score>) {
        let by_word = self.shows(&["word"]);
        let by_sentence = self.shows(&["sentence", "1"]);
        let mut text = Vec::new();
        let sentences = scorer.score_tokens(batch.texts(), Marks { begin: !self.no_marks, end: !self.no_marks });
        let mut scores = Vec::new();
        for (line, tokens) in batch.texts().zip(sentences) {
            if by_word {
                write_words(model, line, tokens, &mut text);
            }
            // KenLM adds up a sentence in single precision, and prints every digit of that.
            let total = tokens.iter().fold(0.0, |total, token| total + token.log10);
            let score = Score { log10: total.into(), ..Score::of(tokens) };
            if by_sentence {
                write_weight(b"Total: ", total, &mut text);
                writeln!(text, " OOV: {}", score.oov).expect("writing to memory succeeds");
            }
            scores.push(score);
        }
        (text, scores)
    }
}

/// `word=id length log10` and a tab for each token.
fn write_words(model: &Model, line: &[u8], tokens: &[Token], text: &mut Vec<u8>) {
    let words = line.split(|&byte| is_space(byte)).filter(|word| !word.is_empty()).chain([MARKS[END as usize]]);
    for (word, token) in words.zip(tokens) {
        text.extend_from_slice(word);
        for (separator, number) in [(b'=', model.id_in_file(token.id)), (b' ', token.length.into())] {
            text.push(separator);
            text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        }
        write_weight(b" ", token.log10, text);
        text.push(b'\t');
    }
}

/// Adding 0 turns -0 into 0.
fn write_weight(prefix: &[u8], value: f32, text: &mut Vec<u8>) {
    text.extend_from_slice(prefix);
    write_float(value + 0.0, text);
}
