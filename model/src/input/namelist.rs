//! The syntax of Fortran namelists, as gfortran reads them. It knows no code's keys.

use std::ops::Range;

use crate::{InputError, error::quote, limits};

/// A whole file.
pub(super) struct Namelist<'a> {
    pub groups: Vec<NamelistGroup<'a>>,
    /// What is written like an assignment but stands between the groups, where nothing reads it.
    pub strays: Vec<Assignment<'a>>,
}

/// `&name ... /`.
pub(super) struct NamelistGroup<'a> {
    pub name: &'a str,
    pub line: u32,
    /// Where its name ends.
    pub start: usize,
    pub assignments: Vec<Assignment<'a>>,
    /// What stopped the reading, after `assignments`. It matters only if the code reads this group.
    pub fault: Option<InputError>,
}

/// `key(subscript) = tokens`.
pub(super) struct Assignment<'a> {
    pub key: &'a str,
    pub subscript: Option<&'a str>,
    pub line: u32,
    pub tokens: Vec<NamelistValue<'a>>,
}

/// `repeat*text`. Repeats are never expanded here, since they may be in the billions.
#[derive(Clone)]
pub(super) struct NamelistValue<'a> {
    pub repeat: u64,
    /// As written, with its quotes. Empty text leaves the elements as they were.
    pub text: &'a str,
    /// The whole token, with its repeat.
    pub span: Range<usize>,
    pub line: u32,
}

impl NamelistValue<'_> {
    /// What a quoted token says.
    pub fn unquoted(&self) -> Option<String> {
        let mark = self.text.get(..1).filter(|mark| matches!(*mark, "'" | "\""))?;
        let inner = self.text.strip_prefix(mark)?.strip_suffix(mark)?;
        Some(inner.replace(&mark.repeat(2), mark).replace(['\r', '\n'], ""))
    }
}

/// Reads every group in `text`, in order.
///
/// # Errors
/// If there are absurdly many.
pub(super) fn read(text: &str) -> Result<Namelist<'_>, InputError> {
    let mut cursor = Cursor { text, at: 0, line: 1 };
    let (mut groups, mut strays) = (Vec::<NamelistGroup>::new(), Vec::new());
    loop {
        cursor.skip_blanks();
        let Some(next) = cursor.peek() else { return Ok(Namelist { groups, strays }) };
        if is_name(next) {
            match cursor.key() {
                // What follows a fault is still that group's.
                Some(stray) => strays.extend(groups.last().is_none_or(|last| last.fault.is_none()).then_some(stray)),
                None => drop(cursor.take_while(is_name)),
            }
            continue;
        }
        cursor.advance(next.len_utf8());
        if !matches!(next, '&' | '$') {
            continue;
        }
        let name = cursor.take_while(is_name);
        if name.starts_with(|first: char| first.is_ascii_alphabetic()) && !name.eq_ignore_ascii_case("end") {
            let mut group =
                NamelistGroup { name, line: cursor.line, start: cursor.at, assignments: Vec::new(), fault: None };
            group.fault = cursor.read_body(&mut group).err();
            limits::ENTRIES.check(groups.len() as u64 + 1).map_err(|error| error.at_line(group.line))?;
            groups.push(group);
        }
    }
}

fn is_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '%')
}

fn ends_value(character: char) -> bool {
    character.is_ascii_whitespace() || matches!(character, ',' | '/' | '!' | '&' | '$')
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    text: &'a str,
    at: usize,
    line: u32,
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let taken = &self.rest()[..bytes];
        self.line += taken.matches('\n').count() as u32;
        self.at += bytes;
        taken
    }

    fn eat(&mut self, wanted: char) -> bool {
        let found = self.peek() == Some(wanted);
        self.at += usize::from(found);
        found
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        self.advance(self.rest().find(|character| !keep(character)).unwrap_or(self.rest().len()))
    }

    /// Skips white space and comments.
    fn skip_blanks(&mut self) {
        self.take_while(|character| character.is_ascii_whitespace());
        while self.eat('!') {
            self.take_while(|character| !matches!(character, '\n' | '\r'));
            self.take_while(|character| character.is_ascii_whitespace());
        }
    }

    fn read_body(&mut self, group: &mut NamelistGroup<'a>) -> Result<(), InputError> {
        let mut awaits_value = false;
        loop {
            self.skip_blanks();
            let (at, line) = (self.at, self.line);
            let is_end = || self.rest().get(1..4).is_some_and(|word| word.eq_ignore_ascii_case("end"));
            let token = match self.peek() {
                Some('/') => return Ok(()),
                Some('&' | '$') if is_end() => return Ok(()),
                None | Some('&' | '$') => {
                    return Err(InputError::new(format!("&{} is not closed by a `/`", group.name)).at_line(group.line));
                }
                Some(',') => {
                    self.advance(1);
                    if !std::mem::replace(&mut awaits_value, true) || group.assignments.is_empty() {
                        continue;
                    }
                    NamelistValue { repeat: 1, text: "", span: at..at, line }
                }
                Some(_) => {
                    if let Some(assignment) = self.key() {
                        limits::ENTRIES
                            .check(group.assignments.len() as u64 + 1)
                            .map_err(|error| error.at_line(line))?;
                        group.assignments.push(assignment);
                        awaits_value = true;
                        continue;
                    }
                    awaits_value = false;
                    self.token().map_err(|message| InputError::new(message).at_line(line))?
                }
            };
            match group.assignments.last_mut() {
                Some(assignment) => assignment.tokens.push(token),
                None => {
                    return Err(InputError::new(format!("expected `key = `, not {}", quote(token.text))).at_line(line));
                }
            }
        }
    }

    /// Takes `key =` or `key(subscript) =`, if that comes next.
    fn key(&mut self) -> Option<Assignment<'a>> {
        let mut ahead = *self;
        let key = ahead.take_while(is_name);
        ahead.take_while(|character| matches!(character, ' ' | '\t'));
        let mut subscript = None;
        if ahead.eat('(') {
            subscript = Some(ahead.take_while(|character| !matches!(character, '(' | ')' | '\n')));
            ahead.eat(')').then_some(())?;
        }
        ahead.skip_blanks();
        (key.starts_with(|first: char| first.is_ascii_alphabetic()) && ahead.eat('=')).then_some(())?;
        let line = std::mem::replace(self, ahead).line;
        Some(Assignment { key, subscript, line, tokens: Vec::new() })
    }

    fn token(&mut self) -> Result<NamelistValue<'a>, String> {
        let (start, line) = (self.at, self.line);
        if self.peek() == Some('#') {
            return Err("a comment in a namelist starts with `!`, not `#`".into());
        }
        let digits = self.take_while(|character| character.is_ascii_digit());
        let repeat = if !digits.is_empty() && self.eat('*') {
            digits.parse().unwrap_or(u64::MAX)
        } else {
            self.at = start;
            1
        };
        if repeat == 0 {
            return Err("a repeat count cannot be 0".into());
        }
        let (value, opening) = (self.at, *self);
        while let Some(mark @ ('\'' | '"')) = self.peek() {
            let length = self.rest()[1..].find(mark).ok_or("this string has no closing quote")?;
            self.advance(length + 2);
        }
        let is_quoted = self.at > value;
        if !self.take_while(|character| !ends_value(character)).is_empty() && is_quoted {
            let message = format!("a quote or a comma is missing in {}", quote(&self.text[value..self.at]));
            // The solver seeks each group afresh, so a stray quote must not hide the next one.
            *self = opening;
            return Err(message);
        }
        Ok(NamelistValue { repeat, text: &self.text[value..self.at], span: start..self.at, line })
    }
}
