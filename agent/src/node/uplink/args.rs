//! The options that name a hub and give its token.

use std::{
    env,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::Result;
use gridroom_model::InputError;
use reqwest::Url;

use super::client::{Client, is_this_machine};

const TOKEN_VARIABLE: &str = "GRIDROOM_TOKEN";

/// A hub. There is no option for the token itself, which would show in the process list.
#[derive(clap::Args)]
pub struct HubArgs {
    /// The hub's address, like https://example.org/gridroom/. The token comes from GRIDROOM_TOKEN or --token-file
    #[arg(long, value_name = "URL")]
    hub: Option<String>,
    /// Read the hub's token from this file
    #[arg(long, value_name = "FILE", requires = "hub")]
    token_file: Option<PathBuf>,
    /// Send the token to another machine over plain HTTP, where anyone on the way can read it
    #[arg(long, requires = "hub")]
    allow_http: bool,
}

impl HubArgs {
    /// The client, if `--hub` was given. It checks the address and finds the token, and connects to nothing yet.
    pub fn client(&self) -> Result<Option<Client>> {
        self.hub.is_some().then(|| self.required_client()).transpose()
    }

    /// The client of a command that cannot do without one.
    pub fn required_client(&self) -> Result<Client> {
        let address = self.hub.as_deref().ok_or_else(|| InputError::new("name the hub with --hub URL"))?;
        let address = site_url(address).map_err(|error| error.at_key("--hub"))?;
        if address.scheme() == "http" && !is_this_machine(&address) && !self.allow_http {
            Err(InputError::new(format!(
                "{address} is not https, so the token would travel unencrypted; use the hub's https address or \
                 an SSH tunnel, or on a network that you trust add --allow-http"
            )))?;
        }
        let token = match &self.token_file {
            Some(path) => read_token(path)?,
            None => env::var(TOKEN_VARIABLE).unwrap_or_default(),
        };
        Client::new(address, check_token(&token)?)
    }
}

fn read_token(path: &Path) -> Result<String, InputError> {
    let mut text = String::new();
    File::open(path)
        .and_then(|file| file.take(1024).read_to_string(&mut text))
        .map_err(|error| InputError::new(format!("cannot read the token from {}: {error}", path.display())))?;
    Ok(text)
}

fn check_token(text: &str) -> Result<&str, InputError> {
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err(InputError::new(format!(
            "a hub needs a token. Its administrator makes one with `gridroom token new`; put that in \
             {TOKEN_VARIABLE}, or in a file named by --token-file. For a hub of your own on this machine (add its --data, if any):\n  \
             export {TOKEN_VARIABLE}=$(gridroom token new)"
        ))),
        token if token.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(token),
        _ => Err(InputError::new("the token must be one word, as `gridroom token new` printed it")),
    }
}

/// Reads the address of a hub's page, such that routes can be joined to it. No error quotes it,
/// in case it holds a secret.
pub fn site_url(text: &str) -> Result<Url, InputError> {
    let text = text.trim();
    let text = text.strip_prefix("ws").map_or_else(|| text.to_owned(), |rest| format!("http{rest}"));
    let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| InputError::new("write the address like http://HOST:PORT or https://HOST/PATH"))?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        return Err(InputError::new("the address may hold no user name, password or query"));
    }
    url.set_fragment(None);
    url.set_path(&format!("{}/", url.path().trim_end_matches("/index.html").trim_end_matches('/')));
    Ok(url)
}
