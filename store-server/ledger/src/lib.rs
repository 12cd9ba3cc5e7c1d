//! Who holds which blob, and the collection of what nobody holds, for every kind of store.
//!
//! A store supplies a [`Journal`] for the records, which are the truth, a [`Table`] for the view that sums them
//! up, and a [`Shelf`] for the blobs. All calls block.

pub mod bucket;
pub mod codec;
mod collect;
pub mod fault;
mod journal;
mod ledger;
mod log;
mod objects;
mod pin;
pub mod pin_list;
mod quota;
mod record;
mod release;
mod replay;
pub mod report;
mod rules;
mod shelf;
mod table;
mod view;

pub use self::{
    collect::collect,
    journal::{Journal, Line, Lines, Mark, Outline, Owner},
    ledger::{Claimant, Ledger},
    log::Log,
    objects::{Listed, Object, Objects},
    pin::{pin, retire},
    record::{Door, Event, MAX_LINE, PinEvent, Record},
    release::release,
    shelf::{Found, Keeping, Place, Shelf, StillUnwanted},
    table::{Batch, MemoryTable, Rows, Table, Visit},
    view::{KEYS, View},
};
