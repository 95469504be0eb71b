//! `gridroom fft`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gridroom_model::{
    Bytes, Evidence, Grid, InputError, Span,
    cards::Architecture,
    fft::{FftPlan, FftType, Shape},
    limits::Limit,
    readings::WorkArea,
};
use serde::Serialize;

use super::{
    options::TargetArgs,
    output::{print, range, table},
    read::read_text,
};

/// The version of the JSON.
const VERSION: u64 = 1;

const LIST_BYTES: Limit = Limit { name: "the list's size in bytes", most: 1 << 28 };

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
    /// Read plans from lines like {"n":[512,512],"batch":64,"type":"D2Z"}; - is standard input
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,
    #[command(flatten)]
    target: TargetArgs,
    /// Print a line of JSON for each plan
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Answer {
    version: u64,
    #[serde(flatten)]
    shape: Shape,
    work: Bytes,
    low: Bytes,
    high: Bytes,
    evidence: Evidence,
    refused: bool,
}

impl Answer {
    fn new(shape: Shape, area: WorkArea) -> Self {
        let (span, evidence) = match area {
            WorkArea::Needs(quote) => (quote.span, quote.evidence),
            WorkArea::Refused => (Span::default(), Evidence::Predicted),
        };
        Self {
            version: VERSION,
            shape,
            work: span.expected(),
            low: span.low(),
            high: span.high(),
            evidence,
            refused: area == WorkArea::Refused,
        }
    }

    fn row(&self) -> [String; 5] {
        let (work, multiple) = match self.refused {
            true => ("refused".into(), String::new()),
            false => (self.work.to_string(), format!("{:.2}", self.work.in_gib() / self.shape.spectrum().in_gib())),
        };
        [self.shape.to_string(), work, multiple, range(self.low, self.high), self.evidence.name().into()]
    }
}

fn read_list(path: &Path) -> Result<Vec<Shape>> {
    let text = read_text(path, LIST_BYTES)?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let lines = text.split(['\n', '\r']).zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let shapes = lines.map(|(line, number)| {
        serde_json::from_str(line).map_err(|error| {
            let form =
                if error.is_data() { "" } else { r#"; each line is like {"n":[512,512],"batch":64,"type":"D2Z"}"# };
            InputError::new(error.to_string().replace("at line 1 column", "at column") + form).at_line(number)
        })
    });
    shapes.collect::<Result<_, _>>().with_context(|| path.display().to_string())
}

pub fn run(args: &Args) -> Result<()> {
    let (catalog, target) = args.target.load()?;
    if let Some(card) = target
        .card
        .as_deref()
        .and_then(|id| catalog.card(id).ok())
        .filter(|card| card.architecture == Architecture::Amd)
    {
        anstream::eprintln!(
            "gridroom: warning: the {} has no cuFFT, and rocFFT's work areas may differ from these",
            card.name
        );
    }
    let shapes = match (&args.list, args.lengths.zip(args.kind)) {
        (Some(path), _) => read_list(path)?,
        (None, one) => {
            one.iter().map(|(lengths, kind)| Shape::new(lengths, args.batch, *kind)).collect::<Result<_, _>>()?
        }
    };
    let answer = |shape| Ok(Answer::new(shape, gridroom_model::work_area(&FftPlan::Cufft(shape), &target, &catalog)?));
    let answers = shapes.into_iter().map(answer).collect::<Result<Vec<_>>>()?;
    if args.json {
        return print(
            &answers.iter().map(|answer| Ok(serde_json::to_string(answer)? + "\n")).collect::<Result<String>>()?,
        );
    }
    print(&table(["Plan", ">Work area", ">× spectrum", "Range", "Evidence"], answers.iter().map(Answer::row)))
}
