//! One key and the values that it takes, as a user types them.

use std::str::FromStr;

use crate::{InputError, error::quote, limits};

/// A key of a plan, and the values to try.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The key, as [`crate::Loaded::with`] takes it.
    pub key: String,
    /// Its values as they were typed. An empty one unsets the key.
    pub values: Vec<String>,
}

/// Reads `grid=512^3,1024^3`. A value with commas of its own stands in brackets or double quotes. `1..8` counts,
/// `8..64:8` steps and `1..64:x2` doubles.
impl FromStr for Axis {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let bad = || InputError::new(format!("{} varies nothing; write it like grid=512^3,1024^3", quote(text)));
        let (key, list) = text.split_once('=').ok_or_else(bad)?;
        let (key, list) = (key.trim(), list.trim().trim_end_matches(','));
        if key.is_empty() || list.is_empty() {
            return Err(bad());
        }
        let mut values = Vec::new();
        for part in parts(list).map_err(|error| error.at_key(key))? {
            match range(part).transpose().map_err(|error| error.at_key(key))? {
                Some(numbers) => values.extend(numbers),
                None => values.push(part.trim_matches('"').to_owned()),
            }
            limits::SWEEP_ROWS.check(values.len() as u64)?;
        }
        Ok(Self { key: key.into(), values })
    }
}

/// What lies between the commas that are in no bracket or quotes.
fn parts(list: &str) -> Result<Vec<&str>, InputError> {
    let (mut depth, mut is_quoted) = (0, false);
    let parts = list.split(|character| {
        is_quoted ^= character == '"';
        depth +=
            if is_quoted { 0 } else { i32::from("([{".contains(character)) - i32::from(")]}".contains(character)) };
        character == ',' && depth == 0 && !is_quoted
    });
    let parts = parts.map(str::trim).collect();
    if depth == 0 && !is_quoted { Ok(parts) } else { Err(InputError::new("a bracket or a quote has no partner")) }
}

/// The numbers in `part`, if it is meant as a range.
fn range(part: &str) -> Option<Result<Vec<String>, InputError>> {
    let (first, rest) = part.split_once("..").filter(|_| part.starts_with(|first: char| first.is_ascii_digit()))?;
    let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
    let (is_factor, step) = step.trim().strip_prefix('x').map_or((false, step), |factor| (true, factor));
    let next = |number: u64, step| if is_factor { number.checked_mul(step) } else { number.checked_add(step) };
    Some(match [first, last, step].map(|number| number.trim().parse::<u64>().ok()) {
        [Some(first), Some(last), Some(step)] if first <= last && next(first, step) > Some(first) => {
            let numbers = std::iter::successors(Some(first), |&number| next(number, step));
            let count = if is_factor { 0 } else { ((last - first) / step).saturating_add(1) };
            let numbers = numbers.take_while(|&number| number <= last).map(|number| number.to_string());
            limits::SWEEP_ROWS.check(count).map(|_| numbers.collect())
        }
        _ => Err(InputError::new(format!(
            "{} is no rising range of whole numbers; write it like 1..8, 8..64:8 or 1..64:x2",
            quote(part)
        ))),
    })
}
