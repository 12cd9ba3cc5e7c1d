//! A suite's commands: any failing step fails one, and no process outlives it.

mod convert;
mod local;
mod order;
pub mod queue;
mod script;
mod shell;
mod step;
mod supervisor;

pub use convert::Conversion;
pub use order::Usage;
pub use step::{Step, ask, end_survivors, was_in_use};

/// Does a supervisor's work, if this process is one, and says whether that went well.
pub fn serve() -> Option<std::io::Result<bool>> {
    match &Vec::from_iter(std::env::args_os())[..] {
        [_, flag] if flag == local::FLAG => Some(local::serve().map(|()| true)),
        [_, flag, ticket, delay] if flag == queue::node::FLAG => {
            Some(queue::node::serve(ticket.as_ref(), &delay.to_string_lossy()))
        }
        _ => None,
    }
}

/// For a process that ends in good order.
pub fn conclude() {
    local::dismiss_all();
    queue::conclude();
}
