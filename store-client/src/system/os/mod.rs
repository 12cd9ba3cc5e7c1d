//! All that differs between Linux and other Unix systems. Each of the two modules has the same items.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

pub use system::{
    ADOPTS_ORPHANS, MAXRSS_UNIT, OPENER, adopt_orphans, environment_of, name_of, processes, program_path,
    running_program,
};

pub struct Process {
    pub id: i32,
    pub parent: i32,
    pub group: i32,
    /// Tells it from a later process with the same id.
    pub started: u64,
}
