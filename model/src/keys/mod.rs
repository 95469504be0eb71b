//! Flat tables of keys: the shape that files, links, `--set` and the page share.
//!
//! A key is declared once, as a member of a struct in `keys!`. The page's form, `--set`, the check for unknown keys,
//! `gridroom codes NAME` and the schema all read the [`Field`]s that this gives.

mod declare;
mod field;
mod kind;
mod read;
mod toml_text;

pub(crate) use declare::{KeyType, keys, words};
pub use field::{Field, Unset};
pub(crate) use field::{find, joined, normalise, or_parameter};
pub use kind::ValueKind;
pub use read::from_keys;
pub(crate) use toml_text::{inline, key_line, read_toml};

/// Keys and their values.
pub type Keys = serde_json::Map<String, serde_json::Value>;
