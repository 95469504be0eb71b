//! The pieces that sizes are made of, each with what it costs to believe in it.
//!
//! A cost is about the number of bits that it takes to pick the piece from among its like.

use std::collections::BTreeSet;

use super::{
    expression::{
        AXES,
        Expression::{self, Axis, Number, Rank, Ranks},
        Function, Point,
    },
    parameters::Parameters,
};

/// The coarsest multigrid level that is looked for by itself.
const DEEPEST: i64 = 4;

/// A piece, with its value in each run on the rank where it is largest.
#[derive(Clone)]
pub(super) struct Term {
    pub expression: Expression,
    pub cost: u32,
    pub values: Vec<i64>,
}

/// One axis's length before any halo or padding.
pub(super) struct Length {
    pub term: Term,
    /// The ranks that share the axis, as a place in [`Vocabulary::splits`].
    pub split: Option<usize>,
    pub takes: Takes,
}

/// What may be added to a length.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Halo,
    Pitch,
    Both,
}

/// For each axis, the ranks that share it.
pub(super) type Layout = Vec<Option<Expression>>;

pub(super) struct Vocabulary {
    pub runs: Vec<Point>,
    /// Each number of ranks that may share an axis.
    pub splits: Vec<Term>,
    /// What each axis and each numeric parameter may bring to a product.
    pub lengths: Vec<Vec<Length>>,
    /// Volumes, faces and edges of a rank's part of the grid.
    pub shapes: Vec<Term>,
    pub layouts: Vec<(Layout, u32)>,
    /// Single numbers that a size or a count may be linear in.
    pub scalars: Vec<Term>,
    /// What a size may turn on, for all ranks alike.
    pub conditions: Vec<Term>,
    /// The numeric parameters.
    pub numbers: Vec<Expression>,
    /// For each value of each other parameter, that it is chosen.
    pub words: Vec<Expression>,
}

impl Vocabulary {
    pub fn new(runs: Vec<Point>, parameters: &Parameters) -> Self {
        let axes = runs.first().map_or(0, |run| run.grid.len());
        let is_parallel = runs.iter().any(|run| run.ranks > 1);
        let terms = |all: Vec<(Expression, u32)>| distinct(&runs, all);
        let mut layouts = layouts(axes, is_parallel);
        let mut seen = BTreeSet::new();
        layouts.retain(|(layout, _)| {
            let along = |parts: &Option<Expression>| term(&runs, parts.clone().unwrap_or(Number(1)), 0).values;
            seen.insert(Vec::from_iter(layout.iter().map(along)))
        });
        let all_splits =
            layouts.iter().flat_map(|(layout, cost)| layout.iter().flatten().map(|parts| (parts.clone(), *cost)));
        let mut splits = Vec::from_iter(
            all_splits.collect::<BTreeSet<_>>().into_iter().map(|(parts, cost)| term(&runs, parts, cost)),
        );

        splits.sort_by_key(|split| split.cost);
        let numbers = parameters.numbers();

        let mut all_lengths: Vec<_> = (0..axes).map(|axis| lengths(&runs, axis, &layouts, &splits, &numbers)).collect();
        all_lengths.extend(numbers.iter().map(|number| powers(&runs, number)));
        let mut all_shapes: Vec<_> = layouts.iter().flat_map(|(layout, cost)| shapes(layout, *cost)).collect();
        all_shapes.extend(transposes(axes, &layouts));
        all_shapes.extend(is_parallel.then(|| (volume(axes), 3)));
        let plain: Vec<_> = all_shapes.iter().filter(|(_, cost)| *cost <= 6).cloned().collect();
        for number in &numbers {
            all_shapes.extend(plain.iter().map(|(shape, cost)| (number.clone() * shape.clone(), cost + 2)));
        }

        let mut scalars = vec![(Ranks, 3)];
        scalars.extend(numbers.iter().map(|number| (number.clone(), 2)));
        for (index, number) in numbers.iter().enumerate() {
            scalars.extend(numbers[index..].iter().map(|other| (number.clone() * other.clone(), 5)));
        }
        scalars.extend((0..axes).map(|axis| (Axis(axis), 4)));
        let mut conditions = vec![(is_split(&Ranks), 2)];
        conditions.extend(parameters.conditions().into_iter().map(|condition| (condition, 3)));
        conditions.extend(splits.iter().map(|split| (is_split(&split.expression), split.cost + 3)));
        Self {
            lengths: all_lengths,
            shapes: terms(all_shapes),
            scalars: terms(scalars),
            conditions: terms(conditions),
            layouts,
            splits,
            numbers,
            words: Vec::from_iter(
                parameters.conditions().into_iter().filter(|condition| matches!(condition, Expression::Chosen(..))),
            ),
            runs,
        }
    }

    pub fn axes(&self) -> usize {
        self.runs.first().map_or(0, |run| run.grid.len())
    }

    pub fn term(&self, expression: Expression, cost: u32) -> Term {
        term(&self.runs, expression, cost)
    }

    /// A rank's even share of the grid's points.
    pub fn points(&self) -> Expression {
        self.even_share(volume(self.axes()), "points")
    }

    /// The same of the half spectrum.
    pub fn modes(&self, halved: usize) -> Expression {
        self.even_share(spectrum(&vec![None; self.axes()], Some(halved)), "modes")
    }

    fn even_share(&self, all: Expression, name: &str) -> Expression {
        match self.runs.iter().any(|run| run.ranks > 1) {
            true => all.with(Function::CeilDiv, Ranks).named(name.into()),
            false => all,
        }
    }
}

fn term(runs: &[Point], expression: Expression, cost: u32) -> Term {
    Term { values: runs.iter().map(|run| expression.most_at(run)).collect(), expression, cost }
}

/// The cheapest of those that the runs cannot tell apart, unless it never varies.
pub(super) fn distinct(runs: &[Point], mut all: Vec<(Expression, u32)>) -> Vec<Term> {
    all.sort_by_key(|(_, cost)| *cost);
    let mut seen = BTreeSet::new();
    let terms = all.into_iter().map(|(expression, cost)| term(runs, expression, cost));
    terms.filter(|term| varies(&term.values) && seen.insert(term.values.clone())).collect()
}

pub(super) fn varies<T: PartialEq>(values: &[T]) -> bool {
    values.windows(2).any(|pair| pair[0] != pair[1])
}

pub(super) fn is_split(parts: &Expression) -> Expression {
    parts.clone().with(Function::Greater, 1)
}

/// How many neighbours a rank has in a row that does not wrap around.
pub(super) fn neighbours() -> Expression {
    let sides = [Rank.with(Function::Greater, 0), Rank.with(Function::Less, Ranks + -1)];
    sides.into_iter().map(|side| Number(1).when(side, 0)).sum::<Expression>().named("neighbours".into())
}

pub(super) fn volume(axes: usize) -> Expression {
    (0..axes).map(Axis).product()
}

/// Slabs, pencils, blocks, and cuts of the longest axis.
fn layouts(axes: usize, is_parallel: bool) -> Vec<(Layout, u32)> {
    if !is_parallel {
        return vec![(vec![None; axes], 0)];
    }
    let dims = |count: usize, index: usize| Function::Dims.of([Ranks, Number(count as i64), Number(index as i64)]);
    let along = |split: &[(usize, Expression)]| -> Layout {
        (0..axes).map(|axis| split.iter().find(|(own, _)| *own == axis).map(|(_, parts)| parts.clone())).collect()
    };
    let mut layouts: Vec<_> = (0..axes).map(|axis| (along(&[(axis, Ranks)]), 1)).collect();
    for (first, second) in (0..axes * axes).map(|pair| (pair / axes, pair % axes)).filter(|(a, b)| a != b) {
        layouts.push((along(&[(first, dims(2, 0)), (second, dims(2, 1))]), 2));
    }
    if axes > 2 {
        layouts.push(((0..axes).map(|axis| Some(dims(axes, axis))).collect(), 3));
        layouts.push(((0..axes).rev().map(|axis| Some(dims(axes, axis))).collect(), 3));
    }
    for (function, cost) in [(Function::Cuts, 3), (Function::EvenCuts, 4)] {
        let cuts = |axis: usize| {
            let arguments = [Ranks, Number(axis as i64)].into_iter().chain((0..axes).map(Axis));
            Some(function.of(arguments).named(format!("cuts_{}", AXES[axis])))
        };
        layouts.push(((0..axes).map(cuts).collect(), cost));
    }
    layouts.push((vec![None; axes], 3));
    layouts
}

/// The largest share of `length`.
fn share(length: Expression, parts: Option<&Expression>) -> Expression {
    match (&length, parts) {
        (_, None) => length,
        (&Axis(axis), Some(parts)) => length.with(Function::CeilDiv, parts.clone()).named(format!("l{}", AXES[axis])),
        (_, Some(parts)) => length.with(Function::CeilDiv, parts.clone()),
    }
}

fn half_spectrum(axis: usize) -> Expression {
    Axis(axis).with(Function::Divide, 2) + 1
}

fn lengths(
    runs: &[Point],
    axis: usize,
    layouts: &[(Layout, u32)],
    splits: &[Term],
    numbers: &[Expression],
) -> Vec<Length> {
    let whole = Axis(axis);
    let mut all = Vec::new();
    let is_its =
        |split: &usize| layouts.iter().any(|(layout, _)| layout[axis].as_ref() == Some(&splits[*split].expression));
    for split in [None].into_iter().chain((0..splits.len()).filter(is_its).map(Some)) {
        let parts = split.map(|split| &splits[split].expression);
        let own = share(whole.clone(), parts);
        let mut add = |expression, cost, takes| {
            all.push(Length { term: term(runs, expression, cost), split, takes });
        };
        add(own.clone(), 1, Takes::Both);
        add(share(half_spectrum(axis), parts), 2, Takes::Pitch);
        let dealiased = (Number(3) * whole.clone()).with(Function::Divide, 2);
        add(share(dealiased.clone(), parts), 5, Takes::Halo);
        add(share(dealiased.with(Function::Divide, 2) + 1, parts), 6, Takes::Halo);
        add(Number(2).with(Function::Pow, Function::Log2.of([Number(2) * own.clone() + -1])), 7, Takes::Halo);
        for (function, extra_cost) in [(Function::Halve, 0), (Function::HalveUp, 1)] {
            for times in 1..=DEEPEST {
                let cost = 2 + extra_cost + times as u32 / 2;
                add(own.clone().with(function, times), cost, if times == 1 { Takes::Both } else { Takes::Halo });
                parts
                    .into_iter()
                    .for_each(|_| add(share(whole.clone().with(function, times), parts), cost + 1, Takes::Halo));
            }
        }
        for number in numbers {
            add(own.clone() + Number(2) * number.clone(), 3, Takes::Both);
            add(own.clone() + number.clone(), 4, Takes::Both);
            add(own.clone().with(Function::CeilDiv, number.clone().with(Function::Max, 1)), 7, Takes::Halo);
        }
        let Some(parts) = parts else { continue };
        let each = whole.clone().with(Function::Divide, parts.clone());
        add(each.clone(), 4, Takes::Both);
        add(each + whole.clone().with(Function::Remainder, parts.clone()), 5, Takes::Both);
        add(share(whole.clone() + 1, Some(parts)), 5, Takes::Halo);
        add(share(whole.clone() + 2, Some(parts)), 6, Takes::Halo);
        add(whole.clone().with(Function::RoundUp, parts.clone()), 6, Takes::Halo);
        for halo in 1..=4 {
            add(own.clone() + Number(2 * halo).when(is_split(parts), 0), 5, Takes::Halo);
            if *parts == Ranks {
                add(Function::Share.of([whole.clone(), Ranks, Rank]) + Number(halo) * neighbours(), 7, Takes::Halo);
            }
        }
    }
    all.sort_by_key(|length| length.term.cost);
    let mut seen = BTreeSet::new();
    all.retain(|length| seen.insert((length.split, length.term.values.clone())));
    all
}

fn powers(runs: &[Point], number: &Expression) -> Vec<Length> {
    let mut all = vec![(number.clone(), 2), (Number(2).with(Function::Pow, number.clone()), 7)];
    for (more, power) in [(0, 2), (0, 3), (1, 2), (1, 3)] {
        all.push(((number.clone() + more).with(Function::Pow, power), 6));
    }
    distinct(runs, all).into_iter().map(|term| Length { term, split: None, takes: Takes::Halo }).collect()
}

pub(super) fn extents(layout: &Layout) -> Vec<Expression> {
    layout.iter().enumerate().map(|(axis, parts)| share(Axis(axis), parts.as_ref())).collect()
}

/// The face across each axis.
pub(super) fn faces(extents: &[Expression]) -> Vec<Expression> {
    let across = |axis| extents.iter().enumerate().filter(move |(other, _)| *other != axis);
    (0..extents.len()).map(|axis| across(axis).map(|(_, extent)| extent.clone()).product()).collect()
}

/// Each face where it lies between ranks, and else nothing.
fn each_cut_face(layout: &Layout) -> Vec<Expression> {
    let faces = faces(&extents(layout)).into_iter().zip(layout);
    faces.filter_map(|(face, parts)| Some(face.when(is_split(parts.as_ref()?), 0))).collect()
}

pub(super) fn cut_faces(layout: &Layout) -> Expression {
    each_cut_face(layout).into_iter().sum::<Expression>().named("cut_faces".into())
}

/// A rank's values of a real transform that halves the axis `halved`.
fn spectrum(layout: &Layout, halved: Option<usize>) -> Expression {
    let length = |axis| if Some(axis) == halved { half_spectrum(axis) } else { Axis(axis) };
    layout.iter().enumerate().map(|(axis, parts)| share(length(axis), parts.as_ref())).product()
}

fn shapes(layout: &Layout, cost: u32) -> Vec<(Expression, u32)> {
    let extents = extents(layout);
    let grown = |halo: i64| Vec::from_iter(extents.iter().map(|extent| extent.clone() + halo));
    let (volume, own_faces) = (spectrum(layout, None), faces(&extents));
    let all_faces = own_faces.iter().cloned().sum::<Expression>();
    let mut shapes = vec![(volume.clone(), 1)];
    shapes.extend([layout.len() - 1, 0].map(|halved| (spectrum(layout, Some(halved)), 3)));
    shapes
        .extend([(2, 3), (4, 4), (6, 4), (8, 5), (1, 4)].map(|(halo, cost)| (grown(halo).into_iter().product(), cost)));
    shapes.extend(own_faces.iter().map(|face| (face.clone(), 4)));
    shapes.extend(faces(&grown(2)).into_iter().map(|face| (face, 6)));
    shapes.extend([
        (all_faces.clone(), 4),
        (Function::Max.of(own_faces), 5),
        (volume.clone() + Number(2) * all_faces, 6),
    ]);
    shapes.extend([2, 4, 6].map(|halo| (Function::Max.of(faces(&grown(halo))), 7)));
    shapes.extend(extents.iter().map(|extent| (extent.clone(), 4)));
    shapes.extend([(extents.iter().cloned().sum(), 6), (Function::Max.of(extents.iter().cloned()), 6)]);
    if layout.iter().any(Option::is_some) {
        shapes.extend([(cut_faces(layout), 4), (Function::Max.of(each_cut_face(layout)), 6)]);
        shapes.extend([2, 4].map(|halo| (volume.clone() + Number(halo) * cut_faces(layout), 3 + halo as u32 / 2)));
    }
    shapes.into_iter().map(|(shape, own)| (shape, cost + own)).collect()
}

/// The most that a rank holds on any side of a transform's transposes.
fn transposes(axes: usize, layouts: &[(Layout, u32)]) -> Vec<(Expression, u32)> {
    let mut shapes = Vec::new();
    for (layout, cost) in layouts.iter().filter(|(layout, _)| axes <= 3 && layout.contains(&None)) {
        // The whole axis changes places with one split axis, and then with the other.
        let mut sides = vec![vec![layout.clone()]];
        for _ in 0..layout.iter().flatten().count() {
            let further = |path: &Vec<Layout>| {
                let last = path.last().cloned().unwrap_or_default();
                let pairs = (0..axes * axes).map(|pair| (pair / axes, pair % axes));
                let pairs = pairs
                    .filter(|&(whole, split)| last[whole].is_none() && path.iter().all(|side| side[split].is_some()));
                Vec::from_iter(pairs.map(|(whole, split)| {
                    let mut next = last.clone();
                    next.swap(whole, split);
                    [path.clone(), vec![next]].concat()
                }))
            };
            sides = sides.iter().flat_map(further).collect();
        }
        for (path, halved) in sides.iter().flat_map(|path| [None, Some(0), Some(axes - 1)].map(|halved| (path, halved)))
        {
            shapes.push((Function::Max.of(path.iter().map(|side| spectrum(side, halved))), cost + 7));
        }
    }
    shapes
}
