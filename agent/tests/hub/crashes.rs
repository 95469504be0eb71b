//! The hub, killed and stopped.

use std::{
    process::Command,
    sync::mpsc::{self, Sender},
    thread,
    time::Duration,
};

use gridroom::messages::Receipt;
use gridroom_model::{
    ProfileFile,
    wire::{ToPage, route},
};

use crate::support::{Hub, PATIENCE, Socket, profile_on};

const KILLS: usize = 100;

/// Sends one new profile after another, and after a crash the one that has no receipt.
struct Uploader {
    first: u64,
    acknowledged: Vec<ProfileFile>,
    /// Those that the hub had stored when it was killed before it could say so.
    repeated: usize,
}

impl Uploader {
    fn run_until_cut_off(&mut self, address: &str, token: &str, progress: &Sender<()>) {
        let Some(socket) = Socket::open(address, route::UPLOAD, &[("authorization", &format!("Bearer {token}"))])
        else {
            return;
        };
        let mut socket = socket.unwrap();
        loop {
            let number = self.first + self.acknowledged.len() as u64;
            let file = profile_on("2025-06-01", &format!("n{number}"), number);
            let Some(receipt) = socket.exchange(file.to_json()) else { return };
            let Receipt::Stored { new, .. } = receipt else { panic!("{receipt:?}") };
            self.repeated += usize::from(!new);
            self.acknowledged.push(file);
            progress.send(()).unwrap();
        }
    }
}

#[test]
fn over_a_hundred_kills_no_acknowledged_profile_is_lost_or_doubled() {
    let mut hub = Hub::start(&[]);
    let (token, address) = (hub.token("t", "upload"), hub.address.clone());
    let mut uploaders = [0, 1 << 20].map(|first| Uploader { first, acknowledged: Vec::new(), repeated: 0 });
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..KILLS {
        let (progress, progressed) = mpsc::channel();
        thread::scope(|scope| {
            for uploader in &mut uploaders {
                scope.spawn(|| uploader.run_until_cut_off(&address, &token, &progress));
            }
            let is_under_way = progressed.recv_timeout(PATIENCE).is_ok();
            thread::sleep(Duration::from_micros(random.u64(..40_000)));
            hub.kill();
            assert!(is_under_way);
        });
        hub.restart();
    }

    let acknowledged: Vec<_> = uploaders.iter().flat_map(|uploader| &uploader.acknowledged).collect();
    let (index, nodes) = (hub.index(), hub.nodes().nodes);
    for file in &acknowledged {
        assert_eq!(hub.get(&route::profile(file.id())).json::<ProfileFile>(), **file);
    }
    // Each uploader's last file may be stored without a receipt.
    assert!((acknowledged.len()..=acknowledged.len() + uploaders.len()).contains(&index.profiles.len()));
    assert!(nodes.len() == index.profiles.len() && nodes.iter().all(|node| node.history.len() == 1));
    let database = rusqlite::Connection::open(hub.path("data/hub.sqlite")).unwrap();
    assert_eq!(database.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    let repeated: usize = uploaders.iter().map(|uploader| uploader.repeated).sum();
    println!("{KILLS} kills, {} profiles acknowledged, {repeated} of them stored before a kill", acknowledged.len());
}

#[test]
fn a_signal_closes_the_sockets_and_the_database() {
    for signal in ["TERM", "INT"] {
        let mut hub = Hub::start(&[]);
        hub.upload(&hub.token("t", "upload"), &profile_on("2025-06-01", "n1", 0));
        let (mut page, _) = hub.page(None);
        assert!(
            Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", hub.child.id())).status().unwrap().success()
        );
        while page.receive::<ToPage>().is_some() {}
        assert_eq!(hub.child.wait().unwrap().code(), Some(0));
        assert!(!hub.path("data/hub.sqlite-wal").exists());
    }
}
