//! Many runs side by side.

use anyhow::Result;
use gridroom_tests::{Browser, Hub, Screen, gridroom};

#[tokio::test]
async fn a_sweep_is_drawn_saved_and_linked_as_the_command_line_gives_it() -> Result<()> {
    let hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    page.press("Try three grids").await?;
    page.sees("#sweep td", "jupiter").await?;
    page.type_in("#vary", "gird = 512^3").await?;
    page.sees("#sweep .error", "did you mean grid").await?;
    page.type_in("#vary", "grid = 512^3, 1024^3, 2048^3, <b>\ncluster = leonardo, alps").await?;
    page.sees("#sweep .notes", "<b> is not a grid").await?;
    page.until("document.querySelectorAll('#sweep tbody tr').length == 8", &[]).await?;
    page.settle().await?;
    assert_eq!(page.evaluate("document.querySelectorAll('#by-sweep circle title').length", &[]).await?, 6);

    let (link, table) = (page.url().await?, page.text("#sweep table").await?);
    page.press("CSV").await?;
    let printed = gridroom()?.args(["sweep", &link, "--csv"]).output()?;
    assert_eq!(page.downloaded("sweep.csv").await?, String::from_utf8(printed.stdout)?);
    page.click("#sweep .over button").await?;
    assert!(page.downloaded("gridroom-by-sweep.svg").await?.contains("leonardo"));
    page.press("Markdown").await?;
    page.sees("#notice", "Table copied").await?;
    assert!(page.clipboard().await?.contains(&link));

    let phone = Browser::open(&link, Screen::Phone).await?;
    assert_eq!(phone.text("#sweep table").await?, table);
    phone.until("document.activeElement.id == 'sweep' && scrollY > 0", &[]).await?;
    assert_eq!(phone.evaluate("document.documentElement.scrollWidth <= innerWidth", &[]).await?, true);
    Ok(())
}
