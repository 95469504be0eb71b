//! What a hub adds to the page.

use anyhow::Result;
use gridroom_model::Bytes;
use gridroom_tests::{Browser, Hub, OTHER_CARD, Screen, StaticSite, altered_profile, ask};

use crate::answer_of;

#[tokio::test]
async fn uploads_and_retractions_reach_an_open_page_even_across_a_restart() -> Result<()> {
    let mut hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    page.choose("card", OTHER_CARD).await?;
    page.sees(".facts", "not calibrated").await?;

    let first = altered_profile("<i>gpu001</i>", 2020, Bytes::mib(300))?;
    hub.upload(&first)?;
    page.sees(".facts", "2020-01-01").await?;
    let with_first = page.answer().await?.1.as_u64();
    // The searches run elsewhere, and must have the new profile too.
    page.click("#cards h2").await?;
    page.sees("#cards .current", &page.text(".headline strong").await?).await?;

    page.press("Nodes").await?;
    page.sees(".node", "<i>gpu001</i>").await?;
    hub.restart(&[])?;
    hub.upload(&altered_profile("gpu002", 2020, Bytes::mib(300))?)?;
    hub.upload(&altered_profile("gpu003", 2019, Bytes::mib(700))?)?;
    page.sees(".node:first-child", "Differs").await?;
    assert!(page.text(".node:first-child").await?.contains("gpu003"));

    page.back().await?;
    page.sees(".facts", "2020-01-01").await?;
    let link = page.url().await?;
    hub.run(&["admin", "retract", first.id().short(), "--reason", "a busy card"])?;
    page.sees(".facts", "2019-01-01").await?;
    assert_eq!(page.answer().await?.1.as_u64(), with_first.map(|bytes| bytes + Bytes::mib(400).get()));

    // A link keeps the retracted profile and says so, here on an export of the hub.
    let site = StaticSite::export(&hub).await?;
    page.client.goto(&link.replace(&hub.url, &site.url)).await?;
    page.sees("#answer", "has been retracted").await?;
    page.sees("#answer", "a busy card").await?;
    page.sees(".facts", "2020-01-01").await?;
    page.press("Use it").await?;
    page.sees(".facts", "2019-01-01").await
}

#[tokio::test]
async fn a_closed_hub_asks_for_a_token_that_stays_out_of_the_address() -> Result<()> {
    let hub = Hub::start(&["--private"])?;
    hub.upload(&altered_profile("gpu001", 2020, Bytes::mib(300))?)?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    page.choose("card", OTHER_CARD).await?;
    page.sees("#locked", "This hub is closed").await?;
    assert!(!page.text(".facts").await?.contains("2020"));

    let token = hub.run(&["token", "new", "reader", "--allow", "read"])?;
    page.type_in("#token", &format!("“{token}”")).await?;
    page.press("Use token").await?;
    page.sees("#locked", "no token holds").await?;
    page.reload().await?;
    page.type_in("#token", &token).await?;
    page.press("Use token").await?;
    page.sees(".facts", "2020-01-01").await?;
    assert!(!page.url().await?.contains(&token));
    page.reload().await?;
    page.press("Nodes").await?;
    page.sees("#nodes", "Updated as nodes report").await?;
    page.sees(".node", "gpu001").await?;

    hub.run(&["token", "revoke", "reader"])?;
    page.sees("#locked", "revoked").await?;
    assert!(!page.has(".node").await?);
    page.press("Planner").await?;
    page.sees(".facts", "not calibrated").await
}

#[tokio::test]
async fn a_token_goes_over_plain_http_to_another_machine_only_with_consent() -> Result<()> {
    let mut hub = Hub::start(&[])?;
    let elsewhere = hub.url.replace("127.0.0.1", "hub.test");
    hub.restart(&["--public-url", &elsewhere])?;
    let page = Browser::open(&elsewhere, Screen::Desktop).await?;
    page.sees("#locked", "unencrypted").await?;
    let count =
        "(window.sent = 0, window.ask = fetch, window.fetch = request => (sent++, ask.call(window, request)), 0)";
    page.evaluate(count, &[]).await?;
    page.type_in("#token", &hub.token("read")?).await?;
    page.press("Use token").await?;
    page.url().await?;
    assert_eq!(page.evaluate("sent + sessionStorage.length", &[]).await?, 0);
    page.click("#locked .tick input").await?;
    page.press("Use token").await?;
    page.until("sent > 0 && !document.querySelector('#locked')", &[]).await
}

#[tokio::test]
async fn back_gives_one_figure_after_a_newer_upload() -> Result<()> {
    let hub = Hub::start(&[])?;
    hub.upload(&altered_profile("gpu001", 2020, Bytes::mib(300))?)?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    page.choose("card", OTHER_CARD).await?;
    page.sees(".facts", "2020-01-01").await?;
    page.type_in("#key-gpus", "8").await?;
    hub.upload(&altered_profile("gpu001", 2021, Bytes::mib(700))?)?;
    page.sees(".facts", "2021-01-01").await?;
    page.back().await?;
    page.sees(".facts", "4 GPUs").await?;
    page.settle().await?;
    let changes = "new Promise(done => {
        let changes = 0;
        new MutationObserver(() => changes++).observe(answer, {subtree: true, characterData: true, childList: true});
        setTimeout(() => done(changes), 500);
    })";
    assert_eq!(page.evaluate(changes, &[]).await?, 0);
    assert_eq!(page.answer().await?, answer_of(&ask("estimate", &page.url().await?, &[])?));
    Ok(())
}
