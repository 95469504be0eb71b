//! A browser's tab with no browser, and things to bring to it.

use std::rc::Rc;

use gridroom_model::{
    Bytes, Catalog, Estimate, Link, Plan, ProfileFile, Readings, Span, Verdict, cards, estimate,
    evidence::KnownSize,
    fft::WorkArea,
    figures::LibraryFigures,
    version::CufftVersion,
    wire::{Index, Listing, MeasureRequest, Standing},
};
use gridroom_state::{
    Action, Answer, Effect, HistoryEntry, HistoryStep, State, View,
    document::Text,
    hub::{Contact, HubNews},
    profile_set::Kept,
    searches::{Found, Searcher},
};

pub const VORTEX: &str = include_str!("../../../../examples/x3d2-taylor-green.x3d");
pub const CHANNEL: &str = include_str!("../../../../examples/x3d2-channel.x3d");
pub const HMC: &str = include_str!("../../../../examples/hila-hmc.parameters");
pub const TRANSFORM: &str = "workload = 'custom'\ngrid = [600, 510, 422]\n[[fft]]\ntransform = 'r2c'\n";
/// The card of [`profile`], which has no bundled one.
pub const OTHER_CARD: &str = "h100-pcie";

pub struct Tab {
    pub state: State,
    pub history: Vec<HistoryEntry>,
    pub place: usize,
    pub stored: Kept,
    /// What the hub has been asked to measure.
    pub request: Option<MeasureRequest>,
}

impl Tab {
    pub fn new() -> Self {
        Self::at("")
    }

    pub fn at(fragment: &str) -> Self {
        let entry = HistoryEntry { view: View::Planner, fragment: fragment.into(), documents: None };
        let (state, stored) = (State::new(Kept::default()), Kept::default());
        let mut tab = Self { state, history: vec![entry], place: 0, stored, request: None };
        tab.go(0);
        tab
    }

    pub fn act(&mut self, action: Action) -> &mut Self {
        for effect in self.state.apply(action) {
            match effect {
                Effect::Record(HistoryStep::Amend) => self.history[self.place] = self.state.entry(),
                Effect::Record(HistoryStep::New) => {
                    self.place += 1;
                    self.history.splice(self.place.., [self.state.entry()]);
                }
                Effect::Keep(keeping) => self.stored.apply(&keeping),
                Effect::Measure(request) => self.request = Some(request),
            }
        }
        self
    }

    /// Back or forward.
    pub fn go(&mut self, steps: isize) -> &mut Self {
        self.place = self.place.saturating_add_signed(steps).min(self.history.len() - 1);
        self.act(Action::Visit(self.history[self.place].clone()))
    }

    pub fn reload(&mut self) -> &mut Self {
        self.state = State::new(self.stored.clone());
        self.go(0)
    }

    pub fn drop_file(&mut self, name: &str, text: &str) -> &mut Self {
        self.act(Action::Open(Text { name: Some(name.into()), bytes: text.into() }))
    }

    /// Types `text` key by key.
    pub fn type_in(&mut self, key: &str, text: &str) -> &mut Self {
        for end in 0..=text.len() {
            self.act(Action::Type(key.into(), text[..end].into()));
        }
        self
    }

    pub fn choose(&mut self, key: &str, value: &str) -> &mut Self {
        self.act(Action::Choose(key.into(), value.into()))
    }

    pub fn hear(&mut self, news: HubNews) -> &mut Self {
        self.act(Action::Hear(news))
    }

    /// Connects to a hub with these profiles, and fetches those that are needed.
    pub fn meet(&mut self, profiles: &[(&Rc<ProfileFile>, Standing)]) -> &mut Self {
        let listing = |(file, standing): &(&Rc<ProfileFile>, Standing)| Listing {
            id: file.id().clone(),
            card: OTHER_CARD.into(),
            cufft: Vec::new(),
            standing: standing.clone(),
            nodes: 1,
            flaw: None,
        };
        let index = index(profiles.iter().map(listing).collect());
        self.hear(HubNews::Index(index)).hear(HubNews::Contact(Contact::Live));
        for (file, _) in profiles {
            if self.state.lacking_profiles().contains(&file.id()) {
                self.hear(HubNews::Profile(Rc::clone(file)));
            }
        }
        self
    }

    /// Answers the request to measure, as an agent whose every plan needs 3 GiB.
    pub fn agent_answers(&mut self) -> &mut Self {
        let Some(request) = self.request.take() else { return self };
        let work = request.plans.iter().map(|&plan| (plan, WorkArea::Needs(KnownSize::measured(Bytes::mib(3072)))));
        let library = LibraryFigures::new(request.cufft.unwrap_or(CufftVersion(12, 0, 0)));
        let libraries = vec![LibraryFigures { work: work.collect(), ..library }];
        let readings = Readings { card: request.card.clone(), libraries };
        self.hear(HubNews::Measured(request, Ok(readings)))
    }

    /// Runs the first `topics` searches, as the worker does.
    pub fn search(&mut self, topics: usize) -> Vec<Rc<Found>> {
        let Some(question) = self.state.question() else { return Vec::new() };
        let mut searcher = Searcher::default();
        searcher.ask(&question.message(None)).unwrap();
        let findings = std::iter::from_fn(|| searcher.next_finding()).take(topics);
        let found: Vec<_> = findings.map(|finding| Rc::new(Found { question: question.clone(), finding })).collect();
        found.iter().for_each(|found| _ = self.act(Action::Found(found.clone())));
        found
    }

    pub fn answer(&self) -> &Answer {
        let shown = self.state.shown();
        shown.answer().unwrap_or_else(|| panic!("no answer: {:?}", shown.faults()))
    }

    pub fn figure(&self) -> Option<Figure> {
        self.state.shown().answer().map(|answer| figure(&answer.estimate))
    }

    /// The plan's value for `key`, as text.
    pub fn value(&self, key: &str) -> String {
        self.state.shown().keys().get(key).map(ToString::to_string).unwrap_or_default()
    }
}

pub fn index(profiles: Vec<Listing>) -> Index {
    Index { version: 1, live: true, public_url: None, short_links: true, profiles, offers: Vec::new() }
}

/// A verdict, a total and a capacity.
pub type Figure = (Verdict, Span, Span);

pub fn figure(estimate: &Estimate) -> Figure {
    (estimate.verdict, estimate.total, estimate.capacity)
}

/// What the model alone makes of a plan file.
pub fn of_toml(text: &str, catalog: &Catalog) -> Figure {
    figure(&estimate(&Plan::from_toml(text).unwrap(), catalog, None).unwrap())
}

/// What it makes of a link, with only the bundled profiles.
pub fn of_link(link: &str) -> Figure {
    let catalog = Catalog::bundled();
    let opened = Link::parse(link).unwrap().open(&catalog).unwrap();
    figure(&estimate(&opened.plan, &catalog, opened.overrides.as_ref()).unwrap())
}

/// A bundled profile as a node would give it in `year` for [`OTHER_CARD`], with a context that grows by the year.
pub fn profile(year: u64) -> Rc<ProfileFile> {
    altered(year, "NVIDIA H100 PCIe", None)
}

pub fn altered(year: u64, device: &str, capacity: Option<Bytes>) -> Rc<ProfileFile> {
    let catalog = Catalog::bundled();
    let (_, file) = catalog.profiles().find(|(card, _)| card.id == cards::DEFAULT).unwrap();
    let (mut profile, mut record) = (file.profile().clone(), file.record().clone());
    profile.device.name = device.into();
    profile.device.capacity = capacity.unwrap_or(profile.device.capacity);
    profile.driver.context += Bytes::mib(2 * (year - 2000));
    record.measured_at = format!("{year}-01-01T00:00:00Z");
    Rc::new(ProfileFile::new(profile, record).unwrap())
}

/// A link to a 23 GiB card that no list has.
pub fn link_to_unlisted_card() -> String {
    let profile = altered(2020, "NVIDIA Z9", Some(Bytes::mib(23 << 10)));
    Tab::new().drop_file("z9.json", &profile.to_json()).drop_file("input.x3d", VORTEX).answer().fragment().unwrap()
}
