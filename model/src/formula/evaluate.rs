//! Works formulas out on one rank, and notes for how many ranks after it they go on in a straight line.

use std::cmp::Ordering;

use super::{Formula, Formulas, Number, Operation, Term, WithRank};
use crate::{
    InputError,
    factors::{cuts, dims_create},
    limits,
};

const LARGEST: Number = u64::MAX as Number;

/// A value, and what each further rank adds to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Trend {
    pub value: Number,
    pub slope: Number,
}

impl From<Number> for Trend {
    fn from(value: Number) -> Self {
        Self { value, slope: 0 }
    }
}

/// Why an operation has no value.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    Overflow,
    DivisionByZero,
    Outside(&'static str),
}

/// Evaluates the formulas of one description with one set of inputs.
pub(crate) struct Evaluator<'a> {
    pub(super) formulas: &'a Formulas,
    inputs: Vec<Number>,
    rank: u32,
    level: u64,
    /// The value of each name of `[let]`, with the `moves` at which it was worked out.
    lets: Vec<Option<(Trend, u64)>>,
    moves: u64,
    /// For how many ranks, from this one on, every trend since the last move to a rank holds.
    pub(super) reach: Number,
    /// How many operations it has done.
    pub effort: u64,
}

impl<'a> Evaluator<'a> {
    pub fn new(formulas: &'a Formulas, inputs: Vec<Number>) -> Self {
        let lets = vec![None; formulas.lets];
        Self { formulas, inputs, rank: 0, level: 0, lets, moves: 0, reach: LARGEST, effort: 0 }
    }

    pub fn set_input(&mut self, input: usize, value: Number) {
        self.inputs[input] = value;
        self.lets.fill(None);
    }

    pub fn set_rank(&mut self, rank: u32) {
        (self.rank, self.moves, self.reach) = (rank, self.moves + 1, LARGEST);
    }

    pub fn set_level(&mut self, level: u64) {
        self.moves += u64::from(level != self.level);
        self.level = level;
    }

    /// A size, a count or a length.
    pub fn amount(&mut self, formula: Formula) -> Result<u64, InputError> {
        let value = self.value(formula)?;
        let negative =
            |_| InputError::new(format!("this is {value}{}, and cannot be negative", self.whereabouts(formula)));
        u64::try_from(value).map_err(negative).map_err(|error| self.formulas.locate(formula, error))
    }

    pub fn holds(&mut self, formula: Formula) -> Result<bool, InputError> {
        self.value(formula).map(|value| value != 0)
    }

    pub fn value(&mut self, formula: Formula) -> Result<Number, InputError> {
        self.trend(formula).map(|trend| trend.value).map_err(|(fault, at)| {
            let cause = match fault {
                Fault::Overflow => "this overflows 64 bits",
                Fault::DivisionByZero => "division by zero",
                Fault::Outside(domain) => domain,
            };
            let error = InputError::new(format!("{cause}{}", self.whereabouts(at)));
            self.formulas.error_at(self.formulas.term(at).position, error)
        })
    }

    fn whereabouts(&self, formula: Formula) -> String {
        let varies = self.formulas.term(formula).varies;
        let rank = (varies.with_rank != WithRank::Not).then(|| format!(" on rank {}", self.rank));
        rank.into_iter().chain(varies.with_level.then(|| format!(" at level {}", self.level))).collect()
    }

    pub(super) fn trend(&mut self, formula: Formula) -> Result<Trend, (Fault, Formula)> {
        let Term { operation, arguments, varies, .. } = self.formulas.term(formula);
        self.effort += 1;
        match *operation {
            Operation::Constant(value) => Ok(value.into()),
            Operation::Input(input) => Ok(self.inputs[input].into()),
            Operation::Rank => Ok(Trend { value: self.rank.into(), slope: 1 }),
            Operation::Level => Ok(Number::from(self.level).into()),
            Operation::Let(index) => {
                let is_current = |(_, moves): &(Trend, u64)| *moves == self.moves || *varies == Default::default();
                if let Some((known, _)) = self.lets[index].filter(is_current) {
                    return Ok(known);
                }
                let trend = self.trend(arguments[0])?;
                self.lets[index] = Some((trend, self.moves));
                Ok(trend)
            }
            // These leave out what they do not need, so that they can guard a division.
            Operation::If | Operation::And | Operation::Or | Operation::Not => {
                match (*operation, self.trend(arguments[0])?.value != 0) {
                    (Operation::If | Operation::And, true) | (Operation::Or, false) => self.trend(arguments[1]),
                    (Operation::If, false) => self.trend(arguments[2]),
                    (operation, holds) => Ok(Number::from(holds != (operation == Operation::Not)).into()),
                }
            }
            Operation::Min | Operation::Max => {
                let better = if *operation == Operation::Min { Ordering::Less } else { Ordering::Greater };
                arguments[1..].iter().try_fold(self.trend(arguments[0])?, |best, &next| {
                    let next = self.trend(next)?;
                    Ok(if self.compare(next, best) == better { next } else { best })
                })
            }
            Operation::Cuts { evenly } => {
                let mut values = Vec::with_capacity(arguments.len());
                for &argument in arguments {
                    let trend = self.trend(argument)?;
                    values.push(u64::try_from(self.fixed(trend)).unwrap_or(0));
                }
                cuts_along(&values, evenly).map(Trend::from).map_err(|fault| (fault, formula))
            }
            operation => {
                let mut values = [Trend::from(0); 3];
                for (value, &argument) in values.iter_mut().zip(arguments) {
                    *value = self.trend(argument)?;
                }
                self.calculate(operation, values).map_err(|fault| (fault, formula))
            }
        }
    }

    fn calculate(&mut self, operation: Operation, [a, b, c]: [Trend; 3]) -> Result<Trend, Fault> {
        match operation {
            Operation::Add => checked(a.value + b.value, a.slope + b.slope),
            Operation::Subtract => difference(a, b),
            Operation::Multiply => self.product(a, b),
            Operation::Divide => self.quotient(a, b),
            Operation::Remainder => self.remainder(a, b),
            Operation::CeilDiv => self.quotient(negative(a), b).map(negative),
            Operation::RoundUp => self.remainder(negative(a), b).and_then(|gap| difference(a, negative(gap))),
            Operation::Compare(holds) => Ok(Number::from(holds[(self.compare(a, b) as i8 + 1) as usize]).into()),
            Operation::Share => {
                let (each, spare) = (self.quotient(a, b)?, self.remainder(a, b)?);
                checked(each.value + Number::from(self.compare(c, spare).is_lt()), each.slope)
            }
            _ => {
                let [a, b, c] = [a, b, c].map(|argument| self.fixed(argument));
                nonlinear(operation, a, b, c).and_then(|value| checked(value, 0))
            }
        }
    }

    /// Its value here, for a use in which it does not go on in a straight line.
    fn fixed(&mut self, trend: Trend) -> Number {
        if trend.slope != 0 {
            self.reach = 1;
        }
        trend.value
    }

    fn compare(&mut self, a: Trend, b: Trend) -> Ordering {
        let (gap, slope) = (a.value - b.value, a.slope - b.slope);
        if slope != 0 && gap.signum() != slope.signum() {
            self.reach = self.reach.min(((gap.abs() + slope.abs() - 1) / slope.abs()).max(1));
        }
        gap.cmp(&0)
    }

    fn product(&mut self, a: Trend, b: Trend) -> Result<Trend, Fault> {
        let (factor, trend) = if a.slope == 0 { (a.value, b) } else { (self.fixed(b), a) };
        let [value, slope] = [trend.value, trend.slope].map(|part| part.checked_mul(factor));
        checked(value.ok_or(Fault::Overflow)?, slope.ok_or(Fault::Overflow)?)
    }

    /// Rounded down.
    fn quotient(&mut self, a: Trend, b: Trend) -> Result<Trend, Fault> {
        let (a, divisor) = match self.fixed(b) {
            0 => return Err(Fault::DivisionByZero),
            divisor @ ..0 => (negative(a), -divisor),
            divisor => (a, divisor),
        };
        let value = a.value.div_euclid(divisor);
        if a.slope == 0 || a.slope % divisor == 0 {
            return Ok(Trend { value, slope: if a.slope == 0 { 0 } else { a.slope / divisor } });
        }
        let past = a.value - value * divisor;
        let room = if a.slope > 0 { divisor - 1 - past } else { past };
        self.reach = self.reach.min(room / a.slope.abs() + 1);
        Ok(value.into())
    }

    fn remainder(&mut self, a: Trend, b: Trend) -> Result<Trend, Fault> {
        let whole = self.quotient(a, b)?;
        checked(a.value - whole.value * b.value, a.slope - whole.slope * b.value)
    }
}

fn checked(value: Number, slope: Number) -> Result<Trend, Fault> {
    let is_small = |number: Number| (-LARGEST..=LARGEST).contains(&number);
    if is_small(value) && is_small(slope) { Ok(Trend { value, slope }) } else { Err(Fault::Overflow) }
}

fn negative(Trend { value, slope }: Trend) -> Trend {
    Trend { value: -value, slope: -slope }
}

fn difference(a: Trend, b: Trend) -> Result<Trend, Fault> {
    checked(a.value - b.value, a.slope - b.slope)
}

/// `pow`, `log2` or `dims`.
fn nonlinear(operation: Operation, a: Number, b: Number, c: Number) -> Result<Number, Fault> {
    match operation {
        Operation::Pow if b < 0 => Err(Fault::Outside("`pow` takes no negative exponent")),
        Operation::Pow => u32::try_from(b).ok().and_then(|exponent| a.checked_pow(exponent)).ok_or(Fault::Overflow),
        Operation::Log2 => a.checked_ilog2().map(Number::from).ok_or(Fault::Outside("`log2` takes 1 or more")),
        _ if (1..=limits::GPUS.most.into()).contains(&a) && (1..=4).contains(&b) && (0..b).contains(&c) => {
            Ok(dims_create(a as u64, b as usize)[c as usize].into())
        }
        _ => Err(Fault::Outside("`dims` takes a number of ranks, 1 to 4 axes, and one of those axes from 0")),
    }
}

/// `cuts` or `even_cuts`.
fn cuts_along(arguments: &[u64], evenly: bool) -> Result<Number, Fault> {
    match *arguments {
        [ranks, axis, ref lengths @ ..]
            if (1..=limits::GPUS.most).contains(&ranks) && axis < lengths.len() as u64 && !lengths.contains(&0) =>
        {
            Ok(cuts(ranks, lengths, evenly)[axis as usize].into())
        }
        _ => Err(Fault::Outside("`cuts` takes a number of ranks, an axis from 0, and each axis's length")),
    }
}
