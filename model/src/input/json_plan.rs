//! Plans in JSON, as a script writes them.

use serde_json::Value;

use super::edit::Edits;
use crate::{InputError, Plan, keys::Keys};

pub(super) fn read(text: &str) -> Result<Plan, InputError> {
    let keys: Keys = serde_json::from_str(text)
        .map_err(|error| InputError::new(format!("this is not JSON: {error}")).at_line(error.line() as u32))?;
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
