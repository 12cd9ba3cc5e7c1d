//! All that differs between Linux and other Unix systems. Each of the two modules has the same items.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;
// The tests run only on Linux, where nothing else would compile it.
#[cfg(all(test, target_os = "linux"))]
#[allow(dead_code, unused_imports)]
mod portable;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
pub use system::{
    ADOPTS_ORPHANS, MAXRSS_UNIT, OPENER, adopt_orphans, environment_of, name_of, processes, program_path,
    running_program,
};

pub struct Process {
    pub id: i32,
    pub parent: i32,
    pub group: i32,
    /// Tells it from a later process with the same id.
    pub started: u64,
}

/// A series of steps may have a file open for each, which is more than the usual limit allows.
pub fn allow_more_files() {
    let limit = getrlimit(Resource::Nofile);
    // A limit that was set lower on purpose stays.
    if limit.current == Some(system::USUAL_OPEN_FILES) {
        let wanted = system::WANTED_OPEN_FILES.min(limit.maximum.unwrap_or(u64::MAX));
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Read;
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn both_modules_describe_a_process_alike() {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "echo; read line"]).env_clear().env("A", "b c").env("D", "e").process_group(0);
        let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        shell.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let (id, own) = (shell.id().cast_signed(), std::process::id().cast_signed());

        for (module, all, name, environment) in [
            ("linux", processes(), name_of(id), environment_of(id)),
            ("portable", portable::processes(), portable::name_of(id), portable::environment_of(id)),
        ] {
            let found = all.iter().find(|process| process.id == id).unwrap();
            assert_eq!((found.parent, found.group, name.as_deref()), (own, id, Some("sh")), "{module}");
            let environment = String::from_utf8(environment.unwrap()).unwrap();
            assert_eq!(Vec::from_iter(environment.split_terminator('\0')), ["A=b c", "D=e"], "{module}");
        }
        shell.wait().unwrap();
    }
}
