//! Takes the `aws-chunked` framing off a body, and checks its signatures. No I/O.
//!
//! A chunk is passed on before its signature is checked, so that none has to be held in memory. Nothing may
//! be kept unless [`Chunked::finish`] succeeds.

use std::mem;

use basemint_proto::{Digest, Hasher};

use super::{
    error::{Code, Refusal, Result},
    signature::Verifier,
};

const MAX_LINE: usize = 512;
const MAX_TRAILER_LINES: usize = 16;
const TRAILER_SIGNATURE: &str = "x-amz-trailer-signature";

pub struct Chunked {
    /// `None` where chunks are not signed.
    verifier: Option<Verifier>,
    state: State,
    line: Vec<u8>,
    hasher: Hasher,
    signature: String,
    trailer_lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Size,
    Data { left: u64 },
    AfterData,
    Trailers,
}

fn malformed(why: &str) -> Refusal {
    Code::InvalidRequest.because(format!("the body is not aws-chunked: {why}"))
}

impl Chunked {
    pub fn new(verifier: Option<Verifier>) -> Self {
        let (line, hasher, signature, trailer_lines) = Default::default();
        Self { verifier, state: State::Size, line, hasher, signature, trailer_lines }
    }

    pub fn feed(&mut self, mut bytes: &[u8], mut content: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        while let [byte, rest @ ..] = bytes {
            if let State::Data { left } = self.state {
                let data;
                (data, bytes) = bytes.split_at(left.min(bytes.len() as u64) as usize);
                if self.verifier.is_some() {
                    self.hasher.update(data);
                }
                content(data)?;
                let left = left - data.len() as u64;
                self.state = if left == 0 { State::AfterData } else { State::Data { left } };
                continue;
            }
            bytes = rest;
            match byte {
                b'\n' => self.end_line()?,
                _ if self.line.len() == MAX_LINE => return Err(malformed("a line is too long")),
                _ => self.line.push(*byte),
            }
        }
        Ok(())
    }

    fn end_line(&mut self) -> Result<()> {
        let line =
            String::from_utf8(mem::take(&mut self.line)).map_err(|_| malformed("a line is not text"))?;
        let line = line.trim_end_matches('\r');
        match self.state {
            State::Size => {
                let (size, signature) = line.split_once(";chunk-signature=").unwrap_or((line, ""));
                let left = u64::from_str_radix(size, 16).map_err(|_| malformed("a chunk has no size"))?;
                self.signature = signature.into();
                self.state = State::Data { left };
                if left == 0 {
                    self.end_chunk(State::Trailers)?;
                }
            }
            State::Trailers if self.trailer_lines.len() < MAX_TRAILER_LINES => {
                self.trailer_lines.push(line.into())
            }
            State::Trailers => return Err(malformed("it goes on after its last chunk")),
            _ if line.is_empty() => self.end_chunk(State::Size)?,
            _ => return Err(malformed("a chunk is longer than its size")),
        }
        Ok(())
    }

    fn end_chunk(&mut self, next: State) -> Result<()> {
        self.state = next;
        let Some(verifier) = &mut self.verifier else { return Ok(()) };
        verifier.check_chunk(mem::take(&mut self.hasher).finish(), &self.signature)
    }

    /// The trailers, with their names in lower case.
    pub fn finish(mut self) -> Result<Vec<(String, String)>> {
        if self.state != State::Trailers {
            return Err(Code::IncompleteBody.because("the body ends before its last chunk"));
        }
        if !self.line.is_empty() {
            self.end_line()?;
        }
        let (mut trailers, mut signature) = (Vec::new(), "");
        for line in self.trailer_lines.iter().filter(|line| !line.is_empty()) {
            let (name, value) = line.split_once(':').ok_or_else(|| malformed("a trailer has no colon"))?;
            match name.to_ascii_lowercase() {
                name if name == TRAILER_SIGNATURE => signature = value.trim(),
                name => trailers.push((name, value.trim().to_owned())),
            }
        }
        trailers.sort_unstable();
        if let Some(verifier) = self.verifier.as_mut().filter(|_| !trailers.is_empty()) {
            let text: String = trailers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
            verifier.check_trailers(Digest::of(text.as_bytes()), signature)?;
        }
        Ok(trailers)
    }
}
