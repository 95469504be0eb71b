//! Every later release must read what the first one wrote, and write what its scripts read.

use gridroom_model::{
    Catalog, Link, Plan, ProfileFile, estimate, input,
    recording::{
        Recording,
        format::{Event, Header},
    },
    workload::Workload,
};
use serde_json::{Value, json};

use crate::{frozen, report, shape::has_shape};

fn plans() -> Vec<Plan> {
    frozen(".toml").iter().map(|text| input::read(text).unwrap().plan).collect()
}

#[test]
fn plans_are_read_with_every_key() {
    for (text, plan) in frozen(".toml").iter().zip(plans()) {
        let mut written: Value = toml::from_str(text).unwrap();
        written.as_object_mut().unwrap().remove("version");
        assert_eq!(json!(plan), written);
    }
    let is_frozen = |name: &&str| plans().iter().any(|plan| plan.workload.name() == *name);
    assert!(Workload::NAMES.iter().all(is_frozen), "a new workload needs a sample");
}

#[test]
fn a_profile_keeps_its_id_and_prices_plans() {
    let text = &frozen("profile.json")[0];
    let file = ProfileFile::from_json(text).unwrap();
    assert_eq!(json!(file), serde_json::from_str::<Value>(text).unwrap());
    let mut catalog = Catalog::bundled();
    catalog.add(file.clone());
    for plan in plans() {
        let plan = plan.with([("card", "h200"), ("capacity", ""), ("profile", &file.id().to_string())]).unwrap();
        let estimate = estimate(&plan, &catalog, None).unwrap();
        assert_eq!((&estimate.basis.profile, estimate.capacity), (file.id(), file.profile().device.capacity.into()));
    }
}

/// There is a link to each plan, and last one from a profile that no release has.
#[test]
fn links_give_their_plans_and_the_senders_total_or_a_correction() {
    let links: Vec<_> = frozen("links.txt")[0].lines().map(|text| Link::parse(text).unwrap()).collect();
    assert_eq!(Vec::from_iter(links.iter().map(|link| link.plan.clone()))[..links.len() - 1], plans());
    let open = |link: Link| {
        let (total, opened) = (link.total, link.open(&Catalog::bundled()).unwrap());
        let estimate = estimate(&opened.plan, &Catalog::bundled(), opened.overrides.as_ref()).unwrap();
        assert_eq!(opened.correction.is_none(), estimate.total.expected() == total);
        estimate
    };
    let last = links.into_iter().map(open).collect::<Vec<_>>().pop().unwrap();
    assert_eq!(last.line("context").unwrap().bytes.get(), 600 << 20, "the context that the link carries");
}

/// The sender's total, and how far it has moved. It may move only where a wrong result was corrected.
#[test]
fn links_keep_their_totals() {
    let catalog = Catalog::bundled();
    let row = |text: &str| {
        let link = Link::parse(text).unwrap();
        let (sent, opened) = (link.total.get(), link.open(&catalog).unwrap());
        let now = estimate(&opened.plan, &catalog, opened.overrides.as_ref()).unwrap();
        let moved = now.total.expected().get() as i64 - sent as i64;
        format!("{} {sent} {moved:+} {}", opened.plan.workload.name(), now.verdict.label())
    };
    let rows: Vec<_> = frozen("links.txt")[0].lines().map(row).collect();
    let snapshot = [
        // 0.1.0 gave any communicator 1,536 MiB. By NCCL's source it is 480 MiB and 12 MiB × channels for each peer:
        // 16 channels and 3 peers here, and 32 and 7 below.
        "custom 9649848320 -503316480 Fits",
        "dtfft 4402774016 +1711276032 Fits",
        "feat3 29671358464 +0 Fits",
        "hila 11526799360 +0 Fits",
        // Walls on several GPUs are a risk until the plan names a version.
        "x3d2 47765585920 +0 Borderline",
        "x3d2 47840231424 +0 Borderline",
    ];
    assert_eq!(rows, snapshot);
}

#[test]
fn an_estimate_keeps_its_keys_their_types_and_its_lines_ids() {
    let ids =
        |report: &Value| Vec::from_iter(report["lines"].as_array().unwrap().iter().map(|line| line["id"].clone()));
    for line in frozen("estimates.jsonl")[0].lines() {
        let mut old: Value = serde_json::from_str(line).unwrap();
        let new = report(&Link::parse(old["link"].as_str().unwrap()).unwrap().plan);
        // A later release may know more, and so have nothing to narrow or borrow.
        for (holder, key) in [("", "narrow"), ("/basis", "borrowed_from")] {
            if new.pointer(holder).unwrap().get(key).is_none() {
                old.pointer_mut(holder).unwrap().as_object_mut().unwrap().remove(key);
            }
        }
        assert!(has_shape(&new, &old) && new["version"] == 1, "{old} became {new}");
        assert!(ids(&old).iter().all(|id| ids(&new).contains(id)), "{old} became {new}");
    }
}

#[test]
fn a_cluster_is_read_with_every_key_from_its_file_and_from_a_link() {
    let [text, link] = ["cluster.toml", "link.txt"].map(|name| crate::files("tests/formats/cluster-1", name).remove(0));
    let mut written: Value = toml::from_str(&text).unwrap();
    written.as_object_mut().unwrap().remove("version");
    let plan = Link::parse(&link).unwrap().open(&Catalog::bundled()).unwrap().plan;
    assert_eq!(plan.keys()["cluster"], written);
    assert_eq!(plan.target.known_cluster(), Some(&gridroom_model::clusters::Cluster::from_toml(&text).unwrap()));
}

#[test]
fn a_description_is_read_with_every_key_from_its_file_and_from_a_link() {
    let [text, link] =
        ["description.toml", "link.txt"].map(|name| crate::files("tests/formats/description-1", name).remove(0));
    // A formula that is only a number is kept as one.
    let numbers = text.replace("\"3\"", "3").replace("\"4000000\"", "4000000");
    let mut written: Value = toml::from_str(&numbers).unwrap();
    written.as_object_mut().unwrap().remove("version");
    written["precision"] = "double".into();
    let plan = input::read(&text).unwrap().plan;
    assert_eq!(json!(plan), written);
    let mut linked = Link::parse(&link).unwrap().open(&Catalog::bundled()).unwrap().plan;
    assert!(linked.target.profile.take().is_some());
    assert_eq!(linked, plan);

    // Its formulas keep their meaning. Rank 0 has 33 of the 130 planes.
    let (field, mib) = (8 * 272 * 194 * 33, 1 << 20);
    let estimate = estimate(&plan.with([("filter", "false")]).unwrap(), &Catalog::bundled(), None).unwrap();
    for (id, bytes) in [
        ("state", 9 * field),
        ("levels", (64 + 8 + 1) * mib),
        ("layout", (2 + 2 + 1 + 1 + 4) * mib),
        ("tables", 1000 * (8 + 3 + 2 - 1)),
        ("tracers", 32 * 1_250_000),
        ("scratch", 1536 * mib),
    ] {
        assert_eq!(estimate.line(id).map(|line| line.requested.get()), Some(bytes), "{id}");
    }
    let report = report(&plan);
    let history = report["host"]["lines"].as_array().unwrap().iter().find(|line| line["id"] == "history");
    assert_eq!(history.unwrap()["bytes"], field);
    assert_eq!(report["accepted"][0]["id"], "unfinished");
    assert!(report["warnings"].as_array().unwrap().contains(&json!("The slabs are thin.")));
}

/// The reader passes over what it does not know, so each line is also written back.
#[test]
fn recordings_are_read_with_every_key() {
    for text in ["recording.jsonl", "recording-failed.jsonl"].into_iter().flat_map(frozen) {
        Recording::read(&text).unwrap();
        for (number, line) in text.lines().enumerate() {
            let read = match number {
                0 => json!(serde_json::from_str::<Header>(line).unwrap()),
                _ => json!(serde_json::from_str::<Event>(line).unwrap()),
            };
            assert_eq!(read, serde_json::from_str::<Value>(line).unwrap());
        }
    }
}
