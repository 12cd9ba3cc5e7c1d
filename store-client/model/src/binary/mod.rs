//! What the readers of binary formats share.

pub mod characters;
pub mod chunked;
pub mod elements;
pub mod netcdf;
pub mod strided;

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::error::ReadError;
pub use crate::error::{damaged, unsupported};
pub use crate::node::insert_new;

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
