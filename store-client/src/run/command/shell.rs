//! The shell that runs a suite's commands, set up so that any failing step fails the command.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use super::script;
use crate::error::{Error, Result};

const JOBS: &str = include_str!("jobs.bash");

/// The program and its options. bash, since many a `sh` cannot see into a pipe.
static SHELL: LazyLock<Option<Vec<&str>>> = LazyLock::new(|| {
    let mut bash = vec!["bash", "+B", "-O", "expand_aliases"];
    // A script means what it means to this machine's `sh`, whose `echo` may read escapes.
    if succeeds(&["sh"], r#"[ "$(echo '\t')" != '\t' ]"#) {
        bash.extend(["-O", "xpg_echo"]);
    }
    [bash, vec!["sh"]].into_iter().find(|shell| succeeds(shell, "set -o pipefail"))
});

fn succeeds(shell: &[&str], script: &str) -> bool {
    let mut command = Command::new(shell[0]);
    command.args(&shell[1..]).args(["-c", script]).env_remove("BASH_ENV");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.status().is_ok_and(|status| status.success())
}

/// The program and the arguments that run `script`.
pub fn arguments(script: &str) -> Result<Vec<String>> {
    static KNOWN: Mutex<BTreeMap<String, Result<Vec<String>>>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry(script.to_owned()).or_insert_with(|| work_out(script)).clone()
}

fn work_out(script: &str) -> Result<Vec<String>> {
    let shell = SHELL.as_deref().ok_or_else(|| {
        Error::new("there is no shell here that notices a failure inside a pipe").hint("install bash")
    })?;
    let prelude = (shell[0] == "bash").then_some(JOBS);
    // On the script's first line, so that the shell's messages give the script's own line numbers.
    let load = r#"shopt -s inherit_errexit 2> /dev/null || :; eval "$1""#;
    let script = match (prelude, script::only_command(script).filter(|_| !script.ends_with('\\'))) {
        (None, _) => script::checked(script, false),
        (Some(_), None) => format!("{load}; shift; {}", script::checked(script, true)),
        // Loading takes as long as a small program does, and a program has no steps. `exit` keeps the shell there,
        // to say what killed it.
        (Some(_), Some(name)) => {
            format!(
                "if {{ declare -F -- {name} || alias -- {name}; }} &> /dev/null; then {load}; fi; shift; {script}\nexit"
            )
        }
    };
    let script = format!("set -eo pipefail; {script}");
    Ok(shell.iter().copied().chain(["-c", &script, "sh"]).chain(prelude).map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(script: &str) -> (Option<i32>, String) {
        let arguments = arguments(script).unwrap();
        let output = Command::new(&arguments[0]).args(&arguments[1..]).output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    }

    #[test]
    fn any_failing_step_fails_the_command() {
        for script in [
            "CRASH",
            "A=1 CRASH > /dev/null",
            "eval \"CRASH & wait\"",
            "CRASH | cat",
            "CRASH\ntrue",
            "CRASH; true",
            "(CRASH; true)",
            "x=$(CRASH; true)",
            "for n in 1 2; do CRASH; true; done",
            "f() { CRASH; true; }; f",
            "CRASH && true\ntrue",
            "cd . && CRASH && true; true",
            "true &&\n  CRASH &&\n  true\n# done\ntrue",
            "CRASH & wait",
            "CRASH & sleep 0.2; sleep 0.1 & wait; true",
            "CRASH & a=$!; true & wait $a $!",
            "(CRASH & wait)",
            "CRASH & sleep 0.3",
            "for n in 1 2; do\n  CRASH && true\n  true\ndone",
            "if true; then CRASH && true; true; fi",
            "{ CRASH && true; true; } | cat",
            "test -d . && CRASH && true\ntrue",
            "command CRASH && true\ntrue",
            "(CRASH; true) && true",
            "f() { CRASH; true; }; f && true",
            "CRASH && true # first; then\ntrue",
            "CRASH > /dev/null && true > /dev/null && true | cat\ntrue",
            "CRASH <<END && true\ntext\nEND\ntrue",
            "false || CRASH && true; true",
            "trap true EXIT; CRASH & sleep 0.3",
        ] {
            assert_eq!(run(&script.replace("CRASH", "sh -c 'exit 3'")).0, Some(3), "{script}");
        }
    }

    #[test]
    fn so_does_one_in_a_function_that_looks_like_a_program() {
        let arguments = arguments("solve --fast").unwrap();
        let mut command = Command::new(&arguments[0]);
        command.args(&arguments[1..]).env("BASH_FUNC_solve%%", "() { sh -c 'exit 3' & wait; }");
        assert_eq!(command.status().unwrap().code(), Some(3));
    }

    #[test]
    fn so_does_one_whose_status_the_shell_drops() {
        for script in [
            "echo \"a $(false)\"",
            "echo `false`; true",
            "export A=$(false; true); true",
            "cat <(false); true",
            "sh -c 'kill $$' & wait",
        ] {
            assert_ne!(run(script).0, Some(0), "{script}");
        }
    }

    #[test]
    fn a_script_that_handles_its_failures_means_what_it_did() {
        for (script, printed) in [
            ("false || true\necho a", "a\n"),
            ("[ -f /absent ] && echo old\necho a", "a\n"),
            ("if false && true; then\n  echo b\nfi\necho a", "a\n"),
            ("true && cat <<END\nx && y; z\nEND\necho a", "x && y; z\na\n"),
            ("true && echo 'x;\ny' \\; z \\\n  w\necho a", "x;\ny ; z w\na\n"),
            ("case x in x) true && echo b;; esac; echo a # c && d; e\necho f", "b\na\nf\n"),
            ("false & wait $! || true; wait; echo a", "a\n"),
            ("sleep 9 & kill $!; wait; echo a", "a\n"),
            ("set -u; true & (wait); wait; echo {a,b} $# $0", "{a,b} 0 sh\n"),
            ("true b && echo $_", "b\n"),
            ("for n in 1 2; do [ $n = 3 ] && echo b; done; echo a", "a\n"),
            ("[ a ] && [ '' ] && echo b; (( 0 && 1 )) && echo c; ! true && echo d; echo a", "a\n"),
            ("echo x | grep -q y && echo b; [[ a && '' ]] && echo c; echo a", "a\n"),
            ("false && echo b > /dev/null || echo a", "a\n"),
            ("false && echo b | cat && echo c || echo a", "a\n"),
            ("set +e; false && echo b && echo c; echo $? $(false)", "1\n"),
            ("f() { false && echo b; }; f || echo a", "a\n"),
            ("sleep 0.2 && echo b & echo a; wait", "a\nb\n"),
            ("echo $(false || echo a) $(grep -c x /dev/null) $(< /dev/null) $((1 + 1))", "a 0 2\n"),
            ("x=$(false) || echo a; echo \"$(false)b\" || true; [ -z \"$(false)\" ]", "a\nb\n"),
            ("trap 'echo b' EXIT; echo a", "a\nb\n"),
            ("echo a; exit 0; echo b", "a\n"),
        ] {
            assert_eq!(run(script), (Some(0), printed.to_owned()), "{script}");
        }
    }
}
