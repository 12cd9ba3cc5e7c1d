//! All that differs between CI services.

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Service {
    Github,
    Gitlab,
}

pub struct Description {
    /// As `--ci` takes it.
    pub word: &'static str,
    /// Each one's path in the repository, and its template.
    pub workflows: &'static [(&'static str, &'static str)],
    pub setup: &'static str,
    /// The one file that the service reads, which must include the first workflow, and its text.
    pub entry: Option<(&'static str, &'static str)>,
    /// What starts an expression, even within quotes.
    pub expression: &'static str,
    /// How a variable's value spells a plain `$`.
    pub dollar: &'static str,
    pub steps: &'static [&'static str],
    pub issuer: &'static str,
    /// Whether the job asks for a token for the store's whole address, and not for its origin.
    pub audience_is_address: bool,
    /// The lines of the daemon's rule that say which jobs may write.
    pub claims: &'static str,
}

const GITHUB: Description = Description {
    word: "github",
    workflows: &[
        (".github/workflows/basemint-gate.yml", include_str!("../../../templates/github/gate.yml")),
        (".github/workflows/basemint-mint.yml", include_str!("../../../templates/github/mint.yml")),
        (".github/workflows/basemint-nightly.yml", include_str!("../../../templates/github/nightly.yml")),
    ],
    setup: ".github/basemint-setup.sh",
    entry: None,
    expression: "${{",
    dollar: "$",
    steps: &[],
    issuer: r#""https://token.actions.githubusercontent.com""#,
    audience_is_address: false,
    // Most plans let any job of a private repository name an environment. None lets it choose who started it.
    claims: r#"claims.repository_id = "REPOSITORY_ID"  # gh api 'repos/{owner}/{repo}' --jq .id
claims.repository_owner_id = "OWNER_ID"  # gh api 'repos/{owner}/{repo}' --jq .owner.id
claims.actor_id = ["USER_ID"]  # each person who may mint: gh api users/LOGIN --jq .id
claims.event_name = "workflow_dispatch"
claims.environment = "baselines""#,
};

const GITLAB: Description = Description {
    word: "gitlab",
    workflows: &[(".gitlab/basemint.yml", include_str!("../../../templates/gitlab/jobs.yml"))],
    setup: ".gitlab/basemint-setup.sh",
    entry: Some((".gitlab-ci.yml", include_str!("../../../templates/gitlab/entry.yml"))),
    expression: "$[[",
    dollar: "$$",
    steps: &[
        "on GitLab, add a nightly pipeline schedule for the default branch",
        "for mints to be pushed, add a token with `write_repository` as the variable BASEMINT_PUSH_TOKEN: protected, \
         masked, and for the environment `baselines` only",
    ],
    issuer: r#""https://gitlab.com"  # or the address of your own GitLab"#,
    audience_is_address: true,
    // Protected environments take a paid plan. Protected branches do not.
    claims: r#"claims.project_id = "PROJECT_ID"  # under Settings > General
claims.ref_protected = "true"
claims.pipeline_source = "web"
claims.environment = "baselines""#,
};

impl Service {
    pub fn description(self) -> &'static Description {
        match self {
            Self::Github => &GITHUB,
            Self::Gitlab => &GITLAB,
        }
    }
}
