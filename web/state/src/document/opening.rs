//! Opening files, links and examples, and what each inherits from the document before it.

use gridroom_model::{Catalog, InputError, Link, Plan, cards, plan::Target};

use super::{Document, File, Origin, Text, UnreadText, settings};
use crate::profile_set::ProfileSet;

impl Document {
    /// A link says everything, so it inherits nothing.
    pub(crate) fn from_link(text: &str, catalog: &Catalog) -> Result<Self, InputError> {
        let link = Link::parse(text)?;
        let fragment = link.fragment()?;
        let opened = link.open(catalog)?;
        let new = Self::new(opened.plan);
        let sweep = opened.sweep.unwrap_or_else(|| new.sweep.clone());
        Ok(Self { link: Some(fragment), senders_warnings: opened.file_warnings, sweep, ..new })
    }

    /// Where an edit of the text in view comes from.
    pub(crate) fn origin(&self) -> Origin {
        if self.file().is_some() { Origin::Open } else { Origin::Other }
    }

    /// A file with the open one's name is taken for a later version of it.
    pub(crate) fn origin_of(&self, text: &Text) -> Origin {
        let is_namesake = |file: &File| text.name.is_some() && file.text().name == text.name;
        if self.file.as_ref().is_some_and(is_namesake) { Origin::Open } else { Origin::Other }
    }

    pub(crate) fn refusing(&self, text: Text, origin: Origin, error: &InputError) -> Self {
        self.with(|document| document.unread = Some(UnreadText { text, origin, error: error.to_string() }))
    }

    /// The document with `text` as its file, and a word on the settings if there were any.
    pub(crate) fn reading(
        &self,
        text: Text,
        origin: Origin,
        profile_set: &ProfileSet,
    ) -> Result<(Self, Option<String>), InputError> {
        let file = File::try_from(text)?;
        let Some(old) = &self.file else { return Ok((self.opening(file, profile_set), None)) };
        let is_version = origin == Origin::Open && old.plan().workload.name() == file.plan().workload.name();
        let revised = is_version.then(|| self.revised(old, &file, profile_set.catalog())).and_then(Result::ok);
        let (document, set, fate) = match revised {
            Some(revised) => {
                let kept = settings::changed_keys(&revised.plan, file.keys(), &revised.plan.keys());
                (revised, kept, "still holds")
            }
            None => {
                let dropped = settings::changed_keys(&self.plan, old.keys(), &self.plan.keys());
                (self.opening(file, profile_set), dropped, "does not go with this text, and was left behind")
            }
        };
        let notice = (!set.is_empty()).then(|| format!("What you set in the form {fate}: {}.", settings::list(&set)));
        Ok((document, notice))
    }

    /// The settings stay, but for those that the new version has changed itself.
    fn revised(&self, old: &File, new: &File, catalog: &Catalog) -> Result<Self, InputError> {
        let edits = settings::between(old.keys(), new.keys());
        let mut plan = settings::keep_in_step(&self.plan, settings::lay_over(self.plan.keys(), &edits)?);
        if ["card", "profile", "cluster"].iter().any(|key| edits.contains_key(*key)) {
            plan.target = new.plan().target.clone();
        } else if ["cuda", "cufft"].iter().any(|key| edits.contains_key(*key)) {
            (plan.target.cuda, plan.target.cufft) = (new.plan().target.cuda, new.plan().target.cufft);
        }
        Ok(Self { file: Some(new.clone()), unread: None, ..self.with_plan(plan, catalog) }.without_spelling())
    }

    /// The file's own plan on the chosen hardware.
    pub(crate) fn reverted(&self, profile_set: &ProfileSet) -> Self {
        let Some(file) = &self.file else { return self.clone() };
        let plan = Plan { target: self.plan.target.clone(), ..file.plan().clone() };
        Self { typed: Vec::new(), ..self.with_plan(plan, profile_set.catalog()) }
    }

    fn opening(&self, file: File, profile_set: &ProfileSet) -> Self {
        Self { file: Some(file.clone()), ..self.followed_by(file.plan().clone(), profile_set) }
    }

    /// A new document for `plan`. Unless it names its own hardware, it gets this one's, with its figures and
    /// what was typed for its scheduler.
    pub(crate) fn followed_by(&self, mut plan: Plan, profile_set: &ProfileSet) -> Self {
        let (own, chosen) = (&plan.target, self.plan.target.clone());
        if own.card.is_some() || own.profile.is_some() || own.cluster.is_some() {
            return Self::new(plan);
        }
        let names_release = own.cuda.is_some() || own.cufft.is_some();
        let release = if names_release { own } else { &chosen };
        let held = chosen.profile.as_ref().and_then(|id| profile_set.catalog().profile(id));
        let is_retracted = chosen.profile.as_ref().is_some_and(|id| profile_set.retraction(id).is_some());
        // A profile is of one release.
        let keeps_profile = !(is_retracted || names_release && held.is_some());
        let target = Target {
            cuda: release.cuda,
            cufft: release.cufft,
            card: chosen.card.or(held.map(|file| cards::identify(&file.profile().device).id)),
            profile: chosen.profile.filter(|_| keeps_profile),
            capacity: own.capacity.clone().or(chosen.capacity),
            margin: own.margin.or(chosen.margin),
            gpus_per_node: own.gpus_per_node.or(chosen.gpus_per_node),
            cluster: chosen.cluster,
            node_links: own.node_links.or(chosen.node_links),
            nvshmem: own.nvshmem.or(chosen.nvshmem),
            nvshmem_heap: own.nvshmem_heap.clone().or(chosen.nvshmem_heap),
        };
        let is_of_node = |plan: &Plan| !plan.workload.rules().has_host_memory_per_rank();
        if plan.run.host_memory.is_none() && is_of_node(&plan) && is_of_node(&self.plan) {
            plan.run.host_memory.clone_from(&self.plan.run.host_memory);
        }
        let link = self.link.clone().filter(|_| keeps_profile);
        let is_same_code = plan.workload.name() == self.plan.workload.name();
        Self {
            link,
            measured: self.measured.clone(),
            program: if is_same_code { self.program.clone() } else { String::new() },
            account: self.account.clone(),
            queue: self.queue.clone(),
            time: self.time.clone(),
            guard: self.guard,
            ..Self::new(Plan { target, ..plan })
        }
    }
}
