//! What the readers of binary formats share.

pub mod budget;
pub mod characters;
pub mod chunked;
pub mod elements;
pub mod netcdf;
pub mod scratch;
pub mod strided;

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::ReadError;

pub fn damaged(fault: impl Display) -> ReadError {
    ReadError::new(format!("the file is damaged ({fault}); write it again"))
}

pub fn unsupported(feature: impl Display) -> ReadError {
    ReadError::new(format!("{feature} cannot be read"))
}

/// Calls a library that may panic on a damaged file.
pub fn guarded<T>(call: impl FnOnce() -> Result<T, ReadError>) -> Result<T, ReadError> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static SILENCED: Once = Once::new();
    SILENCED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |report| {
            if !IS_GUARDED.get() {
                usual(report)
            }
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(was_guarded);
    outcome.map_err(|_| damaged("impossible sizes"))?
}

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
