//! Times the page in Chromium on each workload's example, and weighs its first load.

use anyhow::Result;
use gridroom_model::workload::Workload;
use gridroom_tests::{Browser, Hub, Screen};
use serde_json::from_value;

const KEYSTROKES: usize = 30;

/// From each digit's key press: to the new verdict laid out, to the end of the frame that paints
/// it, and to the searches' answers being in the page.
const STOPWATCH: &str = "
    window.times = [[], [], []];
    let pressed;
    const record = (kind, since) => times[kind].push(performance.now() - since);
    addEventListener('keydown', event => pressed = event.timeStamp, true);
    addEventListener('input', () => {
        const since = pressed, channel = new MessageChannel();
        channel.port1.onmessage = () => record(1, since);
        requestAnimationFrame(() => channel.port2.postMessage(0));
    }, true);
    const details = document.getElementById('details');
    new MutationObserver(() => {
        document.getElementById('verdict').getBoundingClientRect();
        record(details.ariaBusy == 'true' ? 0 : 2, pressed);
    }).observe(details, {attributeFilter: ['aria-busy']});";

/// The bodies of all that the page fetched, as they came over the wire.
const FIRST_LOAD: &str = "['navigation', 'resource'].flatMap(kind => performance.getEntriesByType(kind))
    .map(file => [file.name.split('#')[0], file.encodedBodySize])";

#[tokio::main]
async fn main() -> Result<()> {
    let hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    let files: Vec<(String, u64)> = from_value(page.evaluate(FIRST_LOAD, &[]).await?)?;
    let bytes: u64 = files.into_iter().collect::<std::collections::BTreeMap<_, _>>().values().sum();
    println!("First load: {} kB compressed (goal 400)\n", bytes.div_ceil(1000));

    println!("Milliseconds from a key press, median and 90th percentile of {KEYSTROKES}");
    println!("{:8}{:>18}{:>18}{:>18}", "", "verdict laid out", "painted (goal 16)", "searches (100)");
    page.client.execute(STOPWATCH, Vec::new()).await?;
    for name in Workload::NAMES {
        page.choose("workload", name).await?;
        page.type_in("#key-gpus", "1").await?;
        page.settle().await?;
        page.evaluate("times = [[], [], []]", &[]).await?;
        for gpus in ["2", "4", "8"].iter().cycle().take(KEYSTROKES) {
            page.type_in("#key-gpus", gpus).await?;
            // Asking the page whether it is done would take time from it.
            tokio::time::sleep(std::time::Duration::from_millis(250)).await;
            page.settle().await?;
        }
        let times: [Vec<f64>; 3] = from_value(page.evaluate("times", &[]).await?)?;
        let cells = times.map(|mut times| {
            times.sort_by(f64::total_cmp);
            format!("{:>11.1}{:>7.1}", times[times.len() / 2], times[times.len() * 9 / 10])
        });
        println!("{name:8}{}", cells.concat());
    }
    Ok(())
}
