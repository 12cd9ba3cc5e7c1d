//! The HTML report, in a real browser.

use basemint_needs::needs;
use serde_json::{Value, json};

use crate::support::{Output, REPOSITORY, World, python};

fn with_browser() -> World {
    World::empty().with("PEERS", &format!("{REPOSITORY}/tests/e2e/peers")).with_python()
}

/// What a reader sees at each `see` among `steps`, which `peers/browser.py` describes.
pub fn states<const N: usize>(world: &World, page: &str, steps: &[&str]) -> [Value; N] {
    after(world, page, steps)["states"].as_array().unwrap().clone().try_into().unwrap()
}

fn seen(world: &World, page: &str) -> Value {
    after(world, page, &[])
}

/// What the page holds once Chromium has drawn it. It must have asked for nothing, and logged no error.
fn after(world: &World, page: &str, steps: &[&str]) -> Value {
    let script = format!("{REPOSITORY}/tests/e2e/peers/browser.py");
    let seen = Output::of(world.command(python()).args([&script, page]).args(steps)).exits(0).json();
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
    let seen = after(&world, "r.html", &["press:/", "type:59 flow", "press:Tab Tab End", "see"]);
    let found = seen["states"][0]["files"].as_array().unwrap();
    assert_eq!((&found[..3], found.len()), (&["59.json", "159.json", "259.json"].map(Value::from)[..], 16));
    assert_eq!((&seen["files"], seen["open_files"].as_array().unwrap().len()), (&json!(600), 10));
    assert!(
        world.read("r.html").len() < 4 << 20 && seen["elements"].as_u64().unwrap() < 30_000,
        "{}",
        seen["elements"]
    );
}

#[needs("chromium", "python")]
#[test]
fn the_keyboard_steps_through_a_field_and_axes_have_coordinates_and_decades() {
    let world = with_browser();
    world.shell("python \"$PEERS/layers.py\"").exits(0);
    world.run("diff a b --html r.html").exits(1);
    let steps = [
        ["press:/", "type:ocean", "see"],
        ["press:Enter Tab", "press:ArrowLeft", "see"],
        ["press:End", "press:Tab Home", "see"],
        ["press:Tab", "press:Enter", "see"],
        ["press:/ Control+a", "type:power", "see"],
        ["press:Control+a", "type:plate", "see"],
        ["press:Enter Tab", "press:Home", "see"],
    ];
    let [worst, earlier, surface, again, spectrum, mesh, other] =
        states(&world, "r.html", steps.as_flattened());
    let map =
        |state: &Value| json!([state["steps"], state["failing_cells"], state["rings"], state["notes"][1]]);
    assert_eq!(map(&worst), json!([["time=14400 s", "depth=50 m"], [9], 1, "off by up to +1.5"]));
    assert_eq!(map(&earlier), json!([["time=10800 s", "depth=50 m"], [4], 1, "off by up to +0.25"]));
    assert_eq!(map(&surface), json!([["time=18000 s", "depth=5 m"], [0], 0, "within tolerance"]));
    assert_eq!((&worst["bars"][2], &surface["bars"][2]), (&json!("301.2"), &json!("300.9")));
    assert_eq!(again, worst);
    let sides = "lat (degrees_north)|-60|-30|0|30|60|0|80|160|240|320|lon (degrees_east)";
    assert_eq!(worst["sides"], json!(Vec::from_iter(sides.split('|'))));
    assert_eq!(worst["charts"], json!(["difference (K) against time (s)"]));

    assert_eq!(spectrum["charts"][0], "power (W), log scale against frequency (Hz), log scale");
    assert_eq!(spectrum["ticks"][0], json!(["1e-6", "1e-3", "1", "1e3"]));

    assert_eq!((&mesh["steps"], &other["steps"]), (&json!(["component[1]"]), &json!(["component[0]"])));
    assert!(
        mesh["failing_cells"][0].as_u64() > Some(1000) && other["failing_cells"][0] == 0,
        "{mesh}\n{other}"
    );
}
