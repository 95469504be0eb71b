//! The changes that can be made to the state, and the one function that makes them.

use std::rc::Rc;

use gridroom_model::{
    InputError, Link, ProfileFile, cards,
    clusters::{Cluster, ClusterChoice},
    keys::Keys,
    plan::Target,
    wire::MeasureRequest,
};

use crate::{
    Document, HistoryEntry, HistoryStep, Log, State, TextBox, View,
    document::{JobText, Origin, Text, settings},
    hub::{HubNews, Measuring},
    profile_set::Keeping,
    recordings,
    searches::{Found, Question},
};

#[derive(Clone)]
pub enum Action {
    /// A keystroke in the field for a key.
    Type(String, String),
    /// A choice of a key's value, made all at once. Choosing a `workload` starts from its example.
    Choose(String, String),
    /// Adds an entry to the list with this key.
    AddEntry(&'static str),
    RemoveEntry(&'static str, usize),
    /// Takes up the changes that a search proposed in answer to this question.
    Adopt(Question, Rc<Keys>),
    /// Takes what was dropped or pasted: an input file, a plan, a link, a profile, a recording, a cluster or a log.
    Open(Text),
    /// Takes recordings that were dropped together.
    Learn(Vec<Text>),
    /// Shows this log's diagnosis, or none.
    Explain(Option<Rc<Log>>),
    /// The file with this name could not be had.
    Unreadable(String, InputError),
    /// A keystroke in the file's text.
    EditText(String),
    /// Gives up what was refused.
    Dismiss,
    /// Gives up what was set over the file.
    Revert,
    /// The browser has come to this entry of its history.
    Visit(HistoryEntry),
    Switch(View),
    Pin,
    Unpin,
    Swap,
    Job(JobText, String),
    Guard(bool),
    Lock(usize),
    /// A keystroke in the box that says what a sweep varies.
    Vary(String),
    /// Whether the sweep finds the fewest GPUs.
    FitSweep(bool),
    SuggestSweep,
    RememberCluster(String),
    Keep(Keeping),
    Measure,
    Hear(HubNews),
    Found(Rc<Found>),
    Notice(Option<String>),
}

/// What the browser must do after an action.
pub enum Effect {
    /// Put [`State::entry`] in its history.
    Record(HistoryStep),
    /// Make this change to what it stores, which another tab may have added to.
    Keep(Keeping),
    /// Ask the hub, and give the answer to [`HubNews::Measured`].
    Measure(MeasureRequest),
}

impl State {
    /// The reducer.
    pub fn apply(&mut self, action: Action) -> Vec<Effect> {
        let (view, shown, pinned) = (self.view, self.shown.clone(), self.pinned.clone());
        let is_visit = matches!(action, Action::Visit(_));
        let text_box = match &action {
            Action::Type(key, _) => Some(TextBox::Key(key.clone())),
            Action::EditText(_) => Some(TextBox::File),
            Action::Vary(_) => Some(TextBox::Vary),
            Action::Job(which, _) => Some(TextBox::Job(*which)),
            _ => None,
        };
        let typing = self.typing.as_ref().filter(|(typed_in, _)| Some(typed_in) == text_box.as_ref());
        let (is_same_box, start) = (typing.is_some(), typing.map_or(&shown, |(_, start)| start).clone());

        let mut effects = Vec::new();
        if let Err(error) = self.act(action, start.document(), &mut effects) {
            self.notify(format!("That cannot be done: {error}"));
        }
        self.refresh_profiles();

        let is_edited = !Rc::ptr_eq(&shown, &self.shown) && shown.document() != self.shown.document();
        let is_repinned = match (&pinned, &self.pinned) {
            (Some(old), Some(new)) => !Rc::ptr_eq(old, new) && old.document() != new.document(),
            (old, new) => old.is_some() != new.is_some(),
        };
        if is_edited && shown.document().plan() != self.shown.document().plan() {
            self.hub.move_on(|| self.shown.measured_by());
        }
        if is_visit || is_edited || is_repinned || view != self.view {
            self.typing = text_box.map(|text_box| (text_box, start));
            effects.push(Effect::Record(if is_visit || is_same_box { HistoryStep::Amend } else { HistoryStep::New }));
        } else if !Rc::ptr_eq(&shown, &self.shown) {
            // The link holds the figures, which have changed.
            effects.push(Effect::Record(HistoryStep::Amend));
        }
        effects
    }

    /// `start` is the document before the typing that `action` continues, or else the one that is shown.
    fn act(&mut self, action: Action, start: &Document, effects: &mut Vec<Effect>) -> Result<(), InputError> {
        let shown = self.shown.clone();
        let (document, catalog) = (shown.document(), shown.catalog());
        match action {
            Action::Type(key, text) => self.show(start.typed(key, text, catalog)),
            Action::Choose(key, name) if key == "workload" => {
                if let Some(example) = settings::example(&name) {
                    self.replace(document.followed_by(example, shown.profile_set()));
                }
            }
            Action::Choose(key, text) => self.show(match self.kept.cluster(&text).filter(|_| key == "cluster") {
                Some(own) => document.on_cluster(own, catalog),
                None => document.typed(key, text, catalog).without_spelling(),
            }),
            Action::AddEntry(list) => self.show(document.with_entry(list)?),
            Action::RemoveEntry(list, index) => self.show(document.without_entry(list, index)?),
            // A proposal for an earlier plan would undo what has been typed since.
            Action::Adopt(question, _) if self.question().as_ref() != Some(&question) => {}
            Action::Adopt(_, changes) => {
                let plan = settings::lay_over(shown.keys().clone(), &changes)?;
                self.show(document.with_plan(plan, catalog).without_spelling());
            }
            Action::Open(text) => {
                self.view = View::Planner;
                let origin = document.origin_of(&text);
                match Log::of(&text) {
                    Some(log) => self.log = Some(Rc::new(log)),
                    None => self.open(document, text, origin, effects),
                }
            }
            Action::Learn(texts) => {
                self.view = View::Planner;
                self.take_recordings(document, &texts, effects);
            }
            Action::Explain(log) => (self.view, self.log) = (View::Planner, log),
            Action::Unreadable(name, error) => {
                self.view = View::Planner;
                let text = Text { name: Some(name), bytes: Vec::new() };
                self.show(document.refusing(text, Origin::Other, &error));
            }
            Action::EditText(typed) => {
                let (text, origin) = (document.text().cloned().unwrap_or_default().edited(&typed), start.origin());
                if typed.trim().is_empty() && origin != Origin::Open {
                    self.show(start.without_unread());
                } else {
                    self.open(&start.without_unread(), text, origin, effects);
                }
            }
            Action::Dismiss => self.show(document.without_refused()),
            Action::Revert => self.show(document.reverted(shown.profile_set())),
            Action::Visit(entry) => self.visit(entry),
            Action::Switch(view) => self.view = view,
            Action::Pin | Action::Swap if shown.answer().is_none() => {}
            Action::Pin => {
                self.pinned = Some(shown);
                self.notify("Pinned. Change the plan, and the comparison shows what differs.");
            }
            Action::Unpin => self.pinned = None,
            Action::Swap => {
                if let Some(pinned) = &mut self.pinned {
                    std::mem::swap(pinned, &mut self.shown);
                    self.found.clear();
                }
            }
            Action::Job(which, text) => self.show(document.with_job_text(which, text)),
            Action::Guard(guard) => self.show(document.with(|document| document.guard = guard)),
            Action::Lock(axis) => self.show(document.with(|document| document.locks[axis] ^= true)),
            Action::Vary(text) => {
                self.show(document.with(|document| document.sweep.vary = text.split('\n').map(String::from).collect()));
            }
            Action::FitSweep(fit) => self.show(document.with(|document| document.sweep.fit = fit)),
            Action::SuggestSweep => self.show(document.with_suggested_sweep()),
            Action::RememberCluster(name) => {
                let own = self.own_cluster(name.trim())?;
                let mut plan = document.plan().clone();
                plan.target = Target { profile: plan.target.profile, margin: plan.target.margin, ..own.clone() };
                plan.check()?;
                self.keep(Keeping::Cluster(own), effects);
                self.show(document.with_plan(plan, catalog));
            }
            Action::Keep(keeping) => self.keep(keeping, effects),
            Action::Measure => {
                if let Some(answer) = shown.answer().filter(|_| self.hub.measuring != Measuring::Waiting) {
                    self.hub.measuring = Measuring::Waiting;
                    effects.push(Effect::Measure(answer.measure_request()));
                }
            }
            Action::Hear(news) => self.hear(news),
            Action::Found(found) if self.question().as_ref() != Some(&found.question) => {}
            Action::Found(found) => {
                self.found.retain(|old| old.finding.topic() != found.finding.topic());
                self.found.push(found);
            }
            Action::Notice(notice) => self.notice = notice.map(Rc::new),
        }
        Ok(())
    }

    /// Shows what `text` makes of `document`. If it cannot be read, it stays in view until it is mended or given up.
    fn open(&mut self, document: &Document, text: Text, origin: Origin, effects: &mut Vec<Effect>) {
        if text.is_recording() {
            return self.take_recordings(document, &[text], effects);
        }
        let (profile_set, reading) = (self.shown.profile_set().clone(), text.lossy());
        let outcome = if text.is_profile() {
            self.take_profile(document, &reading, effects)
        } else if Cluster::is_meant(&reading) {
            self.take_cluster(document, &reading, effects)
        } else if Link::is_meant(&reading) {
            Document::from_link(&reading, profile_set.catalog()).map(|document| self.replace(document))
        } else {
            document.reading(text.clone(), origin, &profile_set).map(|(read, notice)| {
                self.notice = notice.map(Rc::new).or(self.notice.take());
                if origin == Origin::Open { self.show(read) } else { self.replace(read) }
            })
        };
        if let Err(error) = outcome {
            self.show(document.refusing(text, origin, &error));
        }
    }

    fn take_recordings(&mut self, document: &Document, texts: &[Text], effects: &mut Vec<Effect>) {
        match recordings::describe(texts) {
            Ok((description, notice)) => {
                self.open(document, description, Origin::Other, effects);
                self.notify(notice);
            }
            // A recording is too long to mend in a text box.
            Err(error) => {
                let name = if let [only] = texts { only.name.clone() } else { Some("The recordings".into()) };
                self.show(document.refusing(Text { name, bytes: Vec::new() }, Origin::Other, &error));
            }
        }
    }

    fn take_profile(&mut self, document: &Document, text: &str, effects: &mut Vec<Effect>) -> Result<(), InputError> {
        let file = ProfileFile::from_json(text)?;
        let card = cards::identify(&file.profile().device);
        let plan = document.plan().with([("card", card.id), ("profile", file.id().to_string())])?;
        self.notify(format!("Added the {} calibration of {}.", card.name, file.day()));
        self.keep(Keeping::Profile(Rc::new(file)), effects);
        self.show(document.with_profile(plan));
        Ok(())
    }

    fn take_cluster(&mut self, document: &Document, text: &str, effects: &mut Vec<Effect>) -> Result<(), InputError> {
        let cluster = Cluster::from_toml(text)?;
        let plan = document.plan().with([("cluster", cluster.as_setting())])?;
        self.notify(format!("Added the cluster {}.", cluster.name));
        self.keep(Keeping::Cluster(Target { cluster: plan.target.cluster.clone(), ..Target::default() }), effects);
        self.show(document.with_cluster(plan, self.shown.catalog()));
        Ok(())
    }

    /// The hardware of the plan, under `name`.
    fn own_cluster(&self, name: &str) -> Result<Target, InputError> {
        if name.is_empty() || Cluster::named(name).is_some() {
            return Err(InputError::new("your cluster needs a name of its own"));
        }
        let answer = self.shown.answer().ok_or_else(|| InputError::new("mend what is refused first"))?;
        let target = answer.plan.target.clone();
        let cluster = Some(match &target.cluster {
            Some(ClusterChoice::Own(own)) => {
                ClusterChoice::Own(Cluster { name: name.into(), ..(**own).clone() }.into())
            }
            _ => ClusterChoice::Named(name.into()),
        });
        let card = Some(answer.estimate.basis.card.clone());
        Ok(Target { card, cluster, gpus_per_node: target.node_size(), profile: None, margin: None, ..target })
    }

    fn keep(&mut self, keeping: Keeping, effects: &mut Vec<Effect>) {
        Rc::make_mut(&mut self.kept).apply(&keeping);
        effects.push(Effect::Keep(keeping));
    }
}
