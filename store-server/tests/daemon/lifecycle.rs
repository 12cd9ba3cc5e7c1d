//! Starting and stopping, by hand and under systemd.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    os::{fd::OwnedFd, unix::net::UnixDatagram},
    path::Path,
    process::Command,
};

use rustix::process::Signal;

use basemint_needs::needs;

use crate::harness::*;

#[test]
fn a_second_daemon_is_refused_and_disturbs_nothing() {
    let (site, blob) = (Site::new(), Blob::random(1, 3 * MIB));
    let (first, token) = (site.serve(""), site.token("ci"));
    let mut upload = Raw::put(&first, &token, &blob, 2 * MIB);
    eventually("the upload was staged", || site.count("staging") == 1);
    assert!(site.refusal("").contains("another basemintd is serving"));
    upload.send(&blob.bytes[2 * MIB..]);
    assert_eq!(upload.status(), 201);
}

#[test]
fn what_stops_a_start_is_named_and_nothing_is_written() {
    let site = Site::new();
    assert!(site.refusal("readonly = true").contains("did you mean `read_only`?"));
    assert!(site.refusal("tls = { cert = 'no.pem', key = 'no.key' }").contains("no.pem"));
    assert!(!site.data.exists());

    fs::create_dir_all(site.data.join("staging")).unwrap();
    fs::write(site.data.join("staging/thesis.tex"), "mine").unwrap();
    assert!(site.refusal("").contains("has no FORMAT file"));
    fs::write(site.data.join("FORMAT"), "basemintd 2\n").unwrap();
    assert!(site.refusal("").contains("knows only \"basemintd 1\""));
    assert_eq!(site.count(""), 2);

    let site = Site::new();
    site.serve("").stop();
    fs::remove_file(site.data.join("claims.jsonl")).unwrap();
    assert!(site.refusal("").contains("claims.jsonl` is missing"));
}

#[test]
fn sigterm_lets_transfers_in_flight_finish() {
    let (site, up, down) = (Site::new(), Blob::random(1, 3 * MIB), Blob::random(2, 12 * MIB));
    let (mut daemon, token) = (site.serve(""), site.token("ci"));
    daemon.bearing(&token).store(&[&down]);
    let (mut upload, mut download) = (Raw::put(&daemon, &token, &up, 2 * MIB), Raw::get(&daemon, &down));
    let mut idle = Raw::connect(&daemon);
    assert_eq!(download.status(), 200);
    eventually("the upload was staged", || site.count("staging") == 1);

    daemon.signal(Signal::TERM);
    eventually("new connections were refused", || TcpStream::connect(daemon.address()).is_err());
    assert_eq!(idle.rest(), b"");
    upload.send(&up.bytes[2 * MIB..]);
    assert_eq!(upload.status(), 201);
    assert!(download.rest() == down.bytes);
    assert!(daemon.wait().success() && !daemon.log().contains("unfinished"));
    assert!(site.serve("").serves(&up));
}

#[test]
fn a_stalled_client_cannot_hold_up_a_shutdown() {
    let (site, blob) = (Site::new(), Blob::random(1, 3 * MIB));
    let daemon = site.serve("limits.shutdown_timeout = '100ms'\nlimits.progress_timeout = '1h'");
    let _stalled = Raw::put(&daemon, &site.token("ci"), &blob, 2 * MIB);
    eventually("the upload was staged", || site.count("staging") == 1);
    daemon.stop();
    assert!(!site.serve("").serves(&blob));
}

#[test]
fn it_takes_systemds_socket_and_says_when_it_is_ready_and_stopping() {
    let site = Site::new();
    let (listener, notices) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UnixDatagram::bind(site.file("notify")).unwrap());
    let address = listener.local_addr().unwrap().to_string();
    notices.set_read_timeout(Some(PATIENCE)).unwrap();
    let notice = || {
        let mut text = [0; 64];
        let length = notices.recv(&mut text).unwrap();
        String::from_utf8_lossy(&text[..length]).trim().to_owned()
    };
    let mut early =
        Raw::sending(&Caller::new(&format!("http://{address}")), "GET /healthz HTTP/1.1\r\nhost: t\r\n\r\n");
    let mut command = Command::new("sh");
    command.args(["-c", r#"LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 0</dev/null"#, "sh", BINARY]);
    command.args(site.serve_command("").get_args()).env("NOTIFY_SOCKET", site.file("notify"));
    command.stdin(OwnedFd::from(listener));
    let daemon = site.spawn(command);

    assert_eq!((notice().as_str(), daemon.address(), early.status()), ("READY=1", &*address, 200));
    daemon.signal(Signal::HUP);
    assert_eq!(daemon.get(routes::HEALTH).status, 200);
    daemon.stop();
    assert_eq!(notice(), "STOPPING=1");
}

#[needs("systemd-analyze")]
#[test]
fn the_units_are_valid_and_hardened() {
    let site = Site::new();
    let units = ["basemintd.service", "basemintd.socket"].map(|name| {
        let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../systemd").join(name));
        // `verify` wants the program to exist.
        fs::write(site.file(name), text.unwrap().replace("/usr/local/bin/basemintd", BINARY)).unwrap();
        site.file(name)
    });
    let verified = succeed(Command::new("systemd-analyze").arg("verify").args(&units));
    assert!(!String::from_utf8_lossy(&verified.stderr).contains("basemintd."), "{verified:?}");
    // The threshold is in tenths.
    succeed(
        Command::new("systemd-analyze").args(["security", "--offline=true", "--threshold=20"]).arg(&units[0]),
    );
}

#[test]
fn a_daemon_whose_ledger_was_replaced_acknowledges_and_collects_nothing() {
    for restore in ["rm claims.jsonl", "cp claims.jsonl copy; mv copy claims.jsonl", ": > claims.jsonl"] {
        let (site, daemon, admin) = serving("retention.grace = '0s'");
        let [before, after] = ["before", "after"].map(Blob::of);
        admin.store(&[&before]);
        succeed(Command::new("sh").args(["-c", restore]).current_dir(&site.data));
        for (method, path, body) in [
            ("PUT", after.path(), &after.bytes[..]),
            ("PUT", before.path(), &before.bytes),
            ("POST", routes::GC.into(), b"{}"),
        ] {
            assert_eq!(
                admin.try_call(method, &path, body).unwrap().refusal(),
                "503 unavailable",
                "{restore}: {path}"
            );
        }
        assert!(daemon.serves(&before));
    }
}
