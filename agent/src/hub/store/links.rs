//! Short links.

use anyhow::{Result, ensure};
use rusqlite::OptionalExtension;
use sha2::{Digest, Sha256};

use super::Store;

/// Where reading is open anyone may make a short link, so they must not be able to fill the disk.
const MOST_LINKS: i64 = 100_000;

impl Store {
    /// Keeps a link's fragment, and gives its code.
    pub fn shorten(&self, fragment: &str) -> Result<String> {
        let code: String = Sha256::digest(fragment)[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        self.connection.execute(
            "INSERT OR IGNORE INTO links SELECT ?1, ?2 WHERE (SELECT count(*) FROM links) < ?3",
            (&code, fragment, MOST_LINKS),
        )?;
        ensure!(self.fragment(&code)?.as_deref() == Some(fragment), "there is no room for this short link");
        Ok(code)
    }

    /// The fragment that a short link stands for.
    pub fn fragment(&self, code: &str) -> Result<Option<String>> {
        let found = self.connection.query_row("SELECT fragment FROM links WHERE code = ?1", [code], |row| row.get(0));
        Ok(found.optional()?)
    }
}
