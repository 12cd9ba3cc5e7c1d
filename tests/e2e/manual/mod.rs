//! The manual, held against the programs.

mod commands;
mod help;
mod page;

pub use page::{Block, Page, follow};

use crate::support::World;

fn manual() -> Vec<Page> {
    Page::all_below("docs").into_iter().chain([Page::at("README.md")]).collect()
}

#[test]
fn it_stays_short() {
    let words: usize = manual().iter().map(|page| page.text.split_whitespace().count()).sum();
    assert!(words <= 24_000, "the manual has {words} words");
}

#[test]
fn every_link_leads_somewhere() {
    let others = Page::all_below("examples").into_iter().chain([Page::at("CHANGELOG.md")]);
    let leads = |(path, anchor): &(std::path::PathBuf, String)| {
        path.exists() && (anchor.is_empty() || Page::at(path).anchors().contains(anchor))
    };
    let mut broken = Vec::new();
    for page in manual().into_iter().chain(others) {
        broken.extend(
            page.links().into_iter().filter(|link| !leads(link)).map(|link| (page.path.clone(), link)),
        );
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_leads_to_every_page() {
    let links = Page::at("README.md").links();
    for page in Page::all_below("docs") {
        assert!(links.iter().any(|(path, _)| *path == page.path), "{:?}", page.path);
    }
}

/// Those with a title are tried where their page is followed.
#[test]
fn its_settings_are_valid() {
    let is_example = |block: &Block| {
        let tables = ["[[suite]]", "[[compare]]", "[store]"];
        block.language == "toml"
            && block.file.is_none()
            && tables.iter().any(|table| block.text.contains(table))
    };
    let examples = Vec::from_iter(manual().iter().flat_map(Page::blocks).filter(is_example));
    assert!(examples.len() > 3);
    let world = World::empty();
    for example in examples {
        let whole = format!("{}\n[[suite]]\nroot = 'more'\n[suite.case.one]\n", example.text);
        world.write("basemint.toml", whole).run("list").exits(0);
    }
}
