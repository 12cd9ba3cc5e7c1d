//! From a verified token's claims to an identity. No I/O.

use basemint_config::server::OidcRule;
use basemint_proto::{AccountName, ErrorCode, Role, headers::is_valid_label};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    auth::Identity,
    fault::{Fault, Result},
};

pub type Claims = serde_json::Map<String, Value>;

/// `rules` are those of the token's issuer. The first that matches wins, unless a later one is for `wanted`.
pub fn identify<'a>(
    rules: impl Iterator<Item = &'a OidcRule>,
    claims: &Claims,
    wanted: Option<&AccountName>,
) -> Result<Identity> {
    let mismatches = |rule: &'a OidcRule| {
        let refused = rule
            .claims
            .iter()
            .filter(|(name, accepted)| !text(claims, name).is_some_and(|value| accepted.0.contains(&value)));
        refused.map(|(name, _)| name.as_str()).collect::<Vec<_>>()
    };
    let closest = rules
        .filter(|rule| is_for(claims, &rule.audience))
        .map(|rule| (mismatches(rule), rule))
        .min_by_key(|(mismatches, rule)| (mismatches.len(), Some(&rule.account) != wanted));
    match closest {
        Some((mismatches, rule)) if mismatches.is_empty() => Ok(identity(rule, claims)),
        // The names help a maintainer. The values that were expected are not for every job to learn.
        other => {
            let differing = other.map_or(vec!["aud"], |(mismatches, _)| mismatches).join("`, `");
            let message =
                format!("no [[oidc]] rule lets this job write: the closest differs in `{differing}`");
            Err(Fault::new(ErrorCode::Forbidden, message)
                .with_hint("the rule says where the job must run, and who may start it"))
        }
    }
}

fn is_for(claims: &Claims, audience: &str) -> bool {
    match claims.get("aud") {
        Some(Value::Array(audiences)) => audiences.iter().any(|named| named == audience),
        named => named.is_some_and(|named| named == audience),
    }
}

fn text(claims: &Claims, name: &str) -> Option<String> {
    match claims.get(name)? {
        Value::String(text) => Some(text.clone()),
        scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string()),
        _ => None,
    }
}

fn identity(rule: &OidcRule, claims: &Claims) -> Identity {
    // GitHub's name for each fact comes first, then GitLab's.
    let first =
        |names: &[&str]| names.iter().filter_map(|name| text(claims, name)).find(|text| is_valid_label(text));
    let parts =
        [Some("oidc".into()), first(&["repository", "project_path", "sub"]), first(&["actor", "user_login"])];
    Identity {
        who: parts.into_iter().flatten().collect::<Vec<String>>().join(":"),
        account: rule.account.clone(),
        role: Role::Write,
        expires: claims.get("exp").and_then(Value::as_i64).and_then(|exp| Timestamp::from_second(exp).ok()),
        commit: first(&["sha"]),
        run: first(&["run_id", "pipeline_id"]),
    }
}
