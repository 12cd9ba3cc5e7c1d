//! The parts of one line that may be volatile, by their looks and by the words around them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::machine::{MONTHS, Machine};
use basemint_model::prose::Pieces;

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("the tests compile each pattern")
}

static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    let month = format!("(?i:{})[a-zA-Z]{{0,6}}", MONTHS.join("|"));
    let numeric = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d";
    let date = format!(
        r"(?:{numeric}|\d\d?[ ./-]+{month}[ ,./-]+\d{{4}}|\d\d?-{month}-\d\d|{month}\.? +\d\d?(?:,? +\d{{4}})?)"
    );
    let clock = r"\d+:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M\b)?(?:Z| ?[+-]\d\d:?\d\d| (?:[A-Z]{1,3}T|UTC)\b)?";
    let weekday = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? +)?";
    let duration =
        r"(?:\d+ d, +)?(?:\d+ h, +)?\d+ min, +\d+\.\d+ sec(?: \( *[\d.]+%\))?|(?:\d+h)?\d+m\d+(?:\.\d+)?s";
    let others = format!(r"20\d{{6}}[T_-]\d{{6}}|{duration}");
    pattern(&format!(
        r"\b(?:{weekday}{date}(?:(?:T|_|,? +(?:at +)?){clock}(?:,? +\d{{4}}\b)?|\b)|{clock}(?:,? +{date})?|{others})"
    ))
});

/// In `node 17`, the node is a mesh's.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\b(?:(?:host ?name|host|pid|job ?id|process id)\b[ \t]*[:=]?[ \t]*(\w[\w.-]*)",
        r"|(?:node ?name|node|machine|(?:running|run|started|executed|executing) on(?: host| node| machine)?)\b[ \t]*[:=]?[ \t]*'?([a-z][\w.-]*))",
    ))
});

/// Of the words before a number, and of those after it.
struct Wording([Regex; 2]);

static SURE: LazyLock<Wording> = LazyLock::new(|| {
    Wording([
        r"(?i)\b(?:cpu|wall|wall[ _-]?clock|execution|clock|loop)[ _-]*(?:time|clock|seconds|secs)\b|\bcpu[ \t]*[:=]$|\b(?:d?ram|memory)(?: currently)? (?:available|free)\b",
        r"(?i)^% ?cpu\b",
    ].map(pattern))
});

static LIKELY: LazyLock<Wording> = LazyLock::new(|| {
    Wording([
        r"(?i)timer|elapsed|\bcpu|\bwall[^a-z]*$|speed-?up|\brss\b|(?:done|finished|completed) (?:in|after)$|^(?:real|user|sys)$",
        r"(?i)^[(\[]?(?:cpu[ -](?:sec|secs|seconds)\b|speed-?up\b|[kmg]i?b(?:ytes)?\b|\S*(?:step|iter|it|cell|flop|update|byte|[kmg]i?b)s?/s(?:ec(?:ond)?)?\b|(?:ns|tau|steps)/day|hours/ns|s/(?:it|step))",
    ].map(pattern))
});

/// What a simulation may measure just as well, such as a `rise time`. So it matters what it is said of.
static MEASURE: LazyLock<Wording> =
    LazyLock::new(|| {
        Wording([
        r"(?i)times?|timings?|duration|took|\bsec(?:ond)?s\b|performance|memory|converged (?:in|after)$",
        r"(?i)^[(\[]?(?:sec|secs|seconds)\b",
    ].map(pattern))
    });

/// Words that say nothing of what is measured.
static FILLER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        "^(?:the|a|of|for|in|to|at|on|per|is|was|it|this|s|ms|secs?|seconds|",
        "total|estimated|elapsed|overall|cumulative|average|avg|min|max|peak|current|step|time)$"
    ))
});

/// What a computer spends its time and memory on.
static WORK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        "^(?:run|running|exec|execution|compute|computing|computation|computational|calculation|analysis|job|program|",
        "solve|solver|solving|setup|init|initiali[sz]ation|assembl.*|factor.*|reorder|precond.*|matrix|fft|scf|",
        "iter|iterations?|loop|comm|communication|mpi|omp|gpu|kernel|io|read|reading|write|writing|pars(?:e|ing)|",
        "meshing|build|compil.*|real|user|sys|system|spent|taken|used|usage|use|allocated|done|finished|completed)$"
    ))
});

/// The times of what is simulated.
static PHYSICAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)ignition|extinction|escape|collision|contact|\bhit|residence|delay|relax|arrival|travel|passage|decay|life|simulated|sim\w*[ _]time|model|physical|scale|mean|period|constant|time[ _-]?step[^a-z]*s?[^a-z]*$|\bdt\b",
    )
});

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cue {
    None,
    /// It is volatile if it moves.
    Likely,
    Sure,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Number,
    /// A date, a clock or a duration.
    Stamp,
    /// Of a host, or the id of a process.
    Name,
}

#[derive(Clone)]
pub(super) struct Part {
    pub span: Range<usize>,
    pub kind: Kind,
    pub cue: Cue,
}

pub(super) fn is_physical(words: &str) -> bool {
    PHYSICAL.is_match(words.as_bytes())
}

pub(super) fn of_words(before: &[u8], after: &[u8]) -> Cue {
    // In `t = 5 s, residual = 1e-9`, the first words belong to the number before.
    let before = before.rsplit(|byte| b",;|".contains(byte)).next().unwrap_or_default().trim_ascii();
    let has =
        |wording: &Wording| wording.0[0].is_match(before) || wording.0[1].is_match(after.trim_ascii_start());
    // A `control loop time` may be simulated.
    let owner = SURE.0[0].find(before).and_then(|found| subject(&before[..found.start()]));
    match () {
        () if PHYSICAL.is_match(before) => Cue::None,
        () if has(&SURE) && owner.is_none_or(is_work) => Cue::Sure,
        () if has(&SURE) || has(&LIKELY) || has(&MEASURE) && is_of_work(before) => Cue::Likely,
        () => Cue::None,
    }
}

/// Whether a label measures a computer's work, as `Poisson solver time` and a bare `time` do. Its subject is the last
/// word before the measure, or else the last one after it.
fn is_of_work(label: &[u8]) -> bool {
    // Only a program's name is spelt like `CalculiX` or `OpenFOAM`.
    static OF_PROGRAM: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b[Tt]otal [A-Z]\w*[A-Z]\w* [Tt]ime\b"));
    let measure = MEASURE.0[0].find(label).map_or(label.len()..label.len(), |found| found.range());
    let subject = subject(&label[..measure.start]).or_else(|| subject(&label[measure.end..]));
    subject.is_none_or(is_work) || OF_PROGRAM.is_match(label)
}

/// The last of these words that is no filler.
fn subject(words: &[u8]) -> Option<Vec<u8>> {
    let mut words = words.rsplit(|byte| !byte.is_ascii_alphabetic()).map(<[u8]>::to_ascii_lowercase);
    words.find(|word| !word.is_empty() && !FILLER.is_match(word))
}

fn is_work(word: Vec<u8>) -> bool {
    WORK.is_match(&word)
}

/// All its stamps, names and numbers, in order.
pub(super) fn parts(line: &[u8], machine: &Machine) -> Vec<Part> {
    // The shell's own `time`. Elsewhere, `real` is as likely the part of a complex number.
    static TIMED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(?:real|user|sys)\s+\d+m[\d.]+s\s*$"));
    // No simulation gives a fraction of a second in minutes.
    static INSTANT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:0 [dh], +)*0 min, +0\."));
    // A forecast is for today too.
    static ON_THE_HOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"[ T_]\d\d?:00(?::00)?(?:[^:\d.,]|$)"));
    static DIGITS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|\s)(\d{10,14})(?:[^\d.]|$)"));
    let is_now = |stamp: &[u8]| machine.is_today(stamp) && !ON_THE_HOUR.is_match(stamp);
    let cue = |is_sure| if is_sure { Cue::Sure } else { Cue::Likely };
    let stamps = STAMP.find_iter(line).map(|found| Part {
        span: found.range(),
        kind: Kind::Stamp,
        cue: cue(is_now(found.as_bytes()) || INSTANT.is_match(found.as_bytes()) || TIMED.is_match(line)),
    });
    let compact = DIGITS.captures_iter(line).filter_map(|found| found.get(1));
    let compact = compact.filter(|digits| machine.is_compact_stamp(digits.as_bytes()));
    let stamps =
        stamps.chain(compact.map(|digits| Part { span: digits.range(), kind: Kind::Stamp, cue: Cue::Sure }));
    let names = NAME
        .captures_iter(line)
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.range()))
        .chain(machine.own_name(line));
    let names =
        names.map(|span| Part { cue: cue(machine.is_host(&line[span.clone()])), span, kind: Kind::Name });
    let mut known = Vec::from_iter(stamps.chain(names));
    known.sort_by_key(|part| part.span.start);
    let (mut parts, mut end) = (Vec::new(), 0);
    for part in known.into_iter().map(Some).chain([None]) {
        let Some(stretch) = line.get(end..part.as_ref().map_or(line.len(), |part| part.span.start)) else {
            continue;
        };
        let mut pieces = Pieces(stretch);
        loop {
            let before = pieces.0.trim_ascii_start();
            let (words, Some(_)) = pieces.advance() else { break };
            let offset = |rest: &[u8]| end + stretch.len() - rest.len();
            parts.push(Part {
                span: offset(before[words.len()..].trim_ascii_start())..offset(pieces.0),
                kind: Kind::Number,
                cue: Cue::None,
            });
        }
        end = part.as_ref().map_or(end, |part| part.span.end);
        parts.extend(part);
    }
    let mut start = 0;
    for part in &mut parts {
        let (before, after) = (&line[start..part.span.start], &line[part.span.end..]);
        // `seconds` before the next number is the unit of the last.
        let before = [&LIKELY, &MEASURE]
            .into_iter()
            .find_map(|wording| wording.0[1].find(before.trim_ascii_start()))
            .filter(|_| start > 0)
            .map_or(before, |unit| &before.trim_ascii_start()[unit.end()..]);
        (part.cue, start) = (part.cue.max(of_words(before, after)), part.span.end);
    }
    parts
}
