//! The layouts in which a finished model lies.

#[cfg(feature = "python")]
pub mod checksum;
pub mod gram;
pub mod hash;
pub mod kenlm;
pub mod positions;
pub mod window;
