//! A Markdown page, and following it as a reader would.

use std::net::TcpListener;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::{REPOSITORY, World};

/// Parts one block's output from the next.
const MARK: &str = "<<< end of a block >>>";

pub struct Block {
    pub language: String,
    /// From `title="FILE"`: the reader adds the block to that file.
    pub file: Option<String>,
    pub text: String,
}

pub struct Page {
    pub path: PathBuf,
    pub text: String,
}

impl Page {
    pub fn at(path: impl AsRef<Path>) -> Self {
        let path = Path::new(REPOSITORY).join(path).canonicalize().unwrap();
        Self { text: std::fs::read_to_string(&path).unwrap(), path }
    }

    pub fn all_below(folder: &str) -> Vec<Self> {
        let paths = walkdir::WalkDir::new(Path::new(REPOSITORY).join(folder)).sort_by_file_name();
        let paths = paths.into_iter().map(|entry| entry.unwrap().into_path());
        paths
            .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
            .map(Self::at)
            .collect()
    }

    fn events(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES)
    }

    /// Each tag that `wanted` takes, with the text up to its end.
    fn texts<T>(&self, wanted: impl Fn(&Tag) -> Option<T>) -> Vec<(T, String)> {
        let (mut events, mut found) = (self.events(), Vec::new());
        while let Some(event) = events.next() {
            let Event::Start(tag) = event else { continue };
            let Some(taken) = wanted(&tag) else { continue };
            let end = Event::End(TagEnd::from(tag));
            let parts = events.by_ref().take_while(|event| *event != end).filter_map(|event| match event {
                Event::Text(text) | Event::Code(text) => Some(text.into_string()),
                _ => None,
            });
            found.push((taken, parts.collect()));
        }
        found
    }

    pub fn blocks(&self) -> Vec<Block> {
        let fenced = self.texts(|tag| match tag {
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => Some(info.to_string()),
            _ => None,
        });
        let block = |(info, text): (String, String)| Block {
            language: info.split(' ').next().unwrap_or_default().to_owned(),
            file: info.split('"').nth(1).map(str::to_owned),
            text,
        };
        fenced.into_iter().map(block).collect()
    }

    /// As GitHub spells them.
    pub fn anchors(&self) -> Vec<String> {
        let anchor = |((), heading): ((), String)| {
            let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
            String::from_iter(kept).to_lowercase().replace(' ', "-")
        };
        self.texts(|tag| matches!(tag, Tag::Heading { .. }).then_some(())).into_iter().map(anchor).collect()
    }

    /// The links and images that lead into the repository, each as a path and an anchor.
    pub fn links(&self) -> Vec<(PathBuf, String)> {
        let addresses = self.events().filter_map(|event| match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
            _ => None,
        });
        let resolve = |address: &str| {
            let (file, anchor) = address.split_once('#').unwrap_or((address, ""));
            (
                if file.is_empty() { self.path.clone() } else { self.path.with_file_name(file) },
                anchor.to_owned(),
            )
        };
        addresses.filter(|address| !address.contains("://")).map(|address| resolve(&address)).collect()
    }
}

/// Runs the `sh` blocks in one shell, and adds each block with a title to its file.
///
/// A line that ends in `# exits N` must do so, and every other must succeed. The commands before a `text` block
/// must have printed each of its lines.
pub fn follow(world: &World, blocks: &[Block]) {
    let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let steps = String::from_iter(blocks.iter().map(step)).replace(":8470", &format!(":{free}"));
    assert!(steps.contains(MARK), "the page has no command");
    let guards = "set -eo pipefail\nexec 2>&1\ntrap 'echo \"failed: $BASH_COMMAND\"' ERR\n\
                  trap 'kill $(jobs -p) 2>/dev/null || true' EXIT";
    let output = world.write("../script", format!("{guards}\n{steps}")).shell("bash ../script").exits(0);

    let (mut printed, mut last) = (output.stdout.split(MARK), "");
    for block in blocks.iter().filter(|block| block.file.is_none()) {
        match block.language.as_str() {
            "sh" => last = printed.next().unwrap(),
            "text" => {
                block.text.lines().for_each(|line| assert!(last.contains(line), "no {line:?} in\n{last}"))
            }
            _ => {}
        }
    }
}

fn step(block: &Block) -> String {
    let checked = |line: &str| match line.split_once("# exits ") {
        Some((command, rest)) => format!("status=0; {command} || status=$?; test $status = {}\n", &rest[..1]),
        None => format!("{line}\n"),
    };
    match &block.file {
        Some(file) => format!("cat >> '{file}' <<'{MARK}!'\n{}{MARK}!\n", block.text),
        None if block.language == "sh" => {
            format!("{}echo '{MARK}'\n", String::from_iter(block.text.lines().map(checked)))
        }
        None => String::new(),
    }
}
