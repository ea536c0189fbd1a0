//! Lists of words, prefixes, suffixes and phrases to count.

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::word_map::WordMap;
use crate::corpus::{Lines, Options};
use crate::error::{Error, Result, ensure};
use crate::text::Words;

/// The first two are the words that Keune (2012) found men and women to use more in spoken Dutch.
const DUTCH: [(&str, &str); 4] = [
    ("men", "feitelijk voornamelijk degelijk oorspronkelijk tamelijk onmiddellijk je d'r d’r ja nee neen"),
    ("women", "ik hij dadelijk vriendelijk lelijk vrolijk eindelijk verschrikkelijk"),
    ("articles", "de het een"),
    ("diminutives", ""),
];
/// This list is a rule.
const DIMINUTIVES: u32 = 3;

/// The built-in lists, then the user's. Each map gives the lists that have a pattern.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Lexicon {
    pub names: Vec<String>,
    /// Lowercased tokens with spaces between. The start of a longer phrase is here with no lists.
    phrases: WordMap<Vec<u32>>,
    prefixes: WordMap<Vec<u32>>,
    suffixes: WordMap<Vec<u32>>,
    longest_affix: usize,
    /// The lists that the user has made or added to. Only training asks.
    #[serde(skip)]
    pub own_lists: Vec<String>,
}

impl Lexicon {
    pub fn load(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut lexicon = Self { names: DUTCH.map(|(name, _)| name.into()).into(), ..Self::default() };
        let mut words = Words::new(true);
        for (list, (_, patterns)) in (0..).zip(DUTCH) {
            for pattern in patterns.split_whitespace() {
                lexicon.add(list, pattern, &mut words);
            }
        }
        for path in paths {
            let mut lines = Lines::open(&path.as_ref().into(), &Options::default())?;
            let mut added = false;
            let own_name = path.as_ref().file_stem().unwrap_or_default().to_string_lossy();
            while let Some(line) = lines.next()? {
                let text = line.text()?.trim();
                if text.is_empty() || text.starts_with("# ") {
                    continue;
                }
                let (name, pattern) =
                    text.split_once('\t').map_or((&*own_name, text), |(name, pattern)| (name.trim(), pattern.trim()));
                let list = lexicon.names.iter().position(|known| known == name).unwrap_or(lexicon.names.len());
                if list == lexicon.names.len() {
                    lexicon.names.push(name.into());
                }
                if !lexicon.own_lists.iter().any(|own| own == name) {
                    lexicon.own_lists.push(name.into());
                }
                added = !pattern.contains('\t') && lexicon.add(list as u32, pattern, &mut words);
                ensure!(
                    added,
                    line.bad(
                        "a line should be a word or phrase, prefix* or *suffix, perhaps after a list's name and a tab"
                    )
                );
            }
            ensure!(added, Error::in_file(&lines.name, format_args!("{} has no words", lines.name)));
        }
        Ok(lexicon)
    }

    /// Returns whether the pattern is well formed.
    fn add(&mut self, list: u32, pattern: &str, words: &mut Words) -> bool {
        let mut tokens = Vec::new();
        words.for_each_line(pattern.as_bytes(), |line| tokens.extend(line.iter().map(|token| token.to_string())));
        let (map, key) = match &tokens.iter().map(String::as_str).collect_vec()[..] {
            [stem, "*"] if *stem != "*" => (&mut self.prefixes, stem.to_string()),
            ["*", stem] if *stem != "*" => (&mut self.suffixes, stem.to_string()),
            phrase if phrase.is_empty() || phrase.contains(&"*") => return false,
            phrase => {
                for length in 1..phrase.len() {
                    self.phrases.entry(phrase[..length].join(" ")).or_default();
                }
                (&mut self.phrases, phrase.join(" "))
            }
        };
        if pattern.contains('*') {
            self.longest_affix = self.longest_affix.max(key.len());
        }
        map.entry(key).or_default().push(list);
        true
    }

    /// Visits each list and the position of each token in a line at which it matches.
    pub fn find(&self, tokens: &[&str], mut visit: impl FnMut(u32, usize)) {
        let lowered = tokens.iter().map(|token| token.to_lowercase()).collect_vec();
        let mut lists = Vec::new();
        for (at, word) in lowered.iter().enumerate() {
            let mut phrase = std::borrow::Cow::Borrowed(&**word);
            for next in lowered[at + 1..].iter().map(Some).chain([None]) {
                let Some(found) = self.phrases.get(&*phrase) else { break };
                lists.extend(found);
                if let Some(next) = next {
                    phrase.to_mut().extend([" ", next]);
                }
            }
            for length in 1..=self.longest_affix.min(word.len()) {
                if let Some(prefix) = word.get(..length)
                    && let Some(found) = self.prefixes.get(prefix)
                {
                    lists.extend(found);
                }
                if let Some(suffix) = word.get(word.len() - length..)
                    && let Some(found) = self.suffixes.get(suffix)
                {
                    lists.extend(found);
                }
            }
            let before = at.checked_sub(1).map(|before| tokens[before]);
            if is_diminutive(word, tokens[at], before) {
                lists.push(DIMINUTIVES);
            }
            lists.sort_unstable();
            for list in lists.drain(..).dedup() {
                visit(list, at);
            }
        }
    }
}

/// The standard endings, and in lower case the Flemish ones. A capital in mid-sentence marks a
/// name, such as Kuifje, unless it follows "een".
fn is_diminutive(lowered: &str, token: &str, before: Option<&str>) -> bool {
    let singular = lowered.strip_suffix('s').unwrap_or(lowered);
    let is_capitalised = token.starts_with(char::is_uppercase) && token.ends_with(char::is_lowercase);
    if let Some(stem) = singular.strip_suffix("je") {
        let is_name = is_capitalised && before.is_some_and(|before| !matches!(before, "." | "!" | "?" | ":" | "een"));
        return !is_name && stem.ends_with(['b', 'c', 'd', 'f', 'g', 'h', 'k', 'p', 's', 't', 'x']);
    }
    let has_ending = |ending: &&str| singular.len() > ending.len() + 1 && singular.ends_with(ending);
    // "Groteske" and its like are adjectives.
    !is_capitalised && !singular.ends_with("eske") && ["ske", "nneke", "lleke", "mmeke", "rreke"].iter().any(has_ending)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resources::conllu::{Sentence, Token};
    use crate::resources::tagger::tests::treebank;

    #[test]
    fn diminutives_beat_the_published_rule() {
        let Some((dev, test)) = treebank("dev").zip(treebank("test")) else { return };
        let [ours_on_test, theirs_on_test] = f1_scores(&test);
        let [ours, theirs] = f1_scores(&dev.into_iter().chain(test).collect_vec());
        assert!(ours_on_test > theirs_on_test && ours > theirs);
    }

    fn f1_scores(sentences: &[Sentence]) -> [f64; 2] {
        // For our rule and for ABI's: right, found, and wanted.
        let mut counts = [[0.0; 3]; 2];
        for sentence in sentences {
            for (at, Token { form: token, treebank_tag: features, .. }) in sentence.iter().enumerate() {
                let lowered = token.to_lowercase();
                let is_wanted = features.split('|').any(|feature| feature == "dim");
                let theirs = lowered
                    .strip_suffix("jes")
                    .or(lowered.strip_suffix("je"))
                    .is_some_and(|stem| stem.ends_with(['t', 'k', 'p', 'd', 'f', 'b', 'g', 's']));
                let ours = is_diminutive(&lowered, token, at.checked_sub(1).map(|before| &*sentence[before].form));
                for (counts, found) in counts.iter_mut().zip([ours, theirs]) {
                    for (count, holds) in counts.iter_mut().zip([found && is_wanted, found, is_wanted]) {
                        *count += f64::from(holds);
                    }
                }
            }
        }
        let [ours, theirs] = counts.map(|[right, found, wanted]| 2.0 * right / (found + wanted));
        println!("F1 on {} diminutives: {ours:.3}, and {theirs:.3} by ABI's rule", counts[0][2]);
        [ours, theirs]
    }
}
