//! A database that is damaged, lost or cannot be written.

use std::{
    fs::{self, File},
    time::SystemTime,
};

use gridroom::messages::Receipt;
use gridroom_model::{
    ProfileFile,
    wire::{ProfileFlaw, Standing, route},
};

use crate::support::{Hub, profile_on};

const SERVE: &[&str] = &["serve", "--listen", "127.0.0.1:0"];

/// Stops the hub, and changes the bytes of its database.
fn edit_file(hub: &mut Hub, change: impl FnOnce(&mut Vec<u8>)) {
    hub.kill();
    hub.database().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let mut bytes = fs::read(hub.path("data/hub.sqlite")).unwrap();
    change(&mut bytes);
    fs::write(hub.path("data/hub.sqlite"), bytes).unwrap();
}

#[test]
fn a_profile_with_a_changed_digit_is_not_served_until_an_upload_repairs_it() {
    let mut hub = Hub::start(&[]);
    let token = hub.token("t", "upload");
    let (before, file) = (profile_on("2025-05-01", "n1", 0), profile_on("2025-06-01", "n1", 1));
    hub.upload(&token, &before);
    hub.upload(&token, &file);
    let context = format!("\"context\":{}", file.profile().driver.context.get());
    edit_file(&mut hub, |bytes| {
        let at = bytes.windows(context.len()).position(|text| text == context.as_bytes()).unwrap();
        bytes[at + context.len() - 3] ^= 1;
    });
    hub.restart();

    assert_eq!(
        (hub.listing(&file).flaw, hub.listing(&before).standing),
        (Some(ProfileFlaw::Damaged), Standing::Current)
    );
    hub.get(&route::profile(file.id())).refused(500, "damaged; upload its file again");
    assert!(hub.get("metrics").body.contains("\ngridroom_damaged_profiles 1\n"));
    assert!(hub.command(&["admin", "profiles"]).succeeded().contains("damaged"));
    let back_up = |name| hub.command(&["admin", "backup", hub.path(name).to_str().unwrap()]);
    back_up("first").failed(4, &file.id().to_string());

    hub.upload(&token, &file);
    assert_eq!((hub.listing(&file).flaw, hub.listing(&file).standing), (None, Standing::Current));
    assert_eq!(hub.get(&route::profile(file.id())).json::<ProfileFile>(), file);
    assert_eq!(hub.nodes().nodes[0].history.len(), 2);
    back_up("second").succeeded();
}

#[test]
fn damage_under_a_running_hub_is_found_and_repaired_whichever_part_it_is_in() {
    let hub = Hub::start(&[]);
    let (token, file) = (hub.token("t", "upload"), profile_on("2025-06-01", "n1", 0));
    hub.upload(&token, &file);
    hub.database().execute_batch("DROP TRIGGER facts_are_fixed").unwrap();
    for damage in [
        "UPDATE profiles SET facts = substr(facts, 1, 100)",
        "UPDATE profiles SET format = 7",
        "UPDATE calibrations SET record = replace(record, '2025', '2035')",
    ] {
        hub.database().execute_batch(damage).unwrap();
        hub.get(&route::profile(file.id())).refused(500, "damaged");
        assert_eq!(hub.listing(&file).standing, Standing::Superseded, "{damage}");
        hub.upload(&token, &file);
        assert_eq!(hub.get(&route::profile(file.id())).json::<ProfileFile>(), file, "{damage}");
        assert_eq!(hub.listing(&file).standing, Standing::Current, "{damage}");
    }
}

#[test]
fn a_database_that_was_cut_does_not_start_as_an_empty_hub() {
    for (length, cause) in [(0, "cut to 0 bytes"), (1, "cut to 1 bytes"), (8192, "serve a backup")] {
        let mut hub = Hub::start(&[]);
        hub.upload(&hub.token("t", "upload"), &profile_on("2025-06-01", "n1", 0));
        edit_file(&mut hub, |bytes| bytes.truncate(length));
        for command in [SERVE, &["token", "new"], &["admin", "profiles"]] {
            hub.command(command).failed(4, cause);
        }
        assert_eq!(hub.path("data/hub.sqlite").metadata().unwrap().len(), length as u64);
    }
}

#[test]
fn health_fails_while_uploads_cannot_be_stored() {
    let hub = Hub::start(&[]);
    let database = hub.database();
    let full = "CREATE TRIGGER full BEFORE INSERT ON profiles BEGIN SELECT RAISE(ABORT, 'the disk is full'); END";
    for (fault, remedy) in [("BEGIN IMMEDIATE", "ROLLBACK"), (full, "DROP TRIGGER full")] {
        database.execute_batch(fault).unwrap();
        hub.get("healthz").refused(503, "uploads cannot be stored");
        database.execute_batch(remedy).unwrap();
        assert_eq!(hub.get("healthz").body, "ok\n");
    }
    assert!(hub.index().profiles.is_empty());
}

#[test]
fn a_database_that_is_removed_gives_no_receipt_and_is_not_made_anew() {
    let mut hub = Hub::start(&[]);
    let token = hub.token("t", "upload");
    fs::remove_file(hub.path("data/hub.sqlite")).unwrap();
    hub.get("healthz").refused(503, "uploads cannot be stored");
    let receipt = hub.socket(route::UPLOAD, &token).unwrap().exchange(profile_on("2025-06-01", "n1", 0).to_json());
    assert!(matches!(receipt, Some(Receipt::Refused(_))), "{receipt:?}");
    hub.kill();
    hub.command(SERVE).failed(4, "it is missing");
}

#[test]
fn a_database_that_another_machine_serves_is_left_alone() {
    let mut hub = Hub::start(&[]);
    hub.kill();
    let claim = hub.path("data/served-on");
    assert!(claim.exists());
    fs::write(&claim, "login2\nanother-kernel").unwrap();
    hub.command(&["token", "new"]).failed(3, "is running on login2");
    File::open(&claim).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    hub.command(&["token", "new"]).succeeded();
}
