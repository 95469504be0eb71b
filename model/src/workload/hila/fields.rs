//! Fields by element type.

use serde::{Deserialize, Serialize};

use crate::{
    Bytes, InputError, Precision,
    keys::{ValueKind, keys, words},
    limits::{self, check_text},
    workload::{checks::check_entry, phase::Phase},
};

keys! {
    /// A `[[field]]` entry.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub(super) struct FieldEntry {
        /// For your own reference.
        #[key("Name")]
        name: Option<String>,
        /// su is the full SU(N) matrix and su2 the quaternion type.
        #[key("Element", default = SiteElement::Real)]
        element: Option<SiteElement>,
        /// Elements at each site: n for a Vector, n × m for a Matrix or Array.
        #[key("Components", default = 1)]
        components: Option<u64>,
        /// Count copies too, and the hidden ones made by reading beyond the nearest neighbour.
        #[key("Count", default = 1)]
        count: Option<u64>,
        /// A GaugeField or VectorField.
        #[key("One for each axis", default = false)]
        gauge: Option<bool>,
        /// Then it has message buffers.
        #[key("Read at neighbours", default = true)]
        gathered: Option<bool>,
        /// Adds the FFT's buffers. List a complex field's result as a field too.
        #[key("Fourier transformed", default = false)]
        fft: Option<bool>,
        /// The width of its reals.
        #[key("Precision", kind = ValueKind::Choice(&[Precision::Single.name(), Precision::Double.name()]), unset = "the plan's")]
        precision: Option<Precision>,
        /// Temporaries with the same phase live together.
        #[key("Phase", unset = "the whole run")]
        phase: Option<String>,
    }
}

words! {
    #[derive(Default)]
    pub(super) enum SiteElement {
        #[default]
        Real = "real",
        Complex = "complex",
        Su = "su",
        Algebra = "algebra",
        Su2 = "su2",
        Su2Algebra = "su2_algebra",
        WilsonVector = "wilson_vector",
        Coordinate = "coordinate",
    }
}

/// Fields of one type.
#[derive(Clone, Copy)]
pub(super) struct Fields {
    /// Reals at each site.
    pub scalars: u64,
    pub precision: Precision,
    pub count: u64,
    pub is_complex: bool,
    /// Whether each is read across every cut, and so has its own message buffers.
    pub is_gathered: bool,
    pub is_transformed: bool,
}

impl Fields {
    pub fn new(element: SiteElement, colours: u64, axes: u64, precision: Precision, count: u64) -> Self {
        let scalars = match element {
            SiteElement::Real => 1,
            SiteElement::Complex => 2,
            SiteElement::Su => 2 * colours * colours,
            SiteElement::Algebra => colours * colours - 1,
            SiteElement::Su2 => 4,
            SiteElement::Su2Algebra => 3,
            SiteElement::WilsonVector => 8 * colours,
            SiteElement::Coordinate => axes,
        };
        Self {
            scalars,
            // Coordinates are 4-byte integers.
            precision: if element == SiteElement::Coordinate { Precision::Single } else { precision },
            count,
            is_complex: matches!(element, SiteElement::Complex | SiteElement::Su | SiteElement::WilsonVector),
            is_gathered: false,
            is_transformed: false,
        }
    }

    /// The size of one site of one field.
    pub fn site(&self) -> Bytes {
        self.precision.real() * self.scalars
    }
}

impl FieldEntry {
    pub fn phase(&self) -> Phase<'_> {
        Phase::of(self.phase.as_deref())
    }

    /// Whether its size depends on the number of colours.
    pub fn has_colours(&self) -> bool {
        matches!(self.element, Some(SiteElement::Su | SiteElement::Algebra | SiteElement::WilsonVector))
    }

    pub fn check(&self, index: usize) -> Result<(), InputError> {
        let outcomes = [
            ("components", limits::COMPONENTS.check_positive(self.components())),
            ("count", limits::BUFFERS.check(self.count())),
            ("name", check_text(self.name.as_deref())),
            ("phase", check_text(self.phase.as_deref())),
        ];
        check_entry("field", index, outcomes)
    }

    pub fn fields(&self, colours: u64, axes: u64, precision: Precision) -> Fields {
        let count = self.count() * if self.gauge() { axes } else { 1 };
        let one = Fields::new(self.element(), colours, axes, self.precision.unwrap_or(precision), count);
        Fields {
            scalars: one.scalars * self.components(),
            is_gathered: self.gathered(),
            is_transformed: self.fft(),
            ..one
        }
    }
}
