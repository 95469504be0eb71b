//! Short links.

use anyhow::Result;
use gridroom_model::InputError;
use rusqlite::{OptionalExtension, TransactionBehavior};

use super::{database::Store, values::random};

/// Where reading is open anyone may make a short link, so they must not be able to fill the disk.
const MOST_LINKS: i64 = 100_000;

/// The code at the start of `text`, without the full stop or bracket that mail and chat run into a link.
pub fn link_code(text: &str) -> String {
    text.chars().take_while(char::is_ascii_alphanumeric).collect::<String>().to_ascii_lowercase()
}

impl Store {
    /// Keeps a link's fragment and gives its code, or nothing if there is no room for another.
    pub fn shorten(&mut self, fragment: &str) -> Result<Option<String>> {
        self.check_in_place()?;
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let held = transaction.query_row("SELECT code FROM links WHERE fragment = ?1", [fragment], |row| row.get(0));
        if let Some(code) = held.optional()? {
            return Ok(Some(code));
        }
        // The code is all that guards the plan, so it must not follow from the plan.
        let code = random::<8>()?;
        let added = transaction.execute(
            "INSERT INTO links SELECT ?1, ?2 WHERE (SELECT count(*) FROM links) < ?3",
            (&code, fragment, MOST_LINKS),
        )?;
        transaction.commit()?;
        Ok((added > 0).then_some(code))
    }

    /// The fragment that a short link stands for.
    pub fn fragment(&self, code: &str) -> Result<Option<String>> {
        let found = self.connection.query_row("SELECT fragment FROM links WHERE code = ?1", [code], |row| row.get(0));
        Ok(found.optional()?)
    }

    /// Each code with its fragment, oldest first.
    pub fn links(&self) -> Result<Vec<(String, String)>> {
        let mut query = self.connection.prepare("SELECT code, fragment FROM links ORDER BY rowid")?;
        Ok(query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    pub fn delete_link(&self, code: &str) -> Result<()> {
        if self.connection.execute("DELETE FROM links WHERE code = ?1", [code])? == 0 {
            Err(InputError::new(format!("no short link has the code `{code}`; see `gridroom admin links`")))?;
        }
        // The log still holds the pages that had the plan.
        Ok(self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}
