//! `basemint store …`

mod copy;

use super::Context;
use crate::error::{Exit, Result};

#[derive(clap::Subcommand)]
pub enum Verb {
    Copy(copy::Args),
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Copy(args) => args.run(context),
        }
    }
}
