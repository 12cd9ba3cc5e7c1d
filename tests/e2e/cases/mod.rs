//! What makes a case, and how cases are chosen and tied together.

mod decks;
mod lifecycle;
mod running;
mod stored_inputs;
mod ties;
mod variants;
