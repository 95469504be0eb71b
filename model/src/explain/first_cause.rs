//! Keeps the first sighting of each message, and picks the one that explains the rest.

use super::{
    Cause, Diagnosis, KnownMessage, advice,
    figures::{self, LoggedSizes},
    lines::Passage,
    messages::{MESSAGES, Message, Weight, has_any, without_folders},
    sieve::SIEVE,
};

/// How many lines of other ranks may come between two lines of one message.
const NEAR: u64 = 256;
/// How many bytes are quoted before a message's key, and from it on.
const QUOTED: (usize, usize) = (200, 440);

pub(super) struct Sighting {
    pub message: &'static Message,
    pub weight: Weight,
    pub finding: KnownMessage,
}

/// In the log's order. There are at most three for each message.
#[derive(Default)]
pub(super) struct Sightings(Vec<Sighting>);

impl Sightings {
    pub fn read(&mut self, passage: &Passage) {
        let text = without_inner_tags(&String::from_utf8_lossy(passage.text));
        let text = text.trim_start_matches('\u{feff}').trim();
        let small = format!("\n{}\n", text.to_ascii_lowercase());
        // A script's own text, as `set -x` or a listing shows it.
        if passage.starts_line && ["+ ", "++ ", "# "].iter().any(|mark| text.starts_with(mark)) {
            return;
        }
        let mut keys: Vec<_> = SIEVE.keys_in(text.as_bytes()).map(|(place, index)| (index, place)).collect();
        keys.sort_unstable();
        keys.dedup_by_key(|(index, _)| *index);
        let mut candidates = keys.into_iter().map(|(index, place)| (&MESSAGES[index], place));
        let Some((message, place)) = candidates.find(|(message, _)| message.matches(&small)) else { return };
        let (weight, cause) = weigh(message, small.split_at(place + 1));
        if self.0.iter().any(|seen| std::ptr::eq(seen.message, message) && seen.weight == weight) {
            return;
        }
        let finding = KnownMessage {
            cause,
            source: message.source,
            line: passage.line,
            rank: figures::rank(&small).filter(|_| passage.starts_line),
            text: quote(text, place),
            figures: LoggedSizes::read(&small, message.figures),
        };
        self.0.push(Sighting { message, weight, finding });
    }

    pub fn diagnosis(mut self, lines: u64) -> Diagnosis {
        self.settle_sequels();
        let first = |weights: &[Weight]| self.0.iter().find(|seen| weights.contains(&seen.weight));
        let failure = match first(&[Weight::Failure, Weight::Kill]) {
            Some(kill) if kill.weight == Weight::Kill => first(&[Weight::Ending]).or(Some(kill)),
            failure => failure,
        };
        // Ranks' lines are out of order, and one that runs out leaves the others to crash or to wait for the time limit.
        let chosen = first(&[Weight::Proof]).or(failure);
        let chosen = [Weight::Ending, Weight::Warning, Weight::Echo]
            .iter()
            .fold(chosen, |so_far, &next| so_far.or(first(&[next])));
        let finding = chosen.map(|chosen| self.completed(chosen));
        let cause = finding.as_ref().map_or(Cause::NotMemory, |found| found.cause);
        let mut others = Vec::<KnownMessage>::new();
        for seen in self.0.iter().filter(|seen| matches!(seen.weight, Weight::Proof | Weight::Failure | Weight::Ending))
        {
            let is_new = seen.finding.cause != cause && others.iter().all(|other| other.cause != seen.finding.cause);
            others.extend(is_new.then(|| seen.finding.clone()));
        }
        Diagnosis {
            cause,
            advice: advice::advice(chosen.zip(finding.as_ref()), lines),
            finding,
            others,
            harmless: first(&[Weight::Harmless]).map(|seen| seen.finding.clone()),
            lines,
        }
    }

    /// A sequel is proof unless it follows another error. It also knows better which memory the line before it meant.
    fn settle_sequels(&mut self) {
        for index in 0..self.0.len() {
            let (earlier, [sequel, ..]) = self.0.split_at_mut(index) else { continue };
            if sequel.weight != Weight::Sequel {
                continue;
            }
            let before = earlier.iter_mut().find(|seen| seen.goes_on_in(sequel));
            sequel.weight = match before {
                Some(before) if before.finding.cause == Cause::NotMemory => Weight::Echo,
                Some(before) if before.weight == Weight::Proof && before.finding.figures.requested.is_none() => {
                    (before.finding.cause, before.message) = (sequel.finding.cause, sequel.message);
                    Weight::Proof
                }
                _ => Weight::Proof,
            };
        }
    }

    /// With the figures that the next lines of its message give.
    fn completed(&self, chosen: &Sighting) -> KnownMessage {
        let rest = self.0.iter().filter(|seen| chosen.goes_on_in(seen) && seen.finding.cause == chosen.finding.cause);
        let figures = rest.fold(chosen.finding.figures, |figures, seen| figures.or(seen.finding.figures));
        KnownMessage { figures, ..chosen.finding.clone() }
    }
}

impl Sighting {
    fn goes_on_in(&self, later: &Self) -> bool {
        let (this, later) = (&self.finding, &later.finding);
        this.source == later.source && (this.line..=this.line + NEAR).contains(&later.line)
    }
}

/// Open MPI tags each write, so one line can have a tag like `[1,2]<stderr>:` in the middle of its message.
fn without_inner_tags(text: &str) -> String {
    let (mut kept, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once("]<std") {
        let Some((tag, after)) = before.rfind('[').zip(after.strip_prefix("err>:").or(after.strip_prefix("out>:")))
        else {
            break;
        };
        kept += if tag == 0 && kept.is_empty() { &rest[..rest.len() - after.len()] } else { &before[..tag] };
        rest = after;
    }
    kept + rest
}

/// A program that caught the error may print it in a warning of its own.
fn weigh(message: &Message, (before, after): (&str, &str)) -> (Weight, Cause) {
    let goes_on = |text| has_any(&without_folders(text), "retrying|trying again|falling back|will retry|recovered");
    let warns = before.rsplit_once("warning").is_some_and(|(_, since)| !since.contains("error: "));
    match message.weight {
        Weight::Failure if message.cause == Cause::NotMemory && warns => (Weight::Detail, message.cause),
        _ if message.cause == Cause::NotMemory => (message.weight, message.cause),
        Weight::Proof | Weight::Failure if goes_on(after) => (Weight::Harmless, Cause::NotMemory),
        Weight::Proof | Weight::Failure if warns || goes_on(before) => (Weight::Warning, Cause::MaybeMemory),
        weight => (weight, message.cause),
    }
}

fn quote(text: &str, place: usize) -> String {
    let (from, to) =
        (text.floor_char_boundary(place.saturating_sub(QUOTED.0)), text.floor_char_boundary(place + QUOTED.1));
    let dots = |is_cut| if is_cut { "..." } else { "" };
    format!("{}{}{}", dots(from > 0), text[from..to].replace(char::is_control, " "), dots(to < text.len()))
}
