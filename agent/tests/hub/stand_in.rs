//! A node with no GPU, and the real agent running on it.

use std::{
    fs,
    sync::{Arc, Mutex, MutexGuard},
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::{Result, ensure};
use clap::Parser;
use gridroom_model::{
    Bytes, ProfileFile, Readings, cards,
    evidence::KnownSize,
    fft::{FftPlan, WorkArea},
    figures::LibraryFigures,
};

use crate::{
    node::{Activity, Measurable, Software},
    support::{Hub, profile, wait_until},
    uplink::{Agent, Client, HubArgs, Policy},
};

/// What the stand-in says that every plan needs.
pub const WORK_AREA: Bytes = Bytes::mib(1234);

pub struct Card {
    pub software: Software,
    pub activity: Activity,
    pub is_broken: bool,
    /// Times that the agent has asked whether it is idle.
    pub looks: u64,
    /// Times that the agent has asked for the software, which takes a context.
    pub contexts: u64,
    pub calibrations: u64,
    pub measured: Vec<Vec<FftPlan>>,
}

#[derive(Clone)]
pub struct StandIn {
    name: &'static str,
    card: Arc<Mutex<Card>>,
}

impl StandIn {
    pub fn new(name: &'static str) -> Self {
        let file = profile(name, 0, |_| {});
        let (card, cufft) = (cards::identify(&file.profile().device).id, file.profile().libraries[0].cufft);
        let software = Software { card, driver: Some("1.0".into()), cufft, cufftmp: None };
        let card = Card {
            software,
            activity: Activity::Idle,
            is_broken: false,
            looks: 0,
            contexts: 0,
            calibrations: 0,
            measured: Vec::new(),
        };
        Self { name, card: Arc::new(Mutex::new(card)) }
    }

    pub fn card(&self) -> MutexGuard<'_, Card> {
        self.card.lock().unwrap()
    }

    /// Returns when the agent has had several chances to act on the card as it is now.
    pub fn wait_for_looks(&self) {
        let before = self.card().looks;
        wait_until("the agent has looked", || self.card().looks >= before + 3);
    }

    pub fn agent(&self, hub: &Hub, token: &str, change: impl FnOnce(&mut Policy)) -> Agent {
        let mut policy = Policy {
            node: self.name.into(),
            cluster: Some("test".into()),
            max_age: Some(Duration::from_secs(3600)),
            interval: Duration::from_millis(100),
            allow_measure: false,
            assume_idle: false,
        };
        change(&mut policy);
        Agent::new(client(&hub.url(), token), Box::new(self.clone()), policy, &hub.path("state")).unwrap()
    }

    /// The number of files in one of its agent's folders.
    pub fn files(&self, hub: &Hub, folder: &str) -> usize {
        fs::read_dir(hub.path(&format!("state/{}/{folder}", self.name))).map_or(0, Iterator::count)
    }
}

impl Measurable for StandIn {
    fn software(&self) -> Result<Software> {
        self.card().contexts += 1;
        Ok(self.card().software.clone())
    }

    fn activity(&self) -> Activity {
        self.card().looks += 1;
        self.card().activity
    }

    fn calibrate(&self) -> Result<ProfileFile> {
        let mut card = self.card();
        ensure!(!card.is_broken, "the library aborted");
        card.calibrations += 1;
        Ok(profile("named by the agent", 0, |record| {
            record.cluster = None;
            record.measured_at = format!("2025-06-{:02}T12:00:00Z", card.calibrations);
            record.driver.clone_from(&card.software.driver);
        }))
    }

    fn measure(&self, plans: &[FftPlan]) -> Result<Readings> {
        let mut card = self.card();
        ensure!(!card.is_broken, "the library aborted");
        card.measured.push(plans.to_vec());
        let work = plans.iter().map(|plan| (*plan, WorkArea::Needs(KnownSize::measured(WORK_AREA)))).collect();
        let libraries = vec![LibraryFigures { work, ..LibraryFigures::new(card.software.cufft) }];
        Ok(Readings { card: card.software.card.clone(), libraries })
    }
}

/// A client as the command line makes it.
pub fn client(url: &str, token: &str) -> Client {
    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        hub: HubArgs,
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, token).unwrap();
    Line::parse_from(["", "--hub", url, "--token-file", file.path().to_str().unwrap()]).hub.required_client().unwrap()
}

/// Runs an agent until its token is revoked.
pub fn spawn(agent: Agent) -> JoinHandle<anyhow::Error> {
    thread::spawn(move || agent.run().unwrap_err())
}

/// Ends the agents that have the token `name`, so that none outlives its hub and calls on another test's.
pub fn dismiss(hub: &Hub, name: &str, agents: impl IntoIterator<Item = JoinHandle<anyhow::Error>>) {
    hub.command(&["token", "revoke", name]).succeeded();
    for agent in agents {
        wait_until("the agent has ended", || agent.is_finished());
        let error = agent.join().unwrap();
        assert!(error.is::<gridroom_model::InputError>() && error.to_string().contains("revoked"), "{error:#}");
    }
}
