//! What the hub refuses, while it goes on serving others.

use std::{
    fs,
    io::{ErrorKind, Read, Write},
    net::TcpStream,
};

use gridroom::messages::{Receipt, ToAgent};
use gridroom_model::wire::{HubRefusal, RefusalCode, ToPage, route};

use crate::support::{Hub, PATIENCE, Socket, profile, profile_on};

#[track_caller]
fn check(refusal: &HubRefusal, code: RefusalCode, cause: &str) {
    assert!(refusal.code == code && refusal.message.contains(cause), "{refusal:?}");
}

#[track_caller]
fn check_receipt(receipt: Option<Receipt>, code: RefusalCode, cause: &str) {
    let Some(Receipt::Refused(refusal)) = receipt else { panic!("{receipt:?}") };
    check(&refusal, code, cause);
}

#[test]
fn uploads_and_agents_need_a_token_with_that_right() {
    let hub = Hub::start(&[]);
    let reader = hub.token("reader", "read,measure");
    for path in [route::UPLOAD, route::AGENT] {
        check(
            &Socket::open(&hub.address, path, &[]).unwrap().unwrap_err(),
            RefusalCode::Unauthorized,
            "a token is needed",
        );
        check(&hub.socket(path, "guess").unwrap_err(), RefusalCode::Unauthorized, "does not know this token");
        check(&hub.socket(path, &reader).unwrap_err(), RefusalCode::Forbidden, "`reader` may not upload");
    }
}

#[test]
fn revoking_a_token_ends_its_sockets_and_no_others() {
    let hub = Hub::start(&["--private"]);
    let (lost, kept) = (hub.token("lost", "upload"), hub.token("kept", "upload"));
    let [mut of_lost, mut of_kept] = [&lost, &kept].map(|token| hub.socket(route::UPLOAD, token).unwrap());
    let (mut page, _) = hub.page(Some(&lost));
    hub.command(&["token", "revoke", "lost"]).succeeded();

    check(&hub.socket(route::UPLOAD, &lost).unwrap_err(), RefusalCode::Unauthorized, "revoked");
    check_receipt(of_lost.receive(), RefusalCode::Unauthorized, "revoked");
    assert_eq!(of_lost.receive::<Receipt>(), None);
    let mut told = std::iter::from_fn(|| page.receive());
    assert!(told.any(|message| matches!(message, ToPage::Refused(HubRefusal { code: RefusalCode::Unauthorized, .. }))));
    let receipt = of_kept.exchange(profile_on("2025-06-01", "n1", 0).to_json());
    assert!(matches!(receipt, Some(Receipt::Stored { .. })));

    // The name is free again, and the old secret stays dead.
    assert!(hub.socket(route::UPLOAD, &hub.token("lost", "upload")).is_ok());
    assert!(hub.socket(route::UPLOAD, &lost).is_err());
}

#[test]
fn malformed_and_oversized_messages_are_refused_while_others_are_served() {
    let hub = Hub::start(&[]);
    let token = hub.token("t", "upload,measure");
    let open = |path| hub.socket(path, &token).unwrap();
    let (good, mut bystander) = (profile_on("2025-06-01", "n1", 0), open(route::UPLOAD));

    let mut socket = open(route::UPLOAD);
    let context = good.profile().driver.context.get();
    for (text, cause) in [
        ("{".to_owned(), "not a usable gridroom profile"),
        ("[".repeat(100_000), "not a usable gridroom profile"),
        (r#"{"version": 99}"#.to_owned(), "upgrade gridroom"),
        (good.to_json().replace(&context.to_string(), &(context + 1).to_string()), "edited or damaged"),
        (profile_on("2025-02-31", "n1", 0).to_json(), "not a real one"),
        (profile("n1", 0, |record| record.remarks = vec!["x".repeat(1 << 15)]).to_json(), "record"),
    ] {
        check_receipt(socket.exchange(text), RefusalCode::Malformed, cause);
    }
    check_receipt(socket.exchange(vec![0, 1, 2]), RefusalCode::Malformed, "JSON text");
    for size in [(1 << 20) + 1, 16 << 20] {
        check_receipt(open(route::UPLOAD).exchange("x".repeat(size)), RefusalCode::TooLarge, "limit of 1048576");
    }
    for (text, code) in
        [(r#"{"run": "ls"}"#.to_owned(), RefusalCode::Malformed), ("x".repeat(1 << 17), RefusalCode::TooLarge)]
    {
        let Some(ToAgent::Refused(refusal)) = open(route::AGENT).exchange(text.clone()) else { panic!("not refused") };
        let Some(ToPage::Refused(of_page)) = open(route::LIVE).exchange(text) else { panic!("not refused") };
        assert_eq!((refusal.code, of_page.code), (code, code));
    }
    hub.post(route::MEASURE, &token, "{").refused(400, "cannot be read");
    hub.post(route::MEASURE, &token, &" ".repeat((1 << 16) + 1)).refused(413, "limit of 65536");
    hub.get(route::LIVE).refused(400, "takes a WebSocket");
    hub.get("api/v2/live").refused(404, "version 1");
    hub.get("profiles/../hub.sqlite").refused(404, "no such route");

    assert!(hub.index().profiles.is_empty());
    assert!(matches!(bystander.exchange(good.to_json()), Some(Receipt::Stored { new: true, .. })));
}

#[test]
fn a_reader_that_stops_reading_is_dropped() {
    let hub = Hub::start(&[]);
    hub.upload(&hub.token("t", "upload"), &profile("n1", 0, |record| record.remarks = vec!["x".repeat(15_000)]));
    let mut reader = TcpStream::connect(&hub.address).unwrap();
    reader.set_write_timeout(Some(PATIENCE)).unwrap();
    let (request, mut status) = (b"GET /nodes.json HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(100), [0; 12]);
    reader.write_all(&request).and_then(|()| reader.read_exact(&mut status)).unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
    // It asks until the answers have filled every buffer on their way.
    let error = std::iter::repeat_with(|| reader.write_all(&request)).find_map(Result::err).unwrap();
    assert!(matches!(error.kind(), ErrorKind::ConnectionReset | ErrorKind::BrokenPipe), "{error}");
    assert_eq!(hub.nodes().nodes.len(), 1);
}

#[test]
fn closed_reading_needs_a_token_for_all_but_the_page_and_its_health() {
    let hub = Hub::start(&["--private", "--short-links"]);
    let (file, reader) = (profile_on("2025-06-01", "n1", 0), hub.token("reader", "read"));
    hub.upload(&hub.token("nodes", "upload"), &file);
    for path in [route::INDEX, route::NODES, &route::profile(file.id()), "metrics"] {
        hub.get(path).refused(401, "a token is needed to read");
        hub.get(&format!("{path}?token={reader}")).refused(401, "a token is needed to read");
        assert_eq!(
            hub.request(&format!("GET {path}"), &[("Authorization", &format!("Bearer {reader}"))], "").status,
            200
        );
    }
    hub.post(route::LINKS, "guess", "{}").refused(401, "does not know");
    assert!(matches!(hub.page(None).1, ToPage::Refused(HubRefusal { code: RefusalCode::Unauthorized, .. })));
    assert!(matches!(hub.page(Some(&reader)).1, ToPage::Welcome(index) if index.profiles.len() == 1));
    assert_eq!([hub.get("").status, hub.get("healthz").status], [200, 200]);
}

#[test]
fn other_sites_are_refused() {
    let hub = Hub::start(&["--public", "--public-url", "https://hub.example/gridroom"]);
    let from = |origin: &str| Socket::open(&hub.address, route::LIVE, &[("origin", origin)]).unwrap();
    assert!(from(&format!("http://{}", hub.address)).is_ok() && from("https://hub.example").is_ok());
    for origin in ["https://other.example", "https://hub.example.other.example", "http://127.0.0.1:1", "null"] {
        check(&from(origin).unwrap_err(), RefusalCode::Forbidden, origin);
    }
    let named = |host| hub.request("GET hub.json", &[("Host", host)], "");
    assert_eq!(["localhost:9000", "[::1]:9000", "hub.example"].map(|host| named(host).status), [200; 3]);
    named("other.example").refused(403, "--public-url");
}

#[test]
fn no_token_reaches_the_log_or_the_disk() {
    let hub = Hub::start(&["--private", "--log-json"]);
    let token = hub.token("nodes", "upload");
    hub.upload(&token, &profile_on("2025-06-01", "n1", 0));
    hub.get(&format!("hub.json?token={token}"));
    hub.page(Some(&token));
    let misplaced = hub.socket(route::LIVE, "").unwrap().exchange(format!(r#"{{"hello": "{token}"}}"#));
    assert!(matches!(misplaced, Some(ToPage::Refused(_))));

    let lines: Vec<serde_json::Value> = hub.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["message"] == "stored" && line["node"] == "n1" && line["token"] == "nodes"));
    for path in fs::read_dir(hub.path("data")).unwrap().map(|entry| entry.unwrap().path()).chain([hub.path("log")]) {
        assert!(!String::from_utf8_lossy(&fs::read(&path).unwrap()).contains(&token[9..]), "{}", path.display());
    }
}
