//! The files that `init --ci` writes.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::files::shown;
use crate::git::Repo;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Service {
    Github,
}

const GITHUB: [(&str, &str); 4] = [
    (".github/workflows/basemint-gate.yml", include_str!("../../templates/github/gate.yml")),
    (".github/workflows/basemint-mint.yml", include_str!("../../templates/github/mint.yml")),
    (".github/workflows/basemint-nightly.yml", include_str!("../../templates/github/nightly.yml")),
    (".github/basemint-setup.sh", include_str!("../../templates/github/setup.sh")),
];

impl Service {
    /// Those of its files that are not there yet, with their texts, for the project whose settings are `config`.
    pub fn files(self, config: &Path) -> Result<Vec<(PathBuf, String)>> {
        let config = std::path::absolute(config)?;
        let folder = fs_err::canonicalize(config.parent().unwrap_or(&config))?;
        let repo = Repo::around(&folder)?
            .ok_or_else(|| Error::new("--ci takes a git repository").hint("run `git init` first"))?;
        let name = repo.name_of(&folder.join(config.file_name().unwrap_or_default()))?;
        if name.contains("${{") {
            return Err(Error::new(format!("GitHub would read the path {name} as an expression"))
                .hint("rename its folder"));
        }
        let setting = format!("BASEMINT_CONFIG: {}", serde_json::Value::from(name));
        let mut files = Vec::new();
        for (path, template) in GITHUB {
            let (path, text) =
                (repo.top.join(path), template.replace("BASEMINT_CONFIG: basemint.toml", &setting));
            match crate::files::if_exists(fs_err::read(&path))? {
                None => files.push((path, text)),
                // The set-up script is the user's to edit.
                Some(present) if present == text.as_bytes() || template == GITHUB[3].1 => {}
                Some(_) => {
                    return Err(Error::new(format!("{} already exists, with other content", shown(&path)))
                        .hint("move it away to get a new one"));
                }
            }
        }
        Ok(files)
    }
}
