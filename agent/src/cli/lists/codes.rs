//! `gridroom codes` and `gridroom new`.

use anyhow::Result;
use gridroom_model::{
    InputError, Plan,
    workload::{Shipped, Workload},
};
use serde::Serialize;
use serde_json::Value;

use crate::cli::io::output::{print, print_json_list, table};

/// The version of the JSON.
const VERSION: u64 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// List the keys of this code's plans, each with its values, default and meaning
    name: Option<String>,
    /// Print JSON for scripts
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct NewArgs {
    /// A name from `gridroom codes`
    name: String,
    /// Print the code's description, to adapt, in place of a plan that names it
    #[arg(long)]
    formulas: bool,
}

#[derive(Serialize)]
struct Code {
    name: &'static str,
    label: &'static str,
    /// Only a description has one.
    about: Option<&'static str>,
    parameters: Vec<Parameter>,
}

#[derive(Serialize)]
struct Parameter {
    name: String,
    help: String,
    default: Option<Value>,
    choices: Vec<Value>,
}

fn describe((name, label): (&'static str, &'static str)) -> Result<Code> {
    let plan = Plan::from_toml(&Workload::starter(name)?)?;
    let parameters = plan.workload.parameters().iter().cloned();
    let parameters =
        parameters.map(|own| Parameter { name: own.name, help: own.help, default: own.default, choices: own.choices });
    Ok(Code { name, label, about: Shipped::named(name).map(Shipped::about), parameters: parameters.collect() })
}

pub fn list(args: &Args) -> Result<()> {
    if let Some(name) = &args.name {
        return super::keys::list(name, args.json);
    }
    let codes = Workload::offered().into_iter().map(describe).collect::<Result<Vec<_>>>()?;
    if args.json {
        return print_json_list(VERSION, codes);
    }
    let rows = codes.iter().map(|code| {
        let names: Vec<_> = code.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        [code.name.into(), code.label.into(), names.join(", ")]
    });
    print(
        &(table(["Name", "Code", "Parameters of its description"], rows)
            + "\n`gridroom codes NAME` lists its keys, and `gridroom new NAME` prints a plan to start from.\n"),
    )
}

pub fn new(args: &NewArgs) -> Result<()> {
    let name = args.name.trim().to_ascii_lowercase();
    let starter = Workload::starter(&name)?;
    match Shipped::named(&name) {
        Some(code) if args.formulas => print(code.formulas),
        None if args.formulas && name != "custom" => {
            Err(InputError::new(format!("{name} is written in Rust, and has no description to print")).into())
        }
        _ => print(&starter),
    }
}
