//! Reads formulas, looks their names up and checks their types, so that a slip shows before any is evaluated.

use super::{
    Formula, Formulas, Node, Number, Operation, Place, Type, Varies, WithRank,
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
    Unread(&'a str),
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
struct Text<'t> {
    key: usize,
    /// The next is the last.
    tokens: Vec<(Token<'t>, usize)>,
    end: usize,
}

impl<'t> Text<'t> {
    fn peek(&self) -> (Token<'t>, Place) {
        let (token, offset) = self.tokens.last().copied().unwrap_or((Token::End, self.end));
        (token, Place { key: self.key, offset })
    }

    fn next(&mut self) -> (Token<'t>, Place) {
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
        let mut lets: Vec<_> = lets.map(|(name, text)| (name, Definition::Unread(text))).collect();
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
        if self.formulas.node(formula).varies.with_rank == WithRank::Freely {
            self.formulas.tells_ranks_apart.push(formula);
        }
        Ok(formula)
    }

    /// The same for a formula that has one value for the whole run.
    pub fn read_fixed(&mut self, key: String, text: &str, wanted: Type) -> Result<Formula, InputError> {
        let formula = self.read(key, text, wanted)?;
        if self.formulas.node(formula).varies == Varies::default() {
            return Ok(formula);
        }
        Err(self
            .formulas
            .blame(formula, InputError::new("this is the same everywhere, so it cannot use `rank` or `level`")))
    }

    /// Whether `formula` needs an entry that repeats.
    pub fn uses_level(&self, formula: Formula) -> bool {
        self.formulas.node(formula).varies.with_level
    }

    pub fn finish(self) -> Formulas {
        self.formulas
    }

    fn define(&mut self, index: usize) -> Result<Option<Formula>, InputError> {
        let (name, definition) = self.lets[index];
        let text = match definition {
            Definition::Unread(text) => text,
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
        let mut text = Text { key: self.formulas.keys.len(), tokens, end: text.len() };
        self.formulas.keys.push(key);
        let formula = self.expression(&mut text, Binding::Loosest)?;
        match text.peek() {
            (Token::End, _) => Ok(formula),
            (Token::Sign(")"), place) => Err(self.error(place, "this `)` closes nothing")),
            (_, place) => Err(self.error(place, "an operator such as `*` is missing here")),
        }
    }

    /// Reads on while operators hold more tightly than `outer`.
    fn expression(&mut self, text: &mut Text, outer: Binding) -> Result<Formula, InputError> {
        self.nesting += 1;
        limits::FORMULA_NESTING.check(self.nesting).map_err(|error| self.formulas.error_at(text.peek().1, error))?;
        let (mut left, mut previous) = (self.operand(text)?, Binding::Loosest);
        while let Some((operation, binding)) = operator(text.peek().0).filter(|(_, binding)| *binding > outer) {
            let place = text.next().1;
            if binding == Binding::Comparison && previous == binding {
                return Err(self.error(place, "join two comparisons with `and`"));
            }
            let right = self.expression(text, binding)?;
            (left, previous) = (self.apply(operation, vec![left, right], place)?, binding);
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn operand(&mut self, text: &mut Text) -> Result<Formula, InputError> {
        match text.next() {
            (Token::Number(value), place) => Ok(self.leaf(Operation::Constant(value), Type::Number, place)),
            (Token::Word(word), place) => Ok(self.word(word, place)),
            (Token::Sign(sign @ ("-" | "+")), place) => {
                let zero = self.leaf(Operation::Constant(0), Type::Number, place);
                let operands = vec![zero, self.expression(text, Binding::Product)?];
                self.apply(if sign == "-" { Operation::Subtract } else { Operation::Add }, operands, place)
            }
            (Token::Name("not"), place) => {
                let operand = self.expression(text, Binding::Not)?;
                self.apply(Operation::Not, vec![operand], place)
            }
            (Token::Sign("("), place) => {
                let inner = self.expression(text, Binding::Loosest)?;
                self.close(text, place).map(|()| inner)
            }
            (Token::Name(name), place) if text.skip("(") => self.call(name, text, place),
            (Token::Name(name), place) => self.name(name, place),
            (Token::Sign(sign), place) => Err(self.error(place, format!("a value is missing before `{sign}`"))),
            (Token::End, place) => Err(self.error(place, "the formula ends where a value should be")),
        }
    }

    fn close(&self, text: &mut Text, opened: Place) -> Result<(), InputError> {
        match text.next() {
            (Token::Sign(")"), _) => Ok(()),
            (Token::End, _) => Err(self.error(opened, "this bracket is never closed")),
            (_, place) => Err(self.error(place, "an operator or a `)` is missing here")),
        }
    }

    fn call(&mut self, name: &str, text: &mut Text, place: Place) -> Result<Formula, InputError> {
        let Some((_, operation, [fewest, most])) = FUNCTIONS.into_iter().find(|(known, ..)| *known == name) else {
            let unknown = InputError::unknown("function", name, FUNCTIONS.map(|(name, ..)| name));
            return Err(self.formulas.error_at(place, unknown));
        };
        let mut arguments = vec![self.expression(text, Binding::Loosest)?];
        while text.skip(",") {
            arguments.push(self.expression(text, Binding::Loosest)?);
        }
        self.close(text, place)?;
        if !(fewest..=most).contains(&arguments.len()) {
            let more = if most > fewest { " or more" } else { "" };
            return Err(self.error(place, format!("`{name}` takes {fewest}{more}, not {} arguments", arguments.len())));
        }
        self.apply(operation, arguments, place)
    }

    fn name(&mut self, name: &str, place: Place) -> Result<Formula, InputError> {
        if let Ok(index) = self.lets.binary_search_by_key(&name, |(name, _)| name) {
            let Some(definition) = self.define(index)? else {
                let circle: Vec<_> = self.defining.iter().copied().skip_while(|outer| *outer != name).collect();
                return Err(self.error(place, format!("a cycle: `{}` needs `{name}`", circle.join("` needs `"))));
            };
            return self.apply(Operation::Let(index), vec![definition], place);
        }
        if let Some(index) = self.inputs.iter().rposition(|input| input.name == name) {
            return Ok(self.leaf(Operation::Input(index), self.inputs[index].kind, place));
        }
        match name {
            "rank" => Ok(self.leaf(Operation::Rank, Type::Number, place)),
            "level" => Ok(self.leaf(Operation::Level, Type::Number, place)),
            "true" | "false" => Ok(self.leaf(Operation::Constant((name == "true").into()), Type::Boolean, place)),
            _ if self.inputs.iter().any(|input| input.words.contains(&name)) => Ok(self.word(name, place)),
            _ => {
                let known = self.lets.iter().map(|(name, _)| *name).chain(self.inputs.iter().map(|input| input.name));
                Err(self.formulas.error_at(place, InputError::unknown("name", name, known.chain(["rank", "level"]))))
            }
        }
    }

    fn word(&mut self, word: &str, place: Place) -> Formula {
        if self.formulas.word(word) < 0 {
            self.formulas.words.push(word.to_owned());
        }
        self.leaf(Operation::Constant(self.formulas.word(word)), Type::Word, place)
    }

    fn leaf(&mut self, operation: Operation, kind: Type, place: Place) -> Formula {
        let with_rank = if operation == Operation::Rank { WithRank::Freely } else { WithRank::Not };
        let varies = Varies { with_rank, with_level: operation == Operation::Level };
        self.formulas.nodes.push(Node { operation, arguments: Vec::new(), kind, varies, depth: 1, place });
        Formula(self.formulas.nodes.len() - 1)
    }

    fn apply(&mut self, operation: Operation, arguments: Vec<Formula>, place: Place) -> Result<Formula, InputError> {
        let kind = self.kind_of(operation, &arguments)?;
        let (mut varies, mut depth) = (Varies::default(), 0);
        for node in arguments.iter().map(|&argument| self.formulas.node(argument)) {
            varies.with_rank = varies.with_rank.max(node.varies.with_rank);
            varies.with_level |= node.varies.with_level;
            depth = depth.max(node.depth + 1);
        }
        let within =
            limits::FORMULA_DEPTH.check(depth).and(limits::FORMULA_TERMS.check(self.formulas.nodes.len() as u64));
        within.map_err(|error| self.formulas.error_at(place, error))?;
        let formula = Formula(self.formulas.nodes.len());
        if varies.with_rank == WithRank::Freely && matches!(operation, Operation::Compare(_) | Operation::Share) {
            varies.with_rank = WithRank::InSteps;
            self.formulas.tells_ranks_apart.push(formula);
        }
        self.formulas.nodes.push(Node { operation, arguments, kind, varies, depth, place });
        Ok(formula)
    }

    fn kind_of(&self, operation: Operation, arguments: &[Formula]) -> Result<Type, InputError> {
        let kind = |index: usize| self.formulas.node(arguments[index]).kind;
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
        let [parameter, word] = [parameter, word].map(|formula| self.formulas.node(formula));
        let (Operation::Input(input), Operation::Constant(value), Type::Word) =
            (parameter.operation, word.operation, word.kind)
        else {
            return Ok(());
        };
        let choices = &self.inputs[input].words;
        if choices.is_empty() || choices.iter().any(|choice| self.formulas.word(choice) == value) {
            return Ok(());
        }
        let written = self.formulas.words().zip(0 as Number..).find(|(_, place)| *place == value).unwrap_or_default().0;
        Err(self.formulas.error_at(word.place, InputError::unknown("choice", written, choices.iter().copied())))
    }

    fn expect(&self, formula: Formula, wanted: Type) -> Result<(), InputError> {
        let Node { kind, place, .. } = *self.formulas.node(formula);
        let hint = match (kind, wanted) {
            _ if kind == wanted => return Ok(()),
            (Type::Boolean, Type::Number) => format!("; write {}", quote("if(..., 1, 0)")),
            (Type::Number, Type::Boolean) => format!("; compare it, as in {}", quote("... > 0")),
            _ => String::new(),
        };
        Err(self.error(place, format!("this gives {}, where {} is needed{hint}", kind.name(), wanted.name())))
    }

    fn error(&self, place: Place, message: impl Into<String>) -> InputError {
        self.formulas.error_at(place, InputError::new(message))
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
