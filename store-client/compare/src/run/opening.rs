//! From a file's bytes to its node: converted, unwrapped, and read so that it suits its other version.

use crate::align::on_both;
use crate::rules::FileRules;
use basemint_formats as formats;
use basemint_model::{Group, Node, ReadError, ReadRules, RowKind, Source};

/// What stands for a file that is converted or compressed. None for any other.
pub(super) fn unwrapped(source: &Source, rules: &FileRules) -> Result<Option<Source>, ReadError> {
    let Some(command) = rules.read.convert.as_deref().filter(|_| !source.is_empty()) else {
        return formats::unwrapped(source);
    };
    let converter = rules
        .converter
        .ok_or_else(|| ReadError::new("`convert` is the project's own code, which does not run here"))?;
    match converter.convert(command, rules.name, source)? {
        printed if printed.is_empty() => Err(ReadError::new(
            "`convert` printed nothing; it must write the file's contents to its standard output",
        )),
        printed => Ok(Some(formats::unwrapped(&printed)?.unwrap_or(printed))),
    }
}

/// `source` is [`unwrapped`].
pub(super) fn node(source: &Source, rules: &FileRules) -> Result<Node, ReadError> {
    // A converted file's extension is that of what it was.
    let node =
        formats::open(if rules.read.convert.is_some() { "" } else { rules.name }, source, &rules.read)?;
    let names_rows = rules.general.align.name_column.as_ref().is_some()
        || rules.drops_rows()
        || rules.general.key_columns().iter().any(|name| name == "*");
    match &node {
        Node::Records(columns)
            if names_rows && let Some(table) = formats::as_table(columns, source, &rules.read, true) =>
        {
            table
        }
        _ => Ok(node),
    }
}

pub(super) fn is_lines(node: &Node) -> bool {
    matches!(node, Node::Frame(frame) if frame.kind != RowKind::Trees)
}

/// Where the two were taken for different formats, it reads them in one that suits both.
pub(super) fn nodes(sources: [&Source; 2], rules: &FileRules) -> Result<[Node; 2], ReadError> {
    let both_as = |format| on_both(sources, |source| formats::open_as(format, source, &rules.read));
    // Records that were cut short look like plain data.
    if sources.iter().filter(|source| formats::has_records(source, &rules.read)).count() == 1 {
        return both_as("fortran-unformatted");
    }
    let mut nodes = on_both(sources, |source| node(source, rules))?;
    for (typed, text) in [(0, 1), (1, 0)] {
        if let (Node::Records(columns), true) = (&nodes[typed], is_lines(&nodes[text]))
            && let Some([one, other]) =
                beside_text(columns, [sources[typed], sources[text]], rules).transpose()?
        {
            (nodes[typed], nodes[text]) = (one, other);
        }
    }
    match &nodes {
        [Node::Frame(old), Node::Frame(fresh)] if old.kind != fresh.kind && nodes.iter().all(is_lines) => {
            both_as("text")
        }
        _ => Ok(nodes),
    }
}

/// Typed columns, and the table of text that they are compared with.
fn beside_text(
    columns: &Group,
    [own, text]: [&Source; 2],
    rules: &FileRules,
) -> Option<Result<[Node; 2], ReadError>> {
    let table = formats::as_table(columns, own, &rules.read, false)?;
    let text = formats::open_as("csv", text, &ReadRules { declares_table: true, ..rules.read.clone() }).map(
        |node| match node {
            Node::Frame(frame) => Node::Frame(formats::with_times(frame, columns)),
            other => other,
        },
    );
    Some(table.and_then(|table| Ok([table, text?])))
}
