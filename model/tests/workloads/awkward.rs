//! Input that is saved in another way, or that would take long.

use gridroom_model::{Plan, ProfileFile, Verdict, clusters::Cluster, input};

use crate::{estimate, requested};

fn custom(keys: &str) -> Plan {
    Plan::from_toml(&format!("workload = 'custom'\ngrid = '64^3'\n{keys}")).unwrap()
}

#[test]
fn each_reader_names_a_file_that_is_no_text() {
    for (bytes, cause) in [(&b"\x1f\x8b\x08\0\n&olmo"[..], "`zcat`"), (b"\xff\xfen\0a\0", "UTF-16")] {
        let text = String::from_utf8_lossy(bytes);
        for error in [input::read(&text).err(), Cluster::from_toml(&text).err(), ProfileFile::from_json(&text).err()] {
            assert!(error.as_ref().is_some_and(|error| error.message.contains(cause)), "{error:?}");
        }
    }
}

#[test]
fn only_another_whole_version_calls_for_an_upgrade() {
    let upgrade = |version| Plan::from_toml(&format!("version = {version}")).unwrap_err().message.contains("upgrade");
    assert_eq!(["2", "'1'", "1.5"].map(upgrade), [true, false, false]);
}

#[test]
fn a_blank_name_is_none() {
    assert_eq!(requested(&estimate(&custom("array = [{ name = ' ' }]")), "array.0"), 2 << 20);
}

#[test]
fn entries_that_take_nothing_still_count_towards_the_steps() {
    let sum = ["level"; 400].join(" + ");
    let entries = "{ repeat = 64, when = 'sum < 0' },".repeat(1000);
    let estimate = estimate(&custom(&format!("array = [{entries}]\n[let]\nsum = '{sum}'")));
    assert_eq!(estimate.verdict, Verdict::Unsupported);
    assert!(estimate.reason.unwrap().contains("the number of steps"));
}
