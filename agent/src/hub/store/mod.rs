//! The hub's database. The server and the administrator's commands may have it open at once.

mod links;
mod profiles;
mod tokens;

use std::{
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use gridroom_model::InputError;
pub use profiles::News;
use rusqlite::{Connection, TransactionBehavior};
pub use tokens::{Right, Token, TokenId};

const FILE: &str = "hub.sqlite";

/// Each brings the schema from one `user_version` to the next. A released one is never edited.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];

pub struct Store {
    connection: Connection,
}

impl Store {
    /// Opens the database in `folder`, making both if need be.
    pub fn create(folder: &Path) -> Result<Self> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.map_err(|error| InputError::new(format!("cannot keep the hub's data in {}: {error}", folder.display())))?;
        Self::connect(&folder.join(FILE))
    }

    /// Opens a database that must be there already.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        if !path.exists() {
            Err(InputError::new(format!("{} holds no hub; give the --data that `serve` has", folder.display())))?;
        }
        Self::connect(&path)
    }

    fn connect(path: &Path) -> Result<Self> {
        let connect = || {
            let mut connection = Connection::open(path)?;
            connection.busy_timeout(Duration::from_secs(10))?;
            // FULL syncs every commit, which is what a receipt promises.
            connection
                .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")?;
            migrate(&mut connection)?;
            anyhow::Ok(Self { connection })
        };
        connect().with_context(|| format!("cannot open {}", path.display()))
    }

    /// A number that changes when another connection commits.
    pub fn generation(&self) -> Result<i64> {
        Ok(self.connection.pragma_query_value(None, "data_version", |row| row.get(0))?)
    }

    /// Writes a consistent copy into `folder`, which can then be served as it is. Gives the copy's path.
    pub fn back_up(&self, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(FILE);
        if path.exists() {
            Err(InputError::new(format!("{} exists already; name a new folder", path.display())))?;
        }
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // A backup that was cut short must not look like a whole one.
        let partial = tempfile::NamedTempFile::new_in(folder)?;
        self.connection.execute("VACUUM INTO ?1", [partial.path().to_string_lossy()])?;
        partial.as_file().sync_all()?;
        partial.persist_noclobber(&path)?;
        Ok(path)
    }
}

fn migrate(connection: &mut Connection) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let version: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let known = MIGRATIONS.len();
    ensure!(version as usize <= known, "it has schema {version} and this gridroom reads {known}; upgrade gridroom");
    for (script, next) in MIGRATIONS.iter().zip(1..).skip(version as usize) {
        transaction.execute_batch(script)?;
        transaction.pragma_update(None, "user_version", next)?;
    }
    Ok(transaction.commit()?)
}

fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
