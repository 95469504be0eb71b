//! The fewest GPUs against the grid's size, with a curve for each machine or whatever else a sweep varies.

use gridroom_state::searches::{Curve, Dot, Topic};
use yew::prelude::*;

use super::{Across, label, line, picture, save, shape, tooltip};
use crate::{
    command::{Picture, Sender},
    view::parts::{element, text},
};

const LEFT: Across = Across(1_200);
/// On a phone, half of the last grid's label needs the rest.
const RIGHT: Across = Across(8_400);
const TOP: u64 = 28;
const BOTTOM: u64 = 228;
const LEGEND_ROW: u64 = 18;
/// How far each curve stands beside the one before, so that equal counts do not hide each other.
const DODGE: u64 = 45;
/// The least room between the grids' labels.
const LABEL_WIDTH: u64 = 1_900;
/// One for each curve that is drawn.
const COLOURS: [&str; 8] = ["c0", "c2", "c1", "c5", "c3", "c4", "c7", "c13"];

const PICTURE: Picture = Picture {
    id: "by-sweep",
    topic: Some(Topic::Sweep),
    key: "Both scales are logarithmic. A hollow dot would have room, but for a risk.",
};

/// Nothing, unless there are two sizes of grid.
pub fn curves(all: &[Curve], send: &Sender) -> Html {
    let curves = &all[..all.len().min(COLOURS.len())];
    let dots = || curves.iter().flat_map(|curve| &curve.dots);
    let (least, most) = dots().fold((u64::MAX, 0), |(least, most), dot| (dot.points.min(least), dot.points.max(most)));
    if least >= most {
        return Html::default();
    }
    let doublings = dots().map(|dot| dot.gpus.next_power_of_two().ilog2()).max().unwrap_or_default().max(1);
    let level = |gpus: u32| BOTTOM - (f64::from(gpus).log2() / f64::from(doublings) * (BOTTOM - TOP) as f64) as u64;
    let along = |points: u64| (points as f64 / least as f64).log2() / (most as f64 / least as f64).log2();
    let across = |dot: &Dot| LEFT.0 + 200 + (along(dot.points) * (RIGHT.0 - LEFT.0 - 400) as f64) as u64;

    let mut parts = vec![label("", (Across::START, 11), "start", "Fewest GPUs")];
    for gpus in (0..=doublings).step_by(doublings as usize / 8 + 1).map(|power| 1 << power) {
        parts.push(line("rule", (LEFT, level(gpus)), (RIGHT, level(gpus))));
        parts.push(label("", (Across(LEFT.0 - 100), level(gpus) + 4), "end", &gpus.to_string()));
    }
    let mut labelled = Vec::new();
    for dot in dots() {
        if labelled.iter().all(|x| across(dot).abs_diff(*x) >= LABEL_WIDTH) {
            labelled.push(across(dot));
            parts.push(line("rule", (Across(across(dot)), TOP), (Across(across(dot)), BOTTOM + 4)));
            parts.push(label("", (Across(across(dot)), BOTTOM + 19), "middle", &dot.grid));
        }
    }
    let mut bottom = BOTTOM + 26;
    for ((place, Curve { label: name, dots }), colour) in (0..).zip(curves).zip(COLOURS) {
        let at =
            |dot: &Dot| (Across(across(dot) + place * DODGE - (curves.len() as u64 - 1) * DODGE / 2), level(dot.gpus));
        let mut marks = Vec::from_iter(dots.windows(2).map(|pair| line("series", at(&pair[0]), at(&pair[1]))));
        for dot in dots {
            let risk = if dot.is_risky { ", but for a risk" } else { "" };
            let said = tooltip(&format!("{} {name}: {}{risk}", dot.grid, dot.gpus));
            marks.push(mark(if dot.is_risky { "mark risky" } else { "mark" }, at(dot), vec![said]));
        }
        if !name.is_empty() {
            bottom += LEGEND_ROW;
            marks.push(mark("mark", (LEFT, bottom - 4), Vec::new()));
            marks.push(label("", (LEFT, bottom), "start", &format!("\u{2003}{name}")));
        }
        parts.push(shape("g", colour, &[], marks));
    }
    let more = if all.len() > curves.len() { " Only the first eight curves are drawn." } else { "" };
    let key = element("div", "over", [text("p", "aside", &format!("{}{more}", PICTURE.key)), save(PICTURE, send)]);
    [picture(PICTURE.id, "Fewest GPUs against grid size".into(), bottom + 8, parts), key].into_iter().collect()
}

fn mark(class: &'static str, (x, y): (Across, u64), children: Vec<Html>) -> Html {
    shape("circle", class, &[("cx", x.text()), ("cy", y.to_string()), ("r", "4.5".into())], children)
}
