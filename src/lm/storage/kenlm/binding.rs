//! KenLM itself, behind a safe interface. The shim catches every C++ exception.

use std::ffi::{CStr, CString};
use std::path::Path;
use std::ptr::NonNull;

use super::Numbering;
use crate::error::{Context, Result};
use crate::lm::query::backend::{Weigh, Weighed};
use crate::lm::storage::window::{BREAK, SCORED_BEGIN};
use crate::text::{BEGIN, Resolve};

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
    pub ngrams: Vec<u64>,
    pub numbering: Numbering,
}

impl Binding {
    pub fn load(path: &Path, ngrams: Vec<u64>) -> Result<Self> {
        let name = CString::new(path.as_os_str().as_encoded_bytes())?;
        let mut message = [0_u8; 1024];
        // SAFETY: the path is NUL-terminated, and the shim writes at most `message.len()` bytes.
        let model = unsafe { ffi::kenlm_load(name.as_ptr(), message.as_mut_ptr().cast(), message.len()) };
        let handle = NonNull::new(model).map(Handle).with_context(|| {
            let message = CStr::from_bytes_until_nul(&message).unwrap_or_default().to_string_lossy();
            // The first line only says where in KenLM's source the exception was thrown.
            format!(
                "KenLM cannot load {}: {}",
                path.display(),
                message.split_once('\n').map_or(&*message, |(_, cause)| cause)
            )
        })?;
        Ok(Self { numbering: Numbering::new(|word| handle.index(word)), handle, ngrams })
    }

    pub fn weigher(&self) -> impl Weigh {
        self
    }
}

impl Resolve for &Binding {
    fn id(&mut self, symbol: &[u8]) -> u32 {
        self.numbering.ours(self.handle.index(symbol))
    }

    fn push_word(&mut self, text: &[u8], length: usize, ids: &mut Vec<u32>) {
        ids.push(self.id(&text[..length]));
    }
}

impl Weigh for &Binding {
    fn weigh(&mut self, text: &[u32], visit: &mut dyn FnMut(Weighed)) {
        let context = |&word| match word {
            BEGIN => ffi::KENLM_SENTENCE_BEGIN,
            BREAK => ffi::KENLM_NO_CONTEXT,
            _ => ffi::KENLM_AFTER_WORD,
        } as u8;
        let contexts: Vec<_> = text.iter().map(context).collect();
        let words: Vec<_> = text.iter().map(|&word| if word == SCORED_BEGIN { BEGIN } else { word }).collect();
        let ids: Vec<_> = words.iter().map(|&word| self.numbering.theirs(word)).collect();
        let mut weights = vec![0.0; text.len()];
        let mut lengths = vec![1; text.len()];
        // SAFETY: the model is live, all four arrays have `text.len()` items, and the shim bounds the ids.
        let failed = unsafe {
            ffi::kenlm_score(
                self.handle.0.as_ptr(),
                ids.as_ptr(),
                contexts.as_ptr(),
                text.len(),
                weights.as_mut_ptr(),
                lengths.as_mut_ptr(),
            )
        };
        if failed != 0 {
            weights.fill(f32::NAN);
        }
        visit(Weighed { offset: 0, words: &words, weights: &weights, lengths: &lengths });
    }

    /// The shim keeps no state, so the context is scored again.
    #[cfg(feature = "python")]
    fn step(&mut self, context: &mut crate::lm::Context, word: u32) -> crate::lm::Token {
        let words = context.words().iter().rev().chain([&word]).map(|&id| if id == BEGIN { SCORED_BEGIN } else { id });
        let text = Vec::from_iter([BREAK].into_iter().chain(words));
        let mut last = (0.0_f32, 1);
        self.weigh(&text, &mut |all| last = (all.weights[text.len() - 1], all.lengths[text.len() - 1]));
        let ngram = crate::lm::storage::window::Found { id: 1, value: last.0.to_bits() };
        context.advance(word, std::iter::repeat_n(ngram, last.1.max(1).into()), |_, _| 0.0, (self.ngrams.len(), 0))
    }
}
