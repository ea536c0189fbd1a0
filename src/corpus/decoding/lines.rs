//! Numbered lines of checked UTF-8, which every text format is read from.

use std::fmt::Display;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;

use super::stream::{self, Stream};
use super::unreadable;
use crate::corpus::fault::{bad_input, bad_record, read_failure};
use crate::corpus::{Format, Input, MAX_DOCUMENT_BYTES, Options};
use crate::error::{Error, Result, Skip, ensure};
use crate::store::foreign_format;

const FIRST_BUFFER_BYTES: usize = 16 << 10;
const BUFFER_BYTES: usize = 256 << 10;

pub(crate) struct Lines {
    stream: Stream,
    pub name: String,
    buffer: Vec<u8>,
    /// What has been read and not yet given out.
    unread: Range<usize>,
    mark: Option<Mark>,
    ended: bool,
    /// A failure to read that is held back until the lines before it have been given out.
    failure: Option<io::Error>,
    is_pipe: bool,
    /// Whether a lone CR ends a line, as in files from old Macs and their spreadsheets.
    breaks_at_cr: bool,
    /// The number of the last line given out.
    pub number: u64,
}

/// A place in the buffer that can be gone back to.
#[derive(Clone, Copy)]
struct Mark {
    offset: usize,
    previous_line: u64,
}

/// A line, with the means to complain about it.
pub(crate) struct Line<'a> {
    /// Includes the line's ending.
    pub bytes: &'a [u8],
    pub number: u64,
    input: &'a str,
}

impl<'a> Line<'a> {
    /// The line with its ending.
    pub fn whole(&self) -> Result<&'a str> {
        let text = simdutf8::basic::from_utf8(self.bytes);
        text.map_err(|_| unreadable::not_utf8(self.input, self.number, self.bytes).skippable(Skip::Record))
    }

    /// The line without its ending, or the byte order mark of a file that was joined on.
    pub fn text(&self) -> Result<&'a str> {
        Ok(self.whole()?.trim_end_matches(['\n', '\r']).trim_start_matches('\u{FEFF}'))
    }

    pub fn bad(&self, fault: impl Display) -> Error {
        bad_record(self.input, self.number, fault)
    }
}

impl Lines {
    /// Reads as far as the first line with something on it.
    pub fn open(input: &Input, options: &Options) -> Result<Self> {
        let is_pipe = input.is_stdin() || !input.path.is_file();
        let mut lines = Self::new(stream::open_text(input, options)?, input.name(), is_pipe);
        if !options.any_bytes {
            if is_pipe {
                lines.look_ahead(|opening| opening.trim_ascii_start().contains(&b'\n'));
            } else {
                lines.look_ahead(|opening| opening.len() >= FIRST_BUFFER_BYTES);
            }
        }
        let opening = lines.opening();
        if options.format != Some(Format::Lines)
            && let Some(what) = foreign_format(opening)
        {
            return Err(bad_input(&lines.name, format_args!("{} is {what}", lines.name)));
        }
        unreadable::refuse_binary(&lines.name, opening)?;
        lines.breaks_at_cr = opening.contains(&b'\r') && !opening.contains(&b'\n');
        Ok(lines)
    }

    /// The lines of the opening, for a trial that takes none from the input. Reading past them fails.
    pub(crate) fn copy_of_opening(&self) -> Self {
        Self {
            buffer: self.opening().to_vec(),
            unread: 0..self.unread.len(),
            ended: self.ended,
            failure: Some(ErrorKind::UnexpectedEof.into()),
            breaks_at_cr: self.breaks_at_cr,
            ..Self::new(Box::new(io::empty()), self.name.clone(), false)
        }
    }

    fn new(stream: Stream, name: String, is_pipe: bool) -> Self {
        Self {
            stream,
            name,
            buffer: Vec::new(),
            unread: 0..0,
            mark: None,
            ended: false,
            failure: None,
            is_pipe,
            breaks_at_cr: false,
            number: 0,
        }
    }

    /// Many whole lines at once, unchecked, stopping before a line that starts with `stop`. Nothing
    /// if that line is next, or if only an unfinished line is left.
    pub fn block_until(&mut self, stop: u8) -> Result<Option<Vec<u8>>> {
        if self.breaks_at_cr {
            let error = Error::in_file(&self.name, format_args!("{}: its lines end in CR alone", self.name));
            return Err(error.with_advice("save it with LF or CRLF"));
        }
        while !self.ended && !self.has_block() {
            self.fill()?;
        }
        let unread = self.opening();
        let whole_lines = || memchr::memrchr(b'\n', unread).map_or(0, |last| last + 1);
        let end = find_line_starting_with(stop, unread).unwrap_or_else(whole_lines);
        // Room for a parser to pad it.
        let mut block = Vec::with_capacity(end + 128);
        block.extend_from_slice(&unread[..end]);
        self.number += memchr::memchr_iter(b'\n', &block).count() as u64;
        self.unread.start += end;
        Ok((end > 0).then_some(block))
    }

    /// Whether half a buffer is unread, with a line that ends among the latest bytes.
    fn has_block(&self) -> bool {
        let Some(start) = self.unread.len().checked_sub(BUFFER_BYTES / 2) else { return false };
        memchr::memchr(b'\n', &self.opening()[start..]).is_some()
    }

    /// The start of the input, if no line has been taken yet. It may end in mid-line.
    pub fn opening(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    /// Reads on until the opening is enough to go by, or is too long to be worth it.
    pub fn look_ahead(&mut self, is_enough: impl Fn(&[u8]) -> bool) {
        while !self.ended && self.failure.is_none() && self.unread.len() < BUFFER_BYTES && !is_enough(self.opening()) {
            self.failure = self.read_more().err();
        }
    }

    /// Keeps the lines from here on, until the next mark.
    pub(crate) fn mark(&mut self) {
        self.mark = Some(Mark { offset: self.unread.start, previous_line: self.number });
    }

    pub(crate) fn since_mark(&self) -> &[u8] {
        self.mark.map_or(&[], |mark| &self.buffer[mark.offset..self.unread.start])
    }

    /// Goes back to the mark.
    pub(crate) fn rewind(&mut self) {
        if let Some(mark) = self.mark {
            self.unread.start = mark.offset;
            self.number = mark.previous_line;
        }
    }

    /// For formats in which a CR is never data.
    pub fn break_at_cr(&mut self) {
        self.breaks_at_cr = true;
    }

    pub fn may_block(&self) -> bool {
        self.is_pipe && memchr::memchr(b'\n', self.opening()).is_none()
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<Line<'_>>> {
        let mut searched = 0;
        let length = loop {
            let unread = &self.buffer[self.unread.clone()];
            let rest = &unread[searched..];
            let found =
                if self.breaks_at_cr { memchr::memchr2(b'\n', b'\r', rest) } else { memchr::memchr(b'\n', rest) };
            match found.map(|at| (searched + at, &rest[at..])) {
                Some((at, [b'\r', b'\n', ..])) => break at + 2,
                // An LF may be about to follow.
                Some((at, [b'\r'])) if !self.ended => searched = at,
                Some((at, _)) => break at + 1,
                None if !self.ended => searched = unread.len(),
                None if unread.is_empty() => return Ok(None),
                None => break unread.len(),
            }
            self.fill()?;
        };
        self.number += 1;
        self.unread.start += length;
        Ok(Some(Line {
            bytes: &self.buffer[self.unread.start - length..self.unread.start],
            number: self.number,
            input: &self.name,
        }))
    }

    /// Some more of the text, without regard to where lines end.
    pub fn next_piece(&mut self) -> Result<Option<&str>> {
        // Fewer bytes may be only the start of a character.
        while self.unread.len() < char::MAX_LEN_UTF8 && !self.ended {
            self.fill()?;
        }
        let unread = &self.buffer[self.unread.clone()];
        let piece = match simdutf8::compat::from_utf8(unread) {
            Ok(piece) => piece,
            Err(error) if error.valid_up_to() > 0 => {
                simdutf8::basic::from_utf8(&unread[..error.valid_up_to()]).expect("these bytes were found valid")
            }
            Err(_) => return Err(unreadable::not_utf8(&self.name, self.number + 1, unread).skippable(Skip::Input)),
        };
        self.number += memchr::memchr_iter(b'\n', piece.as_bytes()).count() as u64;
        self.unread.start += piece.len();
        Ok((!piece.is_empty()).then_some(piece))
    }

    /// All remaining lines as one document.
    pub fn rest(&mut self) -> Result<String> {
        let mut text = String::new();
        while let Some(line) = self.next()? {
            text.extend([line.text()?, "\n"]);
            self.check_size(text.len())?;
        }
        Ok(text)
    }

    pub fn check_size(&self, bytes: usize) -> Result<()> {
        ensure!(
            bytes <= MAX_DOCUMENT_BYTES,
            Error::at_line(&self.name, self.number + 1, "the document is over 1 GiB, which is the limit")
        );
        Ok(())
    }

    #[cold]
    fn fill(&mut self) -> Result<()> {
        self.check_size(self.unread.len())?;
        let read = match self.failure.take() {
            Some(failure) => Err(failure),
            None => self.read_more(),
        };
        read.map_err(|cause| {
            read_failure(cause).context(format_args!("cannot read {} past line {}", self.name, self.number))
        })
    }

    fn read_more(&mut self) -> io::Result<()> {
        let done = match &mut self.mark {
            Some(mark) => std::mem::take(&mut mark.offset),
            None => self.unread.start,
        };
        if done > 0 {
            self.buffer.copy_within(done..self.unread.end, 0);
            self.unread = self.unread.start - done..self.unread.end - done;
        }
        let room =
            if self.number == 0 && self.unread.len() < FIRST_BUFFER_BYTES { FIRST_BUFFER_BYTES } else { BUFFER_BYTES };
        self.buffer.resize(self.buffer.len().max(self.unread.end + room), 0);
        let read = loop {
            match self.stream.read(&mut self.buffer[self.unread.end..][..room]) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                other => break other?,
            }
        };
        self.unread.end += read;
        self.ended = read == 0;
        Ok(())
    }
}

/// Where the first line is that starts with this byte, after any spaces and tabs.
fn find_line_starting_with(first: u8, text: &[u8]) -> Option<usize> {
    let before_blanks = |at| text[..at].iter().rposition(|byte| !b" \t".contains(byte)).map_or(0, |last| last + 1);
    memchr::memchr_iter(first, text).map(before_blanks).find(|&at| at == 0 || text[at - 1] == b'\n')
}
