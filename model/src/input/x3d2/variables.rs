//! Assigns a file's values to x3d2's variables, as its namelist reads would.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    findings::Findings,
    schema::{DOMAIN, FortranType, GROUPS, PLAIN_KEYS, RENAMED, SOLVER, Schema},
};
use crate::{
    InputError,
    error::{nearest, quote},
    input::namelist::{self, Assignment, NamelistGroup, NamelistValue},
    spelling,
    workload::x3d2::CASES,
};

/// One element of a variable, and the token that set it.
#[derive(Clone)]
pub(super) struct Element<'a> {
    /// Null for a real, since none bears on memory.
    pub value: Value,
    pub token: NamelistValue<'a>,
    /// The index of the first element that the token set.
    pub first: usize,
}

/// What the solver holds after reading a file.
#[derive(Default)]
pub(super) struct Variables<'a> {
    /// By key alone: those that several groups share bear on nothing here.
    elements: BTreeMap<&'static str, Vec<Option<Element<'a>>>>,
    /// For each group in the file, its line and where its name ends.
    pub groups: BTreeMap<&'static str, (u32, usize)>,
    pub findings: Findings,
    /// The keys that stand between the groups.
    strays: BTreeSet<&'static str>,
}

impl<'a> Variables<'a> {
    pub fn read(text: &'a str) -> Result<Self, InputError> {
        let namelist::Namelist { groups, strays } = namelist::read(text)?;
        let mut variables = Self::default();
        for schema in GROUPS {
            let mut found = groups.iter().filter(|group| todays_name(group.name).eq_ignore_ascii_case(schema.name));
            match found.next() {
                Some(group) => variables.read_group(schema, group)?,
                None => variables.miss_group(schema, &groups)?,
            }
            for again in found {
                let message = format!("x3d2 reads only the first &{}, and ignores this one", schema.name);
                variables.findings.ignored(&format!("the second &{}", schema.name), again.line, message);
            }
        }
        let known = || GROUPS.iter().map(|schema| schema.name);
        for group in
            groups.iter().filter(|group| !known().any(|name| name.eq_ignore_ascii_case(todays_name(group.name))))
        {
            let message = format!("x3d2 skips the unknown group {}", quote(group.name));
            if let Some(meant) = spelling::meant(group.name, known()) {
                return Err(InputError::new(format!("{message}; did you mean `{meant}`?")).at_line(group.line));
            }
            variables.findings.unknown(&format!("&{}", group.name), group.line, message);
        }
        variables.warn_of_strays(&strays);
        Ok(variables)
    }

    fn warn_of_strays(&mut self, strays: &[Assignment]) {
        for schema in GROUPS {
            for (key, ..) in schema.keys() {
                let Some(stray) = strays.iter().find(|stray| stray.key.eq_ignore_ascii_case(key)) else { continue };
                // Several groups have some keys.
                if self.strays.insert(key) {
                    let causes = "Has a `/` ended the group early, as in 1/2000, or does its name lack the `&`?";
                    let message = format!("`{key}` stands outside any group, so x3d2 ignores it. {causes}");
                    // Where a group sets it too, this is more likely a remark.
                    match self.elements.contains_key(key) {
                        true => self.findings.warn(stray.line, message),
                        false => self.findings.ignored(key, stray.line, message),
                    }
                }
            }
        }
    }

    /// The elements of `key`, if the file sets any.
    pub fn all(&self, key: &str) -> &[Option<Element<'a>>] {
        self.elements.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, key: &str, index: usize) -> Option<&Element<'a>> {
        self.all(key).get(index)?.as_ref()
    }

    fn case(&self) -> Option<&str> {
        self.get("flow_case_name", 0)?.value.as_str()
    }

    fn miss_group(&mut self, schema: &Schema, groups: &[NamelistGroup]) -> Result<(), InputError> {
        let name = schema.name;
        if [DOMAIN, SOLVER].contains(&name) {
            let error = format!("x3d2 needs a &{name} group, and this file has none");
            let near = groups.iter().find(|group| nearest(group.name, [name]).is_some());
            return Err(match near {
                Some(near) => InputError::new(format!("{error}; is {} meant?", quote(near.name))).at_line(near.line),
                None => InputError::new(error),
            });
        }
        if self.case().is_some_and(|case| schema.cases.first() == Some(&case)) {
            self.findings.missing_group = Some(name);
        }
        Ok(())
    }

    fn read_group(&mut self, schema: &Schema, group: &NamelistGroup<'a>) -> Result<(), InputError> {
        self.groups.insert(schema.name, (group.line, group.start));
        let is_for_another = |case| CASES.contains(&case) && !schema.cases.is_empty() && !schema.cases.contains(&case);
        if self.case().is_some_and(is_for_another) {
            return Ok(());
        }
        if !group.name.eq_ignore_ascii_case(schema.name) {
            let message = format!("&{} is an old name; today's x3d2 needs &{}", group.name, schema.name);
            self.findings.unknown(&format!("&{}", group.name), group.line, message);
        }
        group.assignments.iter().try_for_each(|assignment| check_key(schema, assignment))?;
        let outcome = group.assignments.iter().try_for_each(|assignment| self.assign(schema, assignment));
        match outcome.err().or(group.fault.clone()) {
            Some(fault) if schema.is_strict => return Err(fault),
            Some(InputError { message, key, line, .. }) => self.findings.ignored(
                &format!("the rest of &{}", schema.name),
                line.unwrap_or(group.line),
                format!(
                    "{}{message}. x3d2 only warns, and loses the rest of &{}; so does this estimate",
                    key.map_or(String::new(), |key| key + ": "),
                    schema.name
                ),
            ),
            None => {}
        }
        Ok(())
    }

    fn assign(&mut self, schema: &Schema, assignment: &Assignment<'a>) -> Result<(), InputError> {
        let find = |name: &str| schema.keys().find(|(key, ..)| key.eq_ignore_ascii_case(name));
        let Some((key, kind, length)) = find(assignment.key).or_else(|| {
            self.findings.unknown(assignment.key, assignment.line, unknown_key(schema, assignment.key));
            // Other old keys stay unread, which is the larger reading of each.
            assignment.key.eq_ignore_ascii_case("flow_case").then(|| find("flow_case_name"))?
        }) else {
            return Ok(());
        };
        let fault = |line, message: String| InputError::new(message).at_key(key).at_line(line);
        let (mut index, end) = range(assignment.subscript, length).ok_or_else(|| {
            fault(assignment.line, format!("the subscript must lie in 1 to {length}, like (1) or (1:{length})"))
        })?;
        let (room, mut overridden) = (end - index, None);
        for token in &assignment.tokens {
            let next = usize::try_from(token.repeat).map_or(usize::MAX, |repeat| index.saturating_add(repeat));
            if !token.text.is_empty() {
                if next > end {
                    let message = format!("too many values at {}: it takes {room}", quote(token.text));
                    return Err(fault(token.line, message));
                }
                let value = parse(kind, token).map_err(|message| fault(token.line, message))?;
                if let Some(kept) =
                    value.as_str().filter(|kept| token.unquoted().is_some_and(|all| all.trim_end() != *kept))
                {
                    self.findings.warn(token.line, format!("x3d2 cuts {key} = {} to `{kept}`", quote(token.text)));
                }
                let elements = self.elements.entry(key).or_insert_with(|| vec![None; length]);
                for element in &mut elements[index..next] {
                    let old = element.replace(Element { value: value.clone(), token: token.clone(), first: index });
                    overridden = old.filter(|old| !value.is_null() && old.value != value).or(overridden);
                }
            }
            index = next;
        }
        if let Some(old) = overridden {
            self.findings.warn(assignment.line, format!("this {key} overrides the one on line {}", old.token.line));
        }
        Ok(())
    }
}

fn todays_name(name: &str) -> &str {
    RENAMED.iter().find(|(old, _)| old.eq_ignore_ascii_case(name)).map_or(name, |(_, new)| new)
}

/// Refuses a key that is a slip for one of the group's, or that bears on memory and belongs in another.
fn check_key(schema: &Schema, assignment: &Assignment) -> Result<(), InputError> {
    let (key, names) = (assignment.key, || schema.keys().map(|(name, ..)| name));
    if todays_name(key) != key || names().any(|name| name.eq_ignore_ascii_case(key)) {
        return Ok(());
    }
    let is_misplaced = PLAIN_KEYS.iter().any(|name| name.eq_ignore_ascii_case(key));
    let message = match spelling::meant(key, names()) {
        Some(meant) => format!("unknown key {} in &{}; did you mean `{meant}`?", quote(key), schema.name),
        None if is_misplaced => unknown_key(schema, key),
        None => return Ok(()),
    };
    Err(InputError::new(message).at_line(assignment.line))
}

fn unknown_key(schema: &Schema, key: &str) -> String {
    let home = GROUPS.iter().find(|other| other.keys().any(|(name, ..)| name.eq_ignore_ascii_case(key)));
    let hint = match (home, nearest(key, schema.keys().map(|(name, ..)| name))) {
        _ if todays_name(key) != key => format!(" (an old name of `{}`)", todays_name(key)),
        (Some(home), _) => format!(" (it belongs in &{})", home.name),
        (None, Some(near)) => format!(" (did you mean `{near}`?)"),
        (None, None) => String::new(),
    };
    let effect = if schema.is_strict { "stops" } else { "loses the rest of the group" };
    format!("unknown key {} in &{}{hint}; an x3d2 that does not know it {effect}", quote(key), schema.name)
}

/// The elements that an assignment may set, from 0. Values after `key(i) =` run on to the end.
fn range(subscript: Option<&str>, length: usize) -> Option<(usize, usize)> {
    let subscript = subscript.unwrap_or(":");
    let (first, last) = subscript.split_once(':').unwrap_or((subscript, ""));
    let bound = |text: &str, default| if text.trim().is_empty() { Some(default) } else { text.trim().parse().ok() };
    let (first, last) = (bound(first, 1)?, bound(last, length)?);
    (1 <= first && first <= last && last <= length).then(|| (first - 1, last))
}

fn parse(kind: FortranType, token: &NamelistValue) -> Result<Value, String> {
    let text = token.text;
    let not = |what: &str| format!("{} is not {what}", quote(text));
    match kind {
        FortranType::Integer => text.parse::<i32>().map(Value::from).map_err(|_| not("a whole number below 2^31")),
        FortranType::Real if is_real(text) => Ok(Value::Null),
        FortranType::Real if text.contains('_') => {
            Err(not("a number in a namelist, which takes no kind suffix; write it like 1.5d0"))
        }
        FortranType::Real => Err(not("a number")),
        FortranType::Logical => match text.strip_prefix('.').unwrap_or(text).chars().next() {
            Some('t' | 'T') => Ok(true.into()),
            Some('f' | 'F') => Ok(false.into()),
            _ => Err(not("a logical; write T or F")),
        },
        FortranType::Text(length) => {
            let all = token.unquoted().ok_or_else(|| not("a string in straight quotes, like 'this'"))?;
            Ok(all.chars().take(length).collect::<String>().trim_end().into())
        }
    }
}

/// `1`, `0.`, `1d-4` and the like. An exponent may go without its letter: `1.5-3`.
fn is_real(text: &str) -> bool {
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (mantissa, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let exponent = rest.strip_prefix(['d', 'D', 'e', 'E', 'q', 'Q']).unwrap_or(rest);
    mantissa.parse::<f64>().is_ok() && (rest.is_empty() || exponent.parse::<i32>().is_ok())
}
