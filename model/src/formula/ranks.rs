//! Finds the ranks that differ, by stepping over each stretch of ranks in which nothing does.

use std::collections::BTreeSet;

use super::{Evaluator, Number};
use crate::limits;

/// Up to here each rank with a value of its own is priced. Beyond, the two ends of a straight stretch stand for it.
const FEW_RANKS: u32 = 256;

impl Evaluator<'_> {
    /// The first rank of each kind, where entries repeat up to `levels` times, and whether rank 0 is the only one of its kind.
    ///
    /// # Errors
    /// Why they cannot be told.
    pub fn kinds_of_rank(&mut self, ranks: u32, levels: u64) -> Result<(Vec<u32>, bool), String> {
        let formulas = self.formulas;
        let (mut kinds, mut seen) = (Vec::new(), BTreeSet::<Vec<Option<Number>>>::new());
        let (mut rank, mut values) = (0, Vec::new());
        let (mut first, mut is_first_alone) = (Vec::new(), true);
        while rank < ranks {
            self.set_rank(rank);
            values.clear();
            let mut is_sloped = false;
            for &formula in &formulas.tells_ranks_apart {
                for level in 0..if formulas.term(formula).varies.with_level { levels } else { 1 } {
                    self.set_level(level);
                    // A `when` may keep this from being needed. If not, pricing this rank reports it.
                    let trend = self.trend(formula).ok();
                    is_sloped |= trend.is_none_or(|trend| trend.slope != 0);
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
                true if ranks <= FEW_RANKS => 1,
                true => (reach - 1).max(1),
                false => reach,
            };
            is_first_alone &= rank > 0 || step == 1;
            rank += step;
        }
        Ok((kinds, is_first_alone))
    }
}
