//! From a path to a stream of UTF-8: decompression and decoding.

use std::fs::File;
use std::io::{self, Cursor, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::gzip::Gzip;
use crate::corpus::fault::cannot_read;
use crate::corpus::{Input, Options};
use crate::error::{Error, Result};

pub(crate) type Stream = Box<dyn Read + Send>;

/// The longest signature, bzip2's.
const SIGNATURE_BYTES: usize = 10;
/// Far more than a signature: the first read is all that a pipe's format may be told by.
const FIRST_READ_BYTES: usize = 4 << 10;

/// The decompressed bytes of an input.
fn open_bytes(input: &Input) -> Result<Stream> {
    let failure = |cause| cannot_read(&input.name(), cause);
    let stream: Stream =
        if input.is_stdin() { Box::new(io::stdin()) } else { Box::new(File::open(&input.path).map_err(failure)?) };
    decompress(stream).map_err(failure)
}

/// At most so many of the decompressed bytes of an input.
pub(crate) fn read_start(input: &Input, max_bytes: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = open_bytes(input)?.take(max_bytes as u64).read_to_end(&mut bytes);
    read.map_err(|cause| cannot_read(&input.name(), cause))?;
    Ok(bytes)
}

/// The text of an input. Bytes that should be UTF-8 already pass unchecked.
pub(crate) fn open_text(input: &Input, options: &Options) -> Result<Stream> {
    let bytes = open_bytes(input)?;
    if options.any_bytes {
        return Ok(bytes);
    }
    let named = options.encoding.as_deref().map(find_encoding).transpose()?;
    // A decoder would replace bad UTF-8, which should be reported.
    let encoding = named.filter(|&encoding| encoding != encoding_rs::UTF_8);
    let mut decoder = DecodeReaderBytesBuilder::new();
    Ok(Box::new(decoder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(true).build(bytes)))
}

fn find_encoding(name: &str) -> Result<&'static Encoding> {
    let Some(encoding) = Encoding::for_label_no_replacement(name.as_bytes()) else {
        let error = Error::settings(format_args!("the encoding {name} is not known"));
        return Err(error.with_advice("try `encoding=windows-1252` or utf-16le"));
    };
    Ok(encoding)
}

/// Recognises compression by its signature, so that pipes work as files do.
fn decompress(mut stream: Stream) -> io::Result<Stream> {
    let mut opening = [0; FIRST_READ_BYTES];
    let mut length = 0;
    // A short line is not kept waiting for more.
    while length < SIGNATURE_BYTES && !opening[..length].contains(&b'\n') {
        match stream.read(&mut opening[length..])? {
            0 => break,
            read => length += read,
        }
    }
    let stream = Cursor::new(opening).take(length as u64).chain(stream);
    Ok(match opening[..length.min(SIGNATURE_BYTES)] {
        [0x1F, 0x8B, ..] => Box::new(Gzip::new(stream)),
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
            let mut decoder = zstd::Decoder::new(stream)?;
            // Files made with `zstd --long` are refused otherwise.
            decoder.window_log_max(if usize::BITS >= 64 { 31 } else { 30 })?;
            Box::new(decoder)
        }
        [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Box::new(liblzma::read::XzDecoder::new_multi_decoder(stream)),
        [b'B', b'Z', b'h', b'1'..=b'9', ref block @ ..] if block == b"1AY&SY" || block == b"\x17rE8P\x90" => {
            Box::new(bzip2::read::MultiBzDecoder::new(stream))
        }
        _ => Box::new(stream),
    })
}
