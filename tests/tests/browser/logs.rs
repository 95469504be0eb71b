//! The page explains a dropped log.

use anyhow::Result;
use gridroom_tests::{Browser, Hub, Screen, example};

const LOG: &str = include_str!("../../../docs/x3d2-died.log");

#[tokio::test]
async fn a_log_too_large_for_an_input_is_explained_as_text_beside_the_plan() -> Result<()> {
    let hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    let long = "step done, and nothing is amiss\n".repeat(100_000) + &LOG.replace("memory)", "memory) <img src=x>");
    page.drop_file("output", &long).await?;
    page.sees("#log", "The GPU's memory ran out").await?;
    page.sees("#log", "line 100005").await?;
    page.sees("#standing", "No verdict").await?;
    page.sees("#log pre", "<img src=x>").await?;

    page.plan("a.x3d", &example("x3d2-taylor-green.x3d")?.replace("512", "1024")).await?;
    page.type_in("#key-gpus", "2").await?;
    page.sees("#log", "has the size of: Fields").await?;
    page.press("Close the log").await?;
    page.until("!document.querySelector('#log')", &[]).await
}
