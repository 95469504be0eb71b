//! `gridroom estimate`.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use gridroom_model::{Bytes, Estimate, Plan, Verdict, estimate::Report, plan::symmetric_size};
use serde::Serialize;

use super::{
    options::PlanArgs,
    tiers::{self, TierArgs},
};
use crate::{
    cli::{
        io::output::{link_line, print, print_json, printable, range, table},
        status::Status,
    },
    node::probe::replay::{Agreement, Replay},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tier: TierArgs,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    estimate: Report<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replay: Option<&'a Replay>,
}

pub fn run(args: &Args) -> Result<Status> {
    let mut loaded = args.plan.load_for(args.json)?;
    let replay = args.tier.run(&mut loaded)?;
    let (plan, estimate) = (&loaded.plan, loaded.estimate()?);
    if args.json {
        let link = loaded.url(plan, &estimate);
        print_json(&Json { estimate: estimate.report(plan, link.as_deref()), replay: replay.as_ref() })?;
    } else {
        let replayed = replay.as_ref().map(tiers::render).transpose()?.unwrap_or_default();
        print(&(render(plan, &estimate)? + &link_line(loaded.link(plan, &estimate)) + &replayed))?;
    }
    Ok(if replay.is_some_and(|replay| replay.check == Agreement::Mismatch) {
        Status::Failed
    } else {
        estimate.verdict.into()
    })
}

fn render(plan: &Plan, estimate: &Estimate) -> Result<String> {
    let Estimate { verdict, total, capacity, basis, layout, .. } = estimate;
    let colour = match verdict {
        Verdict::Fits => AnsiColor::Green,
        Verdict::Borderline => AnsiColor::Yellow,
        Verdict::DoesNotFit | Verdict::Unsupported => AnsiColor::Red,
    };
    let style = Style::new().bold().fg_color(Some(colour.into()));
    let mut text = String::new();
    if let Some(title) = &plan.run.title {
        writeln!(text, "{}", printable(title))?;
    }
    let grid = plan.workload.rules().grid();
    writeln!(text, "{}, {grid}, on {} × {}", plan.workload.label(), plan.run.cards(), printable(&basis.card_name))?;
    write!(text, "{style}{}{style:#}", printable(&estimate.verdict_line()))?;
    if *verdict != Verdict::Unsupported {
        let share = 100.0 * total.expected().in_gib() / capacity.low().in_gib();
        write!(text, ": {} of {} per GPU ({share:.0}%)", total.expected(), capacity.low())?;
    }
    writeln!(text)?;
    if let Some(reason) = &estimate.reason {
        writeln!(text, "{}", printable(reason))?;
    }
    if *verdict != Verdict::Unsupported {
        let lines = estimate.lines.iter().filter(|line| line.high > Bytes::ZERO);
        let lines = lines.map(|line| {
            [line.label.to_string(), line.bytes.to_string(), range(line.low, line.high), line.evidence.name().into()]
        });
        let sums = [
            ["Total".into(), total.expected().to_string(), range(total.low(), total.high()), String::new()],
            ["Capacity".into(), capacity.low().to_string(), range(capacity.low(), capacity.high()), String::new()],
            [
                format!("Capacity less {}% margin", plan.target.margin()),
                estimate.budget.to_string(),
                String::new(),
                String::new(),
            ],
        ];
        writeln!(text, "\n{}", table(["", ">Per GPU", "Range", "Evidence"], lines.chain(sums)))?;
        let joined = |lengths: &[u64]| lengths.iter().map(u64::to_string).collect::<Vec<_>>().join("x");
        if !layout.local.is_empty() {
            writeln!(text, "Ranks {}; the fullest holds {}.", joined(&layout.process_grid), joined(&layout.local))?;
        }
        let source =
            if estimate.lookups.is_carried { "The sender's figures, said to be from profile" } else { "Profile" };
        let (profile, day) = (basis.profile.short(), printable(&basis.calibrated));
        writeln!(text, "{source} {profile}, calibrated {day}, cuFFT {}.", basis.cufft)?;
        if let Some(size) = estimate.heap.and_then(|heap| heap.fixed) {
            writeln!(text, "NVSHMEM's heap is fixed, with NVSHMEM_SYMMETRIC_SIZE={}.", symmetric_size(size))?;
        }
        writeln!(text, "Host memory: {}", estimate.host_summary())?;
        if let Some(host) = estimate.host.as_ref().filter(|host| host.verdict > Some(Verdict::Fits)) {
            let lines = host
                .lines
                .iter()
                .map(|line| [line.label.to_string(), line.bytes.to_string(), range(line.low, line.high)]);
            writeln!(text, "\n{}", table(["On the host", ">Per rank", "Range"], lines))?;
        }
        if let Some(pool) = estimate.pool {
            writeln!(text, "{pool}")?;
        }
        let widest = estimate.widest().into_iter().map(|line| format!("{} +{}", line.label, line.high - line.bytes));
        let widest = widest.collect::<Vec<_>>().join("; ");
        if !widest.is_empty() {
            writeln!(text, "The top of the range comes mostly from: {}.", printable(&widest))?;
        }
    }
    for risk in &estimate.risks {
        writeln!(text, "Risk {}: {}", printable(&risk.id), printable(&risk.to_string()))?;
    }
    if let Some(assumed) = estimate.assumed() {
        writeln!(text, "Assumed: {}", printable(&assumed))?;
    }
    let narrow = Vec::from_iter(estimate.narrow.as_ref().map(|doubt| doubt.remedy()));
    for (heading, remarks) in
        [("Warning", &estimate.warnings), ("Note", &estimate.notes), ("To narrow the range", &narrow)]
    {
        for remark in remarks {
            writeln!(text, "{heading}: {}", printable(remark))?;
        }
    }
    Ok(text)
}
