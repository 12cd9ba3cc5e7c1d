//! GitHub Actions reads commands from a job's output. Users' text must never become one.

#[derive(Clone, Copy)]
pub enum Level {
    Error,
    Warning,
}

pub fn command(level: Level, file: &str, title: &str, lines: &[String]) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let name = match level {
        Level::Error => "error",
        Level::Warning => "warning",
    };
    format!("::{name} file={},title={}::{}", property(file), property(title), data(&lines.join("\n")))
}

/// A line that the runner takes as text. It knows `::` at the start of a line, and `##[` anywhere.
pub fn defused(line: &str) -> String {
    let guard = if line.trim_start().starts_with("::") { "| " } else { "" };
    format!("{guard}{}", line.replace("##[", "## ["))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_an_annotation_or_start_one() {
        let line = command(Level::Error, "a,b::c", "t", &["100%\n::warning::x".into(), "y".into()]);
        assert_eq!(line, "::error file=a%2Cb%3A%3Ac,title=t::100%25%0A::warning::x%0Ay");
        assert_eq!(defused("  ::add-mask::x ##[error]y"), "|   ::add-mask::x ## [error]y");
    }
}
