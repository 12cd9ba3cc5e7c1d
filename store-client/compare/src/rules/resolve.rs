//! Finds the rules that apply to a case, a file and a key.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use regex::bytes::RegexSet;

use super::compiled::{followed_by, line_patterns};
use super::{Compiled, Integers, KeyRules, Norm, Rule, RuleError, Scenarios, Sigma, split_address};
use basemint_model::conventions::is_position;
use basemint_model::limits::FINDINGS;
use basemint_model::{Key, ReadError, ReadRules, SLASH_IN_NAME, Source};

/// Runs a rule's `convert`. Only whoever may run the project's commands has one.
pub trait Converter: std::fmt::Debug + Send + Sync {
    /// What `command` prints of `source`, which is the file `name`.
    fn convert(&self, command: &str, name: &str, source: &Source) -> Result<Source, ReadError>;
}

/// An ordered list of rules. Those that name a `case` apply only after [`Rules::for_case`]. Clones share
/// what was compiled.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    all: Arc<[Compiled]>,
    /// The places in `all` of those that apply.
    active: Arc<[usize]>,
    keeps_all_findings: bool,
    converter: Option<Arc<dyn Converter>>,
    /// By file.
    left_out: Arc<BTreeMap<String, LeftOut>>,
}

/// What of a file another judge has.
#[derive(Debug, Default)]
pub(crate) struct LeftOut {
    pub is_whole: bool,
    /// The paths of the keys whose numbers may be any. All else about them counts.
    pub numbers: BTreeSet<String>,
    /// Those of the keys of which nothing does.
    pub keys: BTreeSet<String>,
    /// Some vary in length, so no rows of the file can be paired.
    pub has_lengths: bool,
}

impl LeftOut {
    pub fn holds(&self, key: &Key) -> bool {
        self.is_whole
            || self.has_lengths
            || self.numbers.contains(key.path())
            || self.keys.contains(key.path())
    }
}

impl Rules {
    pub fn new<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> Result<Self, RuleError> {
        let all: Arc<[_]> =
            (0..).zip(rules).map(|(rank, rule)| Compiled::new(rule, rank)).collect::<Result<_, _>>()?;
        // The patterns of any one file are fewer, and so compile too.
        selected_lines(all.iter())?;
        Ok(Self { all, ..Self::default() }.with_active(|rule| rule.rule.case.is_none()))
    }

    #[must_use]
    pub fn for_case(&self, id: &str) -> Self {
        self.with_active(|rule| rule.selects_case(id))
    }

    #[must_use]
    pub fn converting(self, converter: Option<Arc<dyn Converter>>) -> Self {
        Self { converter, ..self }
    }

    pub(crate) fn leaving(&self, left_out: Arc<BTreeMap<String, LeftOut>>) -> Self {
        Self { left_out, ..self.clone() }
    }

    /// Other rules for the same case.
    pub fn replaced<'a>(&self, rules: impl IntoIterator<Item = &'a Rule>) -> Result<Self, RuleError> {
        Ok(Self::new(rules)?.with_active(|_| true).converting(self.converter.clone()))
    }

    fn with_active(&self, applies: impl Fn(&Compiled) -> bool) -> Self {
        Self {
            active: self.all.iter().filter(|rule| applies(rule)).map(|rule| rule.rank).collect(),
            ..self.clone()
        }
    }

    /// With no tolerance, and no limit on findings, so that reports show all the noise there is.
    pub fn measuring(&self) -> Result<Self, RuleError> {
        let zero = Some(0.0);
        let exact = Rule {
            rtol: zero,
            atol: zero,
            floor: zero,
            range_rtol: zero,
            last_digit: zero,
            outlier_share: zero,
            norm: Some(Norm::None),
            integers: Some(Integers::Exact),
            pixel_threshold: zero,
            pixel_share: zero,
            ..Rule::default()
        };
        Ok(Self { keeps_all_findings: true, ..self.replaced([&exact].into_iter().chain(self.applying()))? })
    }

    /// These rules of one case, and then `more`.
    pub fn followed_by(&self, more: &[Rule]) -> Result<Self, RuleError> {
        self.replaced(self.applying().chain(more))
    }

    /// All of them, for any case.
    pub fn written(&self) -> impl Iterator<Item = &Rule> {
        self.all.iter().map(|compiled| &compiled.rule)
    }

    /// Those for this case.
    pub fn applying(&self) -> impl Iterator<Item = &Rule> {
        self.of_case().map(|compiled| &compiled.rule)
    }

    pub(crate) fn all(&self) -> &[Compiled] {
        &self.all
    }

    pub(crate) fn of_case(&self) -> impl Iterator<Item = &Compiled> {
        self.active.iter().map(|&rank| &self.all[rank])
    }

    pub(crate) fn metrics(&self) -> &[String] {
        self.of_case().find_map(|compiled| compiled.rule.metrics.as_deref()).unwrap_or_default()
    }

    pub(crate) fn scenarios(&self) -> Option<&Scenarios> {
        self.of_case().find_map(|compiled| compiled.rule.scenarios.as_ref())
    }

    /// The files that `metrics` and `scenarios` name, in order. [`crate::metrics::score`] judges them together.
    pub fn metric_files(&self) -> Vec<&str> {
        let mut files = Vec::new();
        for address in self.metrics().iter().chain(self.scenarios().map(|layout| &layout.at)) {
            files.extend(Some(split_address(address).0).filter(|file| !files.contains(file)));
        }
        files
    }

    pub fn holds_metrics(&self, name: &str) -> bool {
        self.metric_files().contains(&name)
    }

    /// Whether this file's own lines may carry tolerances.
    pub fn reads_tolerances_in(&self, name: &str) -> bool {
        self.of_file(name).find_map(|rule| rule.format.as_deref()) == Some("keyvalue")
    }

    /// The rules that set `min`, `max` or `finite`.
    pub fn bounds(&self) -> Vec<&Rule> {
        self.of_case().map(|compiled| &compiled.rule).filter(|rule| rule.is_bound()).collect()
    }

    fn of_file(&self, name: &str) -> impl Iterator<Item = &Rule> {
        self.of_case().filter(move |rule| rule.selects_file(name)).map(|compiled| &compiled.rule)
    }

    /// An ignored file is read only for a bound that selects it by `file`.
    pub(crate) fn bounds_reach(&self, name: &str) -> bool {
        let mut bounds = self.of_file(name).filter(|rule| rule.is_bound());
        bounds.any(|rule| rule.file.is_some() || !self.ignores_file(name))
    }

    /// Whether nothing in this file counts, not even that it exists.
    pub fn ignores_file(&self, name: &str) -> bool {
        if self.left_out.get(name).is_some_and(|part| part.is_whole) {
            return true;
        }
        // Ignoring one key decides nothing about the file; keeping one key keeps the file.
        let mut decisive = self.of_file(name).filter(|rule| !rule.names_key() || rule.ignore == Some(false));
        let keeps_a_member = || {
            basemint_formats::may_be_archive(name)
                && self.applying().any(|rule| rule.ignore == Some(false) && rule.file.is_some())
        };
        decisive.find_map(|rule| rule.ignore).unwrap_or(false)
            && !self.holds_metrics(name)
            && !keeps_a_member()
    }

    /// The `convert` commands that may run on these files.
    pub fn conversions<'r>(&'r self, files: &'r [&str]) -> impl Iterator<Item = &'r str> {
        let may_reach = |rule: &&Compiled| {
            files.iter().any(|file| rule.selects_file(file) || basemint_formats::may_be_archive(file))
        };
        self.of_case()
            .filter(|compiled| compiled.rule.convert.is_some())
            .filter(may_reach)
            .filter_map(|compiled| compiled.rule.convert.as_deref())
    }

    /// Whether a rule asks something of the file `part` that none asks of `whole`.
    pub(crate) fn sets_apart(&self, part: &str, whole: &str) -> bool {
        let unplaced = |rule: &Rule| Rule { file: None, ..rule.clone() };
        let mut own = self.of_case().filter(|rule| rule.selects_file(part) && !rule.selects_file(whole));
        own.any(|own| !self.of_file(whole).any(|shared| unplaced(shared) == unplaced(&own.rule)))
    }

    /// Whether this file passes where the baseline lacks it.
    pub fn allows_extra_file(&self, name: &str) -> bool {
        self.of_file(name).filter(|rule| !rule.names_key()).find_map(|rule| rule.allow_extra).unwrap_or(false)
    }

    pub(crate) fn for_file<'a>(&'a self, name: &'a str) -> FileRules<'a> {
        let rules = Vec::from_iter(self.of_case().filter(|rule| rule.selects_file(name)));
        let (mut by_name, mut with_wildcards) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for &rule in &rules {
            match rule.key.as_ref().map(|key| key.last_names()) {
                Some(Some(names)) => names.for_each(|name| by_name.entry(name).or_default().push(rule)),
                Some(None) => with_wildcards.push(rule),
                None => with_wildcards.extend(rule.rule.names_key().then_some(rule)),
            }
        }
        let keyless = Vec::from_iter(rules.iter().copied().filter(|rule| !rule.rule.names_key()));
        let mut read =
            keyless.iter().fold(ReadRules::default(), |read, later| followed_by(read, &later.read));
        read.selected_lines = selected_lines(rules.iter().copied()).unwrap_or_default();
        read.convert.take_if(|command| command.trim().is_empty());
        FileRules {
            name,
            converter: self.converter.as_deref(),
            read,
            general: KeyRules::merged(keyless.iter().map(|rule| &rule.settings)).into(),
            most_findings: if self.keeps_all_findings { usize::MAX } else { FINDINGS },
            merged: Mutex::default(),
            left_out: self.left_out.get(name),
            error_names: rules.iter().flat_map(|rule| error_names(&rule.settings)).collect(),
            reorders: rules.iter().any(|rule| rule.settings.takes_any_order()),
            interpolates: rules.iter().any(|rule| rule.settings.coordinate().is_some()),
            rules,
            keyless,
            by_name,
            with_wildcards,
        }
    }
}

/// A slash in `sigma` may part names, or belong to one.
fn error_names(rules: &KeyRules) -> Vec<String> {
    let Some(Sigma::Named(path)) = rules.sigma() else { return Vec::new() };
    vec![path.rsplit('/').next().unwrap_or(path).into(), path.replace('/', SLASH_IN_NAME)]
}

fn selected_lines<'r>(rules: impl Iterator<Item = &'r Compiled>) -> Result<Option<RegexSet>, RuleError> {
    let patterns =
        Vec::from_iter(BTreeSet::from_iter(rules.filter_map(|compiled| compiled.rule.line.clone())));
    (!patterns.is_empty()).then(|| line_patterns("line", &patterns)).transpose()
}

/// The rules that apply to one file.
pub(crate) struct FileRules<'a> {
    pub name: &'a str,
    pub read: ReadRules,
    pub converter: Option<&'a dyn Converter>,
    /// For the file as a whole, and for each key that no rule names.
    pub general: Arc<KeyRules>,
    pub most_findings: usize,
    /// For any key.
    pub interpolates: bool,
    pub reorders: bool,
    pub rules: Vec<&'a Compiled>,
    keyless: Vec<&'a Compiled>,
    pub left_out: Option<&'a LeftOut>,
    /// What a `sigma` names.
    error_names: BTreeSet<String>,
    /// So that a key is put only to the rules that may match it.
    by_name: HashMap<&'a str, Vec<&'a Compiled>>,
    with_wildcards: Vec<&'a Compiled>,
    /// By the ranks of the rules that name a key.
    merged: Mutex<HashMap<Vec<usize>, Arc<KeyRules>>>,
}

impl<'a> FileRules<'a> {
    /// The rules whose `key` and `line` match, in order.
    pub fn naming(&self, key: &Key) -> Vec<&'a Compiled> {
        let mut rules = Vec::new();
        if self.rules.len() == self.keyless.len() {
            return rules;
        }
        let former_names = self.read.naming.aliases.iter().filter_map(|(from, to)| key.renamed(to, from));
        for key in former_names.map(Cow::Owned).chain([Cow::Borrowed(key)]) {
            let paths = key.paths();
            let named = paths
                .iter()
                .flat_map(|path| path.split('/'))
                .filter_map(|name| self.by_name.get(name))
                .flatten();
            rules.extend(named.chain(&self.with_wildcards).copied().filter(|rule| rule.selects_key(&key)));
        }
        rules.sort_by_key(|rule| rule.rank);
        rules.dedup_by_key(|rule| rule.rank);
        rules
    }

    pub fn of(&self, key: &Key) -> Arc<KeyRules> {
        let mut named = self.naming(key);
        // In `elapsed 0.52 -75.3`, a rule that lets the first number go must not take the second with it.
        if let Some(label) = key.label().filter(|_| !named.is_empty()) {
            let is_inherited = |rule: &Compiled| {
                rule.key.as_ref().is_some_and(|pattern| pattern.matches(&label) && !pattern.is(key))
            };
            let own = self.merge(named.iter().copied().filter(|rule| !is_inherited(rule)).collect());
            let tightens =
                |rule: &Compiled| KeyRules::merged([&rule.settings, &own]).looser_than(&own).is_empty();
            named.retain(|rule| !is_inherited(rule) || tightens(rule));
        }
        const POSITION_RTOL: f64 = 1e-11;
        match self.merge(named) {
            rules
                if let Some(part) = self
                    .left_out
                    .filter(|part| part.numbers.contains(key.path()) || part.keys.contains(key.path())) =>
            {
                // Rows in any order pair by their values.
                rules.left_out(self.reorders || part.keys.contains(key.path()))
            }
            rules if key.is_attribute() && is_position(key.name()) && rules.judge.rtol.by_key().is_none() => {
                rules.with_rtol(rules.floats.rtol.min(POSITION_RTOL), "the limit for a position")
            }
            rules => rules,
        }
    }

    fn merge(&self, mut rules: Vec<&'a Compiled>) -> Arc<KeyRules> {
        if rules.is_empty() {
            return self.general.clone();
        }
        let mut known = self.merged.lock();
        let merged = known.entry(rules.iter().map(|rule| rule.rank).collect()).or_insert_with(|| {
            rules.extend(&self.keyless);
            rules.sort_by_key(|rule| rule.rank);
            KeyRules::merged(rules.iter().map(|rule| &rule.settings)).into()
        });
        merged.clone()
    }

    /// Whether the file's rows, points and dimensions may be any number.
    pub fn has_free_lengths(&self) -> bool {
        self.left_out.is_some_and(|part| part.has_lengths)
    }

    pub fn may_hold_errors(&self, key: &Key) -> bool {
        !self.error_names.is_empty() && key.path().split('/').any(|name| self.error_names.contains(name))
    }

    /// Where the errors of `key` are, if they judge it. `rules` are its own.
    pub fn sigma_of<'r>(&self, key: &Key, rules: &'r KeyRules) -> Option<Sigma<'r>> {
        let is_no_value = || {
            rules.ignores(key)
                || key.is_attribute()
                || error_names(rules).iter().any(|error| key.path().split('/').any(|name| name == error))
        };
        rules.sigma().filter(|_| !is_no_value())
    }

    pub fn has_sigma(&self) -> bool {
        self.any(|rules| rules.sigma().is_some())
    }

    /// Whether the settings of any one rule for the file meet `test`.
    pub fn any(&self, test: impl Fn(&KeyRules) -> bool) -> bool {
        self.rules.iter().any(|rule| test(&rule.settings))
    }

    pub fn ignores(&self, key: &Key) -> bool {
        self.of(key).ignores(key)
    }

    /// As [`Self::reshapes_rows`], but for `aliases` alone, which any variable may have.
    pub fn drops_rows(&self) -> bool {
        self.reshapes_rows() && (self.read.naming.aliases.is_empty() || !self.read.naming.ignored.is_empty())
    }

    /// Whether the rules merge, rename or drop some of a table's rows.
    pub fn reshapes_rows(&self) -> bool {
        self.general.align.drop_below.get().is_some_and(|least| least > 0.0)
            || !self.read.naming.changes_nothing()
    }
}
