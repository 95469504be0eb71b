//! `gridroom fft`.

use std::path::PathBuf;

use anyhow::Result;
use gridroom_model::{
    FftReport, Grid, Precision,
    cards::Architecture,
    fft::{FftType, Shape},
};

use super::{fft_list::List, options::TargetArgs};
use crate::cli::io::output::{Columns, print_each, range};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("plans").required(true).args(["lengths", "list"]))]
pub struct Args {
    /// The transform's lengths, slowest axis first, like 512x512x512
    #[arg(requires = "kind")]
    lengths: Option<Grid>,
    /// R2C, C2R, C2C, D2Z, Z2D or Z2Z
    #[arg(long = "type", value_name = "TYPE", conflicts_with = "list")]
    kind: Option<FftType>,
    /// The number of transforms
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "list")]
    batch: u64,
    /// Plan R2C, C2R or C2C for 16-bit values
    #[arg(long, value_name = "half|bfloat16", value_parser = sixteen_bits)]
    precision: Option<Precision>,
    /// Read plans from lines like {"n":[512,512],"batch":64,"type":"D2Z"}; - is standard input
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,
    #[command(flatten)]
    target: TargetArgs,
    /// Print a line of JSON for each plan
    #[arg(long)]
    json: bool,
}

fn sixteen_bits(text: &str) -> Result<Precision, &'static str> {
    let named =
        [Precision::Half, Precision::Bfloat16].into_iter().find(|width| width.name().eq_ignore_ascii_case(text));
    named.ok_or("give half or bfloat16; the type says whether a plan is single or double")
}

fn row(report: &FftReport) -> [String; 5] {
    let FftReport { shape, work, low, high, evidence, precision, reason, .. } = report;
    let spectrum = precision.unwrap_or(shape.kind().precision()).complex() * shape.modes();
    let (work, multiple) = match report.refused {
        true => ("refused".into(), String::new()),
        false => (work.to_string(), format!("{:.2}", work.in_gib() / spectrum.in_gib())),
    };
    let plan = precision.iter().fold(shape.to_string(), |plan, width| format!("{plan} in {}", width.name()));
    let evidence = evidence.name().to_owned() + if report.may_be_refused { "; may be refused" } else { "" };
    [plan, work, multiple, range(*low, *high), reason.clone().unwrap_or(evidence)]
}

pub fn run(args: &Args) -> Result<()> {
    let (catalog, target) = args.target.load()?;
    let card = target.card.as_deref().and_then(|id| catalog.card(id).ok());
    let is_amd = card.is_some_and(|card| card.architecture == Architecture::Amd);
    let answer = |shape| Ok(FftReport::new(shape, args.precision, &target, &catalog)?);
    let checked = |shape: Result<Shape>| Ok(FftReport::check(shape?, args.precision)?);
    match &args.list {
        Some(path) => {
            let list = List::open(path)?;
            print_answers(|| Ok(list.shapes()?.map(checked)), answer, args.json)
        }
        None => {
            let one = args.lengths.zip(args.kind).map(|(lengths, kind)| Shape::new(&lengths, args.batch, kind));
            let one = one.transpose()?;
            print_answers(|| Ok(one.into_iter().map(Ok).map(checked)), answer, args.json)
        }
    }?;
    let is_open = target.cuda.is_none() && target.cufft.is_none();
    let remark = match is_amd {
        true => Some("These are bounds for rocFFT, which has not been measured.\n"),
        false => is_open.then_some("Without --cuda, the range covers CUDA 11.8 and later.\n"),
    };
    print_each(remark.filter(|_| !args.json).map(|remark| Ok(remark.to_owned())).into_iter())
}

/// Goes through the plans twice and keeps none: first to find a bad one before anything is printed, then to print.
fn print_answers<I: Iterator<Item = Result<Shape>>>(
    shapes: impl Fn() -> Result<I>,
    answer: impl Fn(Shape) -> Result<FftReport>,
    json: bool,
) -> Result<()> {
    let answers = || shapes().map(|shapes| shapes.map(|shape| answer(shape?)));
    if json {
        shapes()?.try_for_each(|shape| shape.map(drop))?;
        return print_each(answers()?.map(|answer| Ok(serde_json::to_string(&answer?)? + "\n")));
    }
    let mut columns = Columns::new(["Plan", ">Work area", ">× spectrum", "Range", "Evidence"]);
    answers()?.try_for_each(|answer| answer.map(|answer| columns.widen(&row(&answer))))?;
    let rows = answers()?.map(|answer| Ok(columns.line(&row(&answer?))));
    print_each([Ok(columns.headings())].into_iter().chain(rows))
}
