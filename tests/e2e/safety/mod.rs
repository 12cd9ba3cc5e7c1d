//! Nothing of the user's is lost or published.

mod bad_input;
mod credentials;
mod own_files;
mod own_files_model;
mod publishing;
