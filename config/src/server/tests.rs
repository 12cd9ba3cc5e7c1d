use super::*;

fn read(text: &str) -> Result<ServerConfig, ConfigError> {
    ServerConfig::from_toml(Path::new("etc/d.toml"), text)
}

#[test]
fn the_example_states_the_defaults() {
    assert_eq!(read(EXAMPLE).unwrap(), ServerConfig::default());
}

/// With the keys that have no default switched on.
fn whole_example() -> String {
    Vec::from_iter(EXAMPLE.lines().skip(2).map(|line| line.trim_start_matches("# "))).join("\n")
}

/// The keys that the types take in the table with this header, as they list them to refuse another.
fn keys_taken(header: &str) -> Vec<String> {
    let refusal = toml::from_str::<ServerConfig>(&format!("{header}\nstray = 0")).unwrap_err();
    let (_, expected) = refusal.message().split_once("expected").unwrap();
    let mut keys = Vec::from_iter(expected.split('`').skip(1).step_by(2).map(String::from));
    keys.sort();
    keys
}

#[test]
fn the_example_names_every_key_and_says_what_it_means() {
    let text = whole_example();
    let example: toml::Table = text.parse().unwrap();
    let mut tables = vec![(String::new(), &example)];
    for (key, value) in &example {
        tables.extend(match key.as_str() {
            "project" => value["heat"].as_table().map(|table| ("[project.heat]".into(), table)),
            "oidc" => value[0].as_table().map(|table| ("[[oidc]]".into(), table)),
            _ => value.as_table().map(|table| (format!("[{key}]"), table)),
        });
    }
    for (header, table) in tables {
        let mut named = Vec::from_iter(table.keys().cloned());
        named.sort();
        assert_eq!(named, keys_taken(&header), "{header}");
    }
    for line in text.lines().filter(|line| line.contains(" = ")) {
        assert!(line.contains(" # "), "no meaning is given: {line}");
    }
}

#[test]
fn the_examples_in_its_comments_work() {
    let config = read(&whole_example()).unwrap();
    assert_eq!(config.tls.as_ref().unwrap().key, Path::new("etc/privkey.pem"));
    assert_eq!(config.data_dir.as_ref().unwrap(), Path::new("/var/lib/basemintd"));
    assert_eq!(config.quota_of(&"heat".parse().unwrap()), Some(ByteSize::gib(20)));
    assert_eq!(config.quota_of(&"ocean".parse().unwrap()), Some(ByteSize::gib(100)));
    assert_eq!(config.oidc[0].claims["actor_id"].0, ["1001", "1002"]);
}

#[test]
fn reads_are_private_if_the_settings_say_so_or_a_mirrored_daemon_takes_a_token() {
    let with_token = "mirror = { url = 'https://a.example', credentials_file = 't' }";
    for (text, want) in [
        ("", false),
        ("private_reads = true", true),
        ("mirror.url = 'https://a.example'", false),
        (with_token, true),
        (&format!("private_reads = false\n{with_token}"), false),
        ("mirror = { url = 's3://b', credentials_file = 'keys' }", false),
    ] {
        assert_eq!(read(text).unwrap().has_private_reads(), want, "{text}");
    }
}

fn rule(issuer: &str, claims: &str) -> String {
    format!("[[oidc]]\nissuer = '{issuer}'\naudience = 'a'\nproject = 'p'\nclaims = {{ {claims} }}")
}

#[test]
fn either_protected_claim_will_do_for_gitlab_and_other_issuers_need_none() {
    for (issuer, claims) in [
        ("https://gitlab.com", "project_id = 1, ref_protected = true"),
        ("https://gitlab.com", "project_id = 1, environment = 'b', environment_protected = 'true'"),
        ("https://ci.example", "pipeline = 'mint'"),
    ] {
        assert_eq!(read(&rule(issuer, claims)).unwrap().oidc.len(), 1, "{claims}");
    }
}

#[test]
fn a_bad_setting_is_named_with_its_cause() {
    let (gitlab, unprotected) = ("https://gitlab.com", "must include `ref_protected = \"true\"` or");
    let github = "https://token.actions.githubusercontent.com";
    for (text, expected) in [
        ("readonly = true", "line 1 (`readonly = true`): unknown key `readonly`"),
        ("listen = 'localhost'", "invalid socket address"),
        ("closed = ['metric']", "unknown variant `metric`"),
        ("tls.cert = 'a'", "missing field `key`"),
        ("limits.max_blob_size = 'big'", "`limits.max_blob_size = 'big'`"),
        ("limits.max_connections = 0", "`limits.max_connections`: must be 1 to"),
        ("limits.max_header_size = 10", "must be 8 KiB to 1 MiB"),
        ("limits.progress_timeout = '0s'", "must be at least 100ms"),
        ("retention.grace = '30'", "not a length of time"),
        ("retention.trash = '999y'", "longer than 100 years"),
        ("project.v1.quota = 1", "`v1` is reserved"),
        ("scrub.repair_from = 'ftp://a.example'", "must be a directory, or"),
        ("[scrub]\nrepair_from = 'http://a.example'\nrepair_token_file = 't'", "https, or on loopback"),
        (&rule("http://ci.example", "a = 1"), "number 1: `issuer` must be an https URL"),
        (&rule("https://ci.example", ""), "`claims` is empty"),
        (&rule("https://ci.example", "a = []"), "a claim needs a value"),
        (&rule(github, "repository = 'o/r'"), "must include `repository_id`"),
        (&rule(github, "repository_id = 1, repository_owner_id = 2"), "must include `environment` or"),
        (&rule("https://gitlab.com/", "project_path = 'g/p'"), "must include `project_id`"),
        (&rule(gitlab, "project_id = 1, environment = 'baselines'"), unprotected),
        (&rule(gitlab, "project_id = 1, ref = 'main'"), unprotected),
        (&rule(gitlab, "project_id = 1, ref_protected = false"), unprotected),
        (&rule(gitlab, "project_id = 1, environment_protected = ['true', 'false']"), unprotected),
        (&rule("https://gitlab.example.org", "environment = 'baselines'"), unprotected),
        (&rule("https://code.example.org", "project_path = 'g/p', ref = 'main'"), unprotected),
        (&rule("https://code.example.org", "sub = 'project_path:g/p:ref_type:branch:ref:main'"), unprotected),
    ] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.starts_with("etc/d.toml") && error.contains(expected), "{text}: {error}");
    }
}
