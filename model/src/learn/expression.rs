//! Formulas as the learner builds them: values at recorded runs, and text for a description.

use std::{ops, rc::Rc};

use crate::{
    Grid,
    factors::{cuts, dims_create},
};

/// The names of the grid's axes, less their `n`.
pub(super) const AXES: [&str; 4] = ["x", "y", "z", "t"];

/// What a formula may depend on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point {
    pub grid: Grid,
    pub ranks: u32,
    pub rank: u32,
    /// A word or a boolean is its place among the parameter's values.
    pub parameters: Vec<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Expression {
    Number(i64),
    Axis(usize),
    Ranks,
    Rank,
    Level,
    Parameter(usize, Rc<str>),
    /// Whether a parameter has one of its values, and how to write that.
    Chosen(usize, i64, Rc<str>),
    Call(Function, Rc<[Self]>),
    /// Something that deserves a line in `[let]`.
    Named(Rc<str>, Rc<Self>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Function {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    If,
    Min,
    Max,
    CeilDiv,
    RoundUp,
    Pow,
    Log2,
    Share,
    Dims,
    Cuts,
    EvenCuts,
    /// A length, halved so many times.
    Halve,
    /// The same, rounding up.
    HalveUp,
}

use Expression::{Call, Named, Number};

/// How tightly a name or a call holds together.
const TIGHTEST: u8 = 6;

impl Function {
    pub fn of(self, arguments: impl IntoIterator<Item = Expression>) -> Expression {
        let arguments: Rc<[_]> = arguments.into_iter().collect();
        match (self, &*arguments) {
            (Self::Min | Self::Max, [only]) | (Self::CeilDiv | Self::Divide | Self::RoundUp, [only, Number(1)]) => {
                only.clone()
            }
            (Self::Divide, [Number(a), Number(b @ 1..)]) => Number(a / b),
            _ => Call(self, arguments),
        }
    }

    /// Its sign or name, and how tightly it binds.
    fn written(self) -> (&'static str, u8) {
        match self {
            Self::Or => ("or", 1),
            Self::And => ("and", 2),
            Self::Equal => ("==", 3),
            Self::Unequal => ("!=", 3),
            Self::Less => ("<", 3),
            Self::Greater => (">", 3),
            Self::AtLeast => (">=", 3),
            Self::Add => ("+", 4),
            Self::Subtract => ("-", 4),
            Self::Multiply => ("*", 5),
            Self::Divide | Self::Halve => ("/", 5),
            Self::Remainder => ("%", 5),
            Self::If => ("if", TIGHTEST),
            Self::Min => ("min", TIGHTEST),
            Self::Max => ("max", TIGHTEST),
            Self::CeilDiv | Self::HalveUp => ("ceil_div", TIGHTEST),
            Self::RoundUp => ("round_up", TIGHTEST),
            Self::Pow => ("pow", TIGHTEST),
            Self::Log2 => ("log2", TIGHTEST),
            Self::Share => ("share", TIGHTEST),
            Self::Dims => ("dims", TIGHTEST),
            Self::Cuts => ("cuts", TIGHTEST),
            Self::EvenCuts => ("even_cuts", TIGHTEST),
        }
    }
}

impl Expression {
    pub fn named(self, name: String) -> Self {
        Named(name.into(), self.into())
    }

    /// `self` where `condition` holds, and else `otherwise`.
    pub fn when(self, condition: Self, otherwise: impl Into<Self>) -> Self {
        Function::If.of([condition, self, otherwise.into()])
    }

    pub fn with(self, function: Function, other: impl Into<Self>) -> Self {
        function.of([self, other.into()])
    }

    /// Its value, where true is 1. What has none, or is too large, stays within 64 bits.
    pub fn at(&self, point: &Point) -> i64 {
        let (function, arguments) = match self {
            Number(number) => return *number,
            Self::Axis(axis) => return point.grid[*axis] as i64,
            Self::Ranks => return point.ranks.into(),
            Self::Rank => return point.rank.into(),
            Self::Level => return 0,
            Self::Parameter(index, _) => return point.parameters[*index],
            Self::Chosen(index, value, _) => return (point.parameters[*index] == *value).into(),
            Named(_, inner) => return inner.at(point),
            Call(function, arguments) => (*function, arguments),
        };
        let mut values = arguments.iter().map(|argument| argument.at(point));
        let (a, b) = (values.next().unwrap_or(0), values.next().unwrap_or(0));
        let divisor = b.max(1);
        match function {
            Function::Or => (a != 0 || b != 0).into(),
            Function::And => (a != 0 && b != 0).into(),
            Function::Equal => (a == b).into(),
            Function::Unequal => (a != b).into(),
            Function::Less => (a < b).into(),
            Function::Greater => (a > b).into(),
            Function::AtLeast => (a >= b).into(),
            Function::Add => a.saturating_add(b),
            Function::Subtract => a.saturating_sub(b),
            Function::Multiply => a.saturating_mul(b),
            Function::Divide => a.div_euclid(divisor),
            Function::Remainder => a.rem_euclid(divisor),
            Function::If if a != 0 => b,
            Function::If => values.next().unwrap_or(0),
            Function::Min => values.fold(a.min(b), i64::min),
            Function::Max => values.fold(a.max(b), i64::max),
            Function::CeilDiv => ceil_div(a, divisor),
            Function::RoundUp => ceil_div(a, divisor).saturating_mul(divisor),
            Function::Pow => a.saturating_pow(b.clamp(0, 64) as u32),
            Function::Log2 => a.max(1).ilog2().into(),
            Function::Share => a / divisor + i64::from(values.next() < Some(a % divisor)),
            Function::Dims => dims_create(a as u64, b as usize)[values.next().unwrap_or(0) as usize] as i64,
            Function::Cuts => cuts(a as u64, &point.grid, false)[b as usize] as i64,
            Function::EvenCuts => cuts(a as u64, &point.grid, true)[b as usize] as i64,
            Function::Halve => a >> b.clamp(0, 62),
            Function::HalveUp => ceil_div(a, 1 << b.clamp(0, 62)),
        }
    }

    /// Its value on the rank of that run where it is largest. Ranks beyond the first few repeat those.
    pub fn most_at(&self, run: &Point) -> i64 {
        if !self.contains(&|part| *part == Self::Rank) {
            return self.at(run);
        }
        let ranks = (0..run.ranks.min(3)).chain([run.ranks - 1]);
        ranks.map(|rank| self.at(&Point { rank, ..run.clone() })).max().unwrap_or(0)
    }

    pub fn contains(&self, is_wanted: &impl Fn(&Self) -> bool) -> bool {
        is_wanted(self)
            || match self {
                Call(_, arguments) => arguments.iter().any(|argument| argument.contains(is_wanted)),
                Named(_, inner) => inner.contains(is_wanted),
                _ => false,
            }
    }

    /// With each outermost part that `change` has something for replaced by that.
    pub fn replaced(&self, change: &impl Fn(&Self) -> Option<Self>) -> Self {
        change(self).unwrap_or_else(|| match self {
            Call(function, arguments) => Call(*function, arguments.iter().map(|part| part.replaced(change)).collect()),
            Named(name, inner) => Named(name.clone(), inner.replaced(change).into()),
            _ => self.clone(),
        })
    }

    /// Its text. The names that it uses are added to `lets`.
    pub fn write(&self, lets: &mut Lets) -> String {
        self.write_within(0, lets)
    }

    fn write_within(&self, outer: u8, lets: &mut Lets) -> String {
        let (function, arguments) = match self {
            Number(number) => return number.to_string(),
            Self::Axis(axis) => return format!("n{}", AXES[*axis]),
            Self::Ranks => return "ranks".into(),
            Self::Rank => return "rank".into(),
            Self::Level => return "level".into(),
            Self::Parameter(_, name) => return name.to_string(),
            Self::Chosen(.., text) => return if outer > 2 { format!("({text})") } else { text.to_string() },
            Named(name, inner) => return lets.define(name, inner),
            Call(function, arguments) => (*function, arguments),
        };
        let mut arguments = arguments.to_vec();
        if matches!(function, Function::Halve | Function::HalveUp) {
            arguments[1] = match &arguments[1] {
                Number(times) => Number(1 << times),
                times => Number(2).with(Function::Pow, times.clone()),
            };
        }
        let (name, binding) = function.written();
        if binding == TIGHTEST {
            let arguments: Vec<_> = arguments.iter().map(|argument| argument.write(lets)).collect();
            return format!("{name}({})", arguments.join(", "));
        }
        // A quotient among factors reads better in brackets.
        let is_quotient = matches!(arguments[0], Call(Function::Divide | Function::Halve, _));
        let left = arguments[0].write_within(binding + u8::from(is_quotient && binding == 5), lets);
        let text = format!("{left} {name} {}", arguments[1].write_within(binding + 1, lets));
        if binding < outer { format!("({text})") } else { text }
    }
}

pub(super) fn ceil_div(number: i64, divisor: i64) -> i64 {
    number.div_euclid(divisor) + i64::from(number.rem_euclid(divisor) > 0)
}

/// A description's `[let]`.
#[derive(Default)]
pub(super) struct Lets {
    /// Each name with its formula.
    pub lines: Vec<(String, String)>,
    /// The parameters' names.
    pub taken: Vec<String>,
}

impl Lets {
    fn define(&mut self, stem: &str, expression: &Expression) -> String {
        let text = expression.write(self);
        if let Some((name, _)) = self.lines.iter().find(|(_, known)| *known == text) {
            return name.clone();
        }
        let mut names = (1..).map(|number| if number == 1 { stem.into() } else { format!("{stem}{number}") });
        let is_free = |name: &String| !self.taken.contains(name) && self.lines.iter().all(|(known, _)| known != name);
        let name = names.find(is_free).unwrap_or_default();
        self.lines.push((name.clone(), text));
        name
    }
}

impl From<i64> for Expression {
    fn from(number: i64) -> Self {
        Number(number)
    }
}

impl<T: Into<Self>> ops::Add<T> for Expression {
    type Output = Self;
    fn add(self, other: T) -> Self {
        match (self, other.into()) {
            (Number(a), Number(b)) => Number(a.saturating_add(b)),
            (Number(0), only) | (only, Number(0)) => only,
            (a, Number(b @ ..0)) => a.with(Function::Subtract, b.saturating_neg()),
            (a, Call(Function::Add, terms)) => a + terms[0].clone() + terms[1].clone(),
            (a, b) => a.with(Function::Add, b),
        }
    }
}

impl<T: Into<Self>> ops::Mul<T> for Expression {
    type Output = Self;
    fn mul(self, other: T) -> Self {
        match (self, other.into()) {
            (Number(a), Number(b)) => Number(a.saturating_mul(b)),
            (Number(0), _) | (_, Number(0)) => Number(0),
            (Number(1), only) | (only, Number(1)) => only,
            (a, Call(Function::Multiply, factors)) => a * factors[0].clone() * factors[1].clone(),
            (a, b) => a.with(Function::Multiply, b),
        }
    }
}

impl std::iter::Sum for Expression {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Number(0), ops::Add::add)
    }
}

impl std::iter::Product for Expression {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.fold(Number(1), ops::Mul::mul)
    }
}
