//! The files of a new project.

use std::path::Path;

use basemint_config::client::{EXAMPLE, ProjectConfig, schema};
use basemint_proto::Digest;

use super::workflows::Step;
use crate::error::{Error, Result};
use crate::project::likely_decks;
use crate::store::Location;
use crate::system::files::{self, shown};
use crate::system::owned::{Owned, create_whole};
use crate::terminal::Printer;

/// Manifests name files by digest and are read from history, so git must hold each as it is: with its own line
/// ends, and not as a pointer of Git LFS.
const ATTRIBUTES: [&str; 3] =
    ["**/regression/** -text -filter", "catalog.yaml -text -filter", "manifest.json -filter"];

/// Beside `basemint.toml`, since editors on a cluster could fetch it from nowhere.
const SCHEMA_FILE: &str = ".basemint.schema.json";

/// What the user has said of it.
pub struct NewProject<'a> {
    pub file: &'a Path,
    pub store: Option<&'a str>,
    pub root: &'a str,
    pub cases: Option<&'a str>,
    pub execute: Option<&'a str>,
    pub inputs: Option<&'a str>,
    pub stdout: Option<&'a str>,
    pub preset: Option<&'a str>,
}

impl NewProject<'_> {
    /// Gives the names of the files that it wrote, and what is left to do.
    pub fn start(&self, printer: &Printer) -> Result<(Vec<String>, Vec<Step>)> {
        let folder = std::path::absolute(self.file)?.with_file_name("");
        let likely = self.cases.is_none().then(|| likely_decks(&folder)).flatten();
        let written = self.write(likely.as_ref().map(|(glob, _)| glob.as_str()), printer)?;
        let offer = likely.map(|(glob, number)| {
            format!("to make a case of each of the {number} files {glob}, uncomment `cases` in basemint.toml, and remove any [suite.case.default]")
        });
        let first = if self.execute.is_some() { "" } else { "set `execute` in basemint.toml, then " };
        let printed =
            "if the command prints results, set `stdout` in basemint.toml, so that they are compared too";
        let printed = (self.stdout.is_none() && self.preset.is_none()).then(|| printed.into());
        let steps = offer
            .into_iter()
            .chain(printed)
            .chain([format!("{first}record a baseline with `basemint mint`")]);
        Ok((written, steps.map(Step::plain).collect()))
    }

    /// `offered` is a glob for the `cases` that is commented out.
    fn write(&self, offered: Option<&str>, printer: &Printer) -> Result<Vec<String>> {
        let file = self.file;
        // Its checks keep a password out of the project's files.
        self.store.map(|store| Location::parse(store, file)).transpose()?;
        let root = file.with_file_name(self.root);
        let settings = [
            ("url", self.store),
            ("root", Some(self.root)),
            ("cases", self.cases.or(offered)),
            ("execute", self.execute),
            ("inputs", self.inputs),
            ("stdout", self.stdout),
            ("preset", self.preset),
        ];
        // Tombi takes the line only with a blank one after it.
        let mut text = format!("#:schema ./{SCHEMA_FILE}\n\n");
        text.extend(EXAMPLE.lines().map(|line| filled_in(line, &settings) + "\n"));
        if offered.is_some() {
            text = text.replace("\ncases = ", "\n# cases = ");
        }
        if self.cases.is_some() || files::list(&root)?.iter().any(|entry| entry.depth() > 1) {
            text = text.replace("\n[suite.case.default]", "\n# [suite.case.default]");
        }
        ProjectConfig::parse("the new basemint.toml", text.as_bytes(), &|_| Ok(None))?;

        let attributes = root.join(".gitattributes");
        let mut written = vec![shown(file)];
        if add_attributes(&attributes)? {
            written.push(shown(&attributes));
        }
        let schema = file.with_file_name(SCHEMA_FILE);
        if schema.symlink_metadata().is_err() {
            create_whole(&schema, schema_text().as_bytes())?;
            written.push(shown(&schema));
        } else if !fs_err::read(&schema).is_ok_and(|found| found == schema_text().as_bytes()) {
            let name = shown(&schema);
            printer.warn(&format!("kept {name}, which is not the schema that `basemint schema` prints"));
        }
        create_whole(file, text.as_bytes())?;
        Ok(written)
    }
}

/// The JSON Schema of `basemint.toml`.
pub fn schema_text() -> String {
    format!("{:#}\n", schema().as_value())
}

/// Adds those of [`ATTRIBUTES`] that the file lacks, last so that they win. Whether there were any.
fn add_attributes(path: &Path) -> Result<bool> {
    let present = files::if_exists(fs_err::read(path))?.unwrap_or_default();
    let text = String::from_utf8_lossy(&present);
    let lacking = ATTRIBUTES.iter().filter(|line| !text.lines().any(|known| known == **line));
    let lacking = String::from_iter(lacking.flat_map(|line| [line, "\n"]));
    if lacking.is_empty() {
        return Ok(false);
    }
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    // The new file holds every byte of the old.
    let file = Owned::by_digest(path.to_owned(), &[Digest::of(&present)])?.ok_or_else(|| {
        Error::new(format!("{} is not a plain file", shown(path)))
            .hint("git follows no link there: replace it")
    })?;
    file.replace(&[&present, gap.as_bytes(), lacking.as_bytes()].concat())?;
    Ok(true)
}

/// A line of the example, with the user's value if it is the line of one of `settings`.
fn filled_in(line: &str, settings: &[(&str, Option<&str>)]) -> String {
    let key = line.trim_start_matches("# ").split(" = ").next();
    match settings.iter().find(|(name, _)| Some(*name) == key) {
        Some((name, Some(value))) => format!("{name} = {}", toml::Value::from(*value)),
        _ => line.to_owned(),
    }
}
