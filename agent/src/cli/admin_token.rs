//! `gridroom token`.

use anstream::eprintln;
use anyhow::Result;

use super::{print, print_json, serve::DataArgs, table::table};
use crate::hub::{Right, Store};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    data: DataArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token, and print it this once
    New {
        /// Whom or what it is for, as the log will show [default: token-1, token-2, ...]
        name: Option<String>,
        /// What it may do
        #[arg(long, value_name = "RIGHTS", value_delimiter = ',', default_value = "upload")]
        allow: Vec<Right>,
    },
    /// List the tokens' names and rights
    List {
        /// Print a JSON list
        #[arg(long)]
        json: bool,
    },
    /// End a token, and every connection that uses it
    Revoke {
        /// Its name, as `gridroom token list` shows it
        name: String,
    },
}

pub fn run(args: &Args) -> Result<()> {
    let folder = args.data.folder()?;
    match &args.action {
        Action::New { name, allow } => {
            let (name, secret) = Store::create(&folder)?.make_token(name.as_deref(), allow)?;
            eprintln!("Made `{name}` for the hub in {}. It is not shown again.", folder.display());
            print(&format!("{secret}\n"))
        }
        Action::List { json: true } => print_json(&Store::open(&folder)?.tokens()?),
        Action::List { json: false } => {
            let rows = Store::open(&folder)?.tokens()?.into_iter().map(|token| {
                let rights: Vec<_> = token.rights.iter().map(Right::to_string).collect();
                [token.name, rights.join(","), token.made_at, token.revoked_at.unwrap_or_default()]
            });
            print(&table(["Name", "May", "Made", "Revoked"], rows))
        }
        Action::Revoke { name } => {
            Store::open(&folder)?.revoke(name)?;
            print(&format!("Revoked `{name}`.\n"))
        }
    }
}
