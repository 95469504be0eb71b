//! HILA's `parameters` file as a plan.
//!
//! Only the application knows where a key ends and its value starts, so known keys are looked for
//! and the rest is ignored.

use std::ops::Range;

use super::{ReadPlan, edit::Edits};
use crate::{InputError, Plan, error::quote, keys::Keys, spelling, workload::hila::Application};

const LATTICE: &str = "lattice size";
const FLOW_FREQUENCY: &str = "gflow freq";
const FLOW_STEP: &str = "gflow lambda step";

/// A word or a comma, outside comments.
struct Word<'a> {
    text: &'a str,
    span: Range<usize>,
    line: u32,
}

/// Whether a line is meant to give the lattice, rightly or not.
pub(super) fn names_lattice(line: &str) -> bool {
    let mut words = line.split(|c: char| c.is_whitespace() || "_=:".contains(c)).filter(|word| !word.is_empty());
    let (Some(first), Some(second)) = (words.next(), words.next()) else { return false };
    first.starts_with(['l', 'L']) && spelling::is_slip(&format!("{first} {second}"), LATTICE)
}

pub(super) fn read(text: &str) -> Result<ReadPlan, InputError> {
    let words = words(text);
    let Some(sizes) = sizes(&words)? else {
        let line = text.lines().position(names_lattice).unwrap_or(0) as u32 + 1;
        return Err(InputError::new(
            "HILA's key is `lattice size`: spelled so, in lower case, with no `=` or `:` after it",
        )
        .at_line(line));
    };
    let line = sizes[0].line;
    let mut keys = Keys::new();
    keys.insert("workload".into(), "hila".into());
    keys.insert("grid".into(), sizes.iter().filter_map(|size| size.text.parse::<u32>().ok()).collect());
    let (application, remark) = recognise(&words, sizes.len());
    keys.extend(application.map(|name| ("application".into(), name.into())));
    let mut warnings = Vec::from_iter(remark.map(|remark| format!("line {line}: {remark}")));
    let mut repeated = Vec::new();
    for key in [LATTICE, FLOW_FREQUENCY, FLOW_STEP] {
        let mut lines = places(&words, key).map(|index| words[index].line);
        if let Some((first, again)) = lines.next().zip(lines.next()) {
            warnings.push(format!("line {again}: `{key}` is given again; the one on line {first} is planned."));
            repeated.push(key);
        }
    }
    keys.extend((!repeated.is_empty()).then(|| ("repeated_keys".into(), repeated.into())));
    if let (Some(frequency), Some(step)) = (value(&words, FLOW_FREQUENCY), value(&words, FLOW_STEP)) {
        let is_positive = |word: &Word| {
            let bad = |_| InputError::new(format!("{} is not a number", quote(word.text))).at_line(word.line);
            word.text.parse::<f64>().map(|number| number > 0.0).map_err(bad)
        };
        keys.insert("flow".into(), (is_positive(frequency)? & is_positive(step)?).into());
    }
    let plan = Plan::from_keys(keys).map_err(|error| error.at_key(LATTICE).at_line(line))?;
    Ok(ReadPlan { plan, warnings })
}

/// The shipped application whose file this is, and what to say of that or of a near miss.
fn recognise(words: &[Word], axes: usize) -> (Option<&'static str>, Option<String>) {
    let missing = |own: &'static [String]| own.iter().filter(|key| value(words, key).is_none()).collect::<Vec<_>>();
    let known = Application::all().iter().filter(|application| !application.keys.is_empty());
    let compared = known.map(|Application { name, axes, keys, .. }| (&**name, *axes, missing(keys)));
    let Some((name, wanted, missing)) = compared.min_by_key(|(_, wanted, missing)| (missing.len(), *wanted != axes))
    else {
        return (None, None);
    };
    let remark = match missing[..] {
        [] if wanted == axes => {
            let remark = format!(
                "these are the keys of {name}, so its fields are planned. For a changed program, list its own fields \
                 in a plan."
            );
            return (Some(name), Some(remark));
        }
        [] => Some(format!("these are the keys of {name}, but that takes {wanted} axes, not {axes}.")),
        [key] => Some(format!("these are nearly the keys of {name}, but `{key}` is missing.")),
        _ => None,
    };
    (None, remark)
}

/// The edits that make `text`, which holds the plan `held`, hold what it can of `wanted`.
pub(super) fn rewrite<'a>(text: &'a str, held: &Plan, wanted: &Plan) -> Result<Edits<'a>, InputError> {
    let (words, mut edits) = (words(text), Edits::new(text));
    let (sizes, grid) = (sizes(&words)?.unwrap_or_default(), wanted.workload.rules().grid());
    // The number of axes is fixed by the build.
    if sizes.len() == grid.len() {
        for (size, length) in sizes.iter().zip(grid.iter()).filter(|(size, length)| size.text.parse() != Ok(**length)) {
            edits.replace(size.span.clone(), &length.to_string());
        }
    }
    let has_flow = |plan: &Plan| plan.keys().get("flow").is_none_or(|flow| flow == true);
    if let Some(frequency) = value(&words, FLOW_FREQUENCY).filter(|_| has_flow(held) && !has_flow(wanted)) {
        edits.replace(frequency.span.clone(), "0");
    }
    Ok(edits)
}

fn words(text: &str) -> Vec<Word<'_>> {
    let (mut words, mut at, mut line) = (Vec::new(), 0, 1);
    for whole in text.split_inclusive(['\n', '\r']) {
        let mut start = at;
        for piece in whole.split('#').next().unwrap_or_default().split_inclusive([' ', '\t', '\r', '\n', ',']) {
            let text = piece.trim_end_matches([' ', '\t', '\r', '\n', ',']);
            let end = start + text.len();
            words.extend((!text.is_empty()).then_some(Word { text, span: start..end, line }));
            words.extend(piece.ends_with(',').then_some(Word { text: ",", span: end..end + 1, line }));
            start += piece.len();
        }
        at += whole.len();
        line += u32::from(whole.ends_with('\n') || !text[at..].starts_with('\n'));
    }
    words
}

/// Each position at which `key` starts a line.
fn places(words: &[Word], key: &str) -> impl Iterator<Item = usize> {
    let starts = (0..words.len()).filter(|&index| index == 0 || words[index - 1].line < words[index].line);
    starts.filter(|&index| words[index..].iter().take(key.split(' ').count()).map(|word| word.text).eq(key.split(' ')))
}

/// The words after the first such place.
fn after<'w, 'a>(words: &'w [Word<'a>], key: &str) -> Option<&'w [Word<'a>]> {
    places(words, key).next().map(|index| &words[index + key.split(' ').count()..])
}

fn value<'w, 'a>(words: &'w [Word<'a>], key: &str) -> Option<&'w Word<'a>> {
    after(words, key)?.first()
}

/// The lattice's extents, if its key is there. HILA would take `10.7` as 10 and `1e2` as 1, so those are refused.
fn sizes<'w, 'a>(words: &'w [Word<'a>]) -> Result<Option<Vec<&'w Word<'a>>>, InputError> {
    let Some(mut rest) = after(words, LATTICE) else { return Ok(None) };
    let mut line = words[words.len() - rest.len() - 1].line;
    let fault = |line, what: String| {
        let message = format!("{what}; write positive whole numbers with commas between them, like 32, 32, 64");
        Err(InputError::new(message).at_key(LATTICE).at_line(line))
    };
    let mut sizes = Vec::new();
    loop {
        match rest.first() {
            Some(size) if size.text.parse::<i32>().is_ok_and(|size| size > 0) => sizes.push(size),
            Some(word) if word.line == line || !word.text.starts_with(char::is_alphabetic) => {
                return fault(word.line, format!("{} is not a size", quote(word.text)));
            }
            _ => return fault(line, "a size is missing".into()),
        }
        match rest.get(1) {
            Some(comma) if comma.text == "," => (line, rest) = (comma.line, &rest[2..]),
            Some(word) if word.line == rest[0].line => {
                return fault(word.line, format!("a comma is missing before {}", quote(word.text)));
            }
            _ => return Ok(Some(sizes)),
        }
    }
}
