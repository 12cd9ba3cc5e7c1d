//! Runs a rule's `convert`, as git runs a `textconv`: the file's path is its last argument, and what it prints is read.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Command;

use basemint_compare::{Converter, ReadError, Source};

use super::{shell, step};
use crate::error::{Error, Result};
use crate::run::environment;
use crate::system::files;

#[derive(Debug)]
pub struct Conversion {
    /// The project's folder.
    pub dir: PathBuf,
    /// The verb runs the project's other commands too, so whoever gave it a credential trusts the checkout.
    pub is_trusted: bool,
}

impl Converter for Conversion {
    fn convert(&self, command: &str, name: &str, source: &Source) -> Result<Source, ReadError> {
        if let Some(credential) = environment::store_credential().filter(|_| !self.is_trusted) {
            return Err(ReadError::new(format!(
                "`convert` is the project's own code, and {credential} is set; unset that for this command"
            )));
        }
        self.run(command, name, source)
            .map_err(|error| ReadError::new([&[error.message][..], &error.details].concat().join("; ")))
    }
}

impl Conversion {
    fn run(&self, script: &str, name: &str, source: &Source) -> Result<Source> {
        // A copy, since a blob has no name to go by, and must not be changed.
        let folder = tempfile::tempdir()?;
        let copy = folder.path().join(Path::new(name).file_name().unwrap_or("file".as_ref()));
        std::io::copy(&mut source.buffered(), &mut files::create_new(&copy)?)?;
        let names_it = ["$1", "${1", "$@"].iter().any(|argument| script.contains(argument));
        let shell = shell::arguments(&if names_it {
            script.into()
        } else {
            format!(r#"{} "$1""#, script.trim_end())
        })?;
        let (mut command, printed, mut errors) =
            (Command::new(&shell[0]), tempfile::tempfile()?, tempfile::tempfile()?);
        environment::apply(command.args(&shell[1..]).arg(&copy), &Default::default());
        command.current_dir(&self.dir).env("PWD", &self.dir).env("BASEMINT_PROJECT_DIR", &self.dir);
        let status = command
            .stdin(fs_err::File::open(&copy)?.into_file())
            .stdout(printed.try_clone()?)
            .stderr(errors.try_clone()?)
            .status()?;
        if status.success() {
            return Source::from_file(printed).map_err(|error| Error::caused_by(&error));
        }
        let mut said = Vec::new();
        errors.rewind().and_then(|()| errors.read_to_end(&mut said))?;
        Err(Error {
            details: Vec::from_iter(step::last_lines(&said).pop()),
            ..Error::new(format!("`convert` failed ({status})"))
        })
    }
}
