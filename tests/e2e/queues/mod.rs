//! Executions that a scheduler runs.

mod commands;
mod own_jobs;
mod picking_up;
mod slurm;

use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Output, World, eventually, program};

/// Notes its start in `../runs`, and goes on once there is no `../hold-CASE`.
const SIM: &str = r#"
beside="$BASEMINT_PROJECT_DIR/.."
echo "$BASEMINT_CASE" >> "$beside/runs"
while [ -e "$beside/hold-$BASEMINT_CASE" ]; do sleep 0.1; done
cp -R "$BASEMINT_PROJECT_DIR/model/." "$BASEMINT_OUTPUT_DIR"
"#;

/// The cases `a` and `b`, minted on this machine, and then given `settings`.
fn minted(settings: &str) -> World {
    let world = World::plain();
    world
        .replace("basemint.toml", "\"sh sim.sh\"", r#"'sh "$BASEMINT_PROJECT_DIR/sim.sh"'"#)
        .write("sim.sh", SIM);
    world.append("basemint.toml", "[suite.case.b]\n").run("mint").exits(0);
    world.set(settings).write("../runs", "").commit();
    world
}

/// The cases that have been started, sorted.
fn runs(world: &World) -> String {
    let mut runs = Vec::from_iter(world.read("../runs").lines().map(str::to_owned));
    runs.sort();
    runs.join(" ")
}

/// Puts `script` in front of the real `program`, which it finds in `$REAL`.
fn wrapping(world: &World, program: &str, script: &str) -> World {
    let real = world.shell(&format!("command -v {program}")).exits(0).stdout;
    world.write(&format!("../bin/{program}"), format!("#!/bin/sh\nREAL={real}{script}\n"));
    world.shell("chmod +x ../bin/*").exits(0);
    world.with("PATH", &format!("{}:{}", world.beside("bin"), std::env::var("PATH").unwrap()))
}

/// A basemint that runs while the test goes on.
struct Started(Child, World);

impl Started {
    fn new(world: &World, args: &str) -> Self {
        // A signal that the test's own parent ignores would stay ignored. A handler is not inherited.
        for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGHUP] {
            signal_hook::flag::register_conditional_default(signal, std::sync::Arc::new(true.into()))
                .unwrap();
        }
        let printed = std::fs::File::create(world.beside("printed")).unwrap();
        let mut command = world.command(program("basemint"));
        command
            .args(args.split_whitespace())
            .stdout(printed.try_clone().unwrap())
            .stderr(Stdio::from(printed));
        Self(command.spawn().unwrap(), world.clone())
    }

    #[track_caller]
    fn prints(&self, text: &str) {
        eventually(&format!("it prints {text:?}"), || self.1.read("../printed").contains(text));
    }

    fn signal(self, signal: Signal) -> Output {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
        self.ends()
    }

    fn ends(mut self) -> Output {
        eventually("it ends", || self.0.try_wait().unwrap().is_some());
        let code = self.0.wait().unwrap().code();
        let mut output = self.1.shell("cat ../printed");
        output.code = code;
        output
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
