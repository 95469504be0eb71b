//! The risks of a plan whose keys contradict each other, its card, its cluster or its hub.

use super::sources::Sources;
use crate::{
    Overrides, Risk,
    clusters::Cluster,
    demand::{Event, Handle, Job},
    plan::Run,
    spelling,
    version::{CudaVersion, TOOLKITS},
};

impl Sources<'_> {
    pub(super) fn contradictions(&self, run: &Run, job: &Job) -> Vec<Risk> {
        let mut risks = of_shared_cards(run, job);
        risks.extend(self.capacity_above_card());
        risks.extend(self.target.known_cluster().into_iter().flat_map(|cluster| self.against(cluster, run)));
        risks.extend([self.cluster_slip(), self.unknown_release(), self.cuda_before_card()].into_iter().flatten());
        risks.extend(self.retracted_profile());
        risks
    }

    fn capacity_above_card(&self) -> Option<Risk> {
        let card = &self.card;
        let given = self.target.given_capacity(&card.id).filter(|given| !card.may_have(*given))?;
        let message =
            format!("The capacity given, {given}, is more than the {} has: {}.", card.name, card.capacity.high());
        Some(Risk::new("capacity_above_card", message).settled_by("capacity"))
    }

    fn against(&self, cluster: &Cluster, run: &Run) -> Vec<Risk> {
        let (Self { target, card, .. }, name) = (self, &cluster.name);
        if !cluster.has_card(&card.id) {
            let message = format!("{name} has `{}` cards, but this plan is for the {}.", cluster.card, card.name);
            return vec![Risk::new("card_not_in_cluster", message).settled_by("card")];
        }
        let mut risks = Vec::new();
        let mut add = |key, message| risks.push(Risk::new("node_not_in_cluster", message).settled_by(key));
        if let Some(given) = target.gpus_per_node.filter(|given| *given > cluster.gpus_per_node) {
            add("gpus_per_node", format!("{name}'s nodes have {} cards, not {given}.", cluster.gpus_per_node));
        }
        if let Some((given, node)) = run.host_memory.as_ref().map(|given| given.size()).zip(cluster.host_memory())
            && given > node.high()
        {
            add("host_memory", format!("{name}'s nodes have {} of host memory, not {given}.", node.low()));
        }
        if target.node_links.zip(cluster.node_links).is_some_and(|(given, own)| given != own) {
            add("node_links", format!("{name}'s cards are not joined as this plan says."));
        }
        risks
    }

    fn cluster_slip(&self) -> Option<Risk> {
        let own_cluster = self.target.cluster_name().filter(|_| self.target.known_cluster().is_none())?;
        let meant = spelling::meant(own_cluster, Cluster::ids())?;
        let message =
            format!("The cluster is taken to be your own, so nothing is known of its nodes. Did you mean `{meant}`?");
        Some(Risk::new("cluster_slip", message).settled_by("cluster"))
    }

    fn unknown_release(&self) -> Option<Risk> {
        let (key, problem) = match self.target.cufft {
            None => ("cuda", self.target.cuda?.check().err()?.to_string()),
            Some(cufft) => {
                // The next major release may be out before a gridroom that knows it.
                let (_, newest) =
                    TOOLKITS.last().filter(|(_, newest)| cufft.0 > newest.0 + 1 && !self.has_own_table())?;
                ("cufft", format!("cuFFT {cufft} is far beyond the newest that is known, {newest}"))
            }
        };
        Some(Risk::new("unknown_cuda", format!("The libraries cannot be told: {problem}.")).settled_by(key))
    }

    fn cuda_before_card(&self) -> Option<Risk> {
        let Self { target, card, .. } = self;
        let (first, linked) =
            (card.first_toolkit()?, target.cufft.or(target.cuda.and_then(CudaVersion::newest_cufft))?);
        (linked < first.cufft()?).then(|| {
            let message =
                format!("NVIDIA supports the {} from CUDA {first} on, and this toolkit may be older.", card.name);
            Risk::new("cuda_before_card", message).settled_by("cuda")
        })
    }

    fn retracted_profile(&self) -> Option<Risk> {
        let carried = self.overrides.and_then(Overrides::carried);
        (self.main_profile.is_retracted() || carried.is_some_and(|carried| carried.figures.retracted)).then(|| {
            let message =
                format!("Profile {} has been retracted, so its figures may be wrong.", self.basis.profile.short());
            Risk::new("retracted_profile", message).settled_by("profile")
        })
    }
}

fn of_shared_cards(run: &Run, job: &Job) -> Vec<Risk> {
    let mut risks = Vec::new();
    if let Some(ranks) = run.ranks_per_gpu.filter(|ranks| *ranks > run.gpus) {
        let message = format!(
            "`ranks_per_gpu` is {ranks}, but `gpus` counts ranks and is {0}, so a card was given only {0}.",
            run.gpus
        );
        risks.push(Risk::new("ranks_per_gpu_above_gpus", message).settled_by("gpus"));
    }
    let mut events = job.ranks.iter().flat_map(|demand| &demand.events);
    if run.sharing() > 1 && events.any(|event| matches!(event, Event::Open(Handle::Nccl(2..)))) {
        let message = "NCCL stops with \"Duplicate GPU detected\" where two ranks of a communicator share a card.";
        risks.push(Risk::new("nccl_on_shared_card", message).settled_by("ranks_per_gpu"));
    }
    risks
}
