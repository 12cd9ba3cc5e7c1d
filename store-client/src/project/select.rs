//! Case ids and globs on the command line.

use basemint_config::client::is_variant_name;
use basemint_config::closest;
use globset::Glob;

use super::Case;
use super::case::lineage;
use crate::error::{Error, Result};

/// The cases that `selectors` name, or all of them for none. Selecting nothing is an error.
pub fn select<'a>(mut cases: Vec<Case<'a>>, selectors: &[String]) -> Result<Vec<Case<'a>>> {
    if cases.is_empty() {
        return Err(Error::new("the project has no cases").hint(
            "in basemint.toml, set `cases = \"test/*.inp\"` or declare one as [suite.case.NAME]; or put a catalog.yaml in a folder below the suite's `root`",
        ));
    }
    let mut chosen = vec![selectors.is_empty(); cases.len()];
    for selector in selectors {
        let typed = selector.trim_end_matches('/');
        cases.extend(unrecorded_variant(typed, &cases)?);
        chosen.resize(cases.len(), false);
        let mut matched = false;
        for (case, chosen) in
            cases.iter_mut().zip(&mut chosen).filter(|(case, _)| lineage(&case.id).contains(&typed))
        {
            case.exact |= case.id == typed;
            (case.named, *chosen, matched) = (true, true, true);
        }
        if matched {
            continue;
        }
        let glob = Glob::new(typed).map_err(|error| Error::caused_by(&error))?.compile_matcher();
        // Tab completion gives a case's folder or deck, not its id.
        let folder = std::fs::canonicalize(typed).ok();
        let as_typed = std::env::current_dir().ok().map(|here| super::resolve(&here, typed));
        for (case, chosen) in cases.iter_mut().zip(&mut chosen) {
            let by_folder = folder.as_ref().is_some_and(|folder| [&case.dir, &case.home].contains(&folder))
                || as_typed.is_some() && case.deck == as_typed;
            case.exact |= folder.as_ref() == Some(&case.dir);
            let in_group = case.id.strip_prefix(typed).is_some_and(|rest| rest.starts_with('/'));
            if by_folder || in_group || lineage(&case.id).iter().any(|id| glob.is_match(id)) {
                case.named |= by_folder;
                (*chosen, matched) = (true, true);
            }
        }
        if !matched {
            return Err(no_match(typed, &cases));
        }
    }
    Ok(cases.into_iter().zip(chosen).filter_map(|(case, chosen)| chosen.then_some(case)).collect())
}

/// Where a command names the variants, any `CASE@VARIANT` may be recorded for the first time.
fn unrecorded_variant<'a>(typed: &str, cases: &[Case<'a>]) -> Result<Option<Case<'a>>> {
    let is_new = !cases.iter().any(|case| lineage(&case.id).contains(&typed));
    let Some((stem, variant)) =
        typed.rsplit_once('@').filter(|(_, variant)| is_new && is_variant_name(variant))
    else {
        return Ok(None);
    };
    let family = cases.iter().find(|case| case.stem == stem && case.suite.variant_command.is_some());
    family.map(|case| case.with_variant(variant)).transpose()
}

fn no_match(typed: &str, cases: &[Case]) -> Error {
    let ids = || cases.iter().flat_map(|case| lineage(&case.id));
    let last_part = |id: &'_ str| id.rsplit('/').next().unwrap_or_default().to_owned();
    let by_last_part = || ids().find(|id| closest(typed, [last_part(id).as_str()]).is_some());
    let hint = match closest(typed, ids()).or_else(by_last_part) {
        Some(id) => format!("did you mean `{id}`? `basemint list` shows every case"),
        None => "`basemint list` shows every case".to_owned(),
    };
    Error::new(format!("no case matches `{typed}`")).hint(hint)
}

/// For a verb that takes one case. Its variants are not taken along.
pub fn select_one<'a>(all: Vec<Case<'a>>, selector: &str) -> Result<Case<'a>> {
    let mut cases = select(all, &[selector.to_owned()])?;
    if cases.iter().any(|case| case.exact) {
        cases.retain(|case| case.exact);
    }
    let [case] = <[Case; 1]>::try_from(cases).map_err(|cases| {
        Error::new(format!("`{selector}` matches {} cases", cases.len()))
            .hint(format!("name one, such as {}", cases[0].id))
    })?;
    Ok(Case { named: true, ..case })
}
