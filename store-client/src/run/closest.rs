//! Which baseline fits a platform or a tool's version: the closest that is not newer.

/// A run of words, which must be equal, and the versions between them, which may be older.
#[derive(Default)]
struct Parts<'a> {
    /// A version leaves an empty word in its place.
    words: Vec<&'a str>,
    versions: Vec<Vec<Number<'a>>>,
}

/// `6`, or `6rc1`, which comes before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Number<'a> {
    value: u64,
    is_final: bool,
    suffix: &'a str,
}

const ZERO: Number = Number { value: 0, is_final: true, suffix: "" };

fn number(text: &str) -> Option<Number<'_>> {
    let (digits, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some(Number { value: digits.parse().ok()?, is_final: suffix.is_empty(), suffix })
}

fn parts(variant: &str) -> Parts<'_> {
    let mut parts = Parts::default();
    for piece in variant.split('-') {
        let numbers: Option<Vec<_>> =
            piece.strip_prefix('v').unwrap_or(piece).split('.').map(number).collect();
        match (numbers, parts.versions.last_mut()) {
            (None, _) => parts.words.push(piece),
            (Some(numbers), Some(version)) if parts.words.last() == Some(&"") => version.extend(numbers),
            (Some(numbers), _) => {
                parts.words.push("");
                parts.versions.push(numbers);
            }
        }
    }
    parts
}

/// With zeros added, so that 6.5 equals 6.5.0, and 6.5.0rc1 comes before both.
fn padded<'a>(versions: &[Vec<Number<'a>>], length: usize) -> Vec<Vec<Number<'a>>> {
    versions
        .iter()
        .map(|version| version.iter().copied().chain(std::iter::repeat(ZERO)).take(length).collect())
        .collect()
}

/// Of the `candidates` with no version above `running`'s, the newest: by the first version, then by the next.
pub fn closest_variant<'a>(running: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let candidates: Vec<_> = candidates.into_iter().collect();
    let length = candidates.iter().map(|name| name.len()).chain([running.len()]).max()?;
    let ours = parts(running);
    let limits = padded(&ours.versions, length);
    let fitting = candidates.into_iter().filter_map(|name| {
        let theirs = parts(name);
        let versions = padded(&theirs.versions, length);
        let fits = theirs.words == ours.words
            && versions.iter().zip(&limits).all(|(version, limit)| version <= limit);
        fits.then_some((name == running, versions, name))
    });
    fitting.max().map(|(.., name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_that_is_not_newer() {
        let recorded = [
            "casa-6.1.1-15-pipeline-2020.1.0.40",
            "casa-6.5.1-15-pipeline-2023.1.0.8",
            "casa-6.6.0-21-pipeline-2022.2",
            "casa-6.10.0-1-pipeline-2024.1.0.12",
            "Linux-x86_64",
            "gcc-v13.1",
        ];
        for (running, want) in [
            ("casa-6.5.1-15-pipeline-2023.1.0.8", Some(1)),
            ("casa-6.5.1-14-pipeline-2023.1.0.8", Some(0)),
            ("casa-6.5.4-2-pipeline-2025.1", Some(1)),
            // Neither 1 nor 2 is newer in both, so the first version decides.
            ("casa-6.9.0-1-pipeline-2025.1", Some(2)),
            ("casa-7.0.0-1-pipeline-2022.1", Some(0)),
            ("casa-7.0.0-1-pipeline-2024.1.0.12", Some(3)),
            ("casa-6.0.0-1-pipeline-2025.1", None),
            ("Linux-x86_64", Some(4)),
            ("Linux-aarch64", None),
            ("gcc-13.1.0", Some(5)),
            ("gcc-13.1.0rc1", None),
            ("clang-14", None),
        ] {
            assert_eq!(
                closest_variant(running, recorded),
                want.map(|index: usize| recorded[index]),
                "{running}"
            );
        }
    }
}
