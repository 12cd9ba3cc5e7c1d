//! `basemintd token`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::Context;
use basemint_config::server::Period;
use basemint_proto::{AccountName, Role};
use clap::{Args, Subcommand};
use jiff::Timestamp;

use crate::{
    auth::{Grant, Listed, TokenName, Tokens},
    backend,
    data_dir::DataDir,
    remote::{BlockingBucket, PATIENCE},
};

#[derive(Subcommand)]
pub enum Token {
    /// Print a new token, which is never shown again
    ///
    /// NAME says who it is for, and is recorded with each claim.
    #[command(
        after_help = "Example:\n  basemintd token create heat-ci --data-dir data --project heat --expires 90d"
    )]
    Create {
        /// Who the token is for
        name: TokenName,
        #[command(flatten)]
        place: Place,
        /// Charge its writes to this account
        #[arg(long = "project", value_name = "ACCOUNT", default_value_t)]
        account: AccountName,
        /// Let it collect and scrub too
        #[arg(long)]
        admin: bool,
        /// Let it only read
        ///
        /// This is for a store with private reads.
        #[arg(long, conflicts_with = "admin")]
        read_only: bool,
        /// Make a key for S3 clients
        ///
        /// It is printed as two environment variables.
        #[arg(long, conflicts_with = "admin")]
        s3: bool,
        /// End it after a period, such as 90d
        ///
        /// Without this, it lasts until it is revoked.
        #[arg(long, value_name = "PERIOD")]
        expires: Option<Period>,
    },
    /// Show each token's name and rights
    #[command(after_help = "Example:\n  basemintd token list --data-dir data")]
    List {
        #[command(flatten)]
        place: Place,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Revoke a token at once
    #[command(after_help = "Example:\n  basemintd token revoke heat-ci --data-dir data")]
    Revoke {
        /// Who the token is for
        name: TokenName,
        #[command(flatten)]
        place: Place,
    },
}

#[derive(Args)]
pub struct Place {
    /// Use this data directory
    #[arg(long, value_name = "DIR", env = "BASEMINTD_DATA_DIR")]
    data_dir: PathBuf,
}

impl Token {
    pub fn run(self) -> anyhow::Result<()> {
        let now = crate::now();
        match self {
            Self::Create { name, place, account, admin, read_only, s3, expires } => {
                let role = match (admin, read_only) {
                    (true, _) => Role::Admin,
                    (_, true) => Role::Read,
                    _ => Role::Write,
                };
                let expires = expires.map(|period| now.checked_add(period.0)).transpose()?;
                let tokens = tokens_of(&DataDir::open_or_create(&place.data_dir)?)?;
                let grant = Grant { account, role, created: now, expires };
                let token = if s3 {
                    let (key_id, secret) = tokens.create_s3(&name, grant)?;
                    format!("AWS_ACCESS_KEY_ID={key_id}\nAWS_SECRET_ACCESS_KEY={secret}")
                } else {
                    tokens.create(&name, grant)?
                };
                writeln!(io::stdout(), "{token}")
                    .with_context(|| format!("cannot print token `{name}`: revoke it"))
            }
            Self::List { place, json } => {
                let tokens = tokens_of(&DataDir::open(&place.data_dir)?)?.list()?;
                let text = if json { serde_json::to_string_pretty(&tokens)? } else { table(&tokens, now) };
                Ok(writeln!(io::stdout(), "{text}")?)
            }
            Self::Revoke { name, place } => tokens_of(&DataDir::open(&place.data_dir)?)?.revoke(&name),
        }
    }
}

/// There is only the data directory to go by.
fn tokens_of(dir: &DataDir) -> anyhow::Result<Tokens> {
    let Some(role) = backend::Role::of(dir)?.filter(|role| role.shared) else {
        return Ok(Tokens::new(dir, None, None));
    };
    let bucket = BlockingBucket::new(&role.origin, PATIENCE)?;
    bucket.require_keys()?;
    Ok(Tokens::new(dir, Some(&bucket.into()), role.s3_secret_file))
}

fn table(tokens: &[Listed], now: Timestamp) -> String {
    let mut rows = vec![["NAME", "ACCOUNT", "ROLE", "CREATED", "EXPIRES"].map(String::from)];
    rows.extend(tokens.iter().map(|Listed { name, s3, grant }| {
        let expires = match grant.expires {
            None => "never".into(),
            Some(time) if time <= now => format!("{time} (expired)"),
            Some(time) => time.to_string(),
        };
        [
            name.to_string(),
            grant.account.to_string(),
            format!("{}{}", grant.role.as_str(), if *s3 { " (S3)" } else { "" }),
            grant.created.to_string(),
            expires,
        ]
    }));
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let line = |row: &[String; 5]| {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}  ", width(column)));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
