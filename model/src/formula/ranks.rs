//! Finds the ranks that differ, by stepping over each stretch of ranks in which nothing does.

use std::collections::{BTreeMap, BTreeSet};

use super::{Evaluator, Formula, Number};
use crate::limits;

/// Up to here each rank with a value of its own is priced.
const FEW_RANKS: u32 = 256;

/// What a formula is to an array, whose bytes are the product of the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Factor {
    Count,
    Size,
}

/// The values that change along a stretch of ranks: what each is, and whether it rises.
type Slopes = BTreeSet<(Option<Factor>, bool)>;

/// Whether the total is straight too, so that the stretch's two ends stand for it.
fn has_ends_that_bound_it(slopes: &Slopes, ranks: u32) -> bool {
    let are_all = |factor| slopes.iter().all(|slope| slope.0 == Some(factor));
    // Where some rise and some fall, an allocator's rounding can add a little in between.
    let most_tried = if slopes.len() > 1 { limits::KINDS_OF_RANK.most } else { FEW_RANKS.into() };
    u64::from(ranks) > most_tried && (are_all(Factor::Count) || are_all(Factor::Size))
}

impl Evaluator<'_> {
    /// The first rank of each kind, where entries repeat up to `levels` times, and whether rank 0 is the only one of its kind.
    ///
    /// # Errors
    /// Why they cannot be told.
    pub fn kinds_of_rank(
        &mut self,
        ranks: u32,
        levels: u64,
        factors: &BTreeMap<Formula, Factor>,
    ) -> Result<(Vec<u32>, bool), String> {
        let formulas = self.formulas;
        let (mut kinds, mut seen) = (Vec::new(), BTreeSet::<Vec<Option<Number>>>::new());
        let (mut rank, mut values) = (0, Vec::new());
        let (mut first, mut is_first_alone) = (Vec::new(), true);
        while rank < ranks {
            self.set_rank(rank);
            values.clear();
            let (mut is_sloped, mut slopes) = (false, Slopes::new());
            for &formula in &formulas.tells_ranks_apart {
                for level in 0..if formulas.term(formula).varies.with_level { levels } else { 1 } {
                    self.set_level(level);
                    // A `when` may keep this from being needed. If not, pricing this rank reports it.
                    let trend = self.trend(formula).ok();
                    is_sloped |= trend.is_none_or(|trend| trend.slope != 0);
                    let slope = trend.map(|trend| trend.slope).filter(|&slope| slope != 0);
                    slopes.extend(slope.map(|slope| (factors.get(&formula).copied(), slope > 0)));
                    values.push(trend.map(|trend| trend.value));
                }
            }
            if rank == 0 {
                first.clone_from(&values);
            }
            is_first_alone &= rank == 0 || values != first;
            if !seen.contains(&values) {
                seen.insert(values.clone());
                kinds.push(rank);
            }
            let within = limits::KINDS_OF_RANK.check(kinds.len() as u64).and(limits::FORMULA_STEPS.check(self.effort));
            within.map_err(|error| format!("The formulas tell too many ranks apart: {error}."))?;
            let reach = self.reach.min((ranks - rank).into()) as u32;
            let step = match is_sloped {
                true if has_ends_that_bound_it(&slopes, ranks) => (reach - 1).max(1),
                true => 1,
                false => reach,
            };
            is_first_alone &= rank > 0 || step == 1;
            rank += step;
        }
        Ok((kinds, is_first_alone))
    }
}
