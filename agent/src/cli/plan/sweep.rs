//! `gridroom sweep`.

use std::{fmt::Write, thread};

use anyhow::Result;
use gridroom_model::{
    InputError,
    link::SweepRequest,
    search::markdown,
    sweep::{Sweep, SweepRow, Table},
};

use super::options::PlanArgs;
use crate::cli::{
    io::output::{Columns, link_line, print, print_each, printable},
    lists::clusters,
};

/// A login node may have hundreds of cores, and they are not ours alone.
const MOST_THREADS: usize = 8;
/// Rows that are worked out together, before any of them is printed.
const BATCH: usize = 1024;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("format").args(["csv", "markdown", "json"]))]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    /// A key of the plan, or nodes, and its values: grid=512^3,1024^3, or ranges like gpus=1..8, 8..64:8 and 1..64:x2.
    /// Can be repeated; the first changes slowest [default: the link's]
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<String>,
    /// Find the fewest GPUs for each row
    #[arg(long)]
    fit: bool,
    /// Print CSV, with sizes in bytes
    #[arg(long)]
    csv: bool,
    /// Print Markdown
    #[arg(long)]
    markdown: bool,
    /// Print a line of JSON for each row
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let (mut loaded, fixed) = args.plan.open()?;
    if !args.json && !args.csv {
        loaded.page = args.plan.page(false);
    }
    let request = match &loaded.sweep {
        Some(linked) if args.vary.is_empty() => SweepRequest { fit: linked.fit || args.fit, ..linked.clone() },
        None if args.vary.is_empty() => Err(InputError::new("say what to vary, like --vary grid=512^3,1024^3"))?,
        _ => SweepRequest { vary: args.vary.clone(), fit: args.fit },
    };
    let sweep = Sweep::new(loaded, fixed, request.axes()?, request.fit)?.reading_clusters(clusters::own)?;
    let (mut first_error, mut has_answer) = (None, false);
    let rows = (0..sweep.count()).step_by(BATCH).flat_map(|first| batch(&sweep, first));
    let rows = rows.inspect(|row| match &row.outcome {
        Ok(_) => has_answer = true,
        Err(error) => drop(first_error.get_or_insert_with(|| error.clone())),
    });
    if args.json {
        print_each(rows.map(|row| Ok(serde_json::to_string(&sweep.json(&row))? + "\n")))?;
    } else if args.csv {
        print_each([sweep.csv_headings()].into_iter().chain(rows.map(|row| sweep.csv(&row))).map(Ok))?;
    } else {
        let (table, link) = (sweep.table(&Vec::from_iter(rows)), sweep.link(&request));
        print(&match args.markdown {
            true => table.markdown() + &markdown::link_line(link.and_then(Result::ok).as_deref()),
            false => render(&table)? + &link_line(link),
        })?;
    }
    match first_error {
        Some(error) if !has_answer => return Err(anyhow::Error::new(error).context("every row is bad input")),
        // These go to a file or a program, where nobody may look at the rows.
        Some(error) if args.json || args.csv => {
            anstream::eprintln!("gridroom: warning: not every row has an answer: {}", printable(&error.to_string()));
        }
        _ => {}
    }
    Ok(())
}

/// The [`BATCH`] of rows from `first` on. Each thread takes every so many, since neighbours are alike in cost.
fn batch(sweep: &Sweep, first: usize) -> Vec<SweepRow> {
    let end = sweep.count().min(first + BATCH);
    let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS));
    let share = |place: usize| Vec::from_iter((first + place..end).step_by(threads).map(|index| sweep.row(index)));
    let mut shares = thread::scope(|scope| {
        // A node that allows no more threads still gets its answer.
        let started =
            Vec::from_iter((0..threads).map(|place| thread::Builder::new().spawn_scoped(scope, move || share(place))));
        let finish = |(place, thread): (usize, std::io::Result<thread::ScopedJoinHandle<Vec<SweepRow>>>)| match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).into_iter(),
            Err(_) => share(place).into_iter(),
        };
        Vec::from_iter(started.into_iter().enumerate().map(finish))
    });
    (0..end - first).filter_map(|index| shares[index % threads].next()).collect()
}

fn render(Table { caption, headings, rows, notes }: &Table) -> Result<String> {
    let mut columns = Columns::new(Vec::from_iter(headings.iter().map(String::as_str)));
    rows.iter().for_each(|row| columns.widen(row));
    let mut text = format!("{}\n\n{}", printable(caption), columns.headings());
    text.extend(rows.iter().map(|row| columns.line(row)));
    text += if notes.is_empty() { "" } else { "\n" };
    for (number, note) in (1..).zip(notes) {
        writeln!(text, "{number:3}. {}", printable(note))?;
    }
    Ok(text)
}
