//! The database as a file: how it is made, who may read it, and its migrations.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use rusqlite::{
    Connection, OpenFlags, TransactionBehavior,
    ffi::{SQLITE_FULL, SQLITE_IOERR_SHMSIZE, SQLITE_IOERR_WRITE},
};

pub const NAME: &str = "hub.sqlite";
pub const REMEDY: &str = "serve a backup with --data, or move this folder away to start an empty hub";

/// Each brings the schema from one `user_version` to the next. A released one is never edited.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql"), include_str!("schema-2.sql")];
/// SQLite's smallest page.
const LEAST_BYTES: u64 = 512;

/// Tells a file from another that has taken its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Identity {
    device: u64,
    inode: u64,
}

/// Fails for a file that has been cut to nothing, which SQLite would take for a new database.
pub fn identity(path: &Path) -> Result<Identity> {
    let file = path.metadata().with_context(|| format!("it is missing or out of reach; {REMEDY}"))?;
    ensure!(file.len() >= LEAST_BYTES, "it has been cut to {} bytes; {REMEDY}", file.len());
    Ok(Identity { device: file.dev(), inode: file.ino() })
}

/// The database and the two files that SQLite keeps beside it.
fn parts(path: &Path) -> [PathBuf; 3] {
    ["sqlite", "sqlite-wal", "sqlite-shm"].map(|ending| path.with_extension(ending))
}

/// A log without its database, or a link that leads nowhere, is a hub that has been lost, and no place for a new one.
pub fn exists(folder: &Path) -> bool {
    parts(&folder.join(NAME)).iter().any(|part| part.symlink_metadata().is_ok())
}

pub fn make_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Makes an empty hub, unless another process does so first.
pub fn create(folder: &Path) -> Result<()> {
    let written = write_new(&folder.join(NAME), |partial| migrate(&mut Connection::open(partial)?));
    written.or_else(|error| if exists(folder) { Ok(()) } else { Err(error) })
}

/// Gives `path` to a file that only its owner can read, once `fill` has made a whole database of it.
pub fn write_new(path: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let partial = tempfile::NamedTempFile::new_in(folder)?;
    fill(partial.path())?;
    partial.as_file().sync_all()?;
    // Closing a file gives up this process's locks on it, so that happens before anyone can open it.
    partial.into_temp_path().persist_noclobber(path)?;
    // Not every file system can sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Opens a hub's database, and brings it up to date.
pub fn open(path: &Path) -> Result<(Connection, Identity)> {
    let identity = identity(path)?;
    keep_to_owner(path).context("others can read it, and only its owner can change that")?;
    let mut connection = Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    let version = version(&connection).map_err(|error| match is_full(&error) {
        true => error,
        false => error.context(format!("it cannot be read; if it is damaged, {REMEDY}")),
    })?;
    ensure!(version > 0, "it holds no hub; {REMEDY}");
    if version != MIGRATIONS.len() {
        migrate(&mut connection)?;
    }
    // FULL syncs every commit, which is what a receipt promises.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON",
    )?;
    Ok((connection, identity))
}

/// Whether SQLite failed for want of room. It reports a quota or a limit on file sizes only as a write that failed.
pub fn is_full(error: &anyhow::Error) -> bool {
    let mut failures = error.chain().filter_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error());
    failures
        .any(|failure| matches!(failure.extended_code.get(), SQLITE_FULL | SQLITE_IOERR_WRITE | SQLITE_IOERR_SHMSIZE))
}

fn keep_to_owner(path: &Path) -> io::Result<()> {
    for part in parts(path) {
        if let Some(mode) = part.metadata().map(|file| file.mode()).ok().filter(|mode| mode & 0o077 != 0) {
            fs::set_permissions(part, Permissions::from_mode(mode & 0o700))?;
        }
    }
    Ok(())
}

fn version(connection: &Connection) -> Result<usize> {
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize)
}

fn migrate(connection: &mut Connection) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let (version, known) = (version(&transaction)?, MIGRATIONS.len());
    ensure!(version <= known, "it has schema {version} and this gridroom reads {known}; upgrade gridroom");
    for (script, next) in MIGRATIONS.iter().zip(1..).skip(version) {
        transaction.execute_batch(script)?;
        transaction.pragma_update(None, "user_version", next)?;
    }
    transaction.commit()?;
    // This cannot wait its turn, so a new database has it done before two processes can meet there.
    Ok(connection.execute_batch("PRAGMA journal_mode = WAL")?)
}
