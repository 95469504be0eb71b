//! `gridroom token`.

use anstream::eprintln;
use anyhow::Result;

use crate::{
    cli::{
        io::output::{print, print_json_list, table},
        service::DataArgs,
    },
    hub::{Right, Store},
};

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
    /// Let the tokens of a restored backup work again. First revoke those that were revoked after it was made
    Resume {
        /// Only these [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
}

pub fn run(args: &Args) -> Result<()> {
    let folder = args.data.folder()?;
    match &args.action {
        Action::New { name, allow } => {
            if !Store::exists(&folder) {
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
                let suspended = if token.suspended { "suspended" } else { "" };
                [token.name, rights.join(","), token.made_at, token.revoked_at.unwrap_or(suspended.into())]
            });
            print(&table(["Name", "May", "Made", "Revoked"], rows))
        }
        Action::Resume { names } => match &Store::open(&folder)?.resume(names)?[..] {
            [] => print("No token is suspended.\n"),
            resumed => print(&format!("Resumed `{}`.\n", resumed.join("`, `"))),
        },
        Action::Revoke { name } => {
            Store::open(&folder)?.revoke(name)?;
            print(&format!("Revoked `{name}`.\n"))
        }
    }
}
