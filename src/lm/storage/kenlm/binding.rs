//! KenLM itself, behind a safe interface. The shim catches every C++ exception.

use std::ffi::{CStr, CString};
use std::path::Path;
use std::ptr::NonNull;

use super::{Numbering, not_listable};
use crate::error::{Error, Result};
use crate::lm::query::backend::{Backend, ScoreText, TokenScores};
use crate::lm::query::encoded::Encode;
use crate::lm::storage::{Vocabulary, WordId};
use crate::lm::{Ngram, State, Token};
use crate::text::{Encoder, Interner, Preprocessing, Resolve};

#[allow(non_camel_case_types)]
mod ffi {
    include!(concat!(env!("OUT_DIR"), "/kenlm.rs"));
}

struct Handle(NonNull<ffi::kenlm_model>);

// SAFETY: a KenLM model is not tied to a thread, and no call changes it after loading.
unsafe impl Send for Handle {}
// SAFETY: as above; all calls through a shared handle only read.
unsafe impl Sync for Handle {}

impl Handle {
    fn index(&self, word: &[u8]) -> u32 {
        // SAFETY: the model is live, and the shim reads only the bytes of the word.
        unsafe { ffi::kenlm_index(self.0.as_ptr(), word.as_ptr().cast(), word.len()) }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `kenlm_load`, and this is its last use.
        unsafe { ffi::kenlm_free(self.0.as_ptr()) }
    }
}

pub(crate) struct Binding {
    handle: Handle,
    name: String,
    order: usize,
    numbering: Numbering,
}

impl Binding {
    pub fn load(path: &Path, order: usize) -> Result<Self> {
        let name = path.display().to_string();
        let path = CString::new(path.as_os_str().as_encoded_bytes()).map_err(Error::settings)?;
        let mut message = [0_u8; 1024];
        // SAFETY: the path is NUL-terminated, and the shim writes at most `message.len()` bytes.
        let model = unsafe { ffi::kenlm_load(path.as_ptr(), message.as_mut_ptr().cast(), message.len()) };
        let Some(handle) = NonNull::new(model).map(Handle) else {
            let message = CStr::from_bytes_until_nul(&message).unwrap_or_default().to_string_lossy();
            // The first line only says where in KenLM's source the exception was thrown.
            let cause = message.split_once('\n').map_or(&*message, |(_, cause)| cause);
            return Err(Error::corrupt_model(&name, format_args!("cannot be loaded by KenLM: {cause}")));
        };
        Ok(Self { numbering: Numbering::new(|word| handle.index(word)), handle, name, order })
    }
}

impl Resolve for &Binding {
    fn id(&mut self, symbol: &[u8]) -> u32 {
        Vocabulary::id(*self, symbol).0
    }

    fn push_word(&mut self, text: &[u8], length: usize, ids: &mut Vec<u32>) {
        ids.push(Resolve::id(self, &text[..length]));
    }
}

impl Vocabulary for Binding {
    fn id(&self, word: &[u8]) -> WordId {
        self.numbering.ours(self.handle.index(word))
    }

    fn encoder(&self, preprocessing: &Preprocessing) -> Box<dyn Encode + '_> {
        Box::new(Encoder::new(preprocessing, self))
    }

    fn words(&self) -> Result<Interner> {
        Err(Error::settings(format_args!("{} is read by KenLM itself, which does not give its words back", self.name)))
    }

    fn id_in_file(&self, word: WordId) -> u32 {
        self.numbering.theirs(word)
    }
}

impl Backend for Binding {
    fn text_scorer(&self) -> Box<dyn ScoreText + '_> {
        Box::new(self)
    }

    /// The shim keeps no state, so the context is scored again.
    fn score_word(&self, state: &State, word: WordId) -> (Token, State) {
        let words = state.words().rev().chain([word]).map(WordId::scored);
        let text: Vec<_> = [WordId::BREAK].into_iter().chain(words).collect();
        let mut token = Token { id: word, length: 1, log10: f32::NAN };
        self.text_scorer().score(&text, &mut |scores| token = scores.tokens().last().unwrap_or(token));
        let mut next = State::default();
        for word in [word].into_iter().chain(state.words()).take(usize::from(token.length).min(self.order - 1)) {
            next.extend_back(word, 0_u32);
        }
        (token, next)
    }

    fn ngrams(&self) -> Result<Box<dyn Iterator<Item = Ngram> + Send + '_>> {
        Err(not_listable(&self.name))
    }
}

impl ScoreText for &Binding {
    fn score(&mut self, text: &[WordId], visit: &mut dyn FnMut(TokenScores)) {
        let context = |&word| match word {
            WordId::BEGIN => ffi::KENLM_SENTENCE_BEGIN as u8,
            WordId::BREAK => ffi::KENLM_NO_CONTEXT as u8,
            _ => ffi::KENLM_AFTER_WORD as u8,
        };
        let contexts: Vec<_> = text.iter().map(context).collect();
        let plain = |&word| if word == WordId::SCORED_BEGIN { WordId::BEGIN } else { word };
        let words: Vec<_> = text.iter().map(plain).collect();
        let ids: Vec<_> = words.iter().map(|&word| self.numbering.theirs(word)).collect();
        let mut log10 = vec![0.0; text.len()];
        let mut lengths = vec![1; text.len()];
        // SAFETY: the model is live, all four arrays have `text.len()` items, and the shim bounds the ids.
        let failed = unsafe {
            ffi::kenlm_score(
                self.handle.0.as_ptr(),
                ids.as_ptr(),
                contexts.as_ptr(),
                text.len(),
                log10.as_mut_ptr(),
                lengths.as_mut_ptr(),
            )
        };
        if failed != 0 {
            log10.fill(f32::NAN);
        }
        visit(TokenScores { offset: 0, words: &words, log10: &log10, lengths: &lengths });
    }
}
