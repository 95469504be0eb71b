//! Plans in JSON, as a script writes them.

use serde_json::Value;

use super::edit::Edits;
use crate::{InputError, Plan, plan::Keys};

pub(super) fn read(text: &str) -> Result<Plan, InputError> {
    let keys: Keys = serde_json::from_str(text).map_err(|error| {
        let (line, column) = (error.line() as u32, error.column() as u32);
        let message = error.to_string().replace(&format!(" at line {line} column {column}"), "");
        InputError { column: Some(column), ..InputError::new(format!("this is not JSON: {message}")).at_line(line) }
    })?;
    Plan::from_keys(keys)
}

/// JSON has no comments to keep, so a plan that has changed is written anew.
pub(super) fn rewrite<'a>(text: &'a str, held: &Plan, wanted: &Plan) -> Edits<'a> {
    let mut edits = Edits::new(text);
    if held != wanted {
        edits.replace(0..text.len(), &format!("{:#}\n", Value::Object(wanted.keys())));
    }
    edits
}
