//! What the name of an output promises about its contents.

use std::io::{self, Write};
use std::path::Path;

use bzip2::write::BzEncoder;
use flate2::write::GzEncoder;
use liblzma::write::XzEncoder;

use crate::error::{Error, Result, ensure};

/// Archives and codecs that people name files after, and that gramlet does not write.
const UNWRITTEN_EXTENSIONS: [&str; 9] = ["7z", "br", "lz", "lz4", "lzma", "rar", "tar", "tgz", "zip"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct OutputKind {
    pub is_arpa: bool,
    pub compression: Option<Compression>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Compression {
    /// The extension must be in lower case.
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "gz" | "gzip" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstd),
            "xz" => Some(Self::Xz),
            "bz2" | "bzip2" => Some(Self::Bzip2),
            _ => None,
        }
    }
}

impl OutputKind {
    pub fn of(path: &Path) -> Result<Self> {
        let outer = extension(path);
        ensure!(
            !UNWRITTEN_EXTENSIONS.contains(&&*outer),
            Error::settings(format_args!(
                "gramlet writes no .{outer} files; text is compressed if its name ends in .gz, .zst, .xz or .bz2"
            ))
        );
        let Some(compression) = Compression::of_extension(&outer) else {
            return Ok(Self { is_arpa: outer == "arpa", compression: None });
        };
        let inner = extension(&path.with_extension(""));
        Ok(Self { is_arpa: inner == "arpa", compression: Some(compression) })
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Compresses what is written to it, or passes it on.
pub(super) enum Compressor<W: Write> {
    Plain(W),
    Gzip(GzEncoder<W>),
    Zstd(zstd::Encoder<'static, W>),
    Xz(XzEncoder<W>),
    Bzip2(BzEncoder<W>),
}

impl<W: Write + Send> Compressor<W> {
    /// The levels favour speed.
    pub fn new(out: W, compression: Option<Compression>) -> io::Result<Self> {
        Ok(match compression {
            None => Self::Plain(out),
            Some(Compression::Gzip) => Self::Gzip(GzEncoder::new(out, flate2::Compression::new(2))),
            Some(Compression::Zstd) => Self::Zstd(zstd::Encoder::new(out, 3)?),
            Some(Compression::Xz) => Self::Xz(XzEncoder::new(out, 1)),
            Some(Compression::Bzip2) => Self::Bzip2(BzEncoder::new(out, bzip2::Compression::default())),
        })
    }

    pub fn input(&mut self) -> &mut (dyn Write + Send) {
        match self {
            Self::Plain(out) => out,
            Self::Gzip(encoder) => encoder,
            Self::Zstd(encoder) => encoder,
            Self::Xz(encoder) => encoder,
            Self::Bzip2(encoder) => encoder,
        }
    }

    pub fn finish(self) -> io::Result<W> {
        match self {
            Self::Plain(out) => Ok(out),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
            Self::Xz(encoder) => encoder.finish(),
            Self::Bzip2(encoder) => encoder.finish(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_its_format_and_its_compression() {
        for (name, is_arpa, compression) in [
            ("m.gram", false, None),
            ("m.ARPA", true, None),
            ("m.arpa.gram", false, None),
            ("m.arpa.GZ", true, Some(Compression::Gzip)),
            ("m.lm.zstd", false, Some(Compression::Zstd)),
            ("arpa.xz", false, Some(Compression::Xz)),
        ] {
            assert_eq!(OutputKind::of(Path::new(name)).unwrap(), OutputKind { is_arpa, compression }, "{name}");
        }
        assert!(OutputKind::of(Path::new("m.arpa.zip")).is_err());
    }
}
