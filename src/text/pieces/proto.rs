//! The fields of a SentencePiece model file that splitting depends on.

use prost::Message;

pub const NORMAL: i32 = 1;
pub const USER_DEFINED: i32 = 4;
pub const UNUSED: i32 = 5;

pub const UNIGRAM: i32 = 1;
pub const BPE: i32 = 2;

#[derive(Message)]
pub struct Model {
    #[prost(message, repeated, tag = "1")]
    pub pieces: Vec<Piece>,
    #[prost(message, required, tag = "2")]
    pub training: Training,
    #[prost(message, required, tag = "3")]
    pub normalising: Normalising,
}

#[derive(Message)]
pub struct Piece {
    #[prost(string, tag = "1")]
    pub text: String,
    #[prost(float, tag = "2")]
    pub score: f32,
    #[prost(int32, optional, tag = "3", default = "1")]
    pub kind: Option<i32>,
}

#[derive(Message)]
pub struct Training {
    #[prost(int32, optional, tag = "3", default = "1")]
    pub algorithm: Option<i32>,
    #[prost(bool, tag = "24")]
    pub gap_is_suffix: bool,
    #[prost(bool, tag = "35")]
    pub byte_fallback: bool,
}

#[derive(Message)]
pub struct Normalising {
    #[prost(string, tag = "1")]
    pub name: String,
    /// The size of a trie, the trie, and the NUL-terminated replacements that it points to.
    #[prost(bytes = "vec", tag = "2")]
    pub rules: Vec<u8>,
    #[prost(bool, optional, tag = "3", default = "true")]
    pub adds_gap: Option<bool>,
    #[prost(bool, optional, tag = "4", default = "true")]
    pub squeezes_spaces: Option<bool>,
    #[prost(bool, optional, tag = "5", default = "true")]
    pub shows_spaces: Option<bool>,
}

impl Model {
    /// The text and number of each piece of these kinds.
    pub fn keys(&self, kinds: &[i32]) -> Vec<(&str, u32)> {
        let numbered = self.pieces.iter().zip(0..);
        let chosen = numbered.filter(|(piece, _)| kinds.contains(&piece.kind()));
        chosen.map(|(piece, number)| (&*piece.text, number)).collect()
    }
}
