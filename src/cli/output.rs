//! Output files, by their names.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::corpus::Input;
use crate::store::Output;

/// Starts an output, unless it would replace one of the inputs.
pub fn create(path: &Path, inputs: &[Input]) -> Result<Output> {
    if path == Path::new("-") {
        return Ok(Output::stdout());
    }
    if let Some(output) = path.canonicalize().ok().filter(|output| output.is_file()) {
        for input in inputs {
            let source = if input.is_stdin() { PathBuf::from("/dev/stdin") } else { input.path.clone() };
            let clashes = source.canonicalize().is_ok_and(|source| output.starts_with(source));
            ensure!(!clashes, "{} is both input and output; name another output", path.display());
        }
    }
    Output::create(path)
}

fn extensions(path: &Path) -> (String, String) {
    let extension = |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    (extension(&path.with_extension("")), extension(path))
}

pub fn is_arpa(path: &Path) -> bool {
    let (inner, outer) = extensions(path);
    outer == "arpa" || inner == "arpa" && ["gz", "zst", "xz", "bz2"].contains(&&*outer)
}

/// Lets `write` fill a text file, compressed if its name says so, and commits it.
pub fn write_text(mut output: Output, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
    /// Runs `write` through an encoder, and finishes that.
    macro_rules! through {
        ($encoder:expr) => {{
            let mut encoder = $encoder;
            write(&mut encoder).and_then(|()| Ok(encoder.finish().map(drop)?))
        }};
    }
    let (trouble, (_, compression)) = (output.trouble(), extensions(output.path()));
    let mut file = BufWriter::with_capacity(1 << 20, &mut output);
    let written = match &*compression {
        "gz" => through!(flate2::write::GzEncoder::new(&mut file, flate2::Compression::new(2))),
        "zst" => through!(zstd::Encoder::new(&mut file, 3)?),
        "xz" => through!(liblzma::write::XzEncoder::new(&mut file, 1)),
        "bz2" => through!(bzip2::write::BzEncoder::new(&mut file, bzip2::Compression::default())),
        _ => write(&mut file),
    };
    // A bare failure to write is this file's; any other already names its cause.
    match written.and_then(|()| Ok(file.flush()?)) {
        Err(error) if error.chain().next().is_some_and(|outermost| outermost.is::<std::io::Error>()) => {
            return Err(error).context(trouble);
        }
        other => other?,
    }
    drop(file);
    output.commit()
}
