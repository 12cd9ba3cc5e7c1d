//! Rewrites the members of a zip or tar archive, each as the file `ARCHIVE/MEMBER` would be.

use std::io::{self, BufWriter, Read, Write};

use basemint_compare::model::ReadRules;
use basemint_compare::{ReadError, Source, formats};

use super::rewrite::{Rewrite, Seen};
use crate::system::files::Content;

const HEAD_BYTES: u64 = 8192;

pub type Steps<'a> = Vec<Box<dyn Rewrite + 'a>>;

/// From a member's name and contents to its new contents, if those are others.
pub type OfMember<'a> = Box<dyn Fn(&str, Source) -> Result<Option<Source>, ReadError> + 'a>;

pub struct Members<'a> {
    pub file: &'a str,
    pub of_member: OfMember<'a>,
    /// The patterns that apply to the archive as a whole.
    pub patterns: Steps<'a>,
}

impl Rewrite for Members<'_> {
    fn stream(&self, reader: &mut dyn Read, writer: &mut dyn Write) -> io::Result<Seen> {
        let mut head = Vec::new();
        reader.take(HEAD_BYTES).read_to_end(&mut head)?;
        if !formats::is_archive(self.file, &head) {
            return Ok(Seen::Binary);
        }
        let archive = spooled(|spool| io::copy(&mut head.chain(reader), spool).map(drop))?;
        // What cannot be searched or rewritten must not be published as it is.
        self.repack(&archive, writer).map_err(|cause| {
            io::Error::other(format!(
                "cannot be redacted: {cause}; or keep the `redact` rules from it with `file`"
            ))
        })
    }
}

impl Members<'_> {
    fn repack(&self, archive: &Source, writer: &mut dyn Write) -> Result<Seen, ReadError> {
        let Some(files) = formats::members(self.file, archive, &ReadRules::default())? else {
            return Ok(Seen::Binary);
        };
        for label in formats::labels(self.file, archive)? {
            for pattern in &self.patterns {
                if pattern.stream(&mut &label[..], &mut io::sink())? == Seen::Changed {
                    return Err(ReadError::new(
                        "a `pattern` matches a name, an owner or a comment in it; pack it without that",
                    ));
                }
            }
        }
        let mut seen = Seen::Unchanged;
        formats::repack(self.file, archive, &files, writer, &mut |member| {
            let rewritten = (self.of_member)(member, files.open(member)?)?;
            Ok(rewritten.inspect(|_| seen = Seen::Changed))
        })?;
        Ok(seen)
    }
}

/// What `steps` make of a member, unless that is the same.
pub fn rewritten(member: &Source, steps: &Steps) -> io::Result<Option<Source>> {
    let mut latest = None;
    for step in steps {
        let content = || Content::of(latest.as_ref().unwrap_or(member).buffered());
        if step.changes(content()?)? {
            latest = Some(spooled(|spool| step.write(content()?, spool))?);
        }
    }
    Ok(latest)
}

pub fn spooled(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Source> {
    let mut spool = BufWriter::new(tempfile::tempfile()?);
    write(&mut spool)?;
    Source::from_file(spool.into_inner()?).map_err(io::Error::other)
}
