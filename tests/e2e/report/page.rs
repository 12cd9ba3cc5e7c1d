//! The HTML report, in a real browser.

use basemint_needs::needs;
use serde_json::{Value, json};

use crate::support::{REPOSITORY, World};

fn with_browser() -> World {
    World::empty().with("PEERS", &format!("{REPOSITORY}/tests/e2e/peers")).with_python()
}

/// What the page holds once Chromium has drawn it. It must have asked for nothing, and logged no error.
fn seen(world: &World, page: &str) -> Value {
    let seen = world.shell(&format!("python \"$PEERS/browser.py\" {page}")).exits(0).json();
    assert_eq!(
        (&seen["requests"], &seen["errors"], &seen["broken_images"]),
        (&json!([]), &json!([]), &json!(0))
    );
    seen
}

#[needs("chromium", "python")]
#[test]
fn each_kind_of_difference_gets_its_figure_and_noise_is_folded_away() {
    let world = with_browser();
    world.shell("python \"$PEERS/outputs.py\"").exits(0);
    world.run("diff a b --html r.html").exits(1);
    let seen = seen(&world, "r.html");
    assert_eq!(seen["heading"], "The files differ");
    assert_eq!(seen["open_files"], json!(["stations.csv", "run.log", "plot.png", "field.nc"]));
    assert_eq!(seen["figures"], json!(["rows", "lines", "images", "field", "series"]));
    assert!(
        !seen["text"].as_str().unwrap().contains("noise.json") && world.read("r.html").contains("noise.json")
    );
    assert_eq!(seen["slider_moves"], true);
    assert_ne!(seen["backgrounds"][0], seen["backgrounds"][1]);
    assert_eq!(seen["overflows_a_phone"], false);
}

#[needs("chromium", "python")]
#[test]
fn users_text_stays_text() {
    let world = with_browser();
    let hostile = "<img src=x onerror=alert(1)><script>alert(1)<\\/script>";
    for (side, value) in [("a", "1.5"), ("b", "2.5")] {
        world.write(&format!("{side}/<b>.json"), format!(r#"{{"{hostile}": [{value}, 1.0, 2.0]}}"#));
        world.write(&format!("{side}/t.csv"), format!("name,<u>\n<marquee>,{value}\n"));
        world.write(&format!("{side}/t.txt"), format!("</pre><marquee> {value}\n"));
    }
    world.run("diff a b --html r.html").exits(1);
    let seen = seen(&world, "r.html");
    assert!(
        ["<b>.json", "<img src=x", "</pre><marquee>"]
            .iter()
            .all(|text| seen["text"].as_str().unwrap().contains(text))
    );
    assert_eq!(seen["scripts"], 1);
    assert!(
        ["marquee", "u", "img"].iter().all(|tag| !seen["tags"].as_array().unwrap().contains(&json!(tag)))
    );
}

#[needs("chromium", "python")]
#[test]
fn a_case_of_600_files_makes_a_small_page() {
    let world = with_browser();
    for (side, factor) in [("a", 1.0), ("b", 1.01)] {
        let series =
            json!({"flow": Vec::from_iter((1..2000).map(|step| factor * f64::from(step).sin()))}).to_string();
        (0..600).for_each(|file| _ = world.write(&format!("{side}/{file}.json"), &series));
    }
    world.run("diff a b --html r.html").exits(1);
    let seen = seen(&world, "r.html");
    assert_eq!((&seen["files"], seen["open_files"].as_array().unwrap().len()), (&json!(600), 10));
    assert!(
        world.read("r.html").len() < 4 << 20 && seen["elements"].as_u64().unwrap() < 30_000,
        "{}",
        seen["elements"]
    );
}
