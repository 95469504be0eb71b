//! How NVSHMEM's heap starts: what it keeps for itself, and whether it can grow.

use super::{
    communication::may_have_multicast,
    heap::{HeapStart, get_buffers},
    library_costs::{Cost, LibraryCosts, ReleaseGroup},
    simulate::End,
    sources::{MeasuredLibrary, Sources},
    work_areas::RECENT_FROM,
};
use crate::{
    Bytes, Evidence, Risk, Span,
    clusters::{Network, NodeLinks},
    estimate::Doubt,
    evidence::KnownSize,
    figures::FixedCost,
    plan::{HeapSetting, Target},
    version::{NvshmemVersion, Releases},
    workload::Assumed,
};

/// What NVSHMEM keeps for each team that it could make, and for each rank of each.
const TEAM: Bytes = Bytes::new(3968 << 10);
const TEAM_RANK: Bytes = Bytes::new(8 << 10);
/// From here on there is room for 128 teams, not 32.
const MANY_TEAMS_FROM: NvshmemVersion = NvshmemVersion(3, 5, 0);
const LAST_WITH_FEW_TEAMS: NvshmemVersion = NvshmemVersion(3, 4, 5);
/// This release was measured to start with a heap of several steps. Those after 3.5 may do so too.
const LARGE_FROM: NvshmemVersion = NvshmemVersion(3, 8, 0);
const MAY_BE_LARGE_FROM: NvshmemVersion = NvshmemVersion(3, 6, 0);
/// `NVSHMEM_SYMMETRIC_SIZE` unless it is set.
const DEFAULT_SIZE: Bytes = Bytes::mib(1024);

/// The `NVSHMEM_SYMMETRIC_SIZE` that holds requests of `need` in all, with room to align them.
pub(super) fn size_for(need: Bytes) -> Bytes {
    (need + Bytes::mib(2)).round_up(Bytes::mib(64))
}

/// Adds the risk that a fixed heap is too small, or that the heap must be fixed.
///
/// # Errors
/// If it is sure to be too small.
pub(super) fn check_heap(start: &HeapStart, need: Span, target: &Target, risks: &mut Vec<Risk>) -> Result<(), String> {
    let enough = size_for(need.high()).get() >> 20;
    let remedy = format!("Set NVSHMEM_SYMMETRIC_SIZE={enough}M in the job, and `nvshmem_heap = \"{enough}MiB\"` here.");
    let Some(size) = start.fixed else {
        if target.network() == Some(Network::Slingshot) {
            let message = format!("NVSHMEM is not known to start on Slingshot with a heap that grows. {remedy}");
            risks.push(Risk::new("dynamic_heap", message).settled_by("nvshmem_heap"));
        }
        return Ok(());
    };
    let mut risk = |message| risks.push(Risk::new("fixed_heap", message).settled_by("nvshmem_heap"));
    if target.nvshmem_heap.is_none() {
        if size > DEFAULT_SIZE {
            let (cluster, need) = (target.cluster_name().unwrap_or_default(), need.expected());
            risk(format!(
                "On {cluster} NVSHMEM's heap cannot grow, and this run needs {need} of the default 1 GiB. {remedy}"
            ));
        }
        return Ok(());
    }
    // Rounding the heap up leaves some room to spare, but how much depends on the reserve.
    let ((least, most_free), (most, least_free)) = (start.first(End::Low), start.first(End::High));
    let (sure, possible) =
        if least == most { (least_free, most_free) } else { (size, size + start.step + get_buffers().high()) };
    if need.low() > possible {
        return Err(format!("NVSHMEM's fixed heap of {size} is too small for {}. {remedy}", need.expected()));
    }
    if need.high() > sure {
        risk(format!(
            "NVSHMEM's fixed heap of {size} may be too small: up to {} is asked of it. {remedy}",
            need.high()
        ));
    }
    Ok(())
}

impl Target {
    /// An old toolkit is priced with the NVSHMEM of its day, which a user may have replaced.
    pub(crate) fn assumed_nvshmem(&self) -> Option<Assumed> {
        (self.nvshmem.is_none() && Releases::of(self.cufft, self.cuda).oldest() < RECENT_FROM).then(|| Assumed {
            key: "nvshmem".into(),
            value: LAST_WITH_FEW_TEAMS.to_string(),
            larger: vec![LARGE_FROM.to_string()],
        })
    }

    /// The size of a heap that cannot grow. Where the cluster needs one and the plan gives none, it is enough for `need`.
    pub(super) fn fixed_heap(&self, need: Bytes) -> Option<Bytes> {
        match &self.nvshmem_heap {
            Some(HeapSetting::Fixed(size)) => Some(size.size()),
            None if self.network() == Some(Network::Slingshot) => Some(size_for(need).max(DEFAULT_SIZE)),
            Some(HeapSetting::Dynamic) | None => None,
        }
    }
}

impl LibraryCosts<'_> {
    /// What NVSHMEM keeps of its heap on `ranks` ranks.
    pub(super) fn heap_reserve(&mut self, ranks: u32) -> Cost {
        let sources = self.sources;
        let KnownSize { span: measured, evidence } = self.fixed_cost(FixedCost::HeapReserve).known_size;
        let is_measured_here = evidence == Evidence::Measured;
        let has_recent_toolkit =
            self.release_group != ReleaseGroup::Old && (sources.is_open() || sources.basis.cufft >= RECENT_FROM);
        let nvshmem = Nvshmem { sources, is_measured_here, may_be_new: !is_measured_here && has_recent_toolkit };

        let ([likely_teams, most_teams], [likely_start, most_start]) = (nvshmem.teams(), nvshmem.large_start());
        let likely = with_teams(measured.expected().max(likely_start), likely_teams, ranks);
        let most = with_teams(measured.high().max(most_start), most_teams, ranks);
        let key = if sources.target.nvshmem.is_none() && nvshmem.may_be_new { "nvshmem" } else { "node_links" };
        Cost {
            known_size: KnownSize { span: Span::new(measured.low(), likely, most), evidence },
            doubt: (most > likely + Bytes::mib(1)).then(|| Doubt::Key(key.into())),
        }
    }
}

/// What is known of the NVSHMEM that a run loads.
struct Nvshmem<'a> {
    sources: &'a Sources<'a>,
    /// Whether its reserve was read on the user's own node.
    is_measured_here: bool,
    /// Whether it may be the newest, unless the plan says.
    may_be_new: bool,
}

impl Nvshmem<'_> {
    fn is_from(&self, first: NvshmemVersion, unless_said: bool) -> bool {
        self.sources.target.nvshmem.map_or(unless_said, |release| release >= first)
    }

    fn has_multicast(&self, unless_said: bool) -> bool {
        let is_switched = self.sources.node_links().map_or(unless_said, |links| links == NodeLinks::Nvswitch);
        !self.is_measured_here && may_have_multicast(&self.sources.card) && is_switched
    }

    /// The teams that it keeps room for: the likeliest number, and the most.
    fn teams(&self) -> [u64; 2] {
        [false, true].map(|at_most| match self.is_from(MANY_TEAMS_FROM, at_most && self.may_be_new) {
            true => 128,
            false if self.has_multicast(at_most) => 64,
            false => 32,
        })
    }

    /// What it keeps if its heap starts with several steps, and else nothing: the likeliest, and the most.
    fn large_start(&self) -> [Bytes; 2] {
        let Sources { tables, nearest, .. } = self.sources;
        let size = tables.iter().filter_map(MeasuredLibrary::large_reserve).max().filter(|_| !self.is_measured_here);
        let is_likely = self.is_from(LARGE_FROM, self.may_be_new && nearest.large_reserve().is_some());
        let is_possible = self.is_from(MAY_BE_LARGE_FROM, self.may_be_new);
        [is_likely, is_possible].map(|is_large| size.filter(|_| is_large).unwrap_or_default())
    }
}

/// A reserve that is `alone` on one rank, with room for at least `teams` teams of `ranks` ranks.
fn with_teams(alone: Bytes, teams: u64, ranks: u32) -> Bytes {
    let teams = teams.max(alone.get() / TEAM.get());
    alone.max((TEAM + TEAM_RANK) * teams) + TEAM_RANK * teams * u64::from(ranks.saturating_sub(1))
}
