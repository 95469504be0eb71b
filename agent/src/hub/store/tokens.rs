//! Tokens. Only their hashes are stored.

use std::{collections::HashSet, fmt};

use anyhow::Result;
use gridroom_model::{InputError, limits, wire};
use rusqlite::{OptionalExtension, Row, TransactionBehavior};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{
    database::Store,
    values::{now, random},
};

/// Something that a token may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Right {
    /// Read a hub whose reading is closed. Every token may
    Read,
    /// Upload profiles, and connect as an agent
    Upload,
    /// Ask a connected agent to measure
    Measure,
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Upload => "upload",
            Self::Measure => "measure",
        })
    }
}

/// Tells tokens apart, even two that had one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TokenId(pub(super) i64);

/// What is known of a token, which does not include its secret.
#[derive(Clone, Debug, Serialize)]
pub struct Token {
    #[serde(skip)]
    pub id: TokenId,
    pub name: String,
    pub rights: Vec<Right>,
    pub made_at: String,
    pub revoked_at: Option<String>,
    /// Whether it came from a backup, and has not been resumed.
    pub suspended: bool,
}

const SELECT: &str = "SELECT id, name, rights, made_at, revoked_at, suspended FROM tokens";

fn token(row: &Row) -> Result<Token> {
    let (id, name, rights, made_at, revoked_at, suspended) = row.try_into()?;
    let rights: String = rights;
    Ok(Token { id: TokenId(id), name, rights: serde_json::from_str(&rights)?, made_at, revoked_at, suspended })
}

/// A secret has 256 random bits, so neither a salt nor a slow hash would add anything.
fn hash(secret: &str) -> Vec<u8> {
    Sha256::digest(secret).to_vec()
}

impl Store {
    /// Makes a token, and gives its name and its secret.
    pub fn make_token(&mut self, name: Option<&str>, rights: &[Right]) -> Result<(String, String)> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let made: i64 = transaction.query_row("SELECT count(*) FROM tokens", [], |row| row.get(0))?;
        let name = name.map_or_else(|| format!("token-{}", made + 1), str::to_owned);
        limits::check_name(&name)?;
        let secret = format!("gridroom_{}", random::<32>()?);
        let rights: std::collections::BTreeSet<_> = rights.iter().chain([&Right::Read]).collect();
        let added = transaction.execute(
            "INSERT INTO tokens VALUES (NULL, ?1, ?2, ?3, ?4, NULL, 0) ON CONFLICT DO NOTHING",
            (&name, hash(&secret), wire::write(&rights), now()),
        )?;
        if added == 0 {
            Err(InputError::new(format!("there is a token named `{name}` already; revoke it, or use another name")))?;
        }
        transaction.commit()?;
        Ok((name, secret))
    }

    /// The token with this secret, revoked or not.
    pub fn token(&self, secret: &str) -> Result<Option<Token>> {
        let mut query = self.connection.prepare(&format!("{SELECT} WHERE hash = ?1"))?;
        query.query_row([hash(secret)], |row| Ok(token(row))).optional()?.transpose()
    }

    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.connection.prepare(&format!("{SELECT} ORDER BY id"))?.query_and_then([], token)?.collect()
    }

    pub fn revoked_tokens(&self) -> Result<HashSet<TokenId>> {
        let mut query = self.connection.prepare("SELECT id FROM tokens WHERE revoked_at IS NOT NULL")?;
        Ok(query.query_map([], |row| row.get(0).map(TokenId))?.collect::<Result<_, _>>()?)
    }

    /// Lets the suspended tokens with these names work again, or all if there is no name. Gives their names.
    pub fn resume(&mut self, names: &[String]) -> Result<Vec<String>> {
        let suspended: Vec<_> = self.tokens()?.into_iter().filter(|token| token.suspended).collect();
        if let Some(name) = names.iter().find(|name| suspended.iter().all(|token| token.name != **name)) {
            Err(InputError::new(format!("no suspended token is named `{name}`; see `gridroom token list`")))?;
        }
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut resumed = Vec::new();
        for token in suspended.into_iter().filter(|token| names.is_empty() || names.contains(&token.name)) {
            transaction.execute("UPDATE tokens SET suspended = 0 WHERE id = ?1", [token.id.0])?;
            resumed.push(token.name);
        }
        transaction.commit()?;
        Ok(resumed)
    }

    pub fn revoke(&self, name: &str) -> Result<()> {
        let update = "UPDATE tokens SET revoked_at = ?2, suspended = 0 WHERE name = ?1 AND revoked_at IS NULL";
        if self.connection.execute(update, (name, now()))? == 0 {
            Err(InputError::new(format!("no token in use is named `{name}`; see `gridroom token list`")))?;
        }
        Ok(())
    }
}
