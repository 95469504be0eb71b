//! Reads formulas, looks their names up and checks their types, so that a slip shows before any is evaluated.

use super::{
    Formula, Formulas, Number, Operation, Position, Term, Type, Varies, WithRank,
    tokens::{Token, is_in_name, tokens},
};
use crate::{InputError, error::quote, limits};

const KEYWORDS: [&str; 6] = ["and", "or", "not", "true", "false", "rank"];

/// Each with the fewest and the most arguments that it takes.
const FUNCTIONS: [(&str, Operation, [usize; 2]); 11] = [
    ("if", Operation::If, [3, 3]),
    ("min", Operation::Min, [2, usize::MAX]),
    ("max", Operation::Max, [2, usize::MAX]),
    ("ceil_div", Operation::CeilDiv, [2, 2]),
    ("round_up", Operation::RoundUp, [2, 2]),
    ("pow", Operation::Pow, [2, 2]),
    ("log2", Operation::Log2, [1, 1]),
    ("share", Operation::Share, [3, 3]),
    ("dims", Operation::Dims, [3, 3]),
    ("cuts", Operation::Cuts { evenly: false }, [3, usize::MAX]),
    ("even_cuts", Operation::Cuts { evenly: true }, [3, usize::MAX]),
];

/// How tightly an operator holds its operands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Loosest,
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
}

/// A name whose value the evaluator is given.
pub(crate) struct Input<'a> {
    pub name: &'a str,
    pub kind: Type,
    /// The words that it may be, if they are listed.
    pub words: Vec<&'a str>,
}

#[derive(Clone, Copy)]
enum Definition<'a> {
    Text(&'a str),
    BeingRead,
    Read(Formula),
}

/// Builds [`Formulas`]. A name is sought in `[let]` first, and then in the inputs from the last to the first.
pub(crate) struct Parser<'a> {
    formulas: Formulas,
    inputs: Vec<Input<'a>>,
    lets: Vec<(&'a str, Definition<'a>)>,
    /// The names that are being defined, the outermost first.
    defining: Vec<&'a str>,
    nesting: u64,
}

/// What is left of one text.
struct Unread<'t> {
    key: usize,
    /// The next is the last.
    tokens: Vec<(Token<'t>, usize)>,
    end: usize,
}

impl<'t> Unread<'t> {
    fn peek(&self) -> (Token<'t>, Position) {
        let (token, offset) = self.tokens.last().copied().unwrap_or((Token::End, self.end));
        (token, Position { key: self.key, offset })
    }

    fn next(&mut self) -> (Token<'t>, Position) {
        let next = self.peek();
        self.tokens.pop();
        next
    }

    fn skip(&mut self, sign: &'static str) -> bool {
        self.tokens.pop_if(|(token, _)| *token == Token::Sign(sign)).is_some()
    }
}

impl<'a> Parser<'a> {
    /// Refuses a name that no formula could use.
    pub fn check_name(name: &str) -> Result<(), InputError> {
        limits::check_name(name)?;
        if !name.starts_with(|start: char| !start.is_ascii_digit()) || !name.chars().all(is_in_name) {
            return Err(InputError::new("a name has only letters, digits and `_`, and starts with no digit"));
        }
        if KEYWORDS.contains(&name) {
            return Err(InputError::new(format!("`{name}` is built in; choose another name")));
        }
        Ok(())
    }

    /// Reads `lets`, which are names with their formulas in any order.
    pub fn new(inputs: Vec<Input<'a>>, lets: impl Iterator<Item = (&'a str, &'a str)>) -> Result<Self, InputError> {
        let mut lets: Vec<_> = lets.map(|(name, text)| (name, Definition::Text(text))).collect();
        lets.sort_by_key(|(name, _)| *name);
        let words = inputs.iter().flat_map(|input| &input.words).map(|&word| word.to_owned()).collect();
        let formulas = Formulas { lets: lets.len(), words, ..Formulas::default() };
        let mut parser = Self { formulas, inputs, lets, defining: Vec::new(), nesting: 0 };
        (0..parser.lets.len()).try_for_each(|index| parser.define(index).map(drop))?;
        Ok(parser)
    }

    /// Reads the formula under the plan's `key`, which must give a value of type `wanted`.
    pub fn read(&mut self, key: String, text: &str, wanted: Type) -> Result<Formula, InputError> {
        let formula = self.whole(key, text)?;
        self.expect(formula, wanted)?;
        if self.formulas.term(formula).varies.with_rank == WithRank::Freely {
            self.formulas.tells_ranks_apart.push(formula);
        }
        Ok(formula)
    }

    /// The same for a formula that has one value for the whole run.
    pub fn read_fixed(&mut self, key: String, text: &str, wanted: Type) -> Result<Formula, InputError> {
        let formula = self.read(key, text, wanted)?;
        if self.formulas.term(formula).varies == Varies::default() {
            return Ok(formula);
        }
        Err(self
            .formulas
            .locate(formula, InputError::new("this is the same everywhere, so it cannot use `rank` or `level`")))
    }

    /// Whether `formula` needs an entry that repeats.
    pub fn uses_level(&self, formula: Formula) -> bool {
        self.formulas.term(formula).varies.with_level
    }

    pub fn finish(self) -> Formulas {
        self.formulas
    }

    fn define(&mut self, index: usize) -> Result<Option<Formula>, InputError> {
        let (name, definition) = self.lets[index];
        let text = match definition {
            Definition::Text(text) => text,
            Definition::BeingRead => return Ok(None),
            Definition::Read(formula) => return Ok(Some(formula)),
        };
        self.lets[index].1 = Definition::BeingRead;
        self.defining.push(name);
        let formula = self.whole(format!("let.{name}"), text)?;
        self.defining.pop();
        self.lets[index].1 = Definition::Read(formula);
        Ok(Some(formula))
    }

    fn whole(&mut self, key: String, text: &str) -> Result<Formula, InputError> {
        let tokens = limits::FORMULA_BYTES.check(text.len() as u64).and_then(|_| tokens(text));
        let mut tokens = tokens.map_err(|error| error.at_key(&key))?;
        tokens.reverse();
        let mut text = Unread { key: self.formulas.keys.len(), tokens, end: text.len() };
        self.formulas.keys.push(key);
        let formula = self.expression(&mut text, Binding::Loosest)?;
        match text.peek() {
            (Token::End, _) => Ok(formula),
            (Token::Sign(")"), position) => Err(self.error(position, "this `)` closes nothing")),
            (_, position) => Err(self.error(position, "an operator such as `*` is missing here")),
        }
    }

    /// Reads on while operators hold more tightly than `outer`.
    fn expression(&mut self, text: &mut Unread, outer: Binding) -> Result<Formula, InputError> {
        self.nesting += 1;
        limits::FORMULA_NESTING.check(self.nesting).map_err(|error| self.formulas.error_at(text.peek().1, error))?;
        let (mut left, mut previous) = (self.operand(text)?, Binding::Loosest);
        while let Some((operation, binding)) = operator(text.peek().0).filter(|(_, binding)| *binding > outer) {
            let position = text.next().1;
            if binding == Binding::Comparison && previous == binding {
                return Err(self.error(position, "join two comparisons with `and`"));
            }
            let right = self.expression(text, binding)?;
            (left, previous) = (self.apply(operation, vec![left, right], position)?, binding);
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn operand(&mut self, text: &mut Unread) -> Result<Formula, InputError> {
        match text.next() {
            (Token::Number(value), position) => Ok(self.leaf(Operation::Constant(value), Type::Number, position)),
            (Token::Word(word), position) => Ok(self.word(word, position)),
            (Token::Sign(sign @ ("-" | "+")), position) => {
                let zero = self.leaf(Operation::Constant(0), Type::Number, position);
                let operands = vec![zero, self.expression(text, Binding::Product)?];
                self.apply(if sign == "-" { Operation::Subtract } else { Operation::Add }, operands, position)
            }
            (Token::Name("not"), position) => {
                let operand = self.expression(text, Binding::Not)?;
                self.apply(Operation::Not, vec![operand], position)
            }
            (Token::Sign("("), position) => {
                let inner = self.expression(text, Binding::Loosest)?;
                self.close(text, position).map(|()| inner)
            }
            (Token::Name(name), position) if text.skip("(") => self.call(name, text, position),
            (Token::Name(name), position) => self.name(name, position),
            (Token::Sign(sign), position) => Err(self.error(position, format!("a value is missing before `{sign}`"))),
            (Token::End, position) => Err(self.error(position, "the formula ends where a value should be")),
        }
    }

    fn close(&self, text: &mut Unread, opened: Position) -> Result<(), InputError> {
        match text.next() {
            (Token::Sign(")"), _) => Ok(()),
            (Token::End, _) => Err(self.error(opened, "this bracket is never closed")),
            (_, position) => Err(self.error(position, "an operator or a `)` is missing here")),
        }
    }

    fn call(&mut self, name: &str, text: &mut Unread, position: Position) -> Result<Formula, InputError> {
        let Some((_, operation, [fewest, most])) = FUNCTIONS.into_iter().find(|(known, ..)| *known == name) else {
            let unknown = InputError::unknown("function", name, FUNCTIONS.map(|(name, ..)| name));
            return Err(self.formulas.error_at(position, unknown));
        };
        let mut arguments = vec![self.expression(text, Binding::Loosest)?];
        while text.skip(",") {
            arguments.push(self.expression(text, Binding::Loosest)?);
        }
        self.close(text, position)?;
        if !(fewest..=most).contains(&arguments.len()) {
            let more = if most > fewest { " or more" } else { "" };
            return Err(
                self.error(position, format!("`{name}` takes {fewest}{more}, not {} arguments", arguments.len()))
            );
        }
        self.apply(operation, arguments, position)
    }

    fn name(&mut self, name: &str, position: Position) -> Result<Formula, InputError> {
        if let Ok(index) = self.lets.binary_search_by_key(&name, |(name, _)| name) {
            let Some(definition) = self.define(index)? else {
                let circle: Vec<_> = self.defining.iter().copied().skip_while(|outer| *outer != name).collect();
                return Err(self.error(position, format!("a cycle: `{}` needs `{name}`", circle.join("` needs `"))));
            };
            return self.apply(Operation::Let(index), vec![definition], position);
        }
        if let Some(index) = self.inputs.iter().rposition(|input| input.name == name) {
            return Ok(self.leaf(Operation::Input(index), self.inputs[index].kind, position));
        }
        match name {
            "rank" => Ok(self.leaf(Operation::Rank, Type::Number, position)),
            "level" => Ok(self.leaf(Operation::Level, Type::Number, position)),
            "true" | "false" => Ok(self.leaf(Operation::Constant((name == "true").into()), Type::Boolean, position)),
            _ if self.inputs.iter().any(|input| input.words.contains(&name)) => Ok(self.word(name, position)),
            _ => {
                let known = self.lets.iter().map(|(name, _)| *name).chain(self.inputs.iter().map(|input| input.name));
                Err(self.formulas.error_at(position, InputError::unknown("name", name, known.chain(["rank", "level"]))))
            }
        }
    }

    fn word(&mut self, word: &str, position: Position) -> Formula {
        if self.formulas.word(word) < 0 {
            self.formulas.words.push(word.to_owned());
        }
        self.leaf(Operation::Constant(self.formulas.word(word)), Type::Word, position)
    }

    fn leaf(&mut self, operation: Operation, kind: Type, position: Position) -> Formula {
        let with_rank = if operation == Operation::Rank { WithRank::Freely } else { WithRank::Not };
        let varies = Varies { with_rank, with_level: operation == Operation::Level };
        self.formulas.terms.push(Term { operation, arguments: Vec::new(), kind, varies, depth: 1, position });
        Formula(self.formulas.terms.len() - 1)
    }

    fn apply(
        &mut self,
        operation: Operation,
        arguments: Vec<Formula>,
        position: Position,
    ) -> Result<Formula, InputError> {
        let kind = self.kind_of(operation, &arguments)?;
        let (mut varies, mut depth) = (Varies::default(), 0);
        for term in arguments.iter().map(|&argument| self.formulas.term(argument)) {
            varies.with_rank = varies.with_rank.max(term.varies.with_rank);
            varies.with_level |= term.varies.with_level;
            depth = depth.max(term.depth + 1);
        }
        let within =
            limits::FORMULA_DEPTH.check(depth).and(limits::FORMULA_TERMS.check(self.formulas.terms.len() as u64));
        within.map_err(|error| self.formulas.error_at(position, error))?;
        let formula = Formula(self.formulas.terms.len());
        if varies.with_rank == WithRank::Freely && matches!(operation, Operation::Compare(_) | Operation::Share) {
            varies.with_rank = WithRank::InSteps;
            self.formulas.tells_ranks_apart.push(formula);
        }
        self.formulas.terms.push(Term { operation, arguments, kind, varies, depth, position });
        Ok(formula)
    }

    fn kind_of(&self, operation: Operation, arguments: &[Formula]) -> Result<Type, InputError> {
        let kind = |index: usize| self.formulas.term(arguments[index]).kind;
        let all = |wanted| arguments.iter().try_for_each(|&argument| self.expect(argument, wanted));
        match operation {
            Operation::Let(_) => Ok(kind(0)),
            Operation::And | Operation::Or | Operation::Not => all(Type::Boolean).map(|()| Type::Boolean),
            Operation::If => {
                self.expect(arguments[0], Type::Boolean).and(self.expect(arguments[2], kind(1))).map(|()| kind(1))
            }
            Operation::Compare([less, _, greater]) if less == greater => {
                all(kind(0))?;
                self.check_word(arguments[0], arguments[1]).and(self.check_word(arguments[1], arguments[0]))?;
                Ok(Type::Boolean)
            }
            Operation::Compare(_) => all(Type::Number).map(|()| Type::Boolean),
            _ => all(Type::Number).map(|()| Type::Number),
        }
    }

    /// A parameter never equals a misspelt choice, which would leave arrays out without a word.
    fn check_word(&self, parameter: Formula, word: Formula) -> Result<(), InputError> {
        let [parameter, word] = [parameter, word].map(|formula| self.formulas.term(formula));
        let (Operation::Input(input), Operation::Constant(value), Type::Word) =
            (parameter.operation, word.operation, word.kind)
        else {
            return Ok(());
        };
        let choices = &self.inputs[input].words;
        if choices.is_empty() || choices.iter().any(|choice| self.formulas.word(choice) == value) {
            return Ok(());
        }
        let written =
            self.formulas.words().zip(0 as Number..).find(|(_, number)| *number == value).unwrap_or_default().0;
        Err(self.formulas.error_at(word.position, InputError::unknown("choice", written, choices.iter().copied())))
    }

    fn expect(&self, formula: Formula, wanted: Type) -> Result<(), InputError> {
        let Term { kind, position, .. } = *self.formulas.term(formula);
        let hint = match (kind, wanted) {
            _ if kind == wanted => return Ok(()),
            (Type::Boolean, Type::Number) => format!("; write {}", quote("if(..., 1, 0)")),
            (Type::Number, Type::Boolean) => format!("; compare it, as in {}", quote("... > 0")),
            _ => String::new(),
        };
        Err(self.error(position, format!("this gives {}, where {} is needed{hint}", kind.name(), wanted.name())))
    }

    fn error(&self, position: Position, message: impl Into<String>) -> InputError {
        self.formulas.error_at(position, InputError::new(message))
    }
}

fn operator(token: Token) -> Option<(Operation, Binding)> {
    let comparison = |holds| (Operation::Compare(holds), Binding::Comparison);
    Some(match token {
        Token::Name("or") => (Operation::Or, Binding::Or),
        Token::Name("and") => (Operation::And, Binding::And),
        Token::Sign("<") => comparison([true, false, false]),
        Token::Sign("<=") => comparison([true, true, false]),
        Token::Sign("==") => comparison([false, true, false]),
        Token::Sign("!=") => comparison([true, false, true]),
        Token::Sign(">=") => comparison([false, true, true]),
        Token::Sign(">") => comparison([false, false, true]),
        Token::Sign("+") => (Operation::Add, Binding::Sum),
        Token::Sign("-") => (Operation::Subtract, Binding::Sum),
        Token::Sign("*") => (Operation::Multiply, Binding::Product),
        Token::Sign("/") => (Operation::Divide, Binding::Product),
        Token::Sign("%") => (Operation::Remainder, Binding::Product),
        _ => return None,
    })
}
