use basemint_compare::json::{Value, parse};
use basemint_compare::model::{Block, Node, Region};
use basemint_compare::{Source, formats};

use crate::support::{diff, npy, npy_of, python, told};

/// Every value of a node, flat and in row-major order, by member.
fn flattened(node: &Node) -> Value {
    fn values<T: Into<Value>>(items: Vec<T>) -> Value {
        Value::Array(items.into_iter().map(Into::into).collect())
    }
    match node {
        Node::Group(group) | Node::Records(group) => Value::Object(
            group.members.iter().map(|(name, member)| (name.clone(), flattened(member))).collect(),
        ),
        Node::Array(array) => {
            let mut block = Block::default();
            array.read(&Region::whole(&array.shape), &mut block).expect("the array is whole");
            match block {
                Block::I8(items) => values(items),
                Block::U8(items) => values(items),
                Block::I16(items) => values(items),
                Block::U16(items) => values(items),
                Block::I32(items) => values(items),
                Block::U32(items) => values(items),
                Block::I64(items) => values(items),
                Block::U64(items) => values(items),
                Block::F32(items) => values(items),
                Block::F64(items) => values(items),
                Block::Values(items) => values(items),
            }
        }
        _ => panic!("not an array"),
    }
}

#[test]
fn reads_what_numpy_writes() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"
import json, numpy as np
grid = np.arange(-9, 15).reshape(2, 3, 4) * 5.25
arrays = {order + code: (grid if code[0] != "u" else abs(grid)).astype(order + code)
          for order in "<>" for code in "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16 U7 S7 ?".split()}
halves = np.arange(65536, dtype="u2").view("f2")
record = np.dtype([("id", "u1"), ("xy", ">f8", (2,)), ("inner", [("é漢", "U2"), ("z", "f4")])], align=True)
arrays |= {
    "fortran": np.asfortranarray(grid), "scalar": np.float64(2.5), "halves": halves[~np.isnan(halves)],
    "complex": np.array([1 + 2j, 3 - 4j]), "time": np.array(["2024-01-02"], "M8[s]"),
    "records": np.array([(1, (2, 3), ("a", 4)), (5, (6, 7), ("漢字", 8))], record),
}
def flat(array):
    if array.dtype.names:
        return {name: flat(array[name]) for name in array.dtype.names}
    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], -1)
    return array.astype({"b": "u1", "S": "U", "M": "i8"}.get(array.dtype.kind, array.dtype)).ravel().tolist()
np.savez("stored.npz", **arrays)
np.savez_compressed("deflated.npz", **arrays)
print(json.dumps({name: flat(array) for name, array in arrays.items()}))
"#;
    let expected = python(script, folder.path());
    let expected = parse(expected.as_bytes()).unwrap();
    let files = ["stored.npz", "deflated.npz"].map(|name| std::fs::read(folder.path().join(name)).unwrap());
    for bytes in &files {
        let read = flattened(&formats::read("x.npz", &Source::from(bytes.clone())).unwrap());
        for (name, values) in expected.as_object().unwrap() {
            assert_eq!(read.get(name), Some(values), "{name}");
        }
    }
    assert_eq!(told(&diff("x.npz", &files[0], &files[1], "")), "equivalent");
    assert!(told(&diff("x.npz", &files[0], &files[1][..500], "")).starts_with("unreadable: new file"));
}

#[test]
fn what_cannot_be_read_whole_is_refused() {
    for (bytes, expected) in [
        (npy("'|O'", "1,", &[0; 8]), "pickled objects"),
        (npy("'<f16'", "1,", &[0; 16]), "the type \"<f16\" is not supported"),
        (npy("'<f8'", "2,", &[0; 8]), "ends too early"),
        (npy("'<f8'", "4294967296, 4294967296", &[]), "ends too early"),
        (npy(&"[".repeat(10_000), "", &[]), "not a Python dictionary"),
        (npy_of(&[1.0]).repeat(2), "more data follow the array"),
    ] {
        let report = told(&diff("x.npy", npy_of(&[1.0]), bytes, ""));
        assert!(report.starts_with("unreadable: new file") && report.contains(expected), "{report}");
    }
}

#[test]
fn records_pair_by_key_when_a_rule_says_so() {
    let records = |rows: &[(u8, f32)]| {
        let data: Vec<u8> =
            rows.iter().flat_map(|(id, flow)| [&[*id][..], &flow.to_le_bytes()].concat()).collect();
        npy("[('id', '|u1'), ('flow', '<f4')]", &format!("{},", rows.len()), &data)
    };
    let (baseline, by_id) = (records(&[(1, 1.5), (2, 2.5), (3, 3.5)]), "{ key_columns = ['id'] }");
    for (new, tables, expected) in [
        (&[(3, 3.5), (1, 1.5), (2, 2.5)][..], by_id, "equivalent"),
        (&[(3, 3.5), (1, 1.5), (2, 2.5)], "", "id: 3 of 3 values differ"),
        (
            &[(3, 3.5), (2, 2.0)],
            by_id,
            "1 missing row: id=1\nflow: 1 of 2 values differ; at [id=2]: baseline 2.5, new 2.0",
        ),
        (&[], by_id, "3 missing rows, the first: id=1"),
        (&[(1, 1.5), (1, 1.5)], by_id, "unreadable: new file: record 1: two rows have id=1"),
        (&[], "{ key_columns = ['link'] }", "unreadable: baseline: `key_columns` names `link`"),
    ] {
        let report = told(&diff("x.npy", &baseline, records(new), tables));
        assert!(report.starts_with(expected), "{report}");
    }
}
