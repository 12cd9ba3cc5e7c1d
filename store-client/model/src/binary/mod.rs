//! What the readers of binary formats share.

pub mod budget;
pub mod characters;
pub mod netcdf;
pub mod scratch;
pub mod strided;

use crate::ReadError;

/// A name that came twice would hide one of its two values from the comparison.
pub fn insert_new<T>(
    named: &mut std::collections::BTreeMap<String, T>,
    name: String,
    value: T,
) -> Result<(), ReadError> {
    if named.contains_key(&name) {
        return Err(ReadError::new(format!("the name `{name}` occurs twice; rename one of the two")));
    }
    named.insert(name, value);
    Ok(())
}
