//! Which environment variables a command gets, and which of them look secret.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::LazyLock;

const STORE_CREDENTIALS: [&str; 5] = [
    "BASEMINT_TOKEN",
    "BASEMINT_OIDC_TOKEN",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
];
/// How the names of CI systems' own variables start.
const CI_SYSTEMS: [&str; 16] = [
    "ACTIONS_",
    "BITBUCKET_",
    "BUILDKITE_",
    "CI_",
    "CIRCLE_",
    "CIRRUS_",
    "DRONE_",
    "FORGEJO_",
    "GH_",
    "GITEA_",
    "GITHUB_",
    "GITLAB_",
    "JENKINS_",
    "SYSTEM_",
    "TEAMCITY_",
    "TRAVIS_",
];
/// GitLab's addresses that hold the job's token.
const WITH_TOKEN: [&str; 2] = ["CI_REPOSITORY_URL", "CI_BUILD_REPO"];
const SECRET_ENDINGS: [&str; 7] =
    ["TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "KEY", "CREDENTIAL"];
const SECRET_WORDS: [&str; 4] = ["PASS", "SSHPASS", "PAT", "JWT"];

/// By a word of its name: `PGPASSWORD` and `api_keys` do, `KEYBOARD` and `TOKENIZERS_PARALLELISM` do not.
pub fn looks_secret(name: &str) -> bool {
    let is_secret = |word: &str| {
        let singular = word.strip_suffix('S').unwrap_or(word);
        SECRET_WORDS.contains(&word)
            || SECRET_ENDINGS.iter().any(|ending| singular.ends_with(ending))
            || ["PASSWORD", "SECRET"].iter().any(|part| word.contains(part))
    };
    name.to_ascii_uppercase().split(|c: char| !c.is_ascii_alphabetic()).any(is_secret)
}

/// It lets its holder write to a store, so no command gets it.
fn is_store_credential(name: &str) -> bool {
    STORE_CREDENTIALS.contains(&name) || name.starts_with("ACTIONS_ID_TOKEN_")
}

/// The name of one that this process has.
pub fn store_credential() -> Option<String> {
    std::env::vars_os()
        .filter(|(_, value)| !value.is_empty())
        .filter_map(|(name, _)| name.into_string().ok())
        .find(|name| is_store_credential(name))
}

/// Whether a command is kept from inheriting it.
pub fn is_withheld(name: &str) -> bool {
    is_store_credential(name)
        || WITH_TOKEN.contains(&name)
        || CI_SYSTEMS.iter().any(|start| name.starts_with(start)) && looks_secret(name)
}

/// The CI credential that a value in `env` asks for, as `$NAME` or `${NAME}`.
fn asked_for(value: &str) -> Option<&str> {
    let name = value.strip_prefix('$')?.trim_matches(['{', '}']);
    (is_withheld(name) && !is_store_credential(name)).then_some(name)
}

/// The names of this process's variables that no command inherits.
pub fn withheld() -> impl Iterator<Item = &'static String> {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        names.filter(|name| is_withheld(name)).collect()
    });
    NAMES.iter()
}

/// Variables to set, and with `None` to unset.
pub type Changes = BTreeMap<String, Option<String>>;

/// A suite's `env`: what is written there, and the CI credentials that it asks for, which no file may hold.
pub fn split(env: &BTreeMap<&str, &str>) -> (Changes, Changes) {
    let (mut written, mut credentials) = (Changes::new(), Changes::new());
    for (&name, &value) in env {
        match asked_for(value).map(std::env::var) {
            Some(Ok(credential)) => credentials.insert(name.into(), Some(credential)),
            Some(Err(_)) => written.insert(name.into(), None),
            None => written.insert(name.into(), Some(value.into())),
        };
    }
    (written, credentials)
}

pub fn change(command: &mut Command, changes: &Changes) {
    for (name, value) in changes {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}

/// Takes the credentials out of what `command` inherits, and adds a suite's `env`.
pub fn apply(command: &mut Command, env: &BTreeMap<&str, &str>) {
    withheld().for_each(|name| _ = command.env_remove(name));
    let (written, credentials) = split(env);
    [written, credentials].iter().for_each(|changes| change(command, changes));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names() {
        for (name, secret, withheld) in [
            ("GITHUB_TOKEN", true, true),
            ("CI_JOB_JWT_V2", true, true),
            ("CI_REGISTRY_PASSWORD", true, true),
            ("SYSTEM_ACCESSTOKEN", true, true),
            ("CI_REPOSITORY_URL", false, true),
            ("PGPASSWORD", true, false),
            ("license_key2", true, false),
            ("APP_SECRETS", true, false),
            ("DB_PASS", true, false),
            ("GITHUB_SHA", false, false),
            ("GITHUB_PATH", false, false),
            ("KEYBOARD", false, false),
            ("TOKENIZERS_PARALLELISM", false, false),
            ("PWD", false, false),
        ] {
            assert_eq!((looks_secret(name), is_withheld(name)), (secret, withheld), "{name}");
        }
    }
}
