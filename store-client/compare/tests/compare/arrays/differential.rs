//! Every name, attribute and value that we read must be what netCDF4 and h5py read, bit for bit.

use std::path::{Path, PathBuf};

use basemint_compare::formats;
use basemint_compare::json::{self, Charset, Object, Value};
use basemint_compare::model::{Array, Block, Node, Packing, Region};
use basemint_needs::needs;
use tempfile::TempDir;

use super::{files_in, script, written_by};
use crate::support::{among_siblings, required};

/// Checks the files against Python, and lists what was refused.
fn refusals(files: &[PathBuf]) -> Vec<String> {
    let (folder, mut refused, mut dumps) = (TempDir::new().unwrap(), Vec::new(), Vec::new());
    for path in files {
        let name = path.file_name().unwrap().to_str().unwrap();
        let read = formats::read(name, &among_siblings(path));
        let tree = dump(&read.unwrap_or_else(Node::Unreadable), name, &mut refused);
        let whole = object([("path", path.to_str().unwrap().into()), ("tree", tree)]);
        dumps.push(folder.path().join(format!("{}.json", dumps.len())));
        std::fs::write(&dumps[dumps.len() - 1], json::write(&whole.into(), Charset::Utf8)).unwrap();
    }
    let misread = script("oracle.py", folder.path(), &dumps);
    assert!(misread.is_empty(), "{misread}");
    refused
}

fn object<const N: usize>(members: [(&str, Value); N]) -> Object {
    members.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    Value::Array(items.into_iter().map(Into::into).collect())
}

fn dump(node: &Node, place: &str, refused: &mut Vec<String>) -> Value {
    let described = match node {
        Node::Document(document) => Ok(object([("value", document.value())])),
        Node::Frame(_) | Node::Bytes => panic!("{place} was not read as arrays"),
        Node::Group(group) | Node::Records(group) => {
            let members = group.members.iter();
            let members =
                members.map(|(name, it)| (name.clone(), dump(it, &format!("{place}/{name}"), refused)));
            let dimensions = group.dimensions.iter().map(|(name, &length)| (name.clone(), length.into()));
            Ok(object([
                ("members", Value::Object(members.collect())),
                ("dimensions", Value::Object(dimensions.collect())),
                ("attributes", group.attributes.clone().into()),
            ]))
        }
        Node::Array(array) | Node::Image(array) => values(array).map(|values| describe(array, values)),
        Node::Unreadable(cause) => Err(cause.to_string()),
    };
    Value::Object(described.unwrap_or_else(|cause| {
        refused.push(format!("{place}: {cause}"));
        object([("refused", cause.into())])
    }))
}

fn describe(array: &Array, values: Vec<Value>) -> Object {
    let mut described = object([
        ("shape", list(array.shape.iter().copied())),
        ("dimensions", list(array.dimensions.iter().cloned())),
        ("attributes", array.attributes.clone().into()),
    ]);
    described.extend(array.units.clone().map(|units| ("units".into(), units.into())));
    if array.element.size().is_none() {
        described.insert("values".into(), values.into());
        return described;
    }
    let Packing { scale, offset } = array.packing.unwrap_or(Packing { scale: 1.0, offset: 0.0 });
    described.extend(object([
        ("type", array.element.name().into()),
        ("values", values.iter().filter_map(Value::as_str).collect::<String>().into()),
        ("fills", list(array.fills.iter().copied())),
        ("packing", list([scale, offset])),
    ]));
    described
}

/// All of an array. A box that cuts across its chunks must read the same.
fn values(array: &Array) -> Result<Vec<Value>, String> {
    if array.is_empty() {
        return Ok(Vec::new());
    }
    let all = read(array, &Region::whole(&array.shape))?;
    let inner = Region {
        start: array.shape.iter().map(|side| side / 3).collect(),
        count: array.shape.iter().map(|side| side.div_ceil(2)).collect(),
    };
    let expected = inner.runs(&array.shape).flatten().map(|position| &all[position as usize]);
    assert!(read(array, &inner).unwrap().iter().eq(expected), "{inner:?} of {:?}", array.shape);
    Ok(all)
}

/// Numbers are given as the hexadecimal of their bytes.
fn read(array: &Array, region: &Region) -> Result<Vec<Value>, String> {
    let mut block = Block::default();
    array.read(region, &mut block).map_err(|cause| cause.to_string())?;
    if let Block::Values(values) = block {
        return Ok(values);
    }
    let numbers = block.bytes_mut(array.element, region.len()).chunks(array.element.size().unwrap());
    Ok(numbers
        .map(|bytes| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into())
        .collect())
}

#[track_caller]
fn assert_refusals(folder: &Path, count: usize, expected: &[&str]) {
    let files = files_in(folder);
    assert_eq!(files.len(), count);
    assert_eq!(refusals(&files), expected);
}

#[needs("data", "python")]
#[test]
fn real_files_are_read_exactly() {
    let data = required("BASEMINT_TEST_DATA");
    assert_refusals(&data.join("netcdf"), 20, &[]);
    assert_refusals(&data.join("asynch"), 4, &[]);
}

#[needs("data", "python")]
#[test]
fn troublesome_files_are_read_exactly_or_refused() {
    let data = required("BASEMINT_TEST_DATA");
    assert_refusals(&data.join("netcdf-generated"), 8, &[]);
    let lacking = [
        ("1_vds.h5/vds_dset", "1_a.h5"),
        ("h5diff_types.h5/ext_link", "filename"),
        ("tall.h5/g1/g1.2/extlink", "somefile"),
    ];
    let refused = lacking.map(|(key, file)| {
        format!("{key}: it refers to `{file}`, which is not among the outputs; write that file there too, and let `native` take it")
    });
    assert_refusals(&data.join("formats/hdf5-refused"), 10, &refused.each_ref().map(String::as_str));
}

#[needs("python")]
#[test]
fn every_layout_filter_and_type_of_hdf5_is_read_exactly() {
    let folder = written_by("varied_hdf5.py");
    assert_refusals(folder.path(), 24, &[]);
}

#[needs("python")]
#[test]
fn every_format_of_netcdf_is_read_exactly() {
    let folder = written_by("varied_netcdf.py");
    assert_refusals(folder.path(), 20, &[]);
}
