//! Saves a picture of the page, as it opens, to the path given.

use anyhow::{Context, Result};
use gridroom_tests::{Browser, Hub, Screen};

#[tokio::main]
async fn main() -> Result<()> {
    let path = std::env::args().nth(1).context("usage: screenshot FILE.png")?;
    let hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    page.sees("nav", "Nodes").await?;
    Ok(std::fs::write(path, page.client.screenshot().await?)?)
}
