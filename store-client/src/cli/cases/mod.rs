//! The verbs that set up a project, and look after its cases.

pub mod cmake;
pub mod init;
pub mod input;
pub mod list;
pub mod retire;
