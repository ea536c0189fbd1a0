//! The views that a recipe can name. Those beyond words and characters rewrite a document as one
//! symbol per token, so that every language model and every feature works on them unchanged.

use std::borrow::Cow;
use std::io::Write;
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::shape::outline;
use super::{Needs, Resources};
use crate::corpus::Batch;
use crate::text::{Preprocessing, Spans, Unit, Words};

/// Longer words have the same shape as one of this length.
const MAX_SHAPE_LENGTH: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum View {
    Word,
    Char,
    /// Words, but with links, @handles and #tags whole.
    Tweet,
    Shape,
    Cluster,
    Pos,
}

impl View {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn rewrites(self) -> bool {
        !matches!(self, Self::Word | Self::Char)
    }

    /// How the text that comes out of the view is split.
    pub fn preprocessing(self, lowercase: bool) -> Preprocessing {
        let unit = if self == Self::Char { Unit::Char } else { Unit::Word };
        if self.rewrites() {
            Preprocessing { lowercase: lowercase && self == Self::Tweet, ..Preprocessing::default() }
        } else {
            Preprocessing { unit, tokenise: true, lowercase, ..Preprocessing::default() }
        }
    }

    pub fn add_needs(self, needs: &mut Needs) {
        needs.ranks |= self == Self::Shape;
        needs.clusters |= self == Self::Cluster;
        needs.tagger |= self == Self::Pos;
    }
}

/// The runs of ordinary tokens that each make one token of a tweet.
fn tweet_tokens(Spans { text, tokens }: &Spans) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        if let Some(run) = runs.last_mut()
            && tokens[index - 1].end == token.start
        {
            let start = &text[tokens[run.start].start..];
            let is_link = start.starts_with("http://") || start.starts_with("https://");
            let is_word = text[token.clone()].starts_with(|first: char| first.is_alphanumeric() || first == '_');
            let is_handle_or_tag = run.len() == 1 && is_word && start.starts_with(['@', '#']);
            if is_link || is_handle_or_tag {
                run.end += 1;
                continue;
            }
        }
        runs.push(index..index + 1);
    }
    runs
}

/// Writes the tokens of a tweet with spaces between, on the lines that they were on.
fn rewrite_tweet(text: &[u8], out: &mut Vec<u8>) {
    let spans = Spans::new(text);
    let mut end = 0;
    for tokens in tweet_tokens(&spans) {
        let start = spans.tokens[tokens.start].start;
        out.extend(spans.text[end..start].bytes().filter(|&byte| byte == b'\n'));
        out.push(b' ');
        end = spans.tokens[tokens.end - 1].end;
        out.extend_from_slice(&spans.text.as_bytes()[start..end]);
    }
}

/// One thread's means of rewriting text in a view.
pub(crate) struct Rewriter<'a> {
    view: View,
    resources: &'a Resources,
    words: Words,
}

impl<'a> Rewriter<'a> {
    pub fn new(view: View, resources: &'a Resources) -> Self {
        Self { view, resources, words: Words::new(view == View::Cluster) }
    }

    pub fn batch<'b>(&mut self, batch: &'b Batch) -> Cow<'b, Batch> {
        if self.view.rewrites() {
            Cow::Owned(batch.rewritten(|text, out| self.rewrite(text, out)))
        } else {
            Cow::Borrowed(batch)
        }
    }

    pub fn text<'b>(&mut self, text: &'b [u8]) -> Cow<'b, [u8]> {
        if !self.view.rewrites() {
            return Cow::Borrowed(text);
        }
        let mut out = Vec::new();
        self.rewrite(text, &mut out);
        Cow::Owned(out)
    }

    /// Turns the `owners` of a rewritten text into tokens of the original.
    pub fn align(&self, spans: &Spans, mut owners: Vec<usize>) -> Vec<usize> {
        if self.view == View::Tweet {
            let firsts = tweet_tokens(spans).into_iter().map(|tokens| tokens.start).collect_vec();
            for owner in owners.iter_mut() {
                *owner = firsts.get(*owner).copied().unwrap_or(spans.tokens.len());
            }
        }
        owners
    }

    fn rewrite(&mut self, text: &[u8], out: &mut Vec<u8>) {
        if self.view == View::Tweet {
            return rewrite_tweet(text, out);
        }
        let Self { view, resources, words } = self;
        words.for_each_line(text, |tokens| {
            let tags = match &resources.tagger {
                Some(tagger) if *view == View::Pos => tagger.tag(tokens),
                _ => Vec::new(),
            };
            for (at, &token) in tokens.iter().enumerate() {
                let lowered = if token.chars().any(char::is_uppercase) {
                    Cow::Owned(token.to_lowercase())
                } else {
                    Cow::Borrowed(token)
                };
                let rank = resources.ranks.get(&*lowered).copied();
                // Symbols have a character that no token of several characters has, so they never clash with a word.
                let _ = match view {
                    _ if rank.is_some_and(|rank| rank < resources.keep_frequent) => write!(out, "{lowered} "),
                    View::Pos => write!(out, "#{} ", tags.get(at).map_or(String::new(), |tag| tag.replace(' ', "_"))),
                    View::Cluster => {
                        write!(out, "#{} ", resources.clusters.get(token).map_or(-1, |&cluster| i64::from(cluster)))
                    }
                    _ if !token.starts_with(char::is_alphanumeric) => write!(out, "{token} "),
                    _ => {
                        let band = rank.map_or(4, |rank| rank.max(1).ilog10());
                        let length = token.chars().take(MAX_SHAPE_LENGTH).count();
                        write!(out, "{}:{length}:{band} ", outline(token).format(""))
                    }
                };
            }
            out.push(b'\n');
        });
    }
}
