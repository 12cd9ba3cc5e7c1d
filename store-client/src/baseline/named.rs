//! `baseline create`: a folder of results, as the baseline `CASE@NAME`.

use std::path::{Path, PathBuf};

use super::mint::{MintOptions, Origin};
use crate::error::{Error, Result};
use crate::project::{Case, Manifest, Naming, OUTPUT, Project, select};
use crate::run::Label;
use crate::system::files::shown;

pub struct Named<'a> {
    pub name: &'a str,
    pub from: &'a Path,
    /// By default that of the slot `from`, or the only one.
    pub case: Option<String>,
    pub description: Option<String>,
    pub overwrite: bool,
    pub force: bool,
}

impl Named<'_> {
    /// The baseline to mint, and how.
    pub fn plan(self, project: &Project) -> Result<(Case<'_>, MintOptions)> {
        let from = fs_err::canonicalize(self.from)?;
        let case = Case { named: true, ..self.owner(project, &from)?.with_variant(self.name)? };
        if from.starts_with(&case.dir) || case.dir.starts_with(&from) {
            return Err(Error::new(format!("{} cannot be made from its own directory", case.id))
                .hint("name the folder of another run"));
        }
        let earlier = Manifest::load(&case)?;
        if case.variant.is_none() || earlier.as_ref().is_some_and(|manifest| manifest.naming.is_none()) {
            return Err(Error::new(format!("{} is a variant of its case, not a named baseline", case.id))
                .hint("choose another name"));
        }
        if earlier.is_some() && !self.overwrite {
            return Err(Error::new(format!("the baseline {} already exists", case.id))
                .hint("replace it with --overwrite"));
        }
        let source = pathdiff::diff_paths(&from, &project.dir).filter(|path| !path.starts_with(".."));
        let naming = Naming {
            description: self.description.or(earlier.and_then(|manifest| manifest.naming?.description)),
            source: source.or(from.file_name().map(PathBuf::from)).map(|path| path.display().to_string()),
            created: Some(format!("{:.0}", jiff::Timestamp::now())),
        };
        let origin = Origin::Folders(vec![from.to_string_lossy().into_owned()]);
        let options = MintOptions {
            origin,
            label: Label::own(Label::FROM_DIR),
            bump_version: true,
            dry_run: false,
            exact: true,
            force: self.force,
            naming: Some(naming),
        };
        Ok((case, options))
    }

    fn owner<'a>(&self, project: &'a Project, from: &Path) -> Result<Case<'a>> {
        let mut cases = select(project.cases()?, self.case.as_slice())?;
        if let (None, Some(case)) =
            (&self.case, cases.iter().find(|case| from.starts_with(case.dir.join(OUTPUT))))
        {
            return Ok(case.clone());
        }
        cases.sort_by(|one, other| one.stem.cmp(&other.stem));
        cases.dedup_by(|one, other| one.stem == other.stem);
        let [case] = <[Case; 1]>::try_from(cases).map_err(|cases| {
            Error::new(format!("{} could belong to any of {} cases", shown(from), cases.len()))
                .hint("name one with --case")
        })?;
        Ok(case)
    }
}
