//! `gridroom token`.

use anstream::eprintln;
use anyhow::Result;
use gridroom_model::InputError;

use super::{
    output::{print, print_json_list, table},
    service::DataArgs,
};
use crate::hub::{Right, Store};

/// The version of the JSON.
const VERSION: u64 = 1;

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
            if Store::open(&folder).is_err_and(|error| error.is::<InputError>()) {
                eprintln!("There was no hub in {}, so this starts one.", folder.display());
            }
            let (name, secret) = Store::create(&folder)?.make_token(name.as_deref(), allow)?;
            eprintln!("Made `{name}` for the hub in {}. It is not shown again.", folder.display());
            print(&format!("{secret}\n"))
        }
        Action::List { json: true } => print_json_list(VERSION, Store::open(&folder)?.tokens()?),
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
