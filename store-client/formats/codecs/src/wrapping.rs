//! The compression of a whole file, which is taken off to read it, and put back once it is redacted.

use std::io::{self, BufRead, BufWriter, ErrorKind, Read, Write};

use super::Codec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapping {
    Gzip,
    Xz,
    Bzip2,
    Zstd,
}

impl Wrapping {
    pub const EXTENSIONS: [&str; 4] = ["gz", "xz", "bz2", "zst"];

    /// That of a file which starts with `head`.
    pub fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            [0x1f, 0x8b, 8, ..] => Self::Gzip,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', b'&', ..]
            | [b'B', b'Z', b'h', _, 0x17, b'r', b'E', ..] => Self::Bzip2,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            _ => return None,
        })
    }

    /// A file's name without the extension of any.
    pub fn stem(name: &str) -> &str {
        name.rsplit_once('.')
            .filter(|(_, last)| Self::EXTENSIONS.contains(last))
            .map_or(name, |(stem, _)| stem)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Xz => "xz",
            Self::Bzip2 => "bzip2",
            Self::Zstd => "zstd",
        }
    }

    /// Damage shows as [`ErrorKind::InvalidInput`] or [`ErrorKind::UnexpectedEof`].
    pub fn reader<'a>(self, packed: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
        const XZ_DICTIONARY_KIB: u32 = 256 << 10;
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Zstd => Box::new(Blaming(zstd::Decoder::with_buffer(packed)?)),
            Self::Xz => {
                Box::new(Blaming(lzma_rust2::XzReader::new_mem_limit(packed, true, XZ_DICTIONARY_KIB)))
            }
        })
    }

    /// Compresses what `write` writes.
    pub fn pack(
        self,
        output: &mut dyn Write,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        fn through<W: Write>(
            encoder: W,
            write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        ) -> io::Result<W> {
            let mut buffered = BufWriter::new(encoder);
            write(&mut buffered)?;
            buffered.into_inner().map_err(io::IntoInnerError::into_error)
        }
        match self {
            Self::Gzip => through(flate2::write::GzEncoder::new(output, Default::default()), write)?.finish(),
            Self::Bzip2 => through(bzip2::write::BzEncoder::new(output, Default::default()), write)?.finish(),
            Self::Zstd => through(zstd::Encoder::new(output, 0)?, write)?.finish(),
            Self::Xz => {
                through(lzma_rust2::XzWriter::new(output, lzma_rust2::XzOptions::with_preset(3))?, write)?
                    .finish()
            }
        }
        .map(drop)
    }
}

impl Codec {
    pub(super) fn wrapping(self) -> Option<Wrapping> {
        Some(match self {
            Self::Gzip => Wrapping::Gzip,
            Self::Xz => Wrapping::Xz,
            Self::Bzip2 => Wrapping::Bzip2,
            Self::Zstd => Wrapping::Zstd,
            _ => return None,
        })
    }
}

/// Gives a decoder's own errors one kind. No error of the system has those that it replaces.
struct Blaming<R>(R);

impl<R: Read> Read for Blaming<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::Other | ErrorKind::InvalidData => io::Error::new(ErrorKind::InvalidInput, error),
            _ => error,
        })
    }
}
