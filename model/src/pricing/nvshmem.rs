//! How NVSHMEM's heap starts: what it keeps for itself, and whether it can grow.

use super::{
    communication::may_have_multicast,
    heap::{Start, get_buffers},
    library_costs::{Cost, Era, LibraryCosts},
    simulate::End,
    sources::Table,
    work_areas::RECENT_FROM,
};
use crate::{
    Bytes, Evidence, Risk, Span,
    clusters::{Network, NodeLinks},
    estimate::Doubt,
    figures::{FixedCost, KnownSize},
    plan::{HeapSetting, Target},
    version::NvshmemVersion,
};

/// What NVSHMEM keeps for each team that it could make, and for each rank of each.
const TEAM: Bytes = Bytes::new(3968 << 10);
const TEAM_RANK: Bytes = Bytes::new(8 << 10);
/// From here on there is room for 128 teams, not 32.
const MANY_TEAMS_FROM: NvshmemVersion = NvshmemVersion(3, 5, 0);
/// This release was measured to start with a heap of several steps. Those after 3.5 may do so too.
const LARGE_FROM: NvshmemVersion = NvshmemVersion(3, 8, 0);
const MAY_BE_LARGE_FROM: NvshmemVersion = NvshmemVersion(3, 6, 0);
/// `NVSHMEM_SYMMETRIC_SIZE` unless it is set.
const DEFAULT_SIZE: Bytes = Bytes::mib(1024);

/// The `NVSHMEM_SYMMETRIC_SIZE` that holds requests of `need` in all, with room to align them.
pub(super) fn size_for(need: Bytes) -> Bytes {
    (need + Bytes::mib(2)).round_up(Bytes::mib(64))
}

/// Adds the risk that a fixed heap is too small.
///
/// # Errors
/// If it is sure to be.
pub(super) fn check_heap(start: &Start, need: Span, target: &Target, risks: &mut Vec<Risk>) -> Result<(), String> {
    let Some(size) = start.fixed else { return Ok(()) };
    let enough = size_for(need.high()).get() >> 20;
    let remedy = format!("Set NVSHMEM_SYMMETRIC_SIZE={enough}M in the job, and `nvshmem_heap = \"{enough}MiB\"` here.");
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
        let (sources, KnownSize { span: measured, evidence }) =
            (self.sources, self.figure(FixedCost::HeapReserve).known_size);
        let said = sources.target.nvshmem.map(|release| release >= MANY_TEAMS_FROM);
        let is_this_nodes = evidence == Evidence::Measured;
        let may_be_recent = self.era != Era::Old && (sources.is_open() || sources.basis.cufft >= RECENT_FROM);
        let may_be_new = !is_this_nodes && may_be_recent;
        let links = sources.node_links();
        let has_multicast = |unless_said| {
            !is_this_nodes
                && may_have_multicast(&sources.card)
                && links.map_or(unless_said, |links| links == NodeLinks::Nvswitch)
        };
        let teams = |is_new, has_multicast| {
            if is_new {
                128
            } else if has_multicast {
                64
            } else {
                32
            }
        };
        let reserve = |measured: Bytes, teams: u64| {
            let teams = teams.max(measured.get() / TEAM.get());
            measured.max(TEAM * teams + TEAM_RANK * teams) + TEAM_RANK * teams * u64::from(ranks.saturating_sub(1))
        };
        let (likely, most) =
            (teams(said == Some(true), has_multicast(false)), teams(said.unwrap_or(may_be_new), has_multicast(true)));
        let is_from = |first, unless_said| sources.target.nvshmem.map_or(unless_said, |release| release >= first);
        let large = sources.tables.iter().filter_map(Table::large_reserve).max().filter(|_| !is_this_nodes);
        let is_large = is_from(LARGE_FROM, may_be_new && sources.nearest.large_reserve().is_some());
        let at_least = |size: Bytes, holds: bool| size.max(large.filter(|_| holds).unwrap_or_default());
        let (likely, most) = (
            reserve(at_least(measured.expected(), is_large), likely),
            reserve(at_least(measured.high(), is_from(MAY_BE_LARGE_FROM, may_be_new)), most),
        );
        let span = Span::new(measured.low(), likely, most);
        let key = if said.is_none() && may_be_new { "nvshmem" } else { "node_links" };
        Cost {
            known_size: KnownSize { span, evidence },
            doubt: (most > likely + Bytes::mib(1)).then(|| Doubt::Key(key.into())),
        }
    }
}
