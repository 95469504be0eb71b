//! The two ways in which the page is served, both on loopback.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Result, ensure};
use gridroom_model::ProfileFile;
use tempfile::TempDir;
use tokio::net::TcpListener;
use warp::Filter;

use crate::{gridroom, process::Process};

/// `gridroom serve`, with a database of its own.
pub struct Hub {
    pub url: String,
    process: Option<Process>,
    folder: TempDir,
}

impl Hub {
    pub fn start(options: &[&str]) -> Result<Self> {
        let mut hub = Self { url: "http://127.0.0.1:0/".into(), process: None, folder: TempDir::new()? };
        hub.restart(options)?;
        Ok(hub)
    }

    /// Kills it, and starts it again at the same address.
    pub fn restart(&mut self, options: &[&str]) -> Result<()> {
        self.process = None;
        let address = self.url.trim_start_matches("http://").trim_end_matches('/');
        let (process, url) =
            Process::start(self.command(&["serve", "--listen", address])?.args(options), "serving at ")?;
        (self.process, self.url) = (Some(process), url);
        Ok(())
    }

    fn command(&self, arguments: &[&str]) -> Result<Command> {
        let mut command = gridroom()?;
        command
            .args(arguments)
            .env("GRIDROOM_DATA", self.folder.path().join("data"))
            .env("XDG_STATE_HOME", self.folder.path());
        Ok(command)
    }

    /// Runs a command on this hub's data, and gives what it prints.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        succeed(&mut self.command(arguments)?)
    }

    /// A new token with this right.
    pub fn token(&self, right: &str) -> Result<String> {
        self.run(&["token", "new", "--allow", right])
    }

    pub fn upload(&self, profile: &ProfileFile) -> Result<()> {
        let file = self.folder.path().join("profile.json");
        fs::write(&file, profile.to_json())?;
        succeed(self.command(&["upload", "--hub", &self.url])?.arg(file).env("GRIDROOM_TOKEN", self.token("upload")?))?;
        Ok(())
    }
}

fn succeed(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// A copy of the page on a plain file server, under a sub-path.
pub struct StaticSite {
    pub url: String,
    pub files: PathBuf,
    _folder: TempDir,
}

impl StaticSite {
    /// What `gridroom admin export` writes for `hub`.
    pub async fn export(hub: &Hub) -> Result<Self> {
        let folder = TempDir::new()?;
        let files = folder.path().join("site");
        hub.run(&["admin", "export", &files.to_string_lossy()])?;
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}/group/planner/", listener.local_addr()?);
        let routes = warp::path("group").and(warp::path("planner")).and(warp::fs::dir(files.clone()));
        tokio::spawn(warp::serve(routes).incoming(listener).run());
        Ok(Self { url, files, _folder: folder })
    }

    /// The page alone, with no trace of a hub.
    pub async fn bare() -> Result<Self> {
        let site = Self::export(&Hub::start(&[])?).await?;
        fs::remove_file(site.files.join(gridroom_model::wire::route::INDEX))?;
        Ok(site)
    }
}
