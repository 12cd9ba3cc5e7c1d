//! The reports on an archive's members, as one.

use super::{Difference, FileReport, Finding, Status, labelled};

impl FileReport {
    /// Each member's path starts with `path`. It keeps the `most` worst findings.
    pub(crate) fn of_members(path: &str, members: Vec<Self>, most: usize) -> Self {
        let mut all = Self { compared: members.is_empty(), ..Self::new(path, Status::Equivalent) };
        let is_only_failure = members.iter().filter(|member| !member.status.passes()).count() == 1;
        for mut member in members {
            let name = member.path[path.len()..].trim_start_matches('/');
            let one_sided = match member.status {
                Status::Missing => Some(Difference::Missing),
                Status::Extra => Some(Difference::Extra),
                _ => None,
            };
            all.keys.differing += u64::from(one_sided.is_some());
            member.findings.extend(one_sided.map(|difference| Finding::structural("", difference)));
            all.findings.extend(member.findings.into_iter().map(|finding| Finding {
                member: [name, &finding.member].join("/").trim_matches('/').into(),
                remark: finding.remark.filter(|_| is_only_failure),
                ..finding
            }));
            let rank = |status| {
                [Status::Different, Status::Missing, Status::Extra, Status::NotCompared, Status::Unreadable]
                    .iter()
                    .position(|own| *own == status)
            };
            if rank(member.status) > rank(all.status) {
                all.status = if member.cause.is_some() { member.status } else { Status::Different };
                all.cause = member.cause.map(|cause| labelled(name, &cause));
            }
            all.added.extend(member.added.iter().map(|key| labelled(name, key)));
            all.notes.extend(member.notes.iter().map(|note| labelled(name, note)));
            all.by_chance.extend(member.by_chance);
            all.keys += member.keys;
            all.compared |= member.compared;
            all.moved |= member.moved;
            all.omits_unmeasured |= member.omits_unmeasured;
            all.has_other_schema |= member.has_other_schema;
            all.omitted_findings += member.omitted_findings;
            all.passed_by_allowance += member.passed_by_allowance;
        }
        all.keep_worst(most);
        Self { compared: all.compared && all.cause.is_none(), ..all }
    }
}
