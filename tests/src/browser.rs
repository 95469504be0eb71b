//! Headless Chromium with a fresh profile, and what a user does in it.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use fantoccini::{Client, ClientBuilder, Locator, elements::Element, key::Key};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::process::Process;

/// Only a failure waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub enum Screen {
    Desktop,
    Phone,
}

pub struct Browser {
    pub client: Client,
    _driver: Process,
    folder: TempDir,
}

impl Browser {
    /// Opens `url`, and waits for the planner.
    pub async fn open(url: &str, screen: Screen) -> Result<Self> {
        let folder = TempDir::new()?;
        let mut driver = Command::new("chromedriver");
        let (driver, port) =
            Process::start(driver.arg("--port=0").env("TMPDIR", folder.path()), "successfully on port ")?;
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--hide-scrollbars",
            // A name that the page takes for another machine's, and that leads only to loopback.
            "--host-resolver-rules=MAP hub.test 127.0.0.1",
            "--no-proxy-server",
            "--window-size=1440,1040",
        ];
        // Chromium's sandbox will not start as root.
        if folder.path().metadata()?.uid() == 0 {
            flags.push("--no-sandbox");
        }
        let mut options = json!({
            "args": flags,
            "prefs": {
                "download.default_directory": folder.path(),
                "profile.default_content_setting_values": {"automatic_downloads": 1, "clipboard": 1},
            },
        });
        if let Screen::Phone = screen {
            options["mobileEmulation"] = json!({"deviceMetrics": {"width": 375, "height": 667, "pixelRatio": 2}});
        }
        let client = ClientBuilder::new(HttpConnector::new())
            .capabilities([("goog:chromeOptions".to_owned(), options)].into_iter().collect())
            .connect(&format!("http://127.0.0.1:{}", port.trim_end_matches('.')))
            .await?;
        client.goto(url).await?;
        let browser = Self { client, _driver: driver, folder };
        browser.settle().await.context("the page did not start; `make test` builds a binary that has it")?;
        Ok(browser)
    }

    /// The value of a JavaScript expression, in which `arguments` holds `arguments`.
    pub async fn evaluate(&self, expression: &str, arguments: &[Value]) -> Result<Value> {
        Ok(self.client.execute(&format!("return {expression}"), arguments.to_vec()).await?)
    }

    pub async fn reload(&self) -> Result<()> {
        self.catch_up().await?;
        Ok(self.client.refresh().await?)
    }

    pub async fn back(&self) -> Result<()> {
        self.catch_up().await?;
        Ok(self.client.back().await?)
    }

    /// The page writes its address in a timer after each change. A driver is quicker than that, and a person is not.
    async fn catch_up(&self) -> Result<()> {
        Ok(self.client.execute_async("setTimeout(arguments[0], 20)", Vec::new()).await.map(drop)?)
    }

    /// Waits until an expression is true.
    pub async fn until(&self, expression: &str, arguments: &[Value]) -> Result<()> {
        let start = Instant::now();
        while self.evaluate(&format!("Boolean({expression})"), arguments).await? != true {
            if start.elapsed() > PATIENCE {
                bail!("`{expression}` never held for {arguments:?}. The page says:\n{}", self.text("body").await?);
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        Ok(())
    }

    /// Waits until an element that `selector` matches shows `text`.
    pub async fn sees(&self, selector: &str, text: &str) -> Result<()> {
        let shown = "[...document.querySelectorAll(arguments[0])].some(part => part.innerText.includes(arguments[1]))";
        self.until(shown, &[selector.into(), text.into()]).await
    }

    /// Waits until the searches have answered.
    pub async fn settle(&self) -> Result<()> {
        self.until("document.querySelector('#details[aria-busy=false]')", &[]).await
    }

    pub async fn has(&self, selector: &str) -> Result<bool> {
        Ok(self.evaluate("document.querySelector(arguments[0]) != null", &[selector.into()]).await? == true)
    }

    pub async fn text(&self, selector: &str) -> Result<String> {
        self.string("document.querySelector(arguments[0]).innerText", selector).await
    }

    /// What the form's field for `key` holds.
    pub async fn value(&self, key: &str) -> Result<String> {
        self.string("document.getElementById('key-' + arguments[0]).value", key).await
    }

    async fn string(&self, expression: &str, argument: &str) -> Result<String> {
        let value = self.evaluate(expression, &[argument.into()]).await?;
        Ok(value.as_str().with_context(|| format!("`{expression}` is no text for {argument}"))?.to_owned())
    }

    /// The verdict as JSON names it, and the expected bytes.
    pub async fn answer(&self) -> Result<(Value, Value)> {
        let bytes = self.evaluate("Number(document.getElementById('verdict').dataset.bytes)", &[]).await?;
        Ok((self.evaluate("document.getElementById('verdict').className", &[]).await?, bytes))
    }

    pub async fn url(&self) -> Result<String> {
        self.catch_up().await?;
        Ok(self.client.current_url().await?.into())
    }

    /// The element, clear of the bars at the top and bottom of the window.
    async fn reach(&self, locator: Locator<'_>) -> Result<Element> {
        let element = self.client.wait().at_most(PATIENCE).for_element(locator).await;
        let element = element.with_context(|| format!("there is no {locator:?}"))?;
        self.evaluate("arguments[0].scrollIntoView({block: 'center'})", &[json!(element)]).await?;
        Ok(element)
    }

    pub async fn click(&self, selector: &str) -> Result<()> {
        Ok(self.reach(Locator::Css(selector)).await?.click().await?)
    }

    /// Clicks the button or the fold whose name starts with `name`.
    pub async fn press(&self, name: &str) -> Result<()> {
        let path = format!("(//button|//summary)[starts-with(., '{name}') or starts-with(@aria-label, '{name}')]");
        Ok(self.reach(Locator::XPath(&path)).await?.click().await?)
    }

    /// Types over what the element holds, key by key.
    pub async fn type_in(&self, selector: &str, text: &str) -> Result<()> {
        let keys = format!("{}a{}{text}", Key::Control, Key::Null);
        Ok(self.reach(Locator::Css(selector)).await?.send_keys(&keys).await?)
    }

    /// Chooses `value` in the menu for `key`.
    pub async fn choose(&self, key: &str, value: &str) -> Result<()> {
        self.click(&format!("[id='key-{key}'] option[value='{value}']")).await
    }

    /// Drops a file on the page. It is read a moment later, so wait for what it brings.
    pub async fn drop_file(&self, name: &str, text: &str) -> Result<()> {
        self.drop_files(&[(name, text)]).await
    }

    /// The same for several at once, each with its name and text.
    pub async fn drop_files(&self, files: &[(&str, &str)]) -> Result<()> {
        let script = "const dataTransfer = new DataTransfer();
            for (const [name, text] of arguments[0]) dataTransfer.items.add(new File([text], name));
            document.querySelector('main').dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true}));";
        self.client.execute(script, vec![serde_json::json!(files)]).await?;
        Ok(())
    }

    /// Pastes `text` on the page, outside any box.
    pub async fn paste(&self, text: &str) -> Result<()> {
        let script = "const clipboardData = new DataTransfer();
            clipboardData.setData('text/plain', arguments[0]);
            document.body.dispatchEvent(new ClipboardEvent('paste', {clipboardData, bubbles: true}));";
        self.client.execute(script, vec![text.into()]).await?;
        Ok(())
    }

    /// Puts `text` in the box for the file's text, all at once.
    pub async fn edit_text(&self, text: &str) -> Result<()> {
        self.reach(Locator::Id("text")).await?;
        let edit = "(text.value = arguments[0], text.dispatchEvent(new Event('input', {bubbles: true})))";
        self.evaluate(edit, &[text.into()]).await?;
        Ok(())
    }

    /// Opens every fold, and those inside them.
    pub async fn unfold(&self) -> Result<()> {
        let is_done = "[...document.querySelectorAll('details')]
            .map(fold => (fold.open = true) && fold.childElementCount > 1).every(Boolean)";
        self.until(is_done, &[]).await
    }

    /// Drops an input file, and waits for its answers.
    pub async fn plan(&self, name: &str, text: &str) -> Result<()> {
        self.drop_file(name, text).await?;
        self.sees("#source", name).await?;
        self.settle().await
    }

    /// Waits for a download, and gives its text.
    pub async fn downloaded(&self, name: &str) -> Result<String> {
        let start = Instant::now();
        loop {
            match fs::read_to_string(self.folder.path().join(name)) {
                Ok(text) if !text.is_empty() => return Ok(text),
                _ if start.elapsed() > PATIENCE => bail!("{name} was never saved"),
                _ => tokio::time::sleep(Duration::from_millis(25)).await,
            }
        }
    }

    pub async fn clipboard(&self) -> Result<String> {
        self.string("navigator.clipboard.readText()", "").await
    }
}
