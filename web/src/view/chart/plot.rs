//! Memory per GPU against the GPU count, and against the grid's size.

use std::fmt::Write;

use gridroom_model::Bytes;
use gridroom_state::{
    Answer, Same, State,
    searches::{ChartPoint, Finding, Found, Topic},
};
use yew::prelude::*;

use super::{Across, label, line, picture, save, shape, tooltip};
use crate::{
    command::{Picture, Sender},
    view::{
        found::found,
        parts::{panel, text},
    },
};

const LEFT: Across = Across(900);
const RIGHT: Across = Across(9_750);
const TOP: u64 = 24;
const BOTTOM: u64 = 204;
const HEIGHT: u64 = 244;

const BY_GPUS: Picture = Picture {
    id: "by-gpus",
    topic: Some(Topic::ByGpus),
    key: "Each dot is a count that the code accepts. The band is the range.",
};
const BY_GRID: Picture = Picture {
    id: "by-grid",
    topic: Some(Topic::ByGrid),
    key: "Hollow dots have a prime factor above 7, which can cost the FFT far more.",
};

pub fn by_gpus(state: &State, send: &Sender) -> Html {
    panel("gpus-chart", "Memory against GPU count", save(BY_GPUS, send), found(state, Topic::ByGpus, plot, send))
}

pub fn by_grid(state: &State, send: &Sender) -> Html {
    panel("grid-chart", "Memory against grid size", save(BY_GRID, send), found(state, Topic::ByGrid, plot, send))
}

fn plot(found: &Same<Found>, _: &Sender) -> Html {
    let answer = &found.question.answer;
    let plot = match &found.finding {
        Finding::ByGpus(points) => Plot { id: BY_GPUS.id, axis: "GPUs".into(), is_logarithmic: true, points, answer },
        Finding::ByGrid(points) => {
            let axis = format!("Points along the shortest free axis, on {}", answer.plan.allocation());
            Plot { id: BY_GRID.id, axis, is_logarithmic: false, points, answer }
        }
        _ => return Html::default(),
    };
    let [first, .., last] = plot.points else {
        return text("p", "empty", "Too few of these plans can run to draw a curve.");
    };
    let key = if plot.is_logarithmic { BY_GPUS.key } else { BY_GRID.key };
    [plot.picture(first.x, last.x), text("p", "aside", key)].into_iter().collect()
}

struct Plot<'a> {
    id: &'static str,
    axis: String,
    is_logarithmic: bool,
    /// Ascending.
    points: &'a [ChartPoint],
    answer: &'a Answer,
}

impl Plot<'_> {
    fn picture(&self, first: u64, last: u64) -> Html {
        let estimate = &self.answer.estimate;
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
        parts.push(label("", (Across((LEFT.0 + RIGHT.0) / 2), HEIGHT - 4), "middle", &self.axis));

        // A path cannot be given in percent, so these two are stretched from a box of their own.
        let corner =
            |point: &ChartPoint, size| ((along(point.x) * 1000.0) as i64, ((y(size) - TOP as f64) * 10.0) as i64);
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
                ChartPoint { is_current: true, .. } => ("dot current", "5.5"),
                ChartPoint { is_awkward: true, .. } => ("dot awkward", "2.8"),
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
        picture(self.id, format!("Memory per GPU against: {}", self.axis), HEIGHT, parts)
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
