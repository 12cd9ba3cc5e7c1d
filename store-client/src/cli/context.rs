//! The options that every verb takes, and the project and store that they lead to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use basemint_proto::{RepositoryId, Verb};

use crate::error::{Error, Result};
use crate::project::Project;
use crate::retention::Owner;
use crate::run::command::Conversion;
use crate::run::command::queue::Queueing;
use crate::run::{FreshRuns, Tools, recover_all};
use crate::store::{Attribution, Blobs, Choice, Location, NamedBy, Remote};
use crate::system::ci::Job;
use crate::system::folders;
use crate::terminal::Printer;

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every verb")]
pub struct Globals {
    /// Use this basemint.toml [default: the nearest one upwards]
    #[arg(long, global = true, env = "BASEMINT_CONFIG", hide_env_values = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Use this directory or URL as the store, in place of the project's
    #[arg(long, global = true, env = "BASEMINT_STORE", hide_env_values = true, value_name = "STORE")]
    store: Option<String>,
    /// Allow a credential to travel over plain HTTP
    #[arg(long, global = true)]
    pub allow_http: bool,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Show your commands' output as it comes
    #[arg(short, long, global = true)]
    verbose: bool,
}

pub struct Context {
    pub globals: Globals,
    pub printer: Printer,
    /// The verb runs the project's commands in any case.
    pub runs_commands: bool,
    pub fresh: FreshRuns,
}

impl Context {
    pub fn project_if_any(&self) -> Result<Option<Project>> {
        let converting = |project: Project| {
            let conversion = Conversion { dir: project.dir.clone(), is_trusted: self.runs_commands };
            Project { converter: Some(Arc::new(conversion)), ..project }
        };
        Ok(Project::find(self.globals.config.as_deref())?.map(converting))
    }

    pub fn project(&self) -> Result<Project> {
        let project = self.project_if_any()?.ok_or_else(|| {
            Error::new("there is no basemint.toml in this folder or above it")
                .hint("start a project with `basemint init`, or name its file with --config")
        })?;
        // Cases that cannot be listed are for the verb to report, if it needs them.
        recover_all(&project.cases().unwrap_or_default(), &self.printer)?;
        Ok(project)
    }

    /// The store that `--store` or `BASEMINT_STORE` names.
    pub fn named_store(&self) -> Option<&str> {
        self.globals.store.as_deref().filter(|store| !store.trim().is_empty())
    }

    pub fn choose(&self, project: Option<&Project>, verb: Verb) -> Result<Choice> {
        let configured =
            project.and_then(|project| Some((project.config.store.url.as_deref()?, &project.dir)));
        let (location, named_by) = match (self.named_store(), configured) {
            (Some(store), _) => (Location::parse(store, Path::new("."))?, NamedBy::User),
            (None, Some((url, dir))) => (
                Location::parse(url, dir).map_err(|error| error.about("basemint.toml, `url` in [store]"))?,
                NamedBy::Project,
            ),
            (None, None) => (Location::Directory(folders::private_store()?), NamedBy::Default),
        };
        let mut choice = self.choice(location, named_by, project, verb);
        // Finding out takes a walk through the history, which the verbs that only read are spared.
        if let (Verb::Mint, Some(project)) = (verb, project) {
            choice.attribution.repository = Owner::of(project)?.id;
        }
        Ok(choice)
    }

    /// The store, for a verb that makes or drops claims of this repository's.
    pub fn choose_as_owner(&self, project: Option<&Project>) -> Result<Choice> {
        let mut choice = self.choose(project, Verb::Put)?;
        if let Some(project) = project {
            choice.attribution.repository = Owner::of(project)?.id;
        }
        Ok(choice)
    }

    pub fn choice(
        &self,
        location: Location,
        named_by: NamedBy,
        project: Option<&Project>,
        verb: Verb,
    ) -> Choice {
        let Job { commit, run, .. } = Job::current();
        let settings = project.map(|project| project.config.store.clone()).unwrap_or_default();
        let (account, repository) = (settings.account.clone(), RepositoryId::unknown());
        let attribution = Attribution { account, repository, verb, commit, run };
        Choice { location, named_by, allow_http: self.globals.allow_http, attribution, settings }
    }

    /// For the verbs that work with or without a project.
    pub fn remote(&self) -> Result<Remote> {
        Remote::open(&self.choose(self.project_if_any()?.as_ref(), Verb::Put)?)
    }

    /// For the verbs that do not mint.
    pub fn blobs(&self, project: &Project) -> Result<Blobs<'_>> {
        Blobs::new(&self.printer, self.choose(Some(project), Verb::Put))
    }

    pub fn tools<'a>(&'a self, blobs: &'a Blobs) -> Tools<'a> {
        Tools {
            printer: &self.printer,
            blobs,
            verbose: self.globals.verbose,
            keep: false,
            unused: None,
            jobs: None,
            fresh: &self.fresh,
            reuse_needed: false,
            queueing: Queueing::NONE,
        }
    }
}
