//! The form, bad input, and the browser's history.

use anyhow::Result;
use gridroom_model::workload::Workload;
use gridroom_tests::{Browser, Hub, Screen, ask, example};

use crate::answer_of;

#[tokio::test]
async fn every_workload_has_a_form_that_fits_a_phone_and_the_command_lines_answer() -> Result<()> {
    let hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Phone).await?;
    for (name, _) in Workload::offered().into_iter().rev() {
        let plan = &Workload::starter(name)?;
        page.choose("workload", name).await?;
        page.settle().await?;
        assert_eq!(page.answer().await?, answer_of(&ask("estimate", plan, &[])?), "{name}");
        page.unfold().await?;
        assert_eq!(page.evaluate("document.documentElement.scrollWidth", &[]).await?, 375, "{name}");
        let unnamed = "[...document.querySelectorAll('input, select')].filter(field => !field.labels.length).length";
        assert_eq!(page.evaluate(unnamed, &[]).await?, 0, "{name}");
    }
    Ok(())
}

#[tokio::test]
async fn a_bad_value_is_named_beside_its_field_and_withdraws_the_verdict() -> Result<()> {
    let hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    page.type_in("#key-grid", "256^3").await?;
    page.sees("#answer", "256 × 256 × 256").await?;
    assert_eq!(page.value("grid").await?, "256^3");

    page.type_in("#key-gpus", "0").await?;
    page.sees("#about-gpus .error", "at least 1").await?;
    // Another field still works, and the fault stays with its own.
    page.choose("precision", "single").await?;
    page.sees("#about-gpus .error", "at least 1").await?;
    assert_eq!(page.text("#standing").await?.trim(), "No verdict");

    page.type_in("#key-gpus", "2").await?;
    page.sees(".facts", "2 GPUs").await?;
    page.sees("#answer", "single precision").await?;
    assert_eq!(page.evaluate("document.querySelector('.error, #fault')", &[]).await?, serde_json::Value::Null);

    // Sizes beyond 32 bits, and beyond the limits.
    page.type_in("#key-grid", "100000^3").await?;
    page.settle().await?;
    assert_eq!(page.answer().await?, answer_of(&ask("estimate", &page.url().await?, &[])?));
    page.type_in("#key-grid", "99999999999^3").await?;
    page.sees("#about-grid .error", "above the limit").await
}

#[tokio::test]
async fn bad_files_and_links_are_explained_and_the_plan_is_kept() -> Result<()> {
    let (hub, input) = (Hub::start(&[])?, example("x3d2-taylor-green.x3d")?);
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    page.plan("windows.x3d", &format!("\u{feff}{}", input.replace('\n', "\r\n"))).await?;
    let (answer, link) = (page.answer().await?, page.url().await?);
    assert_eq!(answer, answer_of(&ask("estimate", &input, &[])?));

    for (text, cause) in [
        (input.replace("512, 512, 512", "512, 512, 5.5"), "line 5"),
        ("!".repeat(2 << 20), "above the limit"),
        (r#"{"version": 99}"#.into(), "upgrade gridroom"),
        (String::new(), "empty"),
    ] {
        page.drop_file("bad", &text).await?;
        page.sees("#fault", cause).await?;
        assert!(!page.has("#verdict").await? && page.url().await?.ends_with("#no-link"), "{cause}");
    }
    page.press("Go back to the last good plan").await?;
    page.sees("#source", "windows.x3d").await?;
    assert_eq!((page.answer().await?, page.url().await?), (answer, link.clone()));

    let cut = &link[..link.len() - 40];
    page.client.goto(cut).await?;
    page.sees("#fault", "cut short").await?;
    assert_eq!(page.url().await?, cut);
    Ok(())
}

#[tokio::test]
async fn back_and_forward_step_through_changes_and_keep_the_file() -> Result<()> {
    let hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    page.plan("vortex.x3d", &example("x3d2-taylor-green.x3d")?).await?;
    page.type_in("#key-grid", "1024x1024x512").await?;
    page.type_in("#key-gpus", "128").await?;
    page.choose("card", "h200").await?;
    page.settle().await?;
    let last = page.answer().await?;

    // One step for each field, however many keys were typed in it.
    for (key, value) in [("card", ""), ("gpus", "1"), ("grid", "512x512x512")] {
        page.back().await?;
        page.until("document.getElementById('key-' + arguments[0]).value == arguments[1]", &[key.into(), value.into()])
            .await?;
        page.sees("#source", "vortex.x3d").await?;
    }
    page.back().await?;
    page.sees("#source", "Drop or choose an input file").await?;
    for _ in 0..4 {
        page.client.forward().await?;
    }
    page.sees(".facts", "H200").await?;
    assert_eq!(page.answer().await?, last);
    Ok(())
}

#[tokio::test]
async fn a_pasted_plan_can_be_extended_and_compared_with_its_pinned_self() -> Result<()> {
    let hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    let plan = "workload = 'custom'\ngrid = [512, 512, 512]\n[[array]]\nname = 'u'\nkind = 'real'\n";
    page.paste(plan).await?;
    page.sees("[data-line=u]", "1.00 GiB").await?;
    page.click("[data-line=u] summary").await?;
    page.sees("[data-line=u]", "1,073,741,824 bytes").await?;

    page.press("Pin to compare").await?;
    page.press("Add").await?;
    page.type_in("[id='key-array.1.count']", "5").await?;
    page.sees("#compare .total", "+5.00 GiB").await?;
    page.press("Remove entry 1").await?;
    page.sees("#compare .total", "+4.00 GiB").await?;
    page.press("Swap").await?;
    page.sees("#compare .total", "−4.00 GiB").await?;
    page.sees("[data-line=u]", "1.00 GiB").await
}

#[tokio::test]
async fn clusters_set_the_card_and_the_users_own_is_remembered() -> Result<()> {
    let hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    page.choose("cluster", "leonardo").await?;
    page.sees(".facts", "A100 64 GB").await?;
    page.choose("cluster", "marenostrum5").await?;
    page.sees(".facts", "MareNostrum").await?;
    page.choose("card", "h200").await?;
    page.sees(".risk", "but this plan is for the H200").await?;

    page.press("Title, margin").await?;
    page.type_in("#key-capacity", "50GiB").await?;
    page.type_in("#own-cluster", "Basement").await?;
    page.press("Remember").await?;
    page.client.goto(&hub.url).await?;
    page.choose("cluster", "Basement").await?;
    page.sees(".headline", "of 50.00 GiB").await?;
    page.sees(".facts", "H200").await
}

#[tokio::test]
async fn the_script_is_the_clusters_and_a_dropped_cluster_goes_with_the_link() -> Result<()> {
    let hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    page.choose("cluster", "polaris").await?;
    page.click("#submit h2").await?;
    page.type_in("#account", "fluids").await?;
    page.sees("#script", "#PBS -A fluids").await?;
    page.type_in("#time", "9d").await?;
    page.sees("#submit .error", "Polaris has no queue").await?;
    page.type_in("#time", "45m").await?;
    page.press("job.pbs").await?;
    let script = page.downloaded("job.pbs").await?;
    assert!(script.contains("#PBS -l walltime=00:45:00\n") && script.contains("gridroom guard "), "{script}");

    page.drop_file("rack.toml", "name = 'Rack'\ncard = 'l40s'\ngpus_per_node = 2\ndirectives = ['-C ada']").await?;
    page.sees(".facts", "L40S").await?;
    let other = Browser::open(&page.url().await?, Screen::Desktop).await?;
    other.click("#submit h2").await?;
    other.sees("#script", "#SBATCH -C ada").await?;
    assert_eq!(other.value("cluster").await?, "Rack");
    Ok(())
}

#[tokio::test]
async fn what_was_chosen_in_the_form_outlasts_a_file_that_does_not_say_otherwise() -> Result<()> {
    let (hub, plan) = (Hub::start(&[])?, format!("margin = 10\ncuda = '12.8'\n{}", example("custom-spectral.toml")?));
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    page.choose("card", "a100-40gb").await?;
    page.plan("plan.toml", &plan).await?;
    assert_eq!(page.answer().await?, answer_of(&ask("estimate", &plan, &["--card", "a100-40gb"])?));

    page.choose("precision", "single").await?;
    let edited = format!("title = 'Edited'\n{plan}");
    page.press("Edit its text").await?;
    page.edit_text(&edited).await?;
    page.sees("#answer", "Edited").await?;
    let options = ["--card", "a100-40gb", "--precision", "single"];
    assert_eq!(page.answer().await?, answer_of(&ask("estimate", &edited, &options)?));
    Ok(())
}

#[tokio::test]
async fn the_address_catches_up_after_the_browser_has_refused_a_change() -> Result<()> {
    let hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    let before = page.url().await?;
    page.evaluate("void (history.pushState = () => {})", &[]).await?;
    page.type_in("#key-gpus", "16").await?;
    page.settle().await?;
    page.evaluate("delete history.pushState", &[]).await?;
    page.until("location.href != arguments[0]", &[before.into()]).await?;
    assert_eq!(page.answer().await?, answer_of(&ask("estimate", &page.url().await?, &[])?));
    Ok(())
}

#[tokio::test]
async fn a_long_list_is_folded_and_its_smaller_lines_are_summed() -> Result<()> {
    let hub = Hub::start(&[])?;
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    let entries: String = (1..=100).map(|size| format!("[[array]]\nname = 'a{size}'\nsize = '{size}0MiB'\n")).collect();
    page.plan("plan.toml", &format!("workload = 'custom'\ngrid = [64, 64, 64]\n{entries}")).await?;
    assert!(page.has("[data-line=a100]").await? && !page.has("[data-line=a1], [id='key-array.0.count']").await?);
    page.press("Entries 1 to 16").await?;
    page.type_in("[id='key-array.0.count']", "200").await?;
    page.sees("[data-line=a1]", "1.95 GiB").await?;
    page.click("#lines li:not([data-line]) > details > summary").await?;
    page.sees("[data-line=a2]", "20 MiB").await
}

#[tokio::test]
async fn a_descriptions_parameters_are_fields_and_its_formulas_can_be_edited() -> Result<()> {
    let (hub, text) = (Hub::start(&[])?, example("custom-multigrid.toml")?);
    let page = Browser::open(&hub.url, Screen::Desktop).await?;
    page.plan("code.toml", &text).await?;
    page.type_in("#key-scalars", "3").await?;
    page.choose("stages", "2").await?;
    let set = ["--set", "scalars=3", "--set", "stages=2"];
    assert_eq!(page.answer().await?, answer_of(&ask("estimate", &text, &set)?));

    page.press("Edit its text").await?;
    page.edit_text(&text.replace("real * cells", "real * cels")).await?;
    page.sees("#fault", "did you mean").await?;
    let doubled = text.replace("real * cells", "2 * real * cells");
    page.edit_text(&doubled).await?;
    assert_eq!(page.answer().await?, answer_of(&ask("estimate", &doubled, &set)?));
    Ok(())
}
