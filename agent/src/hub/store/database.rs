//! An open database as a whole: its checks, its settings and its backups.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gridroom_model::InputError;
use rusqlite::{Connection, TransactionBehavior};

use super::{claim, file};

/// More than a usual profile takes.
const TRIAL_BYTES: u32 = 1 << 16;

pub struct Store {
    pub(super) connection: Connection,
    path: PathBuf,
    identity: file::Identity,
}

impl Store {
    /// Opens the database in `folder`, making both if need be.
    pub fn create(folder: &Path) -> Result<Self> {
        if !Self::exists(folder) {
            let failure =
                |error| InputError::new(format!("cannot keep the hub's data in {}: {error}", folder.display()));
            file::make_folder(folder).map_err(failure)?;
            file::create(folder).with_context(|| format!("cannot start a hub in {}", folder.display()))?;
        }
        Self::open(folder)
    }

    /// Whether `folder` has a database, sound or not.
    pub fn exists(folder: &Path) -> bool {
        file::exists(folder)
    }

    /// Opens a database that must be there already.
    pub fn open(folder: &Path) -> Result<Self> {
        if !Self::exists(folder) {
            Err(InputError::new(format!("{} holds no hub; give the --data that `serve` has", folder.display())))?;
        }
        claim::check(folder)?;
        let path = folder.join(file::NAME);
        let (connection, identity) = file::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self { connection, path, identity })
    }

    /// A number that changes when another connection commits.
    pub fn generation(&self) -> Result<i64> {
        Ok(self.connection.pragma_query_value(None, "data_version", |row| row.get(0))?)
    }

    /// Whether reading needs a token.
    pub fn is_private(&self) -> Result<bool> {
        Ok(self.connection.query_row("SELECT private FROM hub", [], |row| row.get(0))?)
    }

    pub fn set_private(&self, private: bool) -> Result<()> {
        self.connection.execute("UPDATE hub SET private = ?1 WHERE private != ?1", [private])?;
        Ok(())
    }

    /// Goes through all the database's pages.
    pub fn check_structure(&self) -> Result<()> {
        let report = self.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0));
        let report: String = report.unwrap_or_else(|error| error.to_string());
        ensure!(report == "ok", "{} is damaged ({}); {}", self.path.display(), report.replace('\n', " "), file::REMEDY);
        Ok(())
    }

    /// SQLite goes on writing to a file that has lost its name, and all that it writes there is lost.
    pub(super) fn check_in_place(&self) -> Result<()> {
        let is_in_place = file::identity(&self.path).is_ok_and(|now| now == self.identity);
        ensure!(is_in_place, "{} was removed, emptied or replaced while it was open", self.path.display());
        Ok(())
    }

    /// Does all that storing a profile does, and keeps nothing.
    pub fn try_writing(&mut self) -> Result<()> {
        self.check_in_place()?;
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(
            "PRAGMA defer_foreign_keys = ON;
             SAVEPOINT trial;
             INSERT INTO profiles VALUES ('', 0, '', 0, '', '');
             INSERT INTO calibrations VALUES (NULL, '', NULL, '', '', '', 0, '');
             ROLLBACK TO trial",
        )?;
        // SQLite does not write a page whose bytes are the same as before.
        transaction.execute("UPDATE hub SET trial = randomblob(?1)", [TRIAL_BYTES])?;
        Ok(transaction.commit()?)
    }

    /// Writes a consistent copy into `folder`, which can then be served as it is. Gives the copy's path.
    pub fn back_up(&self, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(file::NAME);
        if Self::exists(folder) {
            Err(InputError::new(format!("{} exists already; name a new folder", path.display())))?;
        }
        self.check_structure()?;
        file::make_folder(folder)?;
        file::write_new(&path, |partial| {
            self.connection.execute("VACUUM INTO ?1", [partial.to_str().context("its name is not UTF-8")?])?;
            Connection::open(partial)?.execute("UPDATE tokens SET suspended = 1 WHERE revoked_at IS NULL", [])?;
            Ok(())
        })?;
        Ok(path)
    }
}
