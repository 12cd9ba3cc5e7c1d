//! HTTPS, and certificates that change under a running daemon.

use std::fs;

use reqwest::{Certificate, Version};
use rustix::process::Signal;

use basemint_needs::needs;

use crate::harness::*;

const SETTINGS: &str = "tls = { cert = 'cert.pem', key = 'key.pem' }";

/// A certificate and its key.
fn issue() -> (String, String) {
    let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    (pair.cert.pem(), pair.signing_key.serialize_pem())
}

fn install(site: &Site, (cert, key): &(String, String)) {
    fs::write(site.file("cert.pem"), cert).unwrap();
    fs::write(site.file("key.pem"), key).unwrap();
}

fn trusting(cert: &str) -> reqwest::blocking::ClientBuilder {
    http_client().tls_certs_only([Certificate::from_pem(cert.as_bytes()).unwrap()])
}

#[needs("curl")]
#[test]
fn both_protocols_work_over_tls_and_plain_http_does_not() {
    let (site, pair) = (Site::new(), issue());
    install(&site, &pair);
    let mut command = site.serve_command("");
    command.current_dir(site.scratch.path()).args(["--tls-cert", "cert.pem", "--tls-key", "key.pem"]);
    let (daemon, token) = (site.spawn(command), site.token("ci"));
    for (seed, client, version, flag) in [
        (1, trusting(&pair.0).http1_only(), Version::HTTP_11, "--http1.1"),
        (2, trusting(&pair.0), Version::HTTP_2, "--http2"),
    ] {
        let (caller, blob) = (daemon.through(client), Blob::random(seed, MIB));
        assert_eq!(caller.request("GET", routes::HEALTH).send().unwrap().version(), version);
        caller.bearing(&token).store(&[&blob]);
        assert!(caller.serves(&blob));
        let url = format!("{}{}", daemon.url, blob.path());
        assert!(
            succeed(curl().args([flag, &url, "--cacert"]).arg(site.file("cert.pem"))).stdout == blob.bytes
        );
    }
    assert!(!Raw::sending(&daemon, "GET /healthz HTTP/1.1\r\n\r\n").rest().starts_with(b"HTTP"));
}

#[test]
fn a_renewed_certificate_is_taken_up_but_half_a_renewal_is_not() {
    let (site, old, new, newest) = (Site::new(), issue(), issue(), issue());
    install(&site, &old);
    let daemon = site.serve(SETTINGS);
    let presents = |cert: &str| daemon.through(trusting(cert)).try_call("GET", routes::HEALTH, b"").is_ok();
    let connected = daemon.through(trusting(&old.0));
    assert_eq!(connected.get(routes::HEALTH).status, 200);

    install(&site, &(new.0.clone(), old.1.clone()));
    daemon.signal(Signal::HUP);
    daemon.await_log("the old one stays");
    assert!(presents(&old.0) && !presents(&new.0));

    install(&site, &new);
    daemon.signal(Signal::HUP);
    daemon.await_log("reloaded the certificate");
    assert!(presents(&new.0) && !presents(&old.0));
    assert_eq!(connected.get(routes::HEALTH).status, 200);

    install(&site, &newest);
    eventually("the files were reread without a signal", || daemon.log().matches("reloaded").count() == 2);
    assert!(presents(&newest.0));
}

#[test]
fn unusable_files_stop_the_start_and_no_key_is_quoted() {
    let (site, (cert, key), other) = (Site::new(), issue(), issue());
    for (files, cause) in [
        ((key.clone(), cert.clone()), "holds no PEM certificate"),
        ((cert.clone(), cert.clone()), "holds no unencrypted PEM private key"),
        ((other.0, key.clone()), "is not a usable key"),
    ] {
        install(&site, &files);
        let message = site.refusal(SETTINGS);
        assert!(message.contains(cause) && !message.contains(key.lines().nth(1).unwrap()), "{message}");
    }
}
