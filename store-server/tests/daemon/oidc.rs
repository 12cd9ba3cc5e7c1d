//! CI jobs that write with an identity token, from an issuer that the test runs.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::Command,
    sync::Arc,
    thread,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use basemint_needs::needs;
use parking_lot::Mutex;
use ring::{
    rand::SystemRandom,
    signature::{self as sig, EcdsaKeyPair, KeyPair, RsaKeyPair, RsaPublicKeyComponents},
};
use serde_json::Value;

use crate::harness::*;

const AUDIENCE: &str = "https://baselines.example.org";

type Signer = Box<dyn Fn(&[u8]) -> Vec<u8>>;

struct Key {
    jwk: Value,
    sign: Signer,
}

impl Key {
    fn elliptic(id: &str) -> Self {
        let (algorithm, random) = (&sig::ECDSA_P256_SHA256_FIXED_SIGNING, SystemRandom::new());
        let secret = EcdsaKeyPair::generate_pkcs8(algorithm, &random).unwrap();
        let pair = EcdsaKeyPair::from_pkcs8(algorithm, secret.as_ref(), &random).unwrap();
        let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
        let (x, y) = (BASE64.encode(x), BASE64.encode(y));
        Self {
            jwk: json!({"kid": id, "alg": "ES256", "kty": "EC", "crv": "P-256", "x": x, "y": y}),
            sign: Box::new(move |message| pair.sign(&random, message).unwrap().as_ref().into()),
        }
    }

    /// The kind that GitHub and GitLab use. ring cannot make one.
    fn rsa(id: &str) -> Self {
        let script = "openssl genrsa 2048 | openssl pkcs8 -topk8 -nocrypt -outform DER";
        let pair = RsaKeyPair::from_pkcs8(&succeed(Command::new("sh").args(["-c", script])).stdout).unwrap();
        let RsaPublicKeyComponents::<Vec<u8>> { n, e } = pair.public().into();
        Self {
            jwk: json!({"kid": id, "alg": "RS256", "kty": "RSA", "n": BASE64.encode(n), "e": BASE64.encode(e)}),
            sign: Box::new(move |message| {
                let mut signature = vec![0; 256];
                pair.sign(&sig::RSA_PKCS1_SHA256, &SystemRandom::new(), message, &mut signature).unwrap();
                signature
            }),
        }
    }

    fn token(&self, claims: &Value) -> String {
        jwt(&json!({"alg": self.jwk["alg"], "kid": self.jwk["kid"]}), claims, &self.sign)
    }
}

fn jwt(header: &Value, claims: &Value, sign: impl Fn(&[u8]) -> Vec<u8>) -> String {
    let message = format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()));
    format!("{message}.{}", BASE64.encode(sign(message.as_bytes())))
}

#[derive(Default)]
struct Published {
    /// None while the issuer is down.
    keys: Option<Vec<Value>>,
    fetches: usize,
}

struct Issuer {
    url: String,
    published: Arc<Mutex<Published>>,
}

impl Issuer {
    fn start(keys: &[&Key]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let issuer =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), published: Arc::default() };
        issuer.publish(keys);
        let (url, published) = (issuer.url.clone(), issuer.published.clone());
        thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let lines = BufReader::new(&socket).lines().map_while(Result::ok);
                let head: String = lines.take_while(|line| !line.is_empty()).collect();
                let mut published = published.lock();
                let body = if head.starts_with("GET /.well-known/openid-configuration ") {
                    json!({"issuer": url, "jwks_uri": format!("{url}/keys")})
                } else {
                    published.fetches += 1;
                    json!({"keys": published.keys})
                };
                let status = if published.keys.is_some() { 200 } else { 503 };
                let _ = write!(socket, "HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{body}");
            }
        });
        issuer
    }

    fn publish(&self, keys: &[&Key]) {
        self.published.lock().keys = Some(keys.iter().map(|key| key.jwk.clone()).collect());
    }

    fn rules(&self) -> String {
        let rule = |account, claims| {
            let issuer = &self.url;
            format!(
                "[[oidc]]\nissuer='{issuer}'\naudience='{AUDIENCE}'\nproject='{account}'\nclaims={claims}\n"
            )
        };
        rule("heat", "{ repository_id = 12, repository_owner_id = 7, environment = 'mint' }")
            + &rule("ocean", "{ project_id = 42, ref_protected = true, ref = ['main', 'baselines'] }")
    }

    /// A GitHub job's claims, but for `changes`. A null removes a claim.
    fn claims(&self, changes: Value) -> Value {
        let now = jiff::Timestamp::now().as_second();
        let mut claims = json!({
            "iss": self.url, "aud": AUDIENCE, "nbf": now - 5, "exp": now + 300,
            "repository": "lab/heat", "repository_id": "12", "repository_owner_id": "7",
            "environment": "mint", "actor": "release-bot", "sha": "4b825dc", "run_id": "17",
        });
        let members = claims.as_object_mut().unwrap();
        members.extend(changes.as_object().unwrap().clone());
        members.retain(|_, value| !value.is_null());
        claims
    }
}

#[needs("openssl")]
#[test]
fn github_and_gitlab_jobs_mint_and_their_claims_say_who_they_were() {
    let (site, key, blob) = (Site::new(), Key::rsa("1"), Blob::of("baseline"));
    let issuer = Issuer::start(&[&key]);
    let daemon = site.serve(&issuer.rules());
    let github = daemon.bearing(&key.token(&issuer.claims(json!({}))));
    let gitlab = daemon.bearing(&key.token(&issuer.claims(json!({
        "repository": null, "repository_id": null, "actor": null, "run_id": null, "aud": ["x", AUDIENCE],
        "project_id": "42", "project_path": "lab/ocean", "ref": "baselines", "ref_protected": "true",
        "user_login": "bot", "pipeline_id": 9,
    }))));
    github.minting().with(headers::RUN, "not this one").store(&[&blob]);
    assert_eq!(gitlab.minting().confirm(&[&blob]), []);

    let describe = |Claim { account, who, commit, run, .. }| {
        format!("{account} {who} {} {}", commit.unwrap(), run.unwrap())
    };
    assert_eq!(
        github.lookup(&blob).claims.into_iter().map(describe).collect::<Vec<_>>(),
        ["heat oidc:lab/heat:release-bot 4b825dc 17", "ocean oidc:lab/ocean:bot 4b825dc 9"]
    );
    assert_eq!(github.post(routes::GC, json!({})).refusal(), "403 forbidden");
    assert_eq!(github.with(headers::ACCOUNT, "ocean").put(&blob).refusal(), "403 wrong_project");
    assert_eq!(issuer.published.lock().fetches, 1);
}

#[test]
fn any_other_identity_token_is_refused_and_stores_nothing() {
    let (site, key, blob) = (Site::new(), Key::elliptic("1"), Blob::of("baseline"));
    let (issuer, unlisted) = (Issuer::start(&[&key]), Issuer::start(&[&key]));
    let daemon = site.serve(&issuer.rules());
    let (now, right) = (jiff::Timestamp::now().as_second(), issuer.claims(json!({})));
    let changed = |changes| key.token(&issuer.claims(changes));
    let keyed_by_public_key = |message: &[u8]| {
        let secret = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, key.jwk.to_string().as_bytes());
        ring::hmac::sign(&secret, message).as_ref().into()
    };
    let signature_of_another_job = |_: &[u8]| {
        BASE64.decode(changed(json!({"repository_id": "13"})).rsplit('.').next().unwrap()).unwrap()
    };
    for (kind, token, status) in [
        ("expired", changed(json!({"exp": now - 120})), 401),
        ("no expiry", changed(json!({"exp": null})), 401),
        ("an expiry in words", changed(json!({"exp": "never"})), 401),
        ("not valid yet", changed(json!({"nbf": now + 600})), 401),
        ("another audience", changed(json!({"aud": "https://other.example.org"})), 401),
        ("no audience", changed(json!({"aud": null})), 401),
        ("an issuer in no rule", changed(json!({"iss": unlisted.url})), 401),
        ("a forger's key", Key::elliptic("1").token(&right), 401),
        ("edited claims", jwt(&json!({"alg": "ES256", "kid": "1"}), &right, signature_of_another_job), 401),
        ("unsigned", jwt(&json!({"alg": "none", "kid": "1"}), &right, |_| vec![]), 401),
        ("symmetric", jwt(&json!({"alg": "HS256", "kid": "1"}), &right, keyed_by_public_key), 401),
        ("a fork", changed(json!({"repository_id": "13"})), 403),
        ("a repository that changed hands", changed(json!({"repository_owner_id": "8"})), 403),
        ("another environment", changed(json!({"environment": "test"})), 403),
        ("no environment", changed(json!({"environment": null})), 403),
    ] {
        let job = daemon.bearing(&token);
        assert_eq!(job.put(&blob).status, status, "{kind}");
        for path in [
            routes::UPLOAD,
            routes::CONFIRM,
            routes::PIN,
            routes::RELEASE,
            routes::RETIRE,
            routes::GC,
            routes::SCRUB,
            routes::LOOKUP,
        ] {
            assert_eq!(job.ask(path, &[&blob]).status, status, "{kind}: {path}");
        }
        assert!(!daemon.log().contains(&token), "{kind}");
    }
    assert_eq!((site.count("blobs"), &*site.ledger(), unlisted.published.lock().fetches), (0, "", 0));
    assert_eq!(daemon.bearing(&key.token(&right)).put(&blob).status, 201);
}

#[test]
fn keys_rotate_without_a_restart_and_an_outage_is_not_a_refusal() {
    let (site, old, new) = (Site::new(), Key::elliptic("old"), Key::elliptic("new"));
    let issuer = Issuer::start(&[&old]);
    let daemon = site.serve(&issuer.rules());
    let job = |key: &Key| daemon.bearing(&key.token(&issuer.claims(json!({}))));
    assert_eq!(job(&old).get(routes::WHOAMI).status, 200);

    issuer.published.lock().keys = None;
    assert_eq!(job(&new).get(routes::WHOAMI).refusal(), "503 unavailable");
    assert_eq!(job(&old).get(routes::WHOAMI).status, 200);

    issuer.publish(&[&new]);
    let fleet = job(&new);
    thread::scope(|scope| {
        (0..10).for_each(|_| _ = scope.spawn(|| assert_eq!(fleet.get(routes::WHOAMI).status, 200)))
    });
    assert_eq!(issuer.published.lock().fetches, 2);
    assert_eq!(job(&old).get(routes::WHOAMI).refusal(), "401 unauthenticated");
}
