//! Databases that other releases wrote.

use std::fs;

use gridroom_model::{
    ProfileFile,
    wire::{Standing, route},
};
use rusqlite::{Connection, types::Value};
use tempfile::TempDir;

use crate::{
    shape::has_shape,
    support::{Hub, profile_on},
};

fn first_database(connection: Connection) -> Connection {
    connection.execute_batch(include_str!("database-1.sql")).unwrap();
    connection
}

fn hub_on_first_database() -> Hub {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("data")).unwrap();
    first_database(Connection::open(folder.path().join("data/hub.sqlite")).unwrap());
    Hub::start_in(folder, &["--short-links"])
}

fn rows(connection: &Connection, select: &str) -> Vec<Vec<Value>> {
    let mut query = connection.prepare(select).unwrap();
    let width = query.column_count();
    query.query_map([], |row| (0..width).map(|at| row.get(at)).collect()).unwrap().map(Result::unwrap).collect()
}

#[test]
fn the_first_releases_database_keeps_every_value_and_gets_a_new_ones_schema() {
    let (old, migrated, new) =
        (first_database(Connection::open_in_memory().unwrap()), hub_on_first_database(), Hub::start(&[]));
    for table in ["profiles", "calibrations", "retractions", "tokens", "links"] {
        let columns = Vec::from_iter(old.prepare(&format!("SELECT * FROM {table}")).unwrap().column_names()).join(", ");
        let select = format!("SELECT {columns} FROM {table}");
        assert!(!rows(&old, &select).is_empty());
        assert_eq!(rows(&migrated.database(), &select), rows(&old, &select), "{table}");
    }
    let schema = |hub: &Hub| rows(&hub.database(), "SELECT name, sql FROM sqlite_schema ORDER BY name");
    assert_eq!(schema(&migrated), schema(&new));
}

#[test]
fn the_first_releases_database_is_still_served() {
    let hub = hub_on_first_database();
    let listing = hub.index().profiles.remove(0);
    assert_eq!((&listing.standing, listing.flaw), (&Standing::Retracted("a job was running".into()), None));
    let file: ProfileFile = hub.get(&route::profile(&listing.id)).json();
    assert_eq!((file.id(), file.record()), (&listing.id, &hub.nodes().nodes[0].history[0].record));
    assert!(hub.get("s/0a7c0a2d77344c85").header("location").unwrap().starts_with("../#v1.eNrtVslu2zAQ"));
    assert!(hub.socket(route::UPLOAD, "secret-of-old").unwrap_err().message.contains("revoked"));
    hub.upload("secret-of-nodes", &profile_on("2025-06-01", "n1", 0));
}

#[test]
fn the_first_releases_routes_answer_as_they_did() {
    let hub = hub_on_first_database();
    for line in include_str!("../frozen/release-1/routes.jsonl").lines() {
        let old: serde_json::Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| old[key].as_str().unwrap();
        let bearer = format!("Bearer {}", text("token"));
        let headers = Vec::from_iter((!text("token").is_empty()).then_some(("Authorization", &*bearer)));
        let reply = hub.request(text("request"), &headers, text("body"));
        let new: serde_json::Value = serde_json::from_str(&reply.body).unwrap_or_default();
        let starts_a_line =
            |word: &serde_json::Value| reply.body.lines().any(|line| line.split(' ').next() == word.as_str());
        let is_same = old["status"] == reply.status
            && old["type"].as_str() == reply.header("content-type")
            && old["code"] == new["code"]
            && has_shape(&new, &old["json"])
            && old["starts"].as_array().into_iter().flatten().all(starts_a_line);
        assert!(is_same, "{line} became {}\n{}", reply.head, reply.body);
    }
}

#[test]
fn a_later_releases_database_is_refused() {
    let mut hub = Hub::start(&[]);
    hub.kill();
    hub.database().pragma_update(None, "user_version", 99).unwrap();
    hub.command(&["serve", "--listen", "127.0.0.1:0"]).failed(4, "upgrade gridroom");
}
