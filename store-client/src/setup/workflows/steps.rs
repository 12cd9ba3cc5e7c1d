//! What `init --ci` leaves for people to do.

use basemint_proto::AccountName;
use serde::Serialize;
use url::Url;

use super::service::Description;
use super::template::Settings;
use crate::terminal::Printer;

#[derive(Serialize)]
pub struct Step {
    pub step: String,
    /// What to paste.
    pub text: Option<String>,
}

impl Step {
    pub fn plain(step: impl Into<String>) -> Self {
        Self { step: step.into(), text: None }
    }

    pub fn print(&self, printer: &Printer) {
        printer.line(&format!("next: {}", self.step));
        self.text.iter().flat_map(|text| text.lines()).for_each(|line| printer.line(&format!("    {line}")));
    }
}

pub fn missing_settings(settings: &Settings, service: &Description) -> Option<Step> {
    let options = [
        (&settings.store, "--store URL", "the store that the jobs use"),
        (&settings.package, "--package URL", "the wheel or git+URL that installs basemint"),
    ];
    let (flags, meanings): (Vec<_>, Vec<_>) = options
        .into_iter()
        .filter(|(value, ..)| value.is_empty())
        .map(|(_, flag, meaning)| (flag, meaning))
        .unzip();
    let command = format!("basemint init --ci {} {}", service.word, flags.join(" "));
    (!flags.is_empty()).then(|| Step::plain(format!("run `{command}`, to name {}", meanings.join(" and "))))
}

/// How the job that mints gets to write to `store`. A directory needs nothing.
pub fn write_access(store: &str, account: Option<&AccountName>, service: &Description) -> Option<Step> {
    let audience = match Url::parse(store) {
        _ if store.is_empty() => "STORE_URL".to_owned(),
        Ok(url) if url.scheme() == "s3" => {
            return Some(Step::plain("give the bucket's keys to the job that mints, and to no other"));
        }
        Ok(url) if !url.origin().is_tuple() => return None,
        Ok(_) if service.audience_is_address => store.to_owned(),
        Ok(url) => url.origin().ascii_serialization(),
        Err(_) => return None,
    };
    let [audience, account] =
        [audience, account.map_or("ACCOUNT".to_owned(), ToString::to_string)].map(toml::Value::from);
    let Description { issuer, claims, .. } = service;
    Some(Step {
        step: "add this rule to the store's basemintd.toml, with the words in capitals filled in:".into(),
        text: Some(format!(
            "[[oidc]]\nissuer = {issuer}\naudience = {audience}\nproject = {account}\n{claims}\n"
        )),
    })
}
