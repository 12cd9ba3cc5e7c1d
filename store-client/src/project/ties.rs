//! `needs` and `same_as`: the other cases whose runs a case takes.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use basemint_config::client::{Needs, RelPath};
use basemint_config::closest;

use super::case::{id_of, lineage};
use super::{Case, MANIFEST, Manifest, REGRESSION};
use crate::error::{Error, Result};
use crate::system::files::shown;

const LONGEST_CHAIN: usize = 50;

/// A case's settings, before the cases that they name are looked up.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct WrittenTies<'a> {
    pub needs: Option<&'a Needs>,
    pub same_as: Option<&'a str>,
}

#[derive(Clone, Default)]
pub struct Ties<'a> {
    pub needs: Vec<Need<'a>>,
    pub same_as: Option<Arc<Case<'a>>>,
    /// How many cases must run one after the other before this one can.
    depth: usize,
}

#[derive(Clone)]
pub struct Need<'a> {
    /// What it is staged as.
    pub name: &'a RelPath,
    pub case: Arc<Case<'a>>,
    pub output: &'a RelPath,
}

impl<'a> Case<'a> {
    /// The cases that it takes a run of itself, for `needs` or `same_as`. One may come twice.
    pub fn needed(&self) -> impl Iterator<Item = &Case<'a>> {
        self.ties.needs.iter().map(|need| &*need.case).chain(self.ties.same_as.as_deref())
    }

    /// Those, and all that they need in turn, each once.
    pub fn all_needed(&self) -> Vec<&Case<'a>> {
        let (mut all, mut seen, mut waiting) = (Vec::new(), BTreeSet::new(), Vec::from_iter(self.needed()));
        while let Some(case) = waiting.pop() {
            if seen.insert(&case.id) {
                waiting.extend(case.needed());
                all.push(case);
            }
        }
        all
    }

    /// Its id, without the platform where it has a baseline for each.
    pub fn run_id(&self) -> &str {
        if self.suite.variant_command.is_some() { &self.stem } else { &self.id }
    }

    /// A case that it needs, on the platform and by the build that it runs on itself.
    pub fn fitted(&self, needed: &Self) -> Result<Self> {
        let by_platform = [self, needed].iter().all(|case| case.suite.variant_command.is_some());
        let case = match &self.variant {
            Some(variant) if by_platform && needed.variant.is_none() => needed.with_variant(variant)?,
            _ => needed.clone(),
        };
        Ok(match self.execute.filter(|_| self.is_of_other_build) {
            Some(script) => case.by_other_build(script),
            None => case,
        })
    }

    /// The case whose run stands in for its baseline. `manifest` is its own, which only a named baseline may have.
    pub fn twin(&self, manifest: Option<&Manifest>) -> Result<Option<&Case<'a>>> {
        match (self.ties.same_as.as_deref(), manifest) {
            (Some(_), Some(manifest)) if manifest.naming.is_some() => Ok(None),
            (Some(_), Some(_)) => Err(Error::new(TWO_REFERENCES).hint(self.how_to_drop_baseline())),
            (twin, _) => Ok(twin),
        }
    }

    pub fn how_to_drop_baseline(&self) -> String {
        let [manifest, committed] = [MANIFEST, REGRESSION].map(|name| shown(&self.dir.join(name)));
        format!("remove {manifest} and {committed}, or else `same_as`")
    }
}

pub const TWO_REFERENCES: &str = "it has both `same_as` and a baseline";

/// Gives each of `cases` its ties. Unless `is_strict`, one whose ties are at fault gets none.
pub fn tie(cases: &mut [Case], is_strict: bool) -> Result<()> {
    let has_ties = |case: &Case| case.written_ties != WrittenTies::default();
    if !cases.iter().any(has_ties) {
        return Ok(());
    }
    let mut tying = Tying::among(cases);
    let ties = cases.iter().map(|case| {
        if is_strict { tying.ties_of(case) } else { tying.ties_of(case).or(Ok(Ties::default())) }
    });
    let ties = ties.collect::<Result<Vec<_>>>()?;
    cases.iter_mut().zip(ties).for_each(|(case, ties)| case.ties = ties);
    Ok(())
}

/// For a case that is not among the project's yet.
pub(super) fn ties_of<'a>(case: &Case<'a>) -> Result<Ties<'a>> {
    Tying::among(&case.project.cases()?).ties_of(case)
}

struct Tying<'c, 'a> {
    /// By id, and by [`Case::run_id`].
    known: HashMap<&'c str, &'c Case<'a>>,
    tied: HashMap<String, Arc<Case<'a>>>,
    /// The cases that wait for the one in hand.
    chain: Vec<String>,
}

impl<'c, 'a> Tying<'c, 'a> {
    fn among(cases: &'c [Case<'a>]) -> Self {
        let by_run = cases.iter().map(|case| (case.run_id(), case));
        let known = by_run.chain(cases.iter().map(|case| (case.id.as_str(), case))).collect();
        Self { known, tied: HashMap::new(), chain: Vec::new() }
    }

    fn ties_of(&mut self, case: &Case<'a>) -> Result<Ties<'a>> {
        if let Some(start) = self.chain.iter().position(|id| *id == case.id) {
            return Err(cycle(&self.chain[start..], &case.id).about(shown(&case.project.file)));
        }
        self.chain.push(case.id.clone());
        let ties = (self.chain.len() <= LONGEST_CHAIN).then(|| self.look_up(case)).transpose();
        self.chain.pop();
        ties?.filter(|ties| ties.depth < LONGEST_CHAIN).ok_or_else(|| {
            Error::new(format!(
                "{}: {} is in a chain of over {LONGEST_CHAIN} cases that need each other",
                shown(&case.project.file),
                case.id
            ))
            .hint("let one case run several of the steps")
        })
    }

    fn look_up(&mut self, case: &Case<'a>) -> Result<Ties<'a>> {
        let refuse = |cause: String, hint: &str| {
            Err(Error::new(format!("{}: {} {cause}", shown(&case.project.file), case.id)).hint(hint))
        };
        let mut ties = Ties::default();
        for (name, need) in case.written_ties.needs.iter().flat_map(|needs| &needs.0) {
            let writer = self.tied(case, "needs", &need.case)?;
            if writer.execute.is_none() {
                return refuse(format!("needs {}, which has no `execute`", writer.id), "give it one");
            }
            ties.needs.push(Need { name, case: writer, output: &need.output });
        }
        ties.same_as = case.written_ties.same_as.map(|name| self.tied(case, "same_as", name)).transpose()?;
        if let Some(twin) = ties.same_as.as_ref().filter(|twin| twin.ensemble.or(case.ensemble).is_some()) {
            return refuse(
                format!("is `same_as` {}, which compares two single runs, and one is an ensemble", twin.id),
                "give each a baseline",
            );
        }
        let needed = ties.needs.iter().map(|need| &need.case).chain(&ties.same_as);
        Ok(Ties { depth: needed.map(|case| case.ties.depth + 1).max().unwrap_or(0), ..ties })
    }

    /// The case that `reader` calls `name` in the setting `key`, with its own ties.
    fn tied(&mut self, reader: &Case<'a>, key: &str, name: &str) -> Result<Arc<Case<'a>>> {
        let family = lineage(&reader.stem);
        let ids = match name.starts_with('@') {
            true => vec![format!("{}{name}", family[0])],
            false => vec![id_of(reader.suite, name), name.to_owned()],
        };
        // In a matrix, `read@np4` takes `write@np4`.
        let in_matrix = family.get(1).map(|id| &id[family[0].len()..]);
        let in_step = |id: &String| Some(format!("{id}{}", in_matrix?)).filter(|id| *id != reader.stem);
        let mut candidates = ids.iter().flat_map(|id| in_step(id).into_iter().chain([id.clone()]));
        let Some((id, found)) =
            candidates.find_map(|id| self.known.get(id.as_str()).copied().map(|found| (id, found)))
        else {
            let mut known = Vec::from_iter(self.known.keys().copied());
            known.sort_unstable();
            let meant = closest(&ids[0], known).map(|id| format!("did you mean `{id}`?"));
            return Err(Error::new(format!(
                "{}: `{key}` of {} names `{name}`, which is no case",
                shown(&reader.project.file),
                reader.id
            ))
            .hint(meant.unwrap_or("name a case of the same suite, or give another's whole id".into())));
        };
        if !self.tied.contains_key(&id) {
            let name = RelPath::try_from(found.below_root(&id).to_owned())?;
            let case = Case::new(found.project, found.suite, &found.root, &name, found.deck.clone());
            let case = Case { ties: self.ties_of(&case)?, stored: found.stored.clone(), ..case };
            self.tied.insert(id.clone(), case.into());
        }
        Ok(self.tied[&id].clone())
    }
}

pub fn cycle(chain: &[String], again: &str) -> Error {
    Error::new(format!("these cases need each other in a cycle: {} -> {again}", chain.join(" -> ")))
        .hint("take one `needs` or `same_as` out, or narrow the pattern that gives it")
}
