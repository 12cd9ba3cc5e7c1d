//! The JSON Schema of `basemint.toml`, held against a real validator and against the program.

use std::collections::BTreeSet;

use basemint_config::client::ProjectConfig;
use basemint_needs::needs;
use serde_json::{Value, json};

use crate::support::{REPOSITORY, World};

const FILE: &str = ".basemint.schema.json";

/// What Python's jsonschema has against each text, if anything.
fn objections(texts: &[String]) -> Vec<Option<String>> {
    const SCRIPT: &str = "
import json, tomllib, jsonschema
schema = json.load(open('schema.json'))
kind = jsonschema.validators.validator_for(schema)
kind.check_schema(schema)
errors = [next(kind(schema).iter_errors(tomllib.loads(text)), None) for text in json.load(open('texts.json'))]
print(json.dumps([error and f'{error.json_path}: {error.message}' for error in errors]))";
    let world = World::empty().with_python();
    world.write("texts.json", json!(texts).to_string()).write("validate.py", SCRIPT);
    let output = world.shell("basemint schema > schema.json && python validate.py").exits(0);
    serde_json::from_value(output.json()).unwrap()
}

fn parse(text: &str) -> Result<ProjectConfig, String> {
    ProjectConfig::parse("basemint.toml", text.as_bytes(), &|_| Ok(None)).map_err(|error| error.to_string())
}

/// A file with `lines` in the table that `path` names, such as `suite.cost`.
fn within(path: &str, lines: &str) -> String {
    let (mut text, mut header) = (String::new(), String::new());
    for part in path.split('.').filter(|part| !part.is_empty()) {
        header += part;
        text += &match part {
            "suite" => "[[suite]]\nroot = 'cases'\n".into(),
            "compare" | "redact" | "rename" => format!("[[{header}]]\n"),
            _ => format!("[{header}]\n"),
        };
        header.push('.');
    }
    text + lines
}

/// Each table of the schema, with its path.
fn tables<'a>(path: &str, schema: &'a Value) -> Vec<(String, &'a serde_json::Map<String, Value>)> {
    let mut found = Vec::from_iter(schema["properties"].as_object().map(|keys| (path.to_owned(), keys)));
    let keys = schema["properties"].as_object().into_iter().flatten();
    found.extend(keys.flat_map(|(name, key)| tables(&format!("{path}.{name}"), key)));
    let inner = schema["anyOf"].as_array().into_iter().flatten().chain(schema.get("items"));
    found.extend(inner.flat_map(|inner| tables(path, inner)));
    found.extend(
        schema.get("additionalProperties").into_iter().flat_map(|any| tables(&format!("{path}.a"), any)),
    );
    found
}

#[needs("python")]
#[test]
fn what_init_writes_and_every_example_preset_and_block_of_the_manual_is_valid() {
    let mut texts =
        Vec::from(["", "--preset casa --cases '*.inp' --execute true --store ../store"].map(|options| {
            let world = World::empty();
            world.write("beam.inp", "").shell(&format!("basemint init {options}")).exits(0);
            world.read("basemint.toml")
        }));
    let places = ["README.md", "config", "docs", "examples"].map(|place| format!("{REPOSITORY}/{place}"));
    for entry in places.iter().flat_map(walkdir::WalkDir::new) {
        let path = entry.unwrap().into_path();
        let read = || std::fs::read_to_string(&path).unwrap();
        if path.ends_with("basemint.toml") {
            texts.push(read());
        } else if path.parent().unwrap().ends_with("presets") {
            texts.push(within("suite", &format!("preset = {:?}", path.file_stem().unwrap())));
            let own = read().replace("[suite]", "[[suite]]\nroot = 'cases'");
            // Only a preset has `[tolerances]`.
            let is_general = |table: &&str| !table.trim_start_matches('[').starts_with("tolerances");
            texts.push(Vec::from_iter(own.split("\n[").filter(is_general)).join("\n["));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            let page = read();
            let blocks = page.split("```toml").skip(1);
            for (_, block) in blocks.filter_map(|rest| rest.split("```").next()?.split_once('\n')) {
                if ["[[suite]]", "[[compare]]", "[store]"].iter().any(|header| block.contains(header)) {
                    texts.push(block.to_owned());
                } else if block.contains("[suite.") {
                    texts.push(within("suite", block));
                }
            }
        }
    }
    assert!(texts.len() > 20, "{}", texts.len());
    for (text, objection) in texts.iter().zip(objections(&texts)) {
        assert_eq!(objection, None, "{text}");
    }
}

#[needs("python")]
#[test]
fn the_schema_and_the_program_take_and_refuse_the_same_files() {
    let rows = [
        // The table, what both take there, and what both refuse.
        ("", "suite = []", "suites = []"),
        ("", "[[suite]]\nroot = 'a'", "[suite]\nroot = 'a'"),
        ("", "[[suite]]\nroot = '.'", "[[suite]]\nname = 'a'"),
        ("store", "url = '../store'", "url = 1"),
        ("store", "project = '2d_ocean.v2'", "project = 'Ocean'"),
        ("suite", "execute = 'x'", "excute = 'x'"),
        ("suite", "preset = 'casa'", "preset = 'climate'"),
        ("suite", "cases = ['*.inp', '!a.inp']", "cases = 3"),
        ("suite", "native = ['*.nc']", "native = '*.nc'"),
        ("suite", "timeout = 0.5", "timeout = 0"),
        ("suite", "timeout = '10m'", "timeout = true"),
        ("suite", "significant_figures = 17", "significant_figures = 18"),
        ("suite", "manifest_schema = 2", "manifest_schema = 3"),
        ("suite", "rounding = 'both'", "rounding = 'new'"),
        ("suite", "scheduler = 'slurm'", "scheduler = 'pbs'"),
        ("suite", "env = { N = '1' }", "env = { N = 1 }"),
        ("suite", "matrix = { N = [1, 'a', true, 0.5] }", "matrix = { N = [] }"),
        ("suite.ensemble", "members = 3", "members = 2"),
        ("suite.ensemble", "members = 10000", "members = 10001"),
        ("suite.ensemble", "alpha = 0.5", "alpha = 0.6"),
        ("suite.cost", "max_time_ratio = 1", "max_time_ratio = 0.2"),
        ("suite.resources", "tasks = '$NP'", "tasks = 0"),
        ("suite.resources", "time = '30m'", "time = 30"),
        ("suite.redact", "key = 'a'", "with = 'a'"),
        ("suite.redact", "pattern = 'a'", "pattern = 'a'\nkey = 'a'"),
        ("suite.rename", "pattern = 'a'\nwith = ''", "pattern = 'a'"),
        ("suite.rename", "pattern = 'a'\nwith = 'b'", "pattern = 'a'\nwith = 'b/c'"),
        ("suite.case.a", "xfail = 'why'", "xfail = true"),
        ("suite.case.a", "xfail = { reason = 'why', keys = ['a'] }", "xfail = { keys = ['a'] }"),
        ("suite.case.a", "needs = { 'r.in' = 'b:r' }", "needs = { r.in = 'b:r' }"),
        ("suite.case.a", "frozen = true", "extract = 'x'"),
        ("compare", "rtol = 0", "rtol = -1"),
        ("compare", "key = ['a', 'b']\natol = 1", "key = 1\natol = 1"),
        ("compare", "formula = 'actual'", "formula = 'numpy'"),
        ("compare", "decimal = ','", "decimal = ';'"),
        ("compare", "format = 'vtk-xml'", "format = 'netcdf'"),
        ("compare", "delimiter = ' '", "delimiter = '::'"),
        ("compare", "between = ['a', 'b']", "between = ['a']"),
        ("compare", "first = 1", "first = 0"),
        ("compare", "pixel_share = 0.9", "pixel_share = 1"),
        ("compare.scenarios", "at = 'a'\nstatus = 's'\nsuccess = []", "at = 'a'\nstatus = 's'"),
    ];
    let texts = Vec::from_iter(
        rows.iter().flat_map(|(table, good, bad)| [good, bad].map(|lines| within(table, lines))),
    );
    for (nth, (text, objection)) in texts.iter().zip(objections(&texts)).enumerate() {
        let (is_bad, refusal) = (nth % 2 == 1, parse(text).err());
        assert_eq!(
            [objection.is_some(), refusal.is_some()],
            [is_bad; 2],
            "{text}\n{objection:?}\n{refusal:?}"
        );
    }
}

#[test]
fn each_table_has_the_keys_that_the_program_knows_and_its_defaults() {
    let schema = basemint_config::client::schema();
    let tables = tables("", schema.as_value());
    assert!(tables.len() > 10);
    for (path, keys) in tables {
        // The refusal of an unknown key lists the known ones.
        let refusal = parse(&within(&path, "zzz = 1")).unwrap_err();
        let known =
            BTreeSet::from_iter(refusal.split_once("expected").unwrap().1.split('`').skip(1).step_by(2));
        assert_eq!(known, keys.keys().map(String::as_str).collect(), "{path}");

        // These two keep only the values in force, so a default that is written out changes nothing.
        if [".suite", ".suite.ensemble"].contains(&&*path) {
            let defaults =
                keys.iter().filter_map(|(name, key)| Some(format!("{name} = {}\n", key.get("default")?)));
            let [written, unset] = [String::from_iter(defaults), String::new()]
                .map(|lines| parse(&within(&path, &lines)).unwrap().suites.remove(0))
                .map(|it| {
                    (
                        it.ensemble,
                        it.native,
                        it.text_files,
                        it.significant_figures,
                        it.rounding,
                        it.manifest_schema,
                    )
                });
            assert_eq!(written, unset, "{path}");
        }
    }
}

#[test]
fn init_points_editors_to_the_schema_and_keeps_a_file_that_is_there() {
    let world = World::empty();
    world.run("init --config sub/basemint.toml").exits(0).says(&format!("wrote sub/{FILE}"));
    assert!(world.read("sub/basemint.toml").starts_with(&format!("#:schema ./{FILE}\n\n")));
    let published = std::fs::read_to_string(format!("{REPOSITORY}/config/basemint.schema.json")).unwrap();
    assert!(world.read(&format!("sub/{FILE}")) == published);
    assert!(world.run("schema").exits(0).stdout == published);
    assert_eq!(world.run("schema --json").exits(0).json()["schema"]["title"], "basemint.toml");

    world.write(FILE, "mine").run("init").exits(0).says(&format!("kept {FILE}"));
    assert_eq!(world.read(FILE), "mine");
}
