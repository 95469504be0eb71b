//! How HILA divides a lattice among ranks.

use super::Settings;
use crate::{
    demand::Refusal,
    factors::{gcd, is_smooth, prime_factors},
    phrases::extents,
};

const LARGEST_PRIME: u64 = 37;
/// A field's sites are rounded up to this.
const ALIGNMENT: u64 = 256;

/// The share of the rank at the origin, which is a largest one.
pub(super) struct Lattice {
    pub divisions: Vec<u64>,
    pub local: Vec<u64>,
    /// Sites that it owns.
    pub volume: u64,
    /// Sites that each field has room for: with halos, and rounded up.
    pub allocated: u64,
    /// The sites in a face of each cut axis, largest first.
    pub faces: Vec<u64>,
}

impl Lattice {
    pub fn new(settings: &Settings, ranks: u64) -> Result<Self, Refusal> {
        let divisions = divide(&settings.grid, ranks)?;
        let local: Vec<_> =
            settings.grid.iter().zip(&divisions).map(|(length, &parts)| length.div_ceil(parts)).collect();
        let volume: u64 = local.iter().product();
        let faces_of = |is_cut: bool| {
            let axes = local.iter().zip(&divisions).filter(move |(_, parts)| (**parts > 1) == is_cut);
            axes.map(|(width, _)| volume / width)
        };
        let mut faces: Vec<_> = faces_of(true).collect();
        faces.sort_unstable_by(|a, b| b.cmp(a));
        let wrapped = if settings.has_special_boundaries() { faces_of(false).sum() } else { 0 };
        let sites = volume + 2 * (faces.iter().sum::<u64>() + wrapped);
        if volume >= 1 << 31 || sites >= 1 << 32 {
            let reason = format!(
                "A rank would have {volume} sites, or {sites} with halos. HILA's 32-bit counts need them below 2^31 and \
                 2^32. Use more GPUs."
            );
            return Err(Refusal::new("sites_int32_overflow", reason));
        }
        Ok(Self { divisions, local, volume, allocated: sites.next_multiple_of(ALIGNMENT), faces })
    }
}

fn divide(lengths: &[u64], ranks: u64) -> Result<Vec<u64>, Refusal> {
    if !is_smooth(ranks, LARGEST_PRIME) {
        let reason = format!("HILA stops on {ranks} ranks, a number with a prime factor above {LARGEST_PRIME}.");
        return Err(Refusal::new("prime_too_large", reason));
    }
    let factors = prime_factors(ranks);
    let sites: u64 = lengths.iter().product();
    // One axis is stretched until the ranks divide the lattice: that which wastes the fewest sites.
    let stretch = |(axis, &length): (usize, &u64)| {
        let section = sites / length;
        let stretched = length.next_multiple_of(ranks / gcd(ranks, section));
        (u128::from(stretched - length) * u128::from(section), axis, stretched)
    };
    let mut choices: Vec<_> = lengths.iter().enumerate().map(stretch).collect();
    choices.sort_unstable();
    let attempt = |(_, axis, stretched): (u128, usize, u64)| {
        let (mut widths, mut divisions) = (lengths.to_vec(), vec![1; lengths.len()]);
        widths[axis] = stretched;
        for &factor in &factors {
            let divisible = (0..widths.len()).filter(|&axis| widths[axis].is_multiple_of(factor));
            let axis = divisible.max_by_key(|&axis| (widths[axis], divisions[axis] > 1))?;
            widths[axis] /= factor;
            divisions[axis] *= factor;
        }
        widths.iter().all(|&width| width >= 2).then_some(divisions)
    };
    attempt(choices[0]).ok_or_else(|| {
        let (rule, outcome) = match attempt(choices[1]) {
            Some(_) => ("hang", "its layout routine loops for ever, so the run will not start"),
            None => ("too_thin", "it stops"),
        };
        let reason = format!(
            "HILA's first cut of {} for {ranks} ranks is under 2 sites thick, and {outcome}.",
            extents(lengths)
        );
        Refusal::new(rule, reason)
    })
}
