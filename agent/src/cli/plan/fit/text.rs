//! What `gridroom fit` prints for people.

use std::fmt::{self, Write};

use anstyle::Style;
use gridroom_model::{
    Estimate, Loaded, Verdict,
    search::{Advice, Answers, Proposal},
};

use crate::cli::io::output::{link_line, printable, range, table};

const BOLD: Style = Style::new().bold();

pub fn render(answers: &Answers, loaded: &Loaded) -> Result<String, fmt::Error> {
    let Answers { current, fewest, largest, risky_grid, is_every_axis_locked, grid_limit, advice, alternatives, steps } =
        answers;
    let Proposal { plan, estimate } = current;
    let mut text = String::new();
    writeln!(text, "{BOLD}{}{BOLD:#}\n", printable(&answers.headline()))?;
    writeln!(text, "As planned, on {}:\n{}", plan.allocation(), outcome(estimate))?;
    for risk in &estimate.risks {
        writeln!(text, "Risk {}: {}", printable(&risk.id), printable(&risk.to_string()))?;
    }
    for warning in &estimate.warnings {
        writeln!(text, "Warning: {}", printable(warning))?;
    }
    for step in steps {
        writeln!(text, "To do: {}", printable(&step.to_string()))?;
    }
    // The plan's own risks and warnings have been said, and most hold for every proposal.
    let confirm = |text: &mut String, indent: &str, proposal: &Proposal| {
        writeln!(text, "{indent}{}", outcome(&proposal.estimate))?;
        for risk in &proposal.estimate.risks {
            let said = if estimate.risks.contains(risk) { "as above.".into() } else { risk.to_string() };
            writeln!(text, "{indent}Risk {}: {}", printable(&risk.id), printable(&said))?;
        }
        let mut new = proposal.estimate.warnings.iter().filter(|warning| !estimate.warnings.contains(warning));
        new.try_for_each(|warning| writeln!(text, "{indent}Warning: {}", printable(warning)))
    };

    write!(text, "\n{BOLD}Fewest GPUs:{BOLD:#} ")?;
    let obstacle = fewest.obstacle().unwrap_or_default();
    match &fewest.certain {
        Some(certain) => {
            writeln!(text, "{}", certain.plan.allocation())?;
            confirm(&mut text, "  ", certain)?;
        }
        None => writeln!(text, "{}", printable(&obstacle))?,
    }
    if let Some(risky) = &fewest.risky {
        writeln!(text, "  But for a risk: {}", risky.plan.allocation())?;
        confirm(&mut text, "    ", risky)?;
    }
    if let Some(likely) = &fewest.likely {
        writeln!(text, "  Likely enough: {}", likely.plan.allocation())?;
        confirm(&mut text, "    ", likely)?;
        if let Some(doubt) = &fewest.settle {
            writeln!(text, "    To settle it: {}", printable(&doubt.remedy()))?;
        }
    }
    for refused in fewest.refused.iter().filter(|refused| !obstacle.contains(&refused.reason)) {
        writeln!(text, "  Not {}: {}", refused.list(), printable(&refused.reason))?;
    }

    write!(text, "\n{BOLD}Largest grid on {}:{BOLD:#} ", plan.allocation())?;
    match largest {
        Some(largest) => {
            writeln!(text, "{}", largest.grid())?;
            confirm(&mut text, "  ", largest)?;
        }
        None if *is_every_axis_locked => writeln!(text, "every axis is locked")?,
        None => {
            let obstacle = risky_grid.as_ref().map(Proposal::obstacle);
            writeln!(text, "{}", obstacle.as_deref().unwrap_or("none found that the code accepts and that fits"))?;
        }
    }
    if let Some(risky) = risky_grid {
        writeln!(text, "  But for a risk: {}", risky.grid())?;
        confirm(&mut text, "    ", risky)?;
    }
    if let Some(limit) = grid_limit {
        writeln!(text, "  {}", printable(limit))?;
    }

    if !advice.is_empty() {
        writeln!(text, "\n{BOLD}Advice{BOLD:#} (take one with --apply N)")?;
    }
    for (number, Advice { change, saving, after }) in (1..).zip(advice) {
        let saving = saving.map(|saving| format!(": saves {saving} per GPU")).unwrap_or_default();
        writeln!(text, "{number:3}. {}{saving}", printable(&change.title))?;
        confirm(&mut text, "     ", after)?;
        writeln!(text, "     Cost: {}", printable(&change.cost))?;
    }

    if !alternatives.is_empty() {
        let rows = alternatives.iter().map(|Advice { change, after: Proposal { estimate, .. }, .. }| {
            let Estimate { total, verdict, .. } = estimate;
            let expected = if *verdict == Verdict::Unsupported { String::new() } else { total.expected().to_string() };
            [change.title.clone(), expected, range(total.low(), total.high()), verdict.label().into()]
        });
        write!(text, "\n{BOLD}Alternatives{BOLD:#}\n{}", table(["", ">Per GPU", "Range", "Verdict"], rows))?;
    }
    Ok(text + &link_line(loaded.link(plan, estimate)))
}

/// The verdict and its figures, on one line.
pub fn outcome(estimate: &Estimate) -> String {
    let Estimate { verdict, total, capacity, reason, .. } = estimate;
    let reason = reason.as_deref().map(|reason| format!(" {}", printable(reason))).unwrap_or_default();
    if *verdict == Verdict::Unsupported {
        return format!("{}:{reason}", printable(&estimate.verdict_line()));
    }
    let range = range(total.low(), total.high());
    let range = if range.is_empty() { range } else { format!(" ({range})") };
    format!(
        "{}: {}{range} of {} per GPU.{reason}",
        printable(&estimate.verdict_line()),
        total.expected(),
        capacity.low()
    )
}
