//! Who holds which blob, and the collection of what nobody holds.
//!
//! The ledger is the truth. The view is its summary in the index, and is fed from the file alone.

mod collect;
mod ledger;
mod pin;
mod pin_file;
mod pin_list;
mod quota;
mod record;
mod release;
mod replay;
mod rules;
mod shared;
mod status;
mod view;

pub use ledger::Ledger;
pub use quota::{Charge, check_quota};
pub use record::{Door, Event, Record};
pub use shared::Shared;
pub use view::View;

use crate::{fault::Result, vault::Vault};

impl Vault {
    /// Runs `query` on a view that has every acknowledged record. It may run twice.
    pub fn view<T>(&self, query: impl FnMut(&View) -> Result<T>) -> Result<T> {
        self.ledger.view(&self.index, query)
    }
}
