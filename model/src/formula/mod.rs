//! The formulas of a description: whole numbers, booleans and words, with checked arithmetic.
//!
//! `parse` reads them once into one typed graph, `evaluate` works them out, and `ranks` finds the few
//! ranks that stand for all.

mod evaluate;
mod parse;
mod ranks;
mod tokens;
mod uses;

use crate::InputError;
pub(crate) use evaluate::Evaluator;
pub(crate) use parse::{Input, Parser};
pub(crate) use ranks::Factor;
pub(crate) use uses::Name;

/// A value of any type. A boolean is 0 or 1, and a word is its place in [`Formulas::words`].
pub(crate) type Number = i128;

/// What a formula gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Number,
    Boolean,
    Word,
}

/// A place in [`Formulas::terms`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Formula(usize);

/// All the formulas of one description.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Formulas {
    terms: Vec<Term>,
    /// The plan key of each text that was read.
    keys: Vec<String>,
    words: Vec<String>,
    /// How many names `[let]` defines.
    lets: usize,
    /// Ranks that agree on these agree on every formula.
    tells_ranks_apart: Vec<Formula>,
}

#[derive(Debug, PartialEq)]
struct Term {
    operation: Operation,
    arguments: Vec<Formula>,
    kind: Type,
    varies: Varies,
    /// The longest path below it, which bounds the evaluator's recursion.
    depth: u64,
    position: Position,
}

/// Where a term was written: which of [`Formulas::keys`], and the byte in its text.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Position {
    key: usize,
    offset: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Varies {
    with_rank: WithRank,
    with_level: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum WithRank {
    #[default]
    Not,
    /// Only through comparisons and shares, which have few values.
    InSteps,
    Freely,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operation {
    Constant(Number),
    /// A parameter, or a built-in name that is the same on every rank.
    Input(usize),
    Rank,
    Level,
    /// The name that `[let]` defines in this place. Its argument is the definition.
    Let(usize),
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    /// Whether it holds where the left side is less, equal and greater.
    Compare([bool; 3]),
    And,
    Or,
    Not,
    If,
    Min,
    Max,
    CeilDiv,
    RoundUp,
    Pow,
    Log2,
    Share,
    Dims,
    Cuts {
        evenly: bool,
    },
}

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Self::Number => "a whole number",
            Self::Boolean => "true or false",
            Self::Word => "a word",
        }
    }
}

impl Formulas {
    /// The value of a word. One that no formula names equals none of theirs.
    pub fn word(&self, word: &str) -> Number {
        self.words.iter().position(|known| known.eq_ignore_ascii_case(word)).map_or(-1, |place| place as Number)
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str)
    }

    /// Whether some formula uses one of these inputs.
    pub fn uses_any(&self, inputs: std::ops::Range<usize>) -> bool {
        self.terms.iter().any(|term| matches!(term.operation, Operation::Input(input) if inputs.contains(&input)))
    }

    /// Whether none depends on the plan or the rank.
    pub fn are_constant(&self) -> bool {
        !self.terms.iter().any(|term| matches!(term.operation, Operation::Input(_) | Operation::Rank))
    }

    /// Its value, if it is written as one.
    pub fn constant(&self, formula: Formula) -> Option<u64> {
        match self.term(formula).operation {
            Operation::Constant(value) => value.try_into().ok(),
            _ => None,
        }
    }

    /// `error`, placed at the start of the text that `formula` was read from.
    pub fn locate(&self, formula: Formula, error: InputError) -> InputError {
        error.at_key(&self.keys[self.term(formula).position.key])
    }

    fn term(&self, Formula(index): Formula) -> &Term {
        &self.terms[index]
    }

    fn error_at(&self, Position { key, offset }: Position, error: InputError) -> InputError {
        error.at_key(&self.keys[key]).at_offset(offset)
    }
}
