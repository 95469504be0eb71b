//! How a size is known.

use serde::{Deserialize, Serialize};

use crate::Span;

/// How a figure is known, from strongest to weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// It follows from the code's own allocation rule.
    Exact,
    /// The agent measured this very thing on this kind of node.
    Measured,
    /// It is composed from the profile's measurements.
    Predicted,
    /// Nothing was measured for this card, library or size: an expected value inside a range.
    Bounded,
}

impl Evidence {
    /// Its name in JSON and on the page.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Measured => "measured",
            Self::Predicted => "predicted",
            Self::Bounded => "bounded",
        }
    }
}

/// A size and how it is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(Span, Evidence)", into = "(Span, Evidence)")]
pub struct KnownSize {
    /// The size.
    pub span: Span,
    /// How it is known.
    pub evidence: Evidence,
}

impl KnownSize {
    /// An [`Evidence::Measured`] size.
    pub fn measured(span: impl Into<Span>) -> Self {
        Self { span: span.into(), evidence: Evidence::Measured }
    }

    /// An [`Evidence::Predicted`] size.
    pub fn predicted(span: impl Into<Span>) -> Self {
        Self { span: span.into(), evidence: Evidence::Predicted }
    }

    /// An [`Evidence::Bounded`] size.
    pub fn bounded(span: Span) -> Self {
        Self { span, evidence: Evidence::Bounded }
    }
}

impl From<(Span, Evidence)> for KnownSize {
    fn from((span, evidence): (Span, Evidence)) -> Self {
        Self { span, evidence }
    }
}

impl From<KnownSize> for (Span, Evidence) {
    fn from(known_size: KnownSize) -> Self {
        (known_size.span, known_size.evidence)
    }
}
