//! Where `execute` runs: `scheduler`, `resources`, and the commands of a queue that is not Slurm.

use std::num::NonZeroU32;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

/// Flags of `sbatch` with which it would submit no job or several, or one that could not be followed.
const REFUSED: [(&str, &str); 11] = [
    ("--array", "-a"),
    ("--chdir", "-D"),
    ("--clusters", "-M"),
    ("--error", "-e"),
    ("--job-name", "-J"),
    ("--output", "-o"),
    ("--quiet", "-Q"),
    ("--wait", "-W"),
    ("--test-only", ""),
    ("--uid", ""),
    ("--wrap", ""),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(!try_from, rename_all = "lowercase")]
pub enum Scheduler {
    #[default]
    Local,
    Slurm,
    // The suite's `submit` and `cancel`.
    Commands,
}

impl FromStr for Scheduler {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "local" => Ok(Self::Local),
            "slurm" => Ok(Self::Slurm),
            "commands" => Ok(Self::Commands),
            _ => Err(format!(
                "unknown scheduler `{name}`: it is `local`, `slurm`, or `commands` for a suite's `submit` and `cancel`"
            )),
        }
    }
}

impl TryFrom<String> for Scheduler {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct QueueCommands {
    pub submit: String,
    pub cancel: String,
    pub list_jobs: Option<String>,
}

impl QueueCommands {
    pub(super) fn of([submit, cancel, list_jobs]: [Option<String>; 3]) -> Result<Option<Self>, String> {
        let keys = [("submit", &submit), ("cancel", &cancel), ("list_jobs", &list_jobs)];
        if let Some((key, _)) =
            keys.iter().find(|(_, text)| text.as_ref().is_some_and(|text| text.trim().is_empty()))
        {
            return Err(format!("`{key}` is empty; fill it in, or leave it out"));
        }
        match (submit, cancel, list_jobs) {
            (Some(submit), Some(cancel), list_jobs) => Ok(Some(Self { submit, cancel, list_jobs })),
            (None, None, None) => Ok(None),
            _ => Err("a queue takes both `submit` and `cancel`; add the one that is missing".into()),
        }
    }
}

/// What a job asks of its scheduler.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Resources {
    /// How many tasks: a number, or a variable of `matrix` or `env` such as `"$NP"`.
    ///
    /// Commands get it as `BASEMINT_TASKS`, with or without a scheduler.
    #[schemars(extend("default" = 1))]
    pub tasks: Option<Tasks>,
    /// The scheduler's time limit.
    ///
    /// It names its unit, or is `"HH:MM:SS"` or `"D-HH:MM:SS"`.
    #[schemars(extend("examples" = ["30m"]))]
    pub time: Option<TimeLimit>,
    /// The partition that runs the job.
    pub partition: Option<String>,
    /// More flags of `sbatch`, each with its value.
    ///
    /// No shell reads them. Those that name the job or its files, or change how it is submitted, are refused:
    /// `--job-name`, `--output`, `--array`, `--wait` and the like. For `--clusters`, set `SLURM_CLUSTERS`.
    #[schemars(extend("examples" = [["--mem=2G"]]))]
    pub flags: Vec<String>,
}

impl Resources {
    /// These, with the keys that `nearer` sets in their place, and its flags after their own.
    #[must_use]
    pub fn under(self, nearer: &Self) -> Self {
        Self {
            tasks: nearer.tasks.clone().or(self.tasks),
            time: nearer.time.or(self.time),
            partition: nearer.partition.clone().or(self.partition),
            flags: [&self.flags[..], &nearer.flags].concat(),
        }
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        let is_bad = |text: &String| text.trim().is_empty() || text.contains(char::is_control);
        match self.partition.iter().chain(&self.flags).any(is_bad) {
            true => Err("`partition` and each of `flags` in `resources` must be one line of text".into()),
            false => Ok(()),
        }
    }

    /// Each flag reaches `sbatch` as one argument.
    pub fn validate_for_slurm(&self) -> Result<(), String> {
        for flag in &self.flags {
            let name = flag.split('=').next().unwrap_or_default();
            if !name.starts_with('-') || name.trim_matches('-').is_empty() || name.contains(' ') {
                return Err(format!(
                    "`{flag}` in `flags` is not one flag of sbatch; write each with its value, as in \"--mem=2G\""
                ));
            }
            // sbatch takes a long flag by its first letters too.
            let is_it = |(long, short): &&(&str, &str)| {
                name.starts_with("--") && long.starts_with(name)
                    || !short.is_empty() && name.starts_with(short)
            };
            if let Some((long, _)) = REFUSED.iter().find(is_it) {
                return Err(format!(
                    "`flags` cannot hold {long}, with which basemint would lose track of the job"
                ));
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Tasks {
    Count(NonZeroU32),
    /// Of the case's `env` or `matrix`.
    Variable(String),
}

impl TryFrom<toml::Value> for Tasks {
    type Error = &'static str;

    fn try_from(written: toml::Value) -> Result<Self, Self::Error> {
        let tasks = match written {
            toml::Value::Integer(count) => count.try_into().ok().and_then(NonZeroU32::new).map(Self::Count),
            toml::Value::String(text) => match text.strip_prefix('$') {
                Some(name) => Some(Self::Variable(name.trim_matches(['{', '}']).into())),
                None => text.parse().ok().map(Self::Count),
            },
            _ => None,
        };
        tasks.ok_or(
            "`tasks` must be a whole number above zero, or a variable of `matrix` or `env`, as in \"$NP\"",
        )
    }
}

/// In seconds. A bare number is refused, since it is minutes to Slurm, and seconds to `timeout`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct TimeLimit(pub u64);

impl TimeLimit {
    /// `HH:MM:SS`, which every scheduler reads alike.
    pub fn as_clock(self) -> String {
        format!("{:02}:{:02}:{:02}", self.0 / 3600, self.0 / 60 % 60, self.0 % 60)
    }

    fn of_clock(text: &str) -> Option<u64> {
        let (days, clock) = text.split_once('-').unwrap_or(("0", text));
        let parts =
            [days].into_iter().chain(clock.split(':')).map(|part| part.parse::<u32>().ok().map(u64::from));
        let [days, hours, minutes, seconds] = parts.collect::<Option<Vec<_>>>()?[..] else { return None };
        Some(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
    }

    fn of_words(text: &str) -> Option<u64> {
        let span: jiff::Span = text.parse().ok()?;
        let seconds = span.total((jiff::Unit::Second, jiff::SpanRelativeTo::days_are_24_hours())).ok()?;
        Some(seconds.ceil() as u64)
    }
}

impl TryFrom<toml::Value> for TimeLimit {
    type Error = &'static str;

    fn try_from(written: toml::Value) -> Result<Self, Self::Error> {
        // Unquoted, 01:30:00 is one of TOML's own times.
        let text = written
            .as_str()
            .map(|text| text.trim().to_owned())
            .or(written.as_datetime().map(ToString::to_string));
        let seconds = text
            .and_then(|text| if text.contains(':') { Self::of_clock(&text) } else { Self::of_words(&text) });
        seconds.filter(|seconds| *seconds > 0).map(Self).ok_or(
            "`time` must be above zero, and name its unit, as in \"30m\" or \"2d\", or be \"HH:MM:SS\" or \"D-HH:MM:SS\"",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_as_people_type_it_unless_it_could_mean_two_things() {
        for (typed, clock) in [
            ("'30m'", Some("00:30:00")),
            ("'1h 30m'", Some("01:30:00")),
            ("'2 days'", Some("48:00:00")),
            ("'0:05:00'", Some("00:05:00")),
            ("01:30:00", Some("01:30:00")),
            ("'1-12:00:30'", Some("36:00:30")),
            ("30", None),
            ("'30'", None),
            ("'10:00'", None),
            ("'-5m'", None),
            ("'00:00:00'", None),
        ] {
            let read = toml::from_str::<Resources>(&format!("time = {typed}")).ok();
            assert_eq!(read.and_then(|read| read.time).map(TimeLimit::as_clock).as_deref(), clock, "{typed}");
        }
    }

    #[test]
    fn flags_of_sbatch() {
        let takes = |flag: &str| {
            Resources { flags: vec![flag.into()], ..Resources::default() }.validate_for_slurm().is_ok()
        };
        for flag in
            ["--mem=2G", "-N2", "--exclusive", "--comment=a b; $(c)", "--wait-all-nodes=1", "--export=NONE"]
        {
            assert!(takes(flag), "{flag}");
        }
        for flag in
            ["2G", "--mem 2G", "-N 2", "--", "-", "--wait", "--arr=1-3", "-a1-3", "-Jname", "--wrap=true"]
        {
            assert!(!takes(flag), "{flag}");
        }
    }
}
