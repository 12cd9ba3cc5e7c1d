//! What `init --ci` writes, run as each service's runner would run it.

mod github;
mod gitlab;
mod init;

use crate::stores::oidc::{Service, service_with_rule};
use crate::support::{World, program};

const PACKAGE: &str = "https://wheels.example.org/basemint-1-py3-none-any.whl";
/// The hosted repository, from the folder that holds the project.
const ORIGIN: &str = "lab/heat.git";
/// The id of the one person whom GitHub's rule lets mint.
const MAINTAINER: &str = "1001";

/// A project with workflows and no baseline, pushed as `main` and `change`. Its daemon has the rule that
/// `init` printed.
fn hosted(name: &str) -> Service {
    let service = service_with_rule(300, |world, issuer, store| {
        let next = &world
            .run(&format!("init --ci {name} --store {store}/ --package {PACKAGE} --json"))
            .exits(0)
            .json()["next"];
        let rule = next.as_array().unwrap().last().unwrap()["text"].as_str().unwrap();
        let words = [
            (rule.split('"').nth(1).unwrap(), issuer),
            ("REPOSITORY_ID", "42"),
            ("PROJECT_ID", "42"),
            ("OWNER_ID", "7"),
            ("USER_ID", MAINTAINER),
            ("ACCOUNT", "heat"),
        ];
        words.iter().fold(rule.to_owned(), |rule, (word, value)| rule.replace(word, value))
    });
    let world = &service.world;
    let no_credential = "test -z \"$ACTIONS_ID_TOKEN_REQUEST_URL$BASEMINT_PUSH_TOKEN\"\n";
    world.append("sim.sh", no_credential).commit();
    world.shell(&format!("git init -q --bare ../{ORIGIN} && git remote add origin ../{ORIGIN}")).exits(0);
    world.shell("git checkout -q -b change && git push -q origin main change").exits(0);
    service
}

/// A new machine, in the empty folder `checkout` of `folder`. It has no basemint until `installer` is run with
/// `arguments` and the package.
fn runner(world: &World, folder: &str, installer: &str, arguments: &str) -> World {
    let install = format!(
        "#!/bin/sh\ntest \"$*\" = '{arguments} {PACKAGE}' && ln -s '{}' '{folder}/bin/'\n",
        program("basemint").display()
    );
    world.with("SCRIPT", &install).with("FOLDER", folder).with("NAME", installer)
        .shell(r#"mkdir -p "$FOLDER/bin" "$FOLDER/checkout" && cd "$FOLDER/bin" && printf %s "$SCRIPT" > "$NAME" && chmod +x "$NAME""#)
        .exits(0);
    let usual = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>();
    let usual = usual.into_iter().filter(|folder| !folder.join("basemint").exists());
    let path = std::env::join_paths([format!("{folder}/bin").into()].into_iter().chain(usual)).unwrap();
    let mut runner = world
        .with("PATH", path.to_str().unwrap())
        .with("HOME", &format!("{folder}/home"))
        .with("TMPDIR", folder)
        .with("CI", "true");
    runner.dir = format!("{folder}/checkout").into();
    runner
}
