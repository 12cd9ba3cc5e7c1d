//! Which cases go into which shard, as a pure function of what every machine knows alike.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use bincode::{Decode, Encode};

const MOST_SHARDS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub struct Shard {
    /// From 1.
    pub number: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let parts =
            typed.split_once('/').and_then(|(number, count)| number.parse().ok().zip(count.parse().ok()));
        match parts {
            Some((number, count @ ..=MOST_SHARDS)) if (1..=count).contains(&number) => {
                Ok(Self { number, count })
            }
            _ => Err(format!(
                "write it as 2/4: a number from 1 to the count of shards, which is {MOST_SHARDS} at most"
            )),
        }
    }
}

impl Display for Shard {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}

/// A case with all its variants, since each machine chooses among those for itself.
#[derive(Clone, Default)]
pub struct Family {
    /// In milliseconds, which add up alike everywhere. None where no cost is recorded.
    pub cost: Option<u64>,
    pub is_committed: bool,
    /// The families whose runs it needs.
    pub needs: Vec<String>,
}

/// The shard of each family, from 0: the dearest first, each to the shard where it ends soonest.
///
/// Tied families stay together, unless they outweigh a shard. Then a shard runs for itself what its cases need.
/// What the commit does not hold comes last, so that one machine's own cases move no other.
pub fn split(families: &BTreeMap<String, Family>, count: usize) -> BTreeMap<&str, usize> {
    let mut known = Vec::from_iter(families.values().filter_map(|family| family.cost));
    known.sort_unstable();
    let usual = known.get(known.len() / 2).copied().unwrap_or(1);
    let cost = |name: &&str| u128::from(families[*name].cost.unwrap_or(usual).max(1));
    let (mut loads, mut runs) = (vec![0; count], vec![BTreeSet::new(); count]);
    let mut shards = BTreeMap::new();
    for is_committed in [true, false] {
        let groups =
            groups(families.iter().filter(|(_, family)| family.is_committed == is_committed).collect());
        let fair = groups.iter().flatten().map(cost).sum::<u128>().div_ceil(count as u128);
        let parts = groups.into_iter().flat_map(|group| {
            let size = if group.iter().map(cost).sum::<u128>() > fair { 1 } else { group.len() };
            Vec::from_iter(group.chunks(size).map(<[_]>::to_vec))
        });
        let mut parts = Vec::from_iter(parts.map(|part| (with_needed(&part, families), part)));
        parts.sort_by_cached_key(|(work, _)| Reverse(work.iter().map(cost).sum::<u128>()));
        for (work, part) in parts {
            let added = |shard: usize| work.difference(&runs[shard]).map(cost).sum::<u128>();
            let offers = (0..count).map(|shard| (shard, added(shard)));
            let best = offers.min_by_key(|(shard, added)| (*added > 0, loads[*shard] + added));
            let (shard, added) = best.expect("there is a shard");
            loads[shard] += added;
            runs[shard].extend(work);
            shards.extend(part.into_iter().map(|name| (name, shard)));
        }
    }
    shards
}

fn with_needed<'a>(names: &[&'a str], families: &'a BTreeMap<String, Family>) -> BTreeSet<&'a str> {
    let (mut all, mut next) = (BTreeSet::new(), names.to_vec());
    while let Some(name) = next.pop() {
        if let Some(family) = families.get(name).filter(|_| all.insert(name)) {
            next.extend(family.needs.iter().map(String::as_str));
        }
    }
    all
}

/// Those that are tied to each other, by their first names.
fn groups<'a>(families: BTreeMap<&'a String, &'a Family>) -> Vec<Vec<&'a str>> {
    let mut ties = BTreeMap::from_iter(families.keys().map(|name| (name.as_str(), Vec::new())));
    for (name, family) in &families {
        for needed in family.needs.iter().filter(|needed| families.contains_key(needed)) {
            ties.entry(name).or_default().push(needed.as_str());
            ties.entry(needed).or_default().push(name.as_str());
        }
    }
    let mut groups = Vec::new();
    while let Some((first, mut next)) = ties.pop_first() {
        let mut group = vec![first];
        while let Some(name) = next.pop() {
            if let Some(further) = ties.remove(name) {
                group.push(name);
                next.extend(further);
            }
        }
        groups.push(group);
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    fn committed(costs: &[Option<u64>]) -> BTreeMap<String, Family> {
        let family = |cost: &Option<u64>| Family { cost: *cost, is_committed: true, needs: Vec::new() };
        ('a'..).map(String::from).zip(costs.iter().map(family)).collect()
    }

    fn spelled(families: &BTreeMap<String, Family>, count: usize) -> String {
        let shards = split(families, count);
        let of =
            |shard| String::from_iter(shards.iter().filter(|(_, own)| **own == shard).map(|(name, _)| *name));
        Vec::from_iter((0..count).map(of)).join("|")
    }

    #[test]
    fn shards_cost_alike() {
        assert_eq!(spelled(&committed(&[None; 5]), 2), "ace|bd");
        assert_eq!(spelled(&committed(&[1, 1, 9, 3, 4].map(Some)), 2), "c|abde");
        assert_eq!(
            spelled(&committed(&[None, Some(50), Some(50), Some(1), None]), 2),
            "acd|be",
            "the median"
        );
        assert_eq!(spelled(&committed(&[Some(0); 2]), 3), "a|b|");
        assert_eq!(spelled(&committed(&[Some(u64::MAX); 3]), 2), "ac|b");
    }

    #[test]
    fn tied_cases_stay_together_and_local_ones_move_no_other() {
        let mut families = committed(&[None; 6]);
        for (name, needed) in [("f", "a"), ("c", "f"), ("b", "unselected")] {
            families.get_mut(name).unwrap().needs.push(needed.into());
        }
        assert_eq!(spelled(&families, 2), "acf|bde");
        families.insert("0".into(), Family { needs: vec!["b".into(), "a".into()], ..Family::default() });
        assert_eq!(spelled(&families, 2), "0acf|bde");
    }

    #[test]
    fn a_case_that_all_need_does_not_pull_them_into_one_shard() {
        let mut families = committed(&[1, 9, 9, 9, 9].map(Some));
        families.values_mut().skip(1).for_each(|family| family.needs.push("a".into()));
        assert_eq!(spelled(&families, 2), "ace|bd");
    }

    #[test]
    fn only_a_shard_that_exists_is_taken() {
        assert_eq!("2/4".parse(), Ok(Shard { number: 2, count: 4 }));
        for typed in ["0/4", "5/4", "1/0", "2", "/", "-1/4", "1/4/4", "1/99999", "1.5/4"] {
            assert!(typed.parse::<Shard>().is_err(), "{typed}");
        }
    }
}
