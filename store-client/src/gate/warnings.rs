//! Changes that pass the gate, but that a reviewer must know of.

use std::fmt::{self, Display, Formatter};

use basemint_compare::{Input, Loosening, loosened_in_file};
use serde::{Serialize, Serializer};

use crate::error::Result;
use crate::git::History;
use crate::project::{CATALOG, COST, Case, CommittedFiles, Loosenings, Manifest};
use crate::run::Costs;
use crate::terminal::abridged;

#[derive(Clone)]
pub struct Warning {
    /// One edit gives many cases the same.
    pub topic: String,
    text: String,
}

impl From<String> for Warning {
    fn from(text: String) -> Self {
        Self { topic: text.clone(), text }
    }
}

impl Display for Warning {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl Serialize for Warning {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

pub fn of_manifests(base: &Manifest, head: &Manifest, catalog_edited: bool) -> Vec<String> {
    let same_outputs = head.committed == base.committed && head.native == base.native;
    let diagnostic_rose =
        base.diagnostic_version.zip(head.diagnostic_version).is_some_and(|(old, new)| new > old);
    let hash_stands = head.catalog_hash.is_some() && head.catalog_hash == base.catalog_hash;
    let unminted = head.version == base.version && head.native.is_empty() && !base.native.is_empty();
    sentences([
        (unminted, "its native files were removed from the manifest, so it can no longer be replayed"),
        (catalog_edited && hash_stands, &format!("{CATALOG} was edited, but its hash is unchanged")),
        (
            base.catalog_hash.is_some() && head.catalog_hash.is_none(),
            "`catalog_hash` was nulled, so its inputs are no longer checked",
        ),
        (
            diagnostic_rose && same_outputs,
            "`diagnostic_version` was raised with no new committed or native files",
        ),
    ])
}

/// Each way in which the head's settings let more pass than the base's.
pub fn of_settings(base: &Case, head: &Case, loosenings: &Loosenings) -> Vec<Warning> {
    let (old, new) = (base.suite, head.suite);
    let sees_less = new.execution_paths.as_ref().is_some_and(|new| {
        !new.is_empty() && !old.execution_paths.as_ref().is_some_and(|old| new.covers(old))
    });
    let spares_more = new.execution_paths.is_none() && !old.extraction_paths.covers(&new.extraction_paths);
    // These leave the results' tolerances alone, so a new version would say nothing.
    let others = sentences([
        (base.frozen && !head.frozen, "it is no longer `frozen`"),
        (new.cost.is_looser_than(&old.cost), "its `cost` may grow further"),
        (
            old.variant_command != new.variant_command,
            "`variant_command`, which chooses the baseline, has changed",
        ),
        (sees_less, "`execution_paths` is narrower"),
        (spares_more, "`extraction_paths` is wider, and a change there is only replayed"),
    ]);
    let warning = |lead: &str, loosening: &Loosening| Warning {
        topic: format!("{lead}{}", loosening.change),
        text: format!("rules loosened{lead}: {loosening}"),
    };
    let bare = loosenings.bare.iter().map(|loosening| warning("", loosening));
    let with_reason = loosenings.with_reason.iter().map(|loosening| warning(", with a `reason`", loosening));
    bare.chain(with_reason)
        .chain(others.into_iter().map(|change| format!("rules loosened: {change}").into()))
        .collect()
}

/// Tolerances that the committed files themselves carry. An ensemble's spread is one.
pub fn of_committed(history: &History, sides: [(&Case, &Manifest); 2]) -> Result<Vec<String>> {
    let [(base, old), (head, new)] = sides;
    let rules = base.rules();
    let are_ensembles = old.is_ensemble() && new.is_ensemble();
    if old.committed == new.committed
        || !(are_ensembles || old.committed.keys().any(|name| rules.reads_tolerances_in(name.as_str())))
    {
        return Ok(Vec::new());
    }
    // What cannot be read has failed the case already.
    let Ok(now) = CommittedFiles::on_disk(head, new) else { return Ok(Vec::new()) };
    let earlier = history.committed_at_base(base, old)?;
    let pairs = earlier.files.iter().filter_map(|(name, old)| Some((name, old, now.files.get(name)?)));
    let changes = pairs.flat_map(|(name, old, new)| {
        loosened_in_file(name.as_str(), Input::Bytes(&old.bytes), Input::Bytes(&new.bytes), &rules)
    });
    let overviews = earlier.overview().ok().zip(now.overview().ok()).filter(|_| are_ensembles);
    let changes = changes.chain(overviews.into_iter().flat_map(|(old, new)| new.wider_than(&old)));
    Ok(abridged(Vec::from_iter(changes.map(|change| format!("rules loosened: {change}"))).into_iter()))
}

pub fn of_costs(history: &History, base: &Case, head: &Case) -> Result<Option<String>> {
    let path = base.dir.join(COST);
    if !base.suite.cost.is_on() || !history.differs(&path, &head.dir.join(COST))? {
        return Ok(None);
    }
    let earlier = history.at_base(&path)?.and_then(|bytes| Costs::parse(&bytes).ok()).unwrap_or_default();
    let raised = Costs::load(head).unwrap_or_default().allow_more_than(&earlier);
    Ok(raised.then(|| format!("rules loosened: a figure in {COST} has risen, or is gone")))
}

fn sentences<const N: usize>(candidates: [(bool, &str); N]) -> Vec<String> {
    candidates.into_iter().filter(|(holds, _)| *holds).map(|(_, sentence)| sentence.to_owned()).collect()
}
