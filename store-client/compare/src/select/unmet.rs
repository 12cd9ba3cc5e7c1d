//! Refuses a file to which one of its settings cannot apply.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::rules::{FileRules, KeyRules};
use crate::stats::each_key;
use basemint_model::{Key, Node, ReadError, RowKind};

/// A setting that needs something of a file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ask {
    Ends,
    Order,
    Interpolate,
    FreeSign,
    LastDigit,
}

impl Ask {
    fn is_in(self, rules: &KeyRules) -> bool {
        match self {
            Self::Ends => rules.ends().is_some(),
            Self::Order => rules.takes_any_order(),
            Self::Interpolate => rules.coordinate().is_some(),
            Self::FreeSign => rules.free_sign().is_some(),
            Self::LastDigit => rules.floats.last_digit > 0.0,
        }
    }

    /// Whether any rule for the file sets it.
    pub fn may_be_in(self, rules: &FileRules) -> bool {
        rules.any(|settings| {
            self.is_in(settings) || (self == Self::LastDigit && settings.judge.last_digit.get() > Some(0.0))
        })
    }

    pub fn refusal(self, why: &str) -> ReadError {
        let setting = match self {
            Self::Ends => "`first` and `last`",
            Self::Order => "`order`",
            Self::Interpolate => "`interpolate`",
            Self::FreeSign => "`free_sign`",
            Self::LastDigit => "`last_digit`",
        };
        ReadError::new(format!("{setting} cannot apply, as {why}; give its rule another `file` or `key`"))
    }
}

/// The settings that have found something to apply to, in the course of one comparison.
#[derive(Default)]
pub(crate) struct Met([AtomicBool; 5]);

impl Met {
    pub fn note(&self, ask: Ask) {
        self.0[ask as usize].store(true, Relaxed);
    }

    /// For the settings that take both sides.
    pub fn require_all(&self, baseline: &Node, rules: &FileRules) -> Result<(), ReadError> {
        let asks = [Ask::Order, Ask::Interpolate, Ask::FreeSign].into_iter();
        asks.filter(|&ask| !self.0[ask as usize].load(Relaxed))
            .try_for_each(|ask| require_met(ask, baseline, rules))
    }
}

/// For a setting that had no effect on `node`. That is right only if its rules select nothing there.
pub(super) fn require_met(ask: Ask, node: &Node, rules: &FileRules) -> Result<(), ReadError> {
    let mut asking = ask.is_in(&rules.general).then(Key::default);
    if asking.is_none() && ask.may_be_in(rules) {
        each_key(&Key::default(), node, rules, &mut |key| {
            if asking.is_none() && ask.is_in(&rules.of(&key)) && !rules.ignores(&key) {
                asking = Some(key);
            }
        })?;
    }
    let Some(key) = asking else { return Ok(()) };
    let why = match (node, ask) {
        (Node::Bytes, _) => "no format reads this file".into(),
        (Node::Image(_), _) => "this file is an image".into(),
        (_, Ask::FreeSign) => "the rule selects no vector of two or more numbers".into(),
        (Node::Frame(_), _) if key != Key::default() => {
            "it takes whole rows, and its rule selects a part of them".into()
        }
        (_, Ask::Interpolate) => {
            let name = rules.of(&key).coordinate().unwrap_or_default().to_owned();
            format!("the rule selects no series of numbers named `{name}` that both sides have")
        }
        (_, Ask::Ends) if key == Key::default() => "no list or dimension is named as a time or a step".into(),
        _ => "the rule selects no list or array".into(),
    };
    Err(ask.refusal(&why).in_key(&key))
}

/// What shows in one side alone.
pub(super) fn require_suited(node: &Node, rules: &FileRules) -> Result<(), ReadError> {
    let is_text = matches!(node, Node::Frame(frame) if frame.kind == RowKind::Prose);
    let by_line = rules
        .rules
        .iter()
        .map(|compiled| &compiled.rule)
        .find(|rule| rule.line.is_some() && rule.file.is_some());
    if let Some(rule) = by_line.filter(|_| !is_text) {
        return Err(ReadError::new(format!(
            "`line` selects numbers in text, and this file is read otherwise; give {rule} a `key` instead, or set `format = \"text\"`"
        )));
    }
    if matches!(node, Node::Bytes) {
        Met::default().require_all(node, rules)?;
    }
    if rules.interpolates && rules.any(|settings| settings.judge.period.get() > Some(0.0)) {
        let mut wraps = None;
        let has_both = |key: &Key| {
            Some(rules.of(key))
                .is_some_and(|own| own.floats.period > 0.0 && own.coordinate().is_some() && !own.ignores(key))
        };
        each_key(&Key::default(), node, rules, &mut |key| {
            wraps = wraps.take().or(Some(key).filter(has_both))
        })?;
        wraps.map_or(Ok(()), |key| {
            Err(Ask::Interpolate.refusal("values with a `period` may wrap between two points").in_key(&key))
        })?;
    }
    if !Ask::LastDigit.may_be_in(rules) {
        return Ok(());
    }
    require_digits(&Key::default(), node, rules)
}

fn require_digits(key: &Key, node: &Node, rules: &FileRules) -> Result<(), ReadError> {
    let why = match node {
        Node::Group(group) | Node::Records(group) => {
            return group
                .members
                .iter()
                .try_for_each(|(name, member)| require_digits(&key.variable(name), member, rules));
        }
        Node::Array(array) if array.element.size().is_some() => "binary numbers have no printed digits",
        Node::Document(document) if !document.is_as_printed && !document.root().is_scalar() => {
            "this format's printed digits are not kept"
        }
        _ if rules.general.coordinate().is_some() => "interpolated numbers have no printed digits",
        _ => return Ok(()),
    };
    let mut asking = None;
    each_key(key, node, rules, &mut |key| {
        if asking.is_none()
            && !key.is_attribute()
            && Ask::LastDigit.is_in(&rules.of(&key))
            && !rules.ignores(&key)
        {
            asking = Some(key);
        }
    })?;
    asking.map_or(Ok(()), |key| Err(Ask::LastDigit.refusal(why).in_key(&key)))
}
