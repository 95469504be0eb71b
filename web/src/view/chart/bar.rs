//! The lines of an estimate, stacked against the card's capacity.

use gridroom_model::{Bytes, Estimate, estimate::Line, search};
use yew::prelude::*;

use super::{Across, label, line, picture, shape, tooltip};
use crate::{state::Shown, view::parts};

const COLOURS: [&str; 14] = ["c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7", "c8", "c9", "c10", "c11", "c12", "c13"];
const TOP: u64 = 22;
const BOTTOM: u64 = 58;
const HEIGHT: u64 = 86;
const LEGEND_ROW: u64 = 20;

/// The lines that take any memory, each with the class of the colour that it has among the estimates `beside` it.
pub fn coloured<'a>(estimate: &'a Estimate, beside: &[&Estimate]) -> Vec<(&'static str, &'a Line)> {
    let is_drawn = |line: &&Line| line.high > Bytes::ZERO;
    let mut ids = Vec::new();
    for line in beside.iter().flat_map(|estimate| &estimate.lines).filter(is_drawn) {
        if !ids.contains(&&line.id) {
            ids.push(&line.id);
        }
    }
    let colour = |line: &Line| COLOURS[ids.iter().position(|id| **id == line.id).unwrap_or(0) % COLOURS.len()];
    estimate.lines.iter().filter(is_drawn).map(|line| (colour(line), line)).collect()
}

/// The bar, on a scale and in colours that it shares with the estimates `beside` it, its own among them.
pub fn breakdown(id: &'static str, Shown { plan, estimate, .. }: &Shown, beside: &[&Estimate]) -> Html {
    let ends = beside.iter().map(|estimate| estimate.total.high().max(estimate.capacity.high()));
    let (extent, lines) = (ends.max().unwrap_or_default(), coloured(estimate, beside));
    let Estimate { total, capacity, budget, .. } = *estimate;
    let at = |size: Bytes| Across(size.scale(Across::END.0, extent.get()).get());
    let span = |from: Bytes, to: Bytes| {
        let width = Across(at(to).0.saturating_sub(at(from).0));
        [
            ("x", at(from).text()),
            ("y", TOP.to_string()),
            ("width", width.text()),
            ("height", (BOTTOM - TOP).to_string()),
        ]
    };
    let margin = tooltip(&format!("The margin, above {budget}"));
    let mut parts = vec![
        shape("rect", "track", &span(Bytes::ZERO, capacity.low()), Vec::new()),
        shape("rect", "margin", &span(budget, capacity.low()), vec![margin]),
    ];

    let mut filled = Bytes::ZERO;
    for &(colour, line) in &lines {
        let whole = [("width", "100%".into()), ("height", "100%".into())];
        let mut content =
            vec![tooltip(&format!("{}: {}", line.label, line.bytes)), shape("rect", colour, &whole, Vec::new())];
        // Roughly where the name has room on a wide screen, and on a narrow one.
        let clear = if filled < capacity.low() { line.bytes.min(capacity.low() - filled) } else { line.bytes };
        let room = at(clear).0 / (line.label.len() as u64 + 2);
        if room >= 66 {
            let class = if room >= 220 { "inside" } else { "inside tight" };
            content.push(shape(
                "text",
                class,
                &[("x", "8".into()), ("y", "22".into())],
                vec![line.label.to_string().into()],
            ));
        }
        parts.push(shape("svg", "segment", &span(filled, filled + line.bytes), content));
        filled += line.bytes;
    }

    if filled > capacity.low() {
        parts.push(shape("rect", "excess", &span(capacity.low(), filled), Vec::new()));
    }
    let (limit, peak) = (at(capacity.low()), at(total.expected()));
    parts.push(line("budget", (at(budget), TOP), (at(budget), BOTTOM)));
    parts.push(line("limit", (limit, TOP - 5), (limit, BOTTOM + 2)));
    parts.push(label("strong", (limit, 12), limit.anchor(), &format!("Capacity {}", capacity.low())));
    let (low, high, whisker) = (at(total.low()), at(total.high()), BOTTOM + 7);
    parts.push(line("whisker", (low, whisker), (high, whisker)));
    parts.extend([low, high].map(|end| line("whisker", (end, whisker - 3), (end, whisker + 3))));
    let needed = format!("Needs {}", parts::range(total).unwrap_or_else(|| total.expected().to_string()));
    parts.push(label("", (if peak.anchor() == "end" { high } else { low }, HEIGHT - 3), peak.anchor(), &needed));

    let (name, hardware) = (parts::name(plan), search::allocation(plan));
    let caption = format!("{name}; {hardware}, {}: {}", estimate.basis.card_name, estimate.verdict.label());
    let mut legend = vec![label("strong", (Across::START, HEIGHT + LEGEND_ROW), "start", &caption)];
    let mut bottom = HEIGHT + LEGEND_ROW;
    for &(colour, line) in &lines {
        bottom += LEGEND_ROW;
        let swatch = [("y", (bottom - 10).to_string()), ("width", "11".into()), ("height", "11".into())];
        let words = format!("{}: {}, {}", line.label, line.bytes, line.evidence.name());
        legend.push(shape("rect", colour, &swatch, Vec::new()));
        legend.push(shape("text", "", &[("x", "18".into()), ("y", bottom.to_string())], vec![words.into()]));
    }
    parts.push(shape("g", "when-saved", &[], legend));
    picture(id, format!("{needed} of {}", capacity.low()), [HEIGHT, bottom], parts)
}
