//! Which CI jobs may write without a stored secret.

use std::collections::BTreeMap;

use basemint_proto::AccountName;
use serde::Deserialize;

use crate::ConfigError;
use crate::is_confidential;

/// These issuers sign for anyone with an account, so a rule must narrow them. It needs one claim from each
/// group: ids, because a name can pass to a stranger, and something that an ordinary branch cannot assert.
const PUBLIC_ISSUERS: [(&str, &[&[&str]]); 2] = [
    (
        "https://token.actions.githubusercontent.com",
        &[&["repository_id"], &["repository_owner_id"], &["environment", "ref", "job_workflow_ref"]],
    ),
    ("https://gitlab.com", &[&["project_id"]]),
];

/// A GitLab may have any address, so its rules are also known by these.
const GITLAB_CLAIMS: [&str; 9] = [
    "project_id",
    "project_path",
    "namespace_id",
    "namespace_path",
    "pipeline_source",
    "ci_config_ref_uri",
    "user_login",
    "ref_protected",
    "environment_protected",
];

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcRule {
    /// Exactly as the token's `iss` spells it.
    pub issuer: String,
    pub audience: String,
    #[serde(rename = "project")]
    pub account: AccountName,
    /// The token must match them all.
    pub claims: BTreeMap<String, Accepted>,
}

/// The values that a claim may have. Issuers send ids as text or as numbers, so all compare as text.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Accepted(pub Vec<String>);

impl TryFrom<toml::Value> for Accepted {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, &'static str> {
        let text = |value| match value {
            toml::Value::String(text) => Some(text),
            toml::Value::Integer(number) => Some(number.to_string()),
            toml::Value::Boolean(flag) => Some(flag.to_string()),
            _ => None,
        };
        let values: Option<Vec<String>> = match value {
            toml::Value::Array(values) => values.into_iter().map(text).collect(),
            single => text(single).map(|text| vec![text]),
        };
        values
            .filter(|values| !values.is_empty())
            .map(Self)
            .ok_or("a claim needs a value, or a list of values")
    }
}

impl OidcRule {
    pub(super) fn check(&self, place: &str) -> Result<(), ConfigError> {
        let refuse = |cause: &str, hint: &str| Err(ConfigError::new(place, cause).with_hint(hint));
        if !self.issuer.parse().is_ok_and(|url| is_confidential(&url)) {
            return refuse("`issuer` must be an https URL", "copy the `iss` claim of the CI system's tokens");
        }
        if self.audience.is_empty() {
            return refuse(
                "`audience` is empty",
                "use this store's origin, such as https://baselines.example.org",
            );
        }
        if self.claims.is_empty() {
            return refuse(
                "`claims` is empty, so every job of the issuer could write",
                "require the repository's id",
            );
        }
        let public = PUBLIC_ISSUERS.iter().filter(|(issuer, _)| *issuer == self.issuer.trim_end_matches('/'));
        for group in public.flat_map(|(_, groups)| *groups) {
            if !group.iter().any(|claim| self.claims.contains_key(*claim)) {
                let cause = format!("`claims` must include `{}`", group.join("` or `"));
                return refuse(&cause, "without it, jobs that you do not trust could match this rule");
            }
        }
        if self.is_for_gitlab()
            && !["ref_protected", "environment_protected"].iter().any(|claim| self.requires(claim))
        {
            return refuse(
                "`claims` must include `ref_protected = \"true\"` or `environment_protected = \"true\"`",
                "on GitLab any developer's job can name an environment, and take a branch's name for a tag",
            );
        }
        Ok(())
    }

    fn is_for_gitlab(&self) -> bool {
        let named = |claim: &str| self.claims.contains_key(claim);
        let subjects = self.claims.get("sub").map_or(&[][..], |accepted| &accepted.0);
        self.issuer.starts_with("https://gitlab.")
            || GITLAB_CLAIMS.into_iter().any(named)
            || subjects.iter().any(|subject| subject.starts_with("project_path:"))
    }

    /// Whether only a token in which `claim` is true can match.
    fn requires(&self, claim: &str) -> bool {
        self.claims.get(claim).is_some_and(|accepted| accepted.0.iter().all(|value| value == "true"))
    }
}
