//! Minting in CI with no stored secret, against an issuer on loopback.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::SystemTime;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};

use crate::support::{Daemon, Mock, Reply, World, digest};

fn encoded(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

fn sign(key: &EcdsaKeyPair, issuer: &str, audience: &str, of_job: &Value, lifetime: u64) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let mut claims = json!({
        "iss": issuer, "aud": audience, "nbf": now - 5, "iat": now - 5, "exp": now + lifetime, "jti": format!("{:?}", SystemTime::now()),
        "repository": "lab/heat", "sha": "c0ffee", "run_id": "77",
    });
    claims.as_object_mut().unwrap().extend(of_job.as_object().unwrap().clone());
    let message =
        [json!({"alg": "ES256", "kid": "one"}), claims].map(|part| encoded(part.to_string())).join(".");
    format!("{message}.{}", encoded(key.sign(&SystemRandom::new(), message.as_bytes()).unwrap()))
}

pub struct Service {
    pub world: World,
    key: Arc<EcdsaKeyPair>,
    issuer: Mock,
    pub daemon: Daemon,
}

fn service(lifetime: u64) -> Service {
    service_with_rule(lifetime, |_, issuer, store| {
        format!(
            "[[oidc]]\nissuer = '{issuer}'\naudience = '{store}'\nproject = 'heat'\nclaims = {{ repository_id = '42' }}"
        )
    })
}

/// The issuer is also the runner's token service. Its tokens last `lifetime` seconds.
/// `rule` is given the project, the issuer's address and the daemon's.
pub fn service_with_rule(lifetime: u64, rule: impl FnOnce(&World, &str, &str) -> String) -> Service {
    let (algorithm, random) = (&ECDSA_P256_SHA256_FIXED_SIGNING, SystemRandom::new());
    let document = EcdsaKeyPair::generate_pkcs8(algorithm, &random).unwrap();
    let key = Arc::new(EcdsaKeyPair::from_pkcs8(algorithm, document.as_ref(), &random).unwrap());
    let signer = key.clone();
    let issuer = Mock::start(move |request, _| {
        let own = format!("http://{}", request.header("host").unwrap());
        let point = signer.public_key().as_ref();
        let answer: Value = match request.target.split_once("audience=") {
            Some((_, audience)) => {
                let of_job = request.header("authorization").unwrap().trim_start_matches("Bearer ");
                let of_job = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(of_job).unwrap()).unwrap();
                json!({"value": sign(&signer, &own, &audience.replace("%3A", ":").replace("%2F", "/"), &of_job, lifetime)})
            }
            None if request.target == "/keys" => {
                json!({"keys": [{"kty": "EC", "crv": "P-256", "alg": "ES256", "kid": "one", "x": encoded(&point[1..33]), "y": encoded(&point[33..])}]})
            }
            None => json!({"issuer": own, "jwks_uri": format!("{own}/keys")}),
        };
        Reply::new(200, answer.to_string())
    });
    // The rule names the daemon's origin, so its port is chosen first.
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let world = World::project();
    let rule = format!("listen = '{address}'\n{}", rule(&world, &issuer.url, &format!("http://{address}")));
    Service { daemon: Daemon::configured(&world, "daemon", &rule), world, key, issuer }
}

impl Service {
    fn github_job(&self, repository_id: &str) -> World {
        let job = self
            .daemon
            .reader(&self.world)
            .with("GITHUB_ACTIONS", "true")
            .with("GITHUB_REPOSITORY", "lab/heat");
        self.offering_tokens(
            &job.with("GITHUB_REF", "refs/heads/change"),
            &json!({"repository_id": repository_id}),
        )
    }

    /// What `id-token: write` adds to a job.
    pub fn offering_tokens(&self, job: &World, claims: &Value) -> World {
        job.with("ACTIONS_ID_TOKEN_REQUEST_URL", &format!("{}/token?api-version=2", self.issuer.url))
            .with("ACTIONS_ID_TOKEN_REQUEST_TOKEN", &encoded(claims.to_string()))
    }

    /// What GitLab's `id_tokens` gives a job.
    pub fn id_token(&self, audience: &str, claims: &Value) -> String {
        sign(&self.key, &self.issuer.url, audience, claims, 300)
    }

    fn tokens_issued(&self) -> usize {
        self.issuer.requests().iter().filter(|request| request.target.starts_with("/token")).count()
    }
}

#[test]
fn mint_gets_its_own_token_and_the_store_knows_who_minted() {
    let service = service(300);
    service.github_job("43").run("mint").exits(2).says("repository_id");
    assert!(service.daemon.is_empty());
    service.github_job("42").run("mint").exits(0);
    assert_eq!(service.tokens_issued(), 2);
    let status =
        service.daemon.writer(&service.world).run(&format!("store status {}", digest("1.0 2.0 3.0\n")));
    status.exits(0).says("mint by oidc:lab/heat for `heat`, repository ").says(", commit c0ffee, run 77");
}

#[test]
fn a_long_mint_renews_its_token() {
    let service = service(4);
    service.world.append("sim.sh", "sleep 4\n");
    service.github_job("42").run("mint").exits(0);
    assert!(service.tokens_issued() >= 2 && service.daemon.holds("1.0 2.0 3.0\n"));
}

#[test]
fn a_gitlab_job_hands_over_its_id_token() {
    let service = service(300);
    let job = |audience: &str| {
        let token = service.id_token(audience, &json!({"repository_id": "42"}));
        service.daemon.reader(&service.world).with("GITLAB_CI", "true").with("BASEMINT_OIDC_TOKEN", &token)
    };
    job("https://another.example.org").run("mint").exits(2).says("aud");
    job(&service.daemon.url).run("mint").exits(0);
}

#[test]
fn mint_refuses_a_fork_and_the_default_branch_unless_told() {
    let service = service(300);
    service.world.write(
        "../event.json",
        json!({"pull_request": {"head": {"repo": {"full_name": "stranger/heat"}}}}).to_string(),
    );
    let of_fork = service.github_job("42").with("GITHUB_EVENT_PATH", &service.world.beside("event.json"));
    let on_main = service.github_job("42").with("GITHUB_REF", "refs/heads/main");
    of_fork.run("mint").exits(2).says("--allow-fork");
    on_main.run("mint").exits(2).says("--allow-default-branch");
    assert!(service.tokens_issued() == 0 && !service.world.has("cases"));
    of_fork.run("mint --allow-fork").exits(0);
    on_main.run("mint --allow-default-branch").exits(0);
}
