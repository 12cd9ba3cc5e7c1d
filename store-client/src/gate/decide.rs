//! The decision, as a pure function of two manifests and a few facts.

use serde::Serialize;

use crate::project::Manifest;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Skip,
    Replay,
    Execute,
    Fail,
}

/// Each `Option<String>` holds the cause, in words, where the thing is so.
#[derive(Default)]
pub struct Facts<'a> {
    pub head: Option<&'a Manifest>,
    pub base: Option<&'a Manifest>,
    pub tip: Option<&'a Manifest>,
    pub head_invalid: Option<String>,
    /// Its manifest is still there, but no suite holds it any more.
    pub lost_by_config: bool,
    pub frozen_on_base: bool,
    pub drift: Option<String>,
    pub catalog_mismatch: Option<String>,
    pub extraction_touched: Option<String>,
    pub execution_touched: Option<String>,
    /// It has `execute`, and `execution_paths` is not empty on both sides.
    pub may_execute: bool,
}

pub fn decide(facts: &Facts) -> (Action, String) {
    let (action, reason) = by_manifests(facts);
    // With no baseline, an execution would have nothing to be compared with.
    let Some(head) = facts.head.filter(|_| facts.may_execute && action != Action::Fail) else {
        return (action, reason);
    };
    let unreplayable = facts.base.map_or(Some("the case is new"), |_| facts.extraction_touched.as_deref());
    match (&facts.execution_touched, unreplayable.filter(|_| head.native.is_empty())) {
        (Some(cause), _) => (Action::Execute, cause.clone()),
        (None, Some(cause)) => (Action::Execute, format!("{cause}, and it has no native files to replay")),
        (None, None) => (action, reason),
    }
}

/// The first row that matches wins.
fn by_manifests(facts: &Facts) -> (Action, String) {
    let fail = |reason: String| (Action::Fail, reason);
    if let Some(cause) = &facts.head_invalid {
        return fail(cause.clone());
    }
    let Some(head) = facts.head else {
        return match facts.base {
            Some(_) if facts.lost_by_config => {
                fail("an edit to basemint.toml left its baseline in no suite".into())
            }
            Some(_) => fail("its manifest was removed".into()),
            None => (Action::Skip, "it has no baseline".into()),
        };
    };
    if let Some(cause) = &facts.drift {
        return fail(cause.clone());
    }
    if let Some(cause) = &facts.catalog_mismatch {
        return fail(format!("{cause}, but the manifest's `catalog_hash` has not"));
    }
    let replay_or = |otherwise, cause: &str| match head.native.is_empty() {
        true => (otherwise, format!("{cause}, and it has no native files to replay")),
        false => (Action::Replay, cause.to_owned()),
    };
    let Some(base) = facts.base else { return replay_or(Action::Skip, "the case is new") };
    if facts.frozen_on_base && head.to_bytes() != base.to_bytes() {
        return fail("it is frozen on the base, and its manifest has changed".into());
    }
    if head.version < base.version {
        return fail(format!("`test_case_version` fell from {} to {}", base.version, head.version));
    }
    if let Some((old, new)) =
        base.diagnostic_version.zip(head.diagnostic_version).filter(|(old, new)| new < old)
    {
        return fail(format!("`diagnostic_version` fell from {old} to {new}"));
    }
    if head.version > base.version {
        if let Some(tip) =
            facts.tip.filter(|tip| tip.version >= head.version && tip.committed != head.committed)
        {
            return fail(format!(
                "the base branch has meanwhile reached version {} with another bundle; merge it, and record this change again",
                tip.version
            ));
        }
        return replay_or(
            Action::Execute,
            &format!("the version rose from {} to {}", base.version, head.version),
        );
    }
    if head.committed != base.committed {
        return fail("the committed bundle has changed, but `test_case_version` has not; use `accept`, or `mint --bump-version`".into());
    }
    if head.native != base.native {
        return replay_or(Action::Skip, "`native` has changed");
    }
    match &facts.extraction_touched {
        Some(cause) => replay_or(Action::Skip, cause),
        None => (Action::Skip, "nothing that it depends on has changed".into()),
    }
}
