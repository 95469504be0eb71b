//! What is known of one cuFFT release's work areas on one architecture.

use serde::{Deserialize, Serialize};

use super::{
    Kernels, Shape,
    features::{Feature, Features, ShapeFacts},
    lengths::{Axes, Effort},
    work_formula::{TermSizes, WorkFormula},
};
use crate::{Bytes, Evidence, Span, evidence::KnownSize, fft::WorkArea};

/// One allocation step: a prediction this close is right.
pub const CLOSE_ENOUGH: Bytes = Bytes::mib(2);
/// The most copies of the spectrum that any release was seen to need.
pub(crate) const MOST_SPECTRA: u64 = 19;
const MOST_WITHOUT_CONVOLUTION: u64 = 5;

/// Predicts the work area of any plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct FftTable {
    pub axes: Axes,
    pub tree: Tree,
}

/// From a shape's features to its rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Tree {
    /// With the feature, and without.
    If(Feature, Box<Tree>, Box<Tree>),
    Then(TableRule),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct TableRule {
    pub form: WorkFormula,
    /// How far readings were from the form, for alignment and small tables.
    pub slack: Bytes,
    /// Other forms that some of these shapes have or may have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub or: Vec<WorkFormula>,
}

impl Tree {
    pub fn rule(&self, features: Features) -> &TableRule {
        match self {
            Self::If(one, with, without) => if features.has(*one) { with } else { without }.rule(features),
            Self::Then(rule) => rule,
        }
    }

    pub fn rule_mut(&mut self, features: Features) -> &mut TableRule {
        match self {
            Self::If(one, with, without) => if features.has(*one) { with } else { without }.rule_mut(features),
            Self::Then(rule) => rule,
        }
    }
}

impl TableRule {
    /// The work area, or `None` for a refusal.
    pub fn span(&self, sizes: &TermSizes) -> Option<Span> {
        let likeliest = Span::from(self.form.of(sizes)?);
        let span =
            self.or.iter().filter_map(|form| form.of(sizes)).fold(likeliest, |span, size| span.covering(size.into()));
        Some(Span::new(span.low() - self.slack, span.expected(), span.high() + self.slack))
    }
}

impl FftTable {
    /// Whether it was learned on every length, as opposed to the usual ones.
    pub(crate) fn is_full(&self) -> bool {
        self.axes.effort == Effort::Full
    }

    /// The work area of `shape`.
    pub fn work_area(&self, shape: &Shape) -> WorkArea {
        self.shared_among(shape, 1, Kernels::All)
    }

    /// The work areas of all the ranks together, when they share the lines of `shape`.
    pub(crate) fn shared_among(&self, shape: &Shape, ranks: u32, kernels: Kernels) -> WorkArea {
        let ranks = ranks.max(1).into();
        let facts @ ShapeFacts { features, .. } = ShapeFacts::with_kernels(shape, ranks, &self.axes, kernels);
        let span_of = |facts: ShapeFacts| self.tree.rule(facts.features).span(&facts.sizes);
        let others = facts.either_side(shape, ranks, &self.axes, kernels).filter_map(span_of);
        let span = span_of(facts).map(|span| others.fold(span, Span::covering));
        if !self.axes.cover(shape) {
            let is_heavy = features.has(Feature::LastHeavy) || features.has(Feature::OuterHeavy);
            let most = shape.spectrum() * if is_heavy { MOST_SPECTRA } else { MOST_WITHOUT_CONVOLUTION };
            let expected = span.map_or(shape.spectrum(), Span::expected);
            return WorkArea::Needs(KnownSize::bounded(Span::new(Bytes::ZERO, expected, most)));
        }
        span.map_or(WorkArea::Refused, |span| {
            let evidence = if span.width() > CLOSE_ENOUGH { Evidence::Bounded } else { Evidence::Predicted };
            WorkArea::Needs(KnownSize { span, evidence })
        })
    }
}
