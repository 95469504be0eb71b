//! Holds the running result against the rules, counted afresh after every change.

use gridroom_model::{Bytes, profile::Record};
use jiff::{SignedDuration, Timestamp};

use super::{poll::LAPSE, *};

fn id(number: u8) -> ProfileId {
    format!("{number:032x}").parse().unwrap()
}

fn calibration(random: &mut fastrand::Rng) -> Calibration {
    let time = Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24 * 30 * random.i64(0..8));
    let record = Record {
        node: format!("n{}", random.u8(..5)),
        cluster: (random.u8(..4) == 0).then(|| "other".into()),
        measured_at: time.to_string(),
        driver: None,
        agent: String::new(),
        quick: random.u8(..3) == 0,
        seconds: 0,
        scores: Vec::new(),
        remarks: Vec::from_iter((random.u8(..5) == 0).then(|| Record::UNCHECKED.into())),
    };
    Calibration { profile: id(random.u8(..6)), card: "card".into(), capacity: Bytes::ZERO, cufft: Vec::new(), record }
}

/// For each profile whether it is current and its votes, and for each calibration whether it differs.
type Results = (Vec<(bool, u32)>, Vec<bool>);

fn by_the_rules(all: &[Calibration], barred: &BTreeSet<ProfileId>) -> Results {
    let mut eligible =
        Vec::from_iter(all.iter().filter(|one| one.record.is_checked() && !barred.contains(&one.profile)));
    eligible.sort_by_key(|one| &one.record.measured_at);
    let votes: BTreeMap<_, _> = eligible.into_iter().map(|one| ((NodeKind::of(one), &one.record.node), one)).collect();
    let time = |vote: &Calibration| vote.record.measured_at.parse::<Timestamp>().unwrap();
    let winner = |kind: &NodeKind| {
        let votes = || votes.values().filter(|vote| NodeKind::of(vote) == *kind);
        let cutoff = votes().map(|vote| time(vote)).max()? - LAPSE;
        let counted = || votes().filter(|vote| time(vote) >= cutoff);
        let count = |id| counted().filter(|vote| vote.profile == id).count();
        counted().map(|vote| (count(vote.profile.clone()), time(vote), vote.profile.clone())).max().map(|best| best.2)
    };
    let kinds = all
        .iter()
        .map(NodeKind::of)
        .filter(|kind| !kind.quick || winner(&NodeKind { quick: false, ..kind.clone() }).is_none());
    let current = Vec::from_iter(BTreeSet::from_iter(kinds).iter().filter_map(winner));
    let of_profile = |id| (current.contains(&id), votes.values().filter(|vote| vote.profile == id).count() as u32);
    let differs = |one: &Calibration| winner(&NodeKind::of(one)).is_some_and(|winner| winner != one.profile);
    ((0..6).map(id).map(of_profile).collect(), all.iter().map(differs).collect())
}

#[test]
fn asking_again_only_for_what_is_affected_gives_the_result_of_a_full_count() {
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut election, mut all, mut barred) = (Election::default(), Vec::new(), BTreeSet::new());
        let mut held: Results = (vec![(false, 0); 6], Vec::new());
        for step in 0..20 {
            for _ in 0..random.u8(1..4) {
                if random.u8(..3) == 0 {
                    let id = id(random.u8(..6));
                    election.set_barred(&id, !barred.remove(&id) && barred.insert(id.clone()));
                } else {
                    all.push(calibration(&mut random));
                    election.add(&all[all.len() - 1]);
                    held.1.push(false);
                }
            }
            let Affected { profiles, nodes } = election.settle();
            for (id, result) in (0..6).map(id).zip(&mut held.0).filter(|(id, _)| profiles.contains(id)) {
                *result = (election.is_current(&id), election.votes(&id));
            }
            for (one, differs) in all.iter().zip(&mut held.1) {
                if nodes.contains(&(one.record.cluster.clone(), one.record.node.clone())) {
                    *differs = election.differs(one);
                }
            }
            assert_eq!(held, by_the_rules(&all, &barred), "seed {seed}, step {step}");
        }
    }
}
