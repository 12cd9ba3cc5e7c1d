//! Every guarded route against every kind of bad credential.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::harness::*;

struct Guarded {
    method: &'static str,
    path: String,
    body: Vec<u8>,
    needs: Role,
}

/// Requests that would change the store, or reveal its digests, if they were let through.
fn guarded(stored: &Blob, new: &Blob) -> Vec<Guarded> {
    let list = json!({"digests": [stored.digest]}).to_string().into_bytes();
    [
        ("PUT", &*new.path(), new.bytes.clone(), Role::Write),
        ("PUT", &stored.path(), stored.bytes.clone(), Role::Write),
        ("POST", routes::UPLOAD, upload_body(new.pieces()), Role::Write),
        ("POST", routes::UPLOAD, upload_body([new.piece(0..1)]), Role::Write),
        ("POST", routes::UNFINISHED, list.clone(), Role::Write),
        ("GET", routes::WHOAMI, vec![], Role::Write),
        ("POST", routes::CONFIRM, list.clone(), Role::Write),
        ("POST", routes::PIN, list.clone(), Role::Write),
        ("POST", routes::RELEASE, list.clone(), Role::Write),
        ("POST", routes::RETIRE, br#"{"repository":"unknown"}"#.into(), Role::Write),
        ("POST", routes::GC, br#"{"confirm":true,"empty_trash":true}"#.into(), Role::Admin),
        ("POST", routes::SCRUB, vec![], Role::Admin),
        ("GET", routes::SCRUB, vec![], Role::Admin),
        ("GET", routes::BLOBS, vec![], Role::Read),
        ("GET", routes::STATUS, vec![], Role::Read),
        ("POST", routes::LOOKUP, list, Role::Read),
    ]
    .map(|(method, path, body, needs)| Guarded { method, path: path.into(), body, needs })
    .into()
}

fn snapshot(site: &Site) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let truth = files_in(&site.data).into_iter().filter(|path| !path.starts_with(site.data.join("index")));
    truth.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn basic(token: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("anyone:{token}")))
}

#[test]
fn no_bad_credential_opens_any_route_or_changes_anything() {
    let site = Site::new();
    let [stored, unwanted, new] = ["stored", "unwanted", "new"].map(Blob::of);
    let daemon = site.serve("");
    let good = site.token("root --admin --project heat");
    let [expired, revoked, replaced] =
        ["expired --admin --expires 0s", "revoked --admin", "replaced --admin"]
            .map(|words| site.token(words));
    let [reader, writer] =
        ["reader --read-only --project heat", "writer --project heat"].map(|words| site.token(words));
    let stranger = site.token("stranger --project ocean");
    let foreign = Site::new().token("root --admin --project heat");
    daemon.bearing(&good).store(&[&stored, &unwanted]);
    daemon.bearing(&good).release(&[&unwanted]);
    assert_eq!(daemon.bearing(&revoked).get(routes::WHOAMI).status, 200);
    succeed(&mut site.command("token revoke revoked"));
    succeed(&mut site.command("token revoke replaced"));
    site.token("replaced --admin");
    let file: serde_json::Value =
        serde_json::from_slice(&fs::read(site.data.join("tokens/root")).unwrap()).unwrap();
    let before = snapshot(&site);

    let unknown = [
        ("none", (*daemon).clone()),
        ("empty", daemon.with("authorization", "")),
        ("only a scheme", daemon.with("authorization", "Bearer")),
        ("no scheme", daemon.with("authorization", &good)),
        ("another scheme", daemon.with("authorization", &format!("Token {good}"))),
        ("in a cookie", daemon.with("cookie", &format!("token={good}"))),
        ("nonsense", daemon.bearing("nonsense")),
        ("no secret", daemon.bearing("bmt_root_")),
        ("cut short", daemon.bearing(&good[..good.len() - 1])),
        ("lengthened", daemon.bearing(&format!("{good}0"))),
        ("the stored hash", daemon.bearing(&format!("bmt_root_{}", file["sha256"].as_str().unwrap()))),
        ("another's secret", daemon.bearing(&reader.replace("reader", "root"))),
        ("a path for a name", daemon.bearing(&good.replace("root", "../tokens/root"))),
        ("another store's", daemon.bearing(&foreign)),
        ("expired", daemon.bearing(&expired)),
        ("revoked", daemon.bearing(&revoked)),
        ("revoked, and its name reused", daemon.bearing(&replaced)),
        ("an unsigned JWT", daemon.bearing("eyJhbGciOiJub25lIn0.e30.")),
    ];
    for Guarded { method, path, body, needs } in guarded(&stored, &new) {
        let refusal = |caller: &Caller| caller.call(method, &path, &body).refusal();
        for (kind, caller) in &unknown {
            assert_eq!(refusal(caller), "401 unauthenticated", "{method} {path}: {kind}");
        }
        if method != "GET" {
            assert_eq!(
                refusal(&daemon.with("authorization", &basic(&good))),
                "401 unauthenticated",
                "{path}"
            );
        }
        for (_, token) in
            [(Role::Read, &reader), (Role::Write, &writer)].iter().filter(|(role, _)| *role < needs)
        {
            assert_eq!(refusal(&daemon.bearing(token)), "403 forbidden", "{method} {path}");
        }
        if needs == Role::Write {
            let for_heat = daemon.bearing(&stranger).with(headers::ACCOUNT, "heat");
            assert_eq!(refusal(&for_heat), "403 wrong_project", "{method} {path}");
        }
    }
    assert!(snapshot(&site) == before);
    assert_eq!(daemon.bearing(&good).status().scrub, ScrubStatus::default());

    // The requests themselves were sound.
    for Guarded { method, path, body, .. } in guarded(&stored, &new) {
        let answer = daemon.bearing(&good).call(method, &path, &body);
        assert!(answer.status < 300, "{method} {path}: {}", answer.text());
    }
    let secret = good.rsplit('_').next().unwrap();
    assert!(!daemon.log().contains(&secret[..60]));
    assert!(before.iter().all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains(secret)));
}

#[test]
fn read_only_mode_refuses_even_an_admins_writes_and_still_reads() {
    let (site, stored, new) = (Site::new(), Blob::of("stored"), Blob::of("new"));
    let token = site.token("root --admin");
    site.serve("").bearing(&token).store(&[&stored]);
    let mut command = site.serve_command("");
    command.arg("--read-only");
    let daemon = site.spawn(command);
    let before = snapshot(&site);
    for Guarded { method, path, body, needs } in guarded(&stored, &new) {
        if needs == Role::Write || path == routes::GC {
            assert_eq!(
                daemon.bearing(&token).call(method, &path, &body).refusal(),
                "403 read_only",
                "{path}"
            );
        }
    }
    assert!(daemon.bearing(&token).post(routes::GC, json!({})).json::<GcReport>().dry_run);
    assert!(daemon.serves(&stored) && daemon.get(routes::INFO).json::<Info>().read_only);
    assert!(snapshot(&site) == before);
}

#[test]
fn private_reads_close_everything_that_tells_of_the_content() {
    let (site, blob) = (Site::new(), Blob::of("secret"));
    let (daemon, token) = (site.serve("private_reads = true"), site.token("reader --read-only"));
    daemon.bearing(&site.token("ci")).store(&[&blob]);
    for reader in [daemon.bearing(&token), daemon.with("authorization", &basic(&token))] {
        assert!(reader.serves(&blob));
        assert_eq!(reader.get(&blob.path()).header("cache-control"), "private, max-age=31536000, immutable");
    }
    let list = json!({"digests": [blob.digest]}).to_string();
    for (method, path) in [
        ("GET", &*blob.path()),
        ("HEAD", &blob.path()),
        ("GET", &Blob::of("absent").path()),
        ("POST", routes::MISSING),
        ("POST", routes::FETCH),
        ("GET", routes::METRICS),
        ("GET", routes::STATUS_PAGE),
    ] {
        let body = if method == "POST" { list.as_bytes() } else { b"" };
        assert_eq!(daemon.call(method, path, body).status, 401, "{method} {path}");
        assert_ne!(daemon.bearing(&token).call(method, path, body).status, 401, "{method} {path}");
    }
    assert!(daemon.get(routes::INFO).json::<Info>().private_reads);
    assert_eq!(daemon.get(routes::HEALTH).text(), "ok\n");
}

#[test]
fn pages_can_be_closed_while_blobs_stay_open() {
    let site = Site::new();
    let daemon = site.serve("closed = ['status_page', 'metrics', 'healthz']");
    let reader = daemon.bearing(&site.token("prometheus --read-only"));
    for path in [routes::STATUS_PAGE, routes::METRICS, routes::HEALTH] {
        assert_eq!((daemon.get(path).status, reader.get(path).status), (401, 200), "{path}");
    }
    assert!(!daemon.serves(&Blob::of("absent")));
}

#[test]
fn token_commands_list_rights_and_explain_mistakes() {
    let site = Site::new();
    let token = site.token("heat_ci --project heat --expires 90d");
    let whoami: Whoami = site.serve("").bearing(&token).get(routes::WHOAMI).json();
    assert_eq!((&*whoami.who, whoami.account.as_str(), whoami.role), ("token:heat_ci", "heat", Role::Write));
    let left = whoami.expires.unwrap().duration_since(jiff::Timestamp::now());
    assert!((90 * 24 - 1..=90 * 24).contains(&left.as_hours()));

    let table = String::from_utf8(succeed(&mut site.command("token list")).stdout).unwrap();
    assert!(
        table.starts_with("NAME     ACCOUNT  ROLE ") && table.contains("\nheat_ci  heat     write "),
        "{table}"
    );
    let listed: serde_json::Value =
        serde_json::from_slice(&succeed(&mut site.command("token list --json")).stdout).unwrap();
    assert_eq!((&listed[0]["name"], &listed[0]["role"]), (&json!("heat_ci"), &json!("write")));
    for (words, cause) in [
        ("token create heat_ci", "already a token named `heat_ci`"),
        ("token create ../x", "letters, digits"),
        ("token create x --project v1", "reserved"),
        ("token create x --expires soon", "not a length of time"),
        ("token revoke nobody", "no token named `nobody`"),
    ] {
        let output = site.command(words).output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &b""[..]), "{words}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{words}");
    }
    assert_eq!(site.count("tokens"), 1);
}

#[test]
fn an_admin_acts_for_whichever_account_the_request_names() {
    let (site, [stored, new]) = (Site::new(), ["stored", "new"].map(Blob::of));
    let daemon = site.serve("");
    let admin = daemon.bearing(&site.token("root --admin"));
    let in_heat = admin.with(headers::ACCOUNT, "heat");
    for Guarded { method, path, body, .. } in guarded(&stored, &new) {
        let answer = in_heat.call(method, &path, &body);
        assert!(matches!(answer.status, 200 | 201), "{method} {path}: {}", answer.text());
    }
    let offer = json!({"operation": "upload", "objects": [{"oid": new.digest, "size": new.bytes.len()}]});
    assert_eq!(
        admin
            .with("content-type", "application/vnd.git-lfs+json")
            .post("/lfs/ocean/objects/batch", offer)
            .status,
        200
    );
    assert_eq!(json!(admin.lookup(&new).claimed_by), json!(["heat", "ocean"]));
    assert_eq!(admin.get(routes::WHOAMI).json::<Whoami>().account, AccountName::default());
}
