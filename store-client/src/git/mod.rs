//! What git knows about a project.

mod base;
mod history;
mod identity;
mod repo;
mod walk;
mod worktree;

pub use history::{History, Past, committed_at};
pub use repo::{Change, Repo};
pub use walk::{Commit, Revision, Versions, Walked};
pub use worktree::Worktree;
