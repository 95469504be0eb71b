//! Databases that other releases wrote.

use std::fs;

use gridroom_model::{
    ProfileFile,
    wire::{Standing, route},
};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::support::{Hub, profile_on};

#[test]
fn the_first_releases_database_is_still_served() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("data")).unwrap();
    Connection::open(folder.path().join("data/hub.sqlite"))
        .unwrap()
        .execute_batch(include_str!("database-1.sql"))
        .unwrap();
    let hub = Hub::start_in(folder, &[]);

    let listing = hub.index().profiles.remove(0);
    assert_eq!(listing.standing, Standing::Retracted("a job was running".into()));
    let file: ProfileFile = hub.get(&route::profile(&listing.id)).json();
    assert_eq!((file.id(), file.record()), (&listing.id, &hub.nodes().nodes[0].history[0].record));
    assert!(hub.get("s/0a7c0a2d77344c85").header("location").unwrap().starts_with("../#v1.eNrtVslu2zAQ"));
    assert!(hub.socket(route::UPLOAD, "secret-of-old").unwrap_err().message.contains("revoked"));
    hub.upload("secret-of-nodes", &profile_on("2025-06-01", "n1", 0));
}

#[test]
fn a_later_releases_database_is_refused() {
    let mut hub = Hub::start(&[]);
    hub.kill();
    Connection::open(hub.path("data/hub.sqlite")).unwrap().pragma_update(None, "user_version", 99).unwrap();
    hub.command(&["serve", "--listen", "127.0.0.1:0"]).failed(4, "upgrade gridroom");
}
