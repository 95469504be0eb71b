//! Memory per GPU against the GPU count, and against the grid's size.

use std::fmt::Write;

use gridroom_model::{Bytes, search};
use yew::prelude::*;

use super::{Across, label, line, picture, save, shape, tooltip};
use crate::{
    app::Sender,
    findings::Point,
    searcher::Found,
    state::Shown,
    view::parts::{self, element, panel, text},
};

const LEFT: Across = Across(900);
const RIGHT: Across = Across(9_750);
const TOP: u64 = 24;
const BOTTOM: u64 = 204;
const HEIGHT: u64 = 244;

pub fn by_gpus(Found { findings, shown, .. }: &Found, send: &Sender) -> Html {
    let plot = Plot { id: "by-gpus", axis: "GPUs", is_logarithmic: true, points: &findings.by_gpus, shown };
    let key = "Each dot is a count that the code accepts. The band is the range.";
    plot.panel("gpus-chart", "Memory against GPU count", key, send)
}

pub fn by_grid(Found { findings, shown, .. }: &Found, send: &Sender) -> Html {
    let axis = format!("Points along the shortest free axis, on {}", search::allocation(&shown.plan));
    let plot = Plot { id: "by-grid", axis: &axis, is_logarithmic: false, points: &findings.by_grid, shown };
    let key = "Hollow dots have a prime factor above 7, which can cost the FFT far more.";
    plot.panel("grid-chart", "Memory against grid size", key, send)
}

struct Plot<'a> {
    id: &'static str,
    axis: &'a str,
    is_logarithmic: bool,
    /// Ascending.
    points: &'a [Point],
    shown: &'a Shown,
}

impl Plot<'_> {
    fn panel(&self, id: &'static str, title: &str, key: &str, send: &Sender) -> Html {
        match self.points {
            [first, .., last] => {
                let content = [self.picture(title, key, first.x, last.x), text("p", "aside", key)];
                panel(id, title, save(self.id, send), element("div", "found", content))
            }
            _ => {
                panel(id, title, Html::default(), text("p", "empty", "Too few of these plans can run to draw a curve."))
            }
        }
    }

    fn picture(&self, title: &str, key: &str, first: u64, last: u64) -> Html {
        let estimate = &self.shown.estimate;
        let capacity = estimate.capacity.low();
        // Far above the capacity the curve tells nothing, and would flatten the part that does.
        let highest = self.points.iter().map(|point| point.total.high()).max().unwrap_or_default();
        let least = self.points.iter().map(|point| point.total.high()).min().unwrap_or_default();
        let ceiling = highest.min((capacity * 2).max(estimate.total.high()).max(least * 2)).max(capacity).scale(21, 20);
        let y = |size: Bytes| BOTTOM as f64 - size.in_gib() / ceiling.in_gib() * (BOTTOM - TOP) as f64;
        let scaled = |x: u64| if self.is_logarithmic { (x as f64).log2() } else { x as f64 };
        let along = |x: u64| (scaled(x) - scaled(first)) / (scaled(last) - scaled(first));
        let across = |x: u64| Across(LEFT.0 + (along(x) * (RIGHT.0 - LEFT.0) as f64) as u64);

        let mut parts = vec![label("", (Across::START, 11), "start", "GiB per GPU")];
        for gib in round_numbers(0, ceiling.get() >> 30) {
            let level = y(Bytes::mib(gib << 10)) as u64;
            parts.push(line("rule", (LEFT, level), (RIGHT, level)));
            parts.push(label("", (Across(LEFT.0 - 150), level + 4), "end", &gib.to_string()));
        }
        let powers = || (0..=last.ilog2()).step_by((last / first).ilog2() as usize / 8 + 1).map(|power| 1 << power);
        let ticks =
            if self.is_logarithmic { powers().filter(|&x| x >= first).collect() } else { round_numbers(first, last) };
        for x in ticks {
            parts.push(line("rule", (across(x), BOTTOM), (across(x), BOTTOM + 4)));
            parts.push(label("", (across(x), BOTTOM + 17), "middle", &x.to_string()));
        }
        parts.push(label("", (Across((LEFT.0 + RIGHT.0) / 2), HEIGHT - 4), "middle", self.axis));

        // A path cannot be given in percent, so these two are stretched from a box of their own.
        let corner = |point: &Point, size| ((along(point.x) * 1000.0) as i64, ((y(size) - TOP as f64) * 10.0) as i64);
        let tops = self.points.iter().map(|point| corner(point, point.total.high()));
        let mut band = tops.chain(self.points.iter().rev().map(|point| corner(point, point.total.low())));
        let mut curve = self.points.iter().map(|point| corner(point, point.total.expected()));
        let paths = vec![path("polygon", "band", &mut band), path("polyline", "curve", &mut curve)];
        let frame = [
            ("x", LEFT.text()),
            ("y", TOP.to_string()),
            ("width", Across(RIGHT.0 - LEFT.0).text()),
            ("height", (BOTTOM - TOP).to_string()),
            ("viewBox", format!("0 0 1000 {}", (BOTTOM - TOP) * 10)),
            ("preserveAspectRatio", "none".into()),
        ];
        parts.push(shape("svg", "", &frame, paths));

        let (limit, budget) = (y(capacity) as u64, y(estimate.budget) as u64);
        parts.push(line("budget", (LEFT, budget), (RIGHT, budget)));
        parts.push(line("limit", (LEFT, limit), (RIGHT, limit)));
        // The label goes on the side where the curve is low.
        let side = if self.is_logarithmic { RIGHT } else { Across(LEFT.0 + 100) };
        parts.push(label("strong halo", (side, limit - 6), side.anchor(), &format!("Capacity {capacity}")));

        for point in self.points.iter().filter(|point| point.total.expected() <= ceiling) {
            let (x, level) = (across(point.x), y(point.total.expected()) as u64);
            let (class, radius) = match point {
                Point { is_current: true, .. } => ("dot current", "5.5"),
                Point { is_awkward: true, .. } => ("dot awkward", "2.8"),
                _ => ("dot", "3.2"),
            };
            let place = [("cx", x.text()), ("cy", level.to_string()), ("r", radius.into())];
            let figures = tooltip(&format!("{}: {}", point.label, point.total.expected()));
            parts.push(shape("circle", class, &place, vec![figures]));
            if point.is_current {
                // The curve falls with the count and rises with the grid, which leaves one side free.
                let (beside, anchor) = if self.is_logarithmic { (x.0 + 220, "start") } else { (x.0 - 220, "end") };
                let anchor = if x.0 > 8_000 {
                    "end"
                } else if x.0 < 2_400 {
                    "start"
                } else {
                    anchor
                };
                parts.push(label("strong halo", (Across(beside), level - 8), anchor, "This plan"));
            }
        }
        let caption = format!("{title}: {}, {}", parts::name(&self.shown.plan), estimate.basis.card_name);
        let below = |class, y, words| label(class, (Across::START, HEIGHT + y), "start", words);
        parts.push(shape("g", "when-saved", &[], vec![below("strong", 20, &caption), below("", 38, key)]));
        picture(self.id, caption, [HEIGHT, HEIGHT + 38], parts)
    }
}

fn path(tag: &'static str, class: &'static str, corners: &mut dyn Iterator<Item = (i64, i64)>) -> Html {
    let mut points = String::new();
    for (x, y) in corners {
        let _ = write!(points, "{x},{y} ");
    }
    shape(tag, class, &[("points", points), ("vector-effect", "non-scaling-stroke".into())], Vec::new())
}

/// Up to six numbers from `first` to `last`, at steps of 1, 2 or 5 times a power of ten.
fn round_numbers(first: u64, last: u64) -> Vec<u64> {
    let mut steps = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    let step = steps.find(|step| (last - first) / step < 6).unwrap_or(u64::MAX);
    (first.div_ceil(step)..=last / step).map(|times| times * step).collect()
}
