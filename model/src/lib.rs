//! Predicts whether a simulation fits on a set of GPUs.
//!
//! A [`Plan`] says what the user wants to run. Its workload turns it into a [`Demand`] for each
//! kind of rank. A [`Profile`] says what a kind of node charges. An [`Estimate`] is the largest
//! demand priced by a profile. The crate does no I/O and is the same code natively and in a browser.
//!
//! ```
//! use gridroom_model::{Catalog, Plan, Verdict, estimate};
//!
//! let plan = Plan::from_toml(
//!     r#"
//!     workload = "custom"
//!     grid = [512, 512, 512]
//!     card = "h100-80gb"
//!
//!     [[array]]
//!     name = "velocity"
//!     kind = "real"
//!     count = 3
//!     "#,
//! )?;
//! let estimate = estimate(&plan, &Catalog::bundled(), None)?;
//! assert_eq!(estimate.verdict, Verdict::Fits);
//! assert_eq!(estimate.line("velocity").map(|line| line.requested.get()), Some(3 << 30));
//! # Ok::<(), gridroom_model::InputError>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod capacity;
pub mod cards;
pub mod catalog;
pub mod clusters;
pub mod demand;
pub mod error;
pub mod estimate;
mod estimator;
pub mod evidence;
pub mod explain;
pub mod factors;
pub mod fft;
mod fft_report;
pub mod figures;
mod formula;
pub mod grid;
pub mod half;
mod heap_setting;
pub mod input;
pub mod keys;
pub mod learn;
pub mod limits;
pub mod link;
pub mod loaded;
pub mod packed;
pub mod phrases;
pub mod plan;
pub mod pool;
mod pricing;
pub mod profile;
pub mod readings;
pub mod recording;
pub mod risk;
mod run;
#[cfg(feature = "schema")]
pub mod schema;
pub mod search;
mod spelling;
mod stored_as_text;
pub mod submit;
pub mod sweep;
mod target;
pub mod units;
pub mod version;
pub mod wire;
pub mod workload;

pub use catalog::Catalog;
pub use demand::Demand;
pub use error::InputError;
pub use estimate::{Estimate, Verdict};
pub use estimator::estimate;
pub use evidence::Evidence;
pub use fft_report::FftReport;
pub use grid::Grid;
pub use link::Link;
pub use loaded::Loaded;
pub use plan::Plan;
pub use pricing::{Prediction, price_demand, work_area};
pub use profile::{Profile, ProfileFile};
pub use readings::{Overrides, Readings};
pub use risk::{Assumption, Risk};
pub use units::{Bytes, Precision, Span};
