//! The real agent on a card that is made up, for the browser's tests. The shipped binary has no such card.

#[path = "../src/node/interface.rs"]
#[allow(dead_code)]
mod node;
#[path = "../src/rate.rs"]
#[allow(dead_code)]
mod rate;
#[path = "../src/node/uplink/mod.rs"]
#[allow(dead_code, unused_imports)]
mod uplink;

use std::{fs, path::PathBuf, thread, time::Duration};

use anyhow::{Result, bail};
use clap::Parser;
use gridroom_model::{
    Bytes, ProfileFile, Readings, cards,
    evidence::KnownSize,
    fft::{FftPlan, WorkArea},
    figures::LibraryFigures,
    version::CufftVersion,
};
use node::{Activity, Measurable, Software};
use uplink::{Agent, HubArgs, Policy};

const CUFFT: CufftVersion = CufftVersion(12, 0, 0);
const WORK_AREA: Bytes = Bytes::mib(3072);

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    hub: HubArgs,
    /// The agent's state. A measurement makes the file `asked` there, and lasts while there is a file `hold`.
    folder: PathBuf,
}

struct Card(PathBuf);

impl Measurable for Card {
    fn software(&self) -> Result<Software> {
        Ok(Software { card: cards::DEFAULT.into(), driver: None, cufft: CUFFT, cufftmp: None })
    }

    fn activity(&self) -> Activity {
        Activity::Idle
    }

    fn calibrate(&self) -> Result<ProfileFile> {
        bail!("this card only measures")
    }

    fn measure(&self, plans: &[FftPlan]) -> Result<Readings> {
        fs::write(self.0.join("asked"), "")?;
        while self.0.join("hold").exists() {
            thread::sleep(Duration::from_millis(10));
        }
        let local = plans.iter().filter(|plan| matches!(plan, FftPlan::Cufft(_)));
        let work = local.map(|&plan| (plan, WorkArea::Needs(KnownSize::measured(WORK_AREA)))).collect();
        Ok(Readings {
            card: cards::DEFAULT.into(),
            libraries: vec![LibraryFigures { work, ..LibraryFigures::new(CUFFT) }],
        })
    }
}

fn main() -> Result<()> {
    let Options { hub, folder } = Options::parse();
    let policy = Policy {
        node: "gpu001".into(),
        cluster: None,
        max_age: None,
        interval: Duration::from_secs(1),
        allow_measure: true,
        assume_idle: false,
    };
    let agent = Agent::new(hub.required_client()?, Box::new(Card(folder.clone())), policy, &folder)?;
    println!("started");
    match agent.run()? {}
}
