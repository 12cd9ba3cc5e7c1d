//! The files that `init --ci` writes.

mod service;
mod steps;
mod template;

use std::path::Path;

use basemint_proto::Digest;
use url::Url;

pub use self::service::Service;
pub use self::steps::Step;
use self::template::Settings;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::project::Project;
use crate::store::Location;
use crate::system::files::{if_exists, shown};
use crate::system::owned::Owned;

const SETUP: &str = include_str!("../../../templates/ci/setup.sh");

pub struct Request<'a> {
    pub service: Service,
    /// The project's settings, which may not be written yet.
    pub config: &'a Path,
    pub project: Option<&'a Project>,
    pub store: Option<&'a str>,
    pub package: Option<&'a str>,
}

#[derive(Default)]
pub struct Plan {
    /// Those that are new or change, with their texts.
    pub files: Vec<(Owned, String)>,
    pub steps: Vec<Step>,
    /// For an existing project that names no store: the one that was given for its jobs.
    pub store: Option<String>,
}

impl Request<'_> {
    /// Writes nothing, so that a refusal leaves no half of a project.
    pub fn plan(&self) -> Result<Plan> {
        let service = self.service.description();
        let (repo, config) = locate(self.config)?;
        let in_project = self.project.map(|project| &project.config.store);
        let mut settings = Settings {
            config,
            store: shared_store(self.store)?,
            package: self.package.map(installable).transpose()?.unwrap_or_default(),
        };

        let is_unnamed = in_project.is_some_and(|store| store.url.is_none());
        let store = Some(settings.store.clone()).filter(|store| is_unnamed && !store.is_empty());

        let mut workflows = Vec::new();
        for (path, template) in service.workflows {
            let path = repo.top.join(path);
            let present = if_exists(fs_err::read(&path))?.unwrap_or_default();
            let found = Settings::found_in(&String::from_utf8_lossy(&present), service);
            // It is ours to write again if it differs from the template in the store and the package alone.
            let as_written =
                Settings { config: settings.config.clone(), ..found.clone() }.fill(template, service)?;
            let owned = Owned::by_digest(path.clone(), &[Digest::of(as_written.as_bytes())])?;
            let owned = owned.ok_or_else(|| {
                Error::new(format!("{} already exists, with other content", shown(&path)))
                    .hint("move it away to get a new one")
            })?;
            settings = settings.or(found);
            workflows.push((owned, template, present));
        }
        if settings.store.is_empty() {
            settings.store = shared_store(in_project.and_then(|store| store.url.as_deref()))?;
        }

        let mut plan = Plan { store, ..Plan::default() };
        for (file, template, present) in workflows {
            let text = settings.fill(template, service)?;
            if present != text.as_bytes() {
                plan.files.push((file, text));
            }
        }
        plan.steps.extend(steps::missing_settings(&settings, service));
        // The set-up script and the entry are the user's to edit.
        if let Some(absent) = Owned::by_digest(repo.top.join(service.setup), &[])? {
            plan.steps.push(Step::plain(format!("make {} build your program", shown(&absent))));
            plan.files.push((absent, SETUP.into()));
        }
        if let Some((path, text)) = service.entry {
            plan.enter(&repo.top.join(path), text, service.workflows[0].0)?;
        }
        plan.steps.extend(service.steps.iter().copied().map(Step::plain));
        let account = in_project.and_then(|store| store.account.as_ref());
        plan.steps.extend(steps::write_access(&settings.store, account, service));
        Ok(plan)
    }
}

impl Plan {
    /// Has the file at `path` include `workflow`, as `text` does.
    fn enter(&mut self, path: &Path, text: &str, workflow: &str) -> Result<()> {
        if let Some(absent) = Owned::by_digest(path.to_owned(), &[])? {
            self.files.push((absent, text.into()));
        } else if !String::from_utf8_lossy(&fs_err::read(path)?).contains(workflow) {
            let step =
                format!("start {} with this, joined to any `spec` or `include` that it has:", shown(path));
            self.steps.push(Step { step, text: Some(text.into()) });
        }
        Ok(())
    }
}

/// The repository that holds `config`, and its name there.
fn locate(config: &Path) -> Result<(Repo, String)> {
    let config = std::path::absolute(config)?;
    let folder = fs_err::canonicalize(config.parent().unwrap_or(&config))?;
    let repo = Repo::around(&folder)?
        .ok_or_else(|| Error::new("--ci takes a git repository").hint("run `git init` first"))?;
    let name = repo.name_of(&folder.join(config.file_name().unwrap_or_default()))?;
    Ok((repo, name))
}

/// The store's address, or nothing if it would mean another place to a runner.
fn shared_store(store: Option<&str>) -> Result<String> {
    let Some(store) = store.map(str::trim) else { return Ok(String::new()) };
    Ok(match Location::parse(store, Path::new("."))? {
        Location::Directory(_) if !store.starts_with('/') && !store.starts_with("file://") => "",
        Location::Http(_) => store.trim_end_matches('/'),
        Location::Directory(_) | Location::Bucket(_) => store,
    }
    .to_owned())
}

fn installable(package: &str) -> Result<String> {
    // The text is never quoted, since it may hold a password.
    let words =
        package.split_whitespace().flat_map(|word| [word, word.split_once('@').map_or("", |(_, url)| url)]);
    let mut addresses = words.filter_map(|word| Url::parse(word).ok());
    // A token goes by many names, so only what is known to choose a file may stay.
    let may_hold_token = |url: &Url| {
        url.query_pairs()
            .any(|(key, _)| !["job", "ref", "ref_type", "raw", "inline", "download"].contains(&&*key))
    };
    let names_user = |url: &Url| !url.username().is_empty() && !url.scheme().ends_with("ssh");
    if addresses.any(|url| url.password().is_some() || names_user(&url) || may_hold_token(&url)) {
        return Err(Error::new(
            "--package must hold no user name, password or query that may be a token, since it is committed",
        )
        .hint("name an address that anyone may read, or install basemint in the runner's image"));
    }
    let is_local = package.ends_with(".whl") && !package.starts_with('/') && !package.contains("://");
    if is_local || package.starts_with(['.', '-', '~']) {
        return Err(Error::new("--package must not depend on the folder that a job starts in")
            .hint("give the URL of a wheel, or git+URL"));
    }
    Ok(package.to_owned())
}
