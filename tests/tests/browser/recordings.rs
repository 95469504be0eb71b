//! Recordings that are dropped on the page.

use anyhow::Result;
use gridroom_model::{learn::learn, recording::Recording};
use gridroom_tests::{Browser, Hub, Screen, ask};

use crate::answer_of;

/// A run with a field that has halos, and one that has no exact formula.
fn recording([nx, ny, nz]: [u64; 3]) -> String {
    let sizes = [80 * (nx + 2) * (ny + 2) * (nz + 2), 24 * nx * ny * nz + nx * ny * nz % 9973];
    let take = |id: usize| format!("{{\"rank\":0,\"op\":\"take\",\"id\":{id},\"bytes\":{}}}\n", sizes[id]);
    format!(
        "{{\"recording\":1,\"grid\":[{nx},{ny},{nz}],\"ranks\":1}}\n{}{}{{\"op\":\"end\",\"status\":0}}\n",
        take(0),
        take(1)
    )
}

#[tokio::test]
async fn one_recording_is_priced_and_several_are_learned_from_as_on_the_command_line() -> Result<()> {
    let hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    let one = recording([600, 500, 400]);
    page.drop_file("run.jsonl", &one).await?;
    page.sees("#source", "run.toml").await?;
    assert_eq!(page.answer().await?, answer_of(&ask("estimate", &one, &[])?));

    let texts =
        [[64, 64, 64], [97, 50, 121], [150, 131, 74], [96, 65, 81], [75, 190, 66], [181, 149, 197]].map(recording);
    page.drop_files(&texts.each_ref().map(|text| ("run.jsonl", text.as_str()))).await?;
    page.sees("#source", "learned.toml").await?;
    page.sees("body", "Learned from 6 recordings").await?;
    let recordings =
        texts.iter().map(|text| Ok((String::new(), Recording::read(text)?))).collect::<Result<Vec<_>>>()?;
    assert_eq!(page.answer().await?, answer_of(&ask("estimate", &learn(&recordings)?.description, &[])?));
    Ok(())
}
