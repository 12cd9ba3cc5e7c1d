//! The decision, as a pure function of two manifests and a few facts.

use serde::Serialize;

use crate::project::{Manifest, NO_DECK, TWO_REFERENCES};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Skip,
    Replay,
    Execute,
    Fail,
}

impl Action {
    pub fn word(self) -> &'static str {
        match self {
            Self::Skip => "skip",
            Self::Replay => "replay",
            Self::Execute => "execute",
            Self::Fail => "fail",
        }
    }
}

/// What someone has to do about a failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    Mint,
    MintAccepted,
    Retire,
    DropBaseline,
    Bump,
    /// With the results that are stored, which may be another platform's.
    BumpAlone,
}

pub struct Decision {
    pub action: Action,
    pub reason: String,
    pub remedy: Option<Remedy>,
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
    pub lacks_deck: bool,
    /// The case that it is `same_as`, on either side.
    pub twin: Option<&'a str>,
    pub base_twin: Option<&'a str>,
    pub retired: Option<String>,
    /// It has `execute`, and no other baseline stands for its runs.
    pub needs_baseline: bool,
    pub frozen_on_base: bool,
    pub drift: Option<String>,
    pub catalog_mismatch: Option<String>,
    /// Its settings let more pass than the base's, with no `reason`.
    pub loosened: bool,
    pub extraction_touched: Option<String>,
    pub execution_touched: Option<String>,
    /// It has `execute`, and `execution_paths` is not empty on both sides.
    pub may_execute: bool,
}

/// A replay stays green when the program changes, so whatever could change a run has it executed.
pub fn decide(facts: &Facts) -> Decision {
    if let Some(twin) = facts.twin.filter(|_| facts.head_invalid.is_none()) {
        return of_twin(facts, twin);
    }
    let decision = by_manifests(facts);
    let Some(head) = facts.head.filter(|_| facts.may_execute && decision.action != Action::Fail) else {
        return decision;
    };
    let unreplayable = facts.extraction_touched.as_ref().filter(|_| head.native.is_empty());
    let reason = match (&facts.execution_touched, unreplayable) {
        // It may have been minted from code that was never committed.
        _ if facts
            .base
            .is_none_or(|base| head.version > base.version || head.outputs() != base.outputs()) =>
        {
            decision.reason
        }
        (Some(cause), _) => cause.clone(),
        (None, Some(cause)) => format!("{cause}, and it has no native files to replay"),
        (None, None) => return decision,
    };
    Decision { action: Action::Execute, reason, remedy: None }
}

/// How a case that is `same_as` another is held to something else than on the base.
pub fn other_reference(facts: &Facts) -> Option<String> {
    match (facts.twin, facts.base, facts.base_twin) {
        (Some(twin), Some(_), _) => Some(format!("it is now compared with {twin}, in place of its baseline")),
        (Some(twin), _, Some(old)) if twin != old => {
            Some(format!("it is now compared with {twin}, in place of {old}"))
        }
        (None, _, Some(old)) if facts.head.is_some() => {
            Some(format!("it now has a baseline, in place of {old}"))
        }
        _ => None,
    }
}

/// It has no version to raise and nothing to replay, so whatever could change it has it executed.
fn of_twin(facts: &Facts, twin: &str) -> Decision {
    let act = |action, reason: String| Decision { action, reason, remedy: None };
    let fail_until =
        |remedy, reason: &str| Decision { remedy: Some(remedy), ..act(Action::Fail, reason.into()) };
    let is_new = facts.base_twin.is_none().then(|| format!("it is new, and `same_as` {twin}"));
    let touched = is_new.or(facts.execution_touched.clone()).or(facts.extraction_touched.clone());
    match (other_reference(facts), touched) {
        _ if facts.head.is_some() => fail_until(Remedy::DropBaseline, TWO_REFERENCES),
        _ if facts.lacks_deck => fail_until(Remedy::Retire, NO_DECK),
        (Some(change), _) if facts.frozen_on_base => {
            act(Action::Fail, format!("it is frozen on the base, and {change}"))
        }
        (Some(change), _) => act(Action::Execute, change),
        (None, _) if facts.loosened && !facts.may_execute => act(
            Action::Fail,
            format!("its settings are looser, and the gate can no longer compare it with {twin}"),
        ),
        (None, Some(cause)) if facts.may_execute => act(Action::Execute, cause),
        (None, Some(cause)) => act(Action::Skip, format!("{cause}, but the gate does not execute it")),
        (None, None) => act(Action::Skip, "nothing that it depends on has changed".into()),
    }
}

/// The first row that matches wins.
fn by_manifests(facts: &Facts) -> Decision {
    let act = |action, reason: String| Decision { action, reason, remedy: None };
    let fail = |reason: String| act(Action::Fail, reason);
    let fail_until = |remedy, reason: &str| Decision { remedy: Some(remedy), ..fail(reason.into()) };
    if let Some(cause) = &facts.head_invalid {
        return fail(cause.clone());
    }
    let Some(head) = facts.head else {
        return match (facts.base.map(drop).or(facts.base_twin.map(drop)), &facts.retired) {
            (Some(_), _) if facts.lost_by_config => {
                fail_until(Remedy::Retire, "an edit to basemint.toml left its baseline in no suite")
            }
            (Some(_), Some(_)) if facts.frozen_on_base => {
                fail("it is frozen on the base, and was retired".into())
            }
            (Some(_), Some(reason)) => act(Action::Skip, format!("it was retired: {reason}")),
            (Some(_), None) if facts.base.is_some() => fail_until(Remedy::Retire, "its manifest was removed"),
            (Some(_), None) => fail_until(
                if facts.needs_baseline { Remedy::Mint } else { Remedy::Retire },
                &format!(
                    "it is no longer compared with {}, and has no baseline",
                    facts.base_twin.unwrap_or_default()
                ),
            ),
            (None, _) if facts.needs_baseline => fail_until(Remedy::Mint, "it has no baseline"),
            (None, _) => act(Action::Skip, "it has no baseline".into()),
        };
    };
    if facts.lacks_deck {
        return fail_until(Remedy::Retire, NO_DECK);
    }
    if let Some(cause) = &facts.drift {
        return fail(cause.clone());
    }
    if let Some(cause) = &facts.catalog_mismatch {
        return fail(format!("{cause}, but the manifest's `catalog_hash` has not"));
    }
    if head.awaits_mint() {
        return fail_until(
            Remedy::MintAccepted,
            "it was accepted and awaits its mint, so no store has its files",
        );
    }
    let replay_or = |otherwise, cause: &str| match head.native.is_empty() {
        true => act(otherwise, format!("{cause}, and it has no native files to replay")),
        false => act(Action::Replay, cause.to_owned()),
    };
    if let Some(change) = other_reference(facts).filter(|_| facts.frozen_on_base) {
        return fail(format!("it is frozen on the base, and {change}"));
    }
    let Some(base) = facts.base else { return replay_or(Action::Skip, "the case is new") };
    if facts.frozen_on_base && head.to_bytes() != base.to_bytes() {
        return fail("it is frozen on the base, and its manifest has changed".into());
    }
    if head.version < base.version {
        return fail_until(
            Remedy::Bump,
            &format!("`test_case_version` fell from {} to {}", base.version, head.version),
        );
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
                "the base branch has meanwhile reached version {} with other committed files; merge it, and record this change again",
                tip.version
            ));
        }
        return replay_or(
            Action::Execute,
            &format!("the version rose from {} to {}", base.version, head.version),
        );
    }
    if head.committed != base.committed {
        return fail_until(Remedy::Bump, "the committed files have changed, but `test_case_version` has not");
    }
    if facts.loosened {
        return fail_until(
            Remedy::BumpAlone,
            "its rules are looser than the base's, but `test_case_version` is the same",
        );
    }
    if head.native != base.native {
        return replay_or(Action::Skip, "`native` has changed");
    }
    match &facts.extraction_touched {
        Some(cause) => replay_or(Action::Skip, cause),
        None => act(Action::Skip, "nothing that it depends on has changed".into()),
    }
}
