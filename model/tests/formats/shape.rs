//! What a script may count on in JSON. The command's tests use this too.

use serde_json::Value;

/// Whether `new` has each key of `old`, with its type.
pub fn has_shape(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| has_shape(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => new.iter().zip(old).all(|(new, old)| has_shape(new, old)),
        (Value::Number(new), Value::Number(old)) => new.is_u64() == old.is_u64(),
        (_, Value::Null) => true,
        _ => std::mem::discriminant(new) == std::mem::discriminant(old),
    }
}
