//! The hub's database. The server and the administrator's commands may have it open at once.

mod claim;
mod database;
mod file;
mod links;
mod profiles;
mod tokens;
mod values;

pub use claim::Claim;
pub use database::Store;
pub use file::is_full;
pub use links::link_code;
pub use profiles::{Added, Condition};
pub use tokens::{Right, Token, TokenId};
