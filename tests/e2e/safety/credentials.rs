//! The trust boundary: where a credential may go, and where it must not.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Daemon, Mock, Reply, World, digest};

/// Introduces itself as `daemon` does, and answers all else with `otherwise`.
fn impostor(world: &World, daemon: &Daemon, otherwise: impl Fn() -> Reply + Send + 'static) -> Mock {
    let info = world.shell(&format!("curl -fsS {}/v1/info", daemon.url)).exits(0).stdout;
    Mock::start(
        move |request, _| if request.target == "/v1/info" { Reply::new(200, &info) } else { otherwise() },
    )
}

#[test]
fn a_write_without_a_valid_credential_is_refused_and_stores_nothing() {
    let world = World::project();
    let daemon = Daemon::start(&world);
    let (revoked, read_only) = (daemon.new_token("gone"), daemon.new_token("reader --read-only"));
    world.shell(&format!("basemintd token revoke gone --data-dir {}", daemon.data)).exits(0);
    world.run("put sim.sh").exits(0);
    for token in ["", "wrong", &revoked, &read_only] {
        let user = daemon.reader(&world).with("BASEMINT_TOKEN", token);
        for command in ["mint", "put sim.sh", "check-store", &format!("store copy ../store {}", daemon.url)] {
            user.run(command).exits(2).never_says(&revoked).never_says(&read_only);
        }
    }
    daemon.writer(&world).run("check-store").exits(0).says("token:runner");
    assert!(daemon.is_empty() && !world.has("cases"));
}

#[test]
fn a_project_that_is_not_the_tokens_is_refused() {
    let world = World::project();
    let daemon = Daemon::start(&world);
    daemon
        .writer(world.replace("basemint.toml", "[store]", "[store]\nproject = 'ocean'"))
        .run("mint")
        .exits(2)
        .says("ocean");
    assert!(daemon.is_empty());
}

#[test]
fn an_admin_token_works_from_inside_any_project_and_acts_for_it() {
    let world = World::project();
    let daemon =
        Daemon::start(world.replace("basemint.toml", "[store]", "[store]\nproject = 'ocean'").commit());
    let admin = daemon.reader(&world).with("BASEMINT_TOKEN", &daemon.new_token("root --admin"));
    for command in ["mint", "put sim.sh", "store scrub", "store gc --confirm"] {
        admin.run(command).exits(0);
    }
    for command in ["check-store", "store pin", &format!("store release {}", digest(world.read("sim.sh")))] {
        admin.run(command).exits(0).says("the account `ocean`");
    }
    assert_eq!(admin.run("store gc --json").exits(0).json()["trashed"]["blobs"], 1);
    assert!(!world.read("../daemon/claims.jsonl").contains("default"));
}

#[test]
fn a_store_that_only_the_project_names_gets_no_credential() {
    let world = World::project();
    let daemon = Daemon::start(&world);
    let (store, runner) =
        (impostor(&world, &daemon, || Reply::new(401, "")), Mock::start(|_, _| Reply::new(500, "")));
    daemon.writer(&world).run("login").exits(0);
    let job = world
        .replace("basemint.toml", "../store", &store.url)
        .with("BASEMINT_TOKEN", &daemon.token)
        .with("BASEMINT_OIDC_TOKEN", "a.b.c")
        .with("ACTIONS_ID_TOKEN_REQUEST_URL", &runner.url)
        .with("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "secret");
    for command in ["mint", "put sim.sh", "check-store", "store gc", &format!("get {}", digest(""))] {
        job.run(command).exits(2).says("BASEMINT_STORE");
    }
    assert!(!store.saw_a_credential() && runner.requests().is_empty());
    job.run(&format!("check-store --store {}", store.url)).exits(2);
    assert!(store.saw_a_credential());
}

#[test]
fn no_credential_crosses_a_redirect() {
    let world = World::project();
    let daemon = Daemon::start(&world);
    let target = Mock::start(|_, _| Reply::new(200, "moved"));
    let location = format!("Location: {}/elsewhere", target.url);
    let store = impostor(&world, &daemon, move || Reply::with_header(307, &location, ""));
    let user = daemon.writer(&world).with("BASEMINT_STORE", &store.url);
    user.run("put sim.sh").exits(2).says("redirect");
    assert_eq!(user.run(&format!("get {}", digest("moved"))).exits(0).stdout, "moved");
    assert!(!target.saw_a_credential());
}

#[test]
fn commands_and_files_never_hold_a_credential() {
    let world = World::project();
    let daemon = Daemon::start(&world);
    world
        .append("sim.sh", "env > \"$BASEMINT_OUTPUT_DIR/env.txt\"\n")
        .append("extract.sh", "env > env-of-extract.txt\n");
    let names = ["BASEMINT_OIDC_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "AWS_SECRET_ACCESS_KEY"];
    let job = names.iter().fold(daemon.writer(&world), |job, name| job.with(name, &daemon.token));
    job.run("mint -v").exits(0).never_says(&daemon.token);
    assert!(world.read("cases/a/output/latest/env-of-extract.txt").contains("BASEMINT_CASE=a"));
    world.shell(&format!("grep -rlF -e '{}' ..", daemon.token)).exits(1);
}

#[test]
fn login_saves_a_working_token_for_its_origin_alone() {
    let world = World::project();
    let daemon = Daemon::start(&world);
    let saved = world
        .replace("basemint.toml", "../store", &daemon.url)
        .root
        .join("home/.config/basemint/credentials.toml");
    world.shell(&format!("echo wrong | basemint login {}", daemon.url)).exits(2);
    assert!(!saved.exists());
    world
        .shell(&format!("printf '{}\\r\\n' | basemint login {}", daemon.token, daemon.url))
        .exits(0)
        .never_says(&daemon.token);
    assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    world.run("mint").exits(0);
    world.run(&format!("login --forget {}", daemon.url)).exits(0);
    world.run("check-store").exits(2).says("basemint login");
}

#[test]
fn private_reads_take_a_token() {
    let world = World::project();
    let daemon = Daemon::configured(&world, "daemon", "private_reads = true");
    daemon.writer(&world).run("mint").exits(0);
    daemon.reader(&world).run("sync").exits(2).says("needs a credential");
    daemon.reader(&world).with("BASEMINT_TOKEN", &daemon.new_token("lab --read-only")).run("replay").exits(0);
}

#[test]
fn a_private_certificate_is_trusted_only_once_it_is_named() {
    let world = World::project();
    for name in ["ours", "other"] {
        let subject = "-subj /CN=store -addext subjectAltName=IP:127.0.0.1";
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
        world
            .shell(&format!("openssl req -x509 {key} {subject} -keyout ../{name}.key -out ../{name}.pem"))
            .exits(0);
    }
    let daemon = Daemon::configured(&world, "daemon", "[tls]\ncert = 'ours.pem'\nkey = 'ours.key'");
    let user = daemon.writer(&world);
    user.run("check-store").exits(2).says("BASEMINT_CA_FILE");
    user.with("BASEMINT_CA_FILE", "../other.pem").run("check-store").exits(2).says("certificate");
    let plain = Daemon::configured(&world, "plain", "");
    for wrong_scheme in [daemon.url.replace("https", "http"), plain.url.replace("http", "https")] {
        user.with("BASEMINT_STORE", &wrong_scheme).run("check-store").exits(2).says("http:// or https://");
    }
    let trusting = user.with("BASEMINT_CA_FILE", "../ours.pem");
    trusting.run("mint").exits(0);
    trusting.run("replay").exits(0).says("transferred 2 blobs");
    for (name, operator, status) in [("doubting", &user, 2), ("mirror", &trusting, 0)] {
        let mirror = Daemon::configured(operator, name, &format!("mirror.url = '{}'", daemon.url));
        mirror.reader(&world.with("HOME", &world.beside(&format!("{name}-home")))).run("sync").exits(status);
    }
    trusting
        .with("BASEMINT_STORE", &daemon.url.replace("127.0.0.1", "localhost"))
        .run("check-store")
        .exits(2)
        .says("certificate");
}
