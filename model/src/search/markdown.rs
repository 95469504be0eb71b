//! An estimate as Markdown, for a ticket, a wiki or a proposal.

use std::fmt::Write;

use super::{Answers, Proposal};
use crate::{Bytes, Estimate, Loaded, Plan, Verdict};

/// The verdict, the risks, the lines and the warnings, with the address of the plan's link if it has one.
pub fn markdown(plan: &Plan, estimate: &Estimate, link: Option<&str>) -> String {
    format!("### {}\n\n{}{}", title(plan), summary(plan, estimate), link_line(link))
}

impl Answers {
    /// The fewest GPUs and the largest grid, then the estimate on those GPUs, and last the plan's own.
    pub fn markdown(&self, loaded: &Loaded) -> String {
        let Self { current, fewest, largest, risky_grid, .. } = self;
        let mut text = format!("### {}\n\n**{}**\n\n", title(&current.plan), plain(&self.headline()));
        let answers = [
            ("Fewest GPUs", &fewest.certain),
            ("Fewest GPUs, but for a risk", &fewest.risky),
            ("Likely enough", &fewest.likely),
            ("Largest grid", largest),
            ("Largest grid, but for a risk", risky_grid),
        ];
        for (heading, found) in answers {
            let Some(answer @ Proposal { plan, estimate }) = found else { continue };
            let (verdict, total) = (verdict_line(estimate), estimate.total.expected());
            let _ =
                writeln!(text, "- {heading}: {} on {}. {verdict}: {total} per GPU.", answer.grid(), plan.allocation());
            risks(&mut text, "  ", estimate);
        }
        text.extend(fewest.obstacle().map(|obstacle| format!("- {}\n", plain(&obstacle))));
        let best = fewest.best().filter(|best| best.plan != current.plan);
        let best = best.map(|best| (format!("On {}", best.plan.allocation()), best));
        for (heading, Proposal { plan, estimate }) in best.into_iter().chain([("As planned".into(), current)]) {
            let link = link_line(loaded.url(plan, estimate).as_deref());
            let _ = write!(text, "\n#### {heading}\n\n{}{link}", summary(plan, estimate));
        }
        text
    }
}

fn run(plan: &Plan) -> String {
    format!("{}, {}", plan.workload.label(), plan.workload.rules().grid())
}

fn title(plan: &Plan) -> String {
    plain(&plan.run.title.clone().unwrap_or_else(|| run(plan)))
}

fn summary(plan: &Plan, estimate: &Estimate) -> String {
    let Estimate { verdict, total, capacity, basis, .. } = estimate;
    let mut text = verdict_line(estimate);
    let is_priced = *verdict != Verdict::Unsupported;
    if is_priced {
        let _ = write!(text, ": {} of {} per GPU", total.expected(), capacity.low());
    }
    let reason = estimate.reason.as_ref().map(|reason| format!(" {}", plain(reason))).unwrap_or_default();
    let cluster = plan.target.cluster_name().map(|cluster| format!(", at {}", plain(cluster))).unwrap_or_default();
    let _ = writeln!(text, ".{reason}\n\n- Run: {}, {} precision", plain(&run(plan)), plan.run.precision.name());
    let _ = writeln!(text, "- Hardware: {}, {}{cluster}", plan.allocation(), plain(&basis.card_name));
    let (day, profile) = (plain(&basis.calibrated), basis.profile.short());
    let _ = writeln!(text, "- Calibration: {day}, profile {profile}, cuFFT {}", basis.cufft);
    if is_priced {
        let _ = writeln!(text, "- Host memory: {}", plain(&estimate.host_summary()));
    }
    if let Some(pool) = estimate.pool {
        let _ = writeln!(text, "- Pool: {pool}");
    }
    risks(&mut text, "", estimate);
    if let Some(assumed) = estimate.assumed() {
        let _ = writeln!(text, "- Assumed: {}", plain(&assumed));
    }
    for (heading, remarks) in [("Warning", &estimate.warnings), ("Note", &estimate.notes)] {
        for remark in remarks {
            let _ = writeln!(text, "- {heading}: {}", plain(remark));
        }
    }
    if is_priced {
        text += "\n| | Per GPU | Low | High | Evidence |\n|---|--:|--:|--:|---|\n";
        for line in estimate.lines.iter().filter(|line| line.high > Bytes::ZERO) {
            let (label, evidence) = (plain(&line.label), line.evidence.name());
            let _ = writeln!(text, "| {label} | {} | {} | {} | {evidence} |", line.bytes, line.low, line.high);
        }
        let _ = writeln!(text, "| **Total** | **{}** | {} | {} | |", total.expected(), total.low(), total.high());
        let _ = writeln!(text, "| Capacity less {}% margin | {} | | | |", plan.target.margin(), estimate.budget);
    }
    text
}

fn verdict_line(estimate: &Estimate) -> String {
    let label = format!("**{}**", estimate.verdict.label());
    estimate.conditions().iter().fold(label, |line, condition| format!("{line}, {}", plain(condition)))
}

fn risks(text: &mut String, indent: &str, estimate: &Estimate) {
    for risk in &estimate.risks {
        let _ = writeln!(text, "{indent}- Risk {}: {}", plain(&risk.id), plain(&risk.to_string()));
    }
}

/// The paragraph that holds a link, if there is one.
pub fn link_line(link: Option<&str>) -> String {
    let Some(link) = link else { return String::new() };
    let link = link.replace(char::is_whitespace, "%20").replace('<', "%3C").replace('>', "%3E");
    format!("\n[Open in gridroom](<{link}>)\n")
}

/// Text on one line, in which Markdown finds no markup, table cell, formula or link.
pub(crate) fn plain(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if "\\`*_[]<>|#~&$@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}
