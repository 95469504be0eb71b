//! What NCCL and a CUDA-aware MPI take, from their sources and what is known of the node.
//! docs/accuracy.md gives the formulas and the published figures that they cover.

use super::{library_costs::Cost, sources::Sources};
use crate::{
    Bytes, Span,
    cards::{Card, Nvlink},
    clusters::{Network, NodeLinks},
    estimate::Doubt,
    figures::FixedCost,
    version::ComputeCapability,
};

/// Each channel to a peer that is reached directly: 2 MiB to send and 10 to receive.
const CHANNEL: Bytes = Bytes::mib(12);
/// The pools that all network peers share, one for each direction.
const NETWORK_POOLS: Bytes = Bytes::mib(128);
/// What Blackwell's larger pools add, even on one rank.
const BLACKWELL_POOLS: Bytes = Bytes::mib(384);
/// The node sizes that are allowed for where the plan gives none.
const LARGEST_NODE: u32 = 16;
const RACK: u32 = 72;
/// What UCX's staging pool grows by.
const STAGING: Bytes = Bytes::mib(512);
/// The most communicators that NVSHMEM opens, and the most that one was measured to take.
const TEAMS: u64 = 6;
const TEAM: Bytes = Bytes::mib(512);
/// Half of them join nodes. A node of four cards has adapters for at most 16 channels, not 32.
const NETWORK_TEAM: Bytes = Bytes::mib(256);

/// One way that a job's cards may be joined.
#[derive(Clone, Copy)]
struct Topology {
    gpus: u32,
    links: NodeLinks,
}

impl Topology {
    /// What an all-to-all among `ranks` adds to a communicator.
    fn buffers(self, card: &Card, ranks: u32) -> Span {
        let is_switched = self.links == NodeLinks::Nvswitch;
        let reach = if is_switched && matches!(card.nvlink, Nvlink::Rack(_)) { RACK.max(self.gpus) } else { self.gpus };
        let near = ranks.min(reach);
        let links = match card.nvlink {
            _ if self.links == NodeLinks::Pcie => 0,
            Nvlink::Pair(links) if near <= 2 => links,
            Nvlink::Node(links) | Nvlink::Rack(links) if is_switched => links,
            Nvlink::Node(links) | Nvlink::Rack(links) => links.div_ceil(self.gpus.max(2) - 1),
            Nvlink::None | Nvlink::Pair(_) => 0,
        };
        // The worst-connected rank decides for all. One across a network scores 2, or more with fast adapters.
        let local = (2 * links).max(2).next_power_of_two();
        let [likely, most, pools] = match ranks > reach {
            true => [2, local.min(8), 1],
            false => [local.min(32), local.min(if is_blackwell(card) && reach < RACK { 64 } else { 32 }), 0],
        };
        let with = |channels: u32| CHANNEL * u64::from(channels) * u64::from(near - 1) + NETWORK_POOLS * pools.into();
        // NVLink SHARP waits for a collective that uses it.
        let has_multicast = is_switched && links > 0 && may_have_multicast(card);
        let multicast =
            Bytes::mib(2) * if has_multicast { near.into() } else { 0 } * if is_blackwell(card) { 32 } else { 16 };
        Span::new(Bytes::ZERO, with(likely), with(most) + multicast)
    }
}

impl Sources<'_> {
    /// How the plan, or else its cluster, says that a node's cards are joined.
    pub(super) fn node_links(&self) -> Option<NodeLinks> {
        let cluster = self.target.known_cluster().filter(|cluster| cluster.has_card(&self.card.id));
        self.target
            .node_links
            .or(cluster.and_then(|cluster| cluster.node_links))
            .or((self.card.nvlink == Nvlink::None).then_some(NodeLinks::Pcie))
    }

    /// A code's own communicator over `ranks`.
    pub(super) fn nccl_communicator(&self, ranks: u32) -> Cost {
        let (card, ranks) = (&self.card, ranks.max(1));
        let (size, links) = (self.target.node_size(), self.node_links());
        let gpus = size.unwrap_or(if ranks == 8 { 8 } else { 4 });
        let is_switched = gpus > 4 || matches!(card.nvlink, Nvlink::Rack(_));
        let usual = Topology {
            gpus,
            links: links.unwrap_or(if is_switched { NodeLinks::Nvswitch } else { NodeLinks::Nvlink }),
        };
        let likeliest = usual.buffers(card, ranks);
        let over = |sizes: std::ops::RangeInclusive<u32>, links: Option<NodeLinks>| {
            // PCIe never needs more than NVLink does.
            let kinds = links.map_or([NodeLinks::Nvlink, NodeLinks::Nvswitch], |links| [links; 2]);
            let topologies = sizes.flat_map(|gpus| kinds.map(|links| Topology { gpus, links }));
            topologies.fold(likeliest, |span, topology| span.covering(topology.buffers(card, ranks)))
        };
        let on_usual_size = over(gpus..=gpus, links);
        let buffers =
            if size.is_some() { on_usual_size } else { on_usual_size.covering(over(1..=LARGEST_NODE, links)) };
        let key = [
            ("node_links", on_usual_size.high() - likeliest.high()),
            ("gpus_per_node", buffers.high() - on_usual_size.high()),
        ];
        let key = key.into_iter().filter(|(_, gain)| *gain >= Bytes::mib(64)).max_by_key(|(_, gain)| *gain);
        let base = Span::new(Bytes::mib(256), Bytes::mib(480), Bytes::mib(1280) + blackwell_pools(card));
        Cost::bounded(base + buffers, key.map(|(key, _)| Doubt::Key(key.into())))
    }

    /// A CUDA-aware MPI. UCX stages a transfer that cannot go directly, and its pool has no cap.
    pub(super) fn mpi(&self) -> Cost {
        let is_one_node = self.target.node_size().is_some_and(|size| self.cards <= size);
        let steps = if is_one_node || self.target.network() == Some(Network::Slingshot) { 1 } else { 2 };
        Cost::bounded(Span::new(Bytes::ZERO, Bytes::mib(16), STAGING * steps + Bytes::mib(32)), None)
    }

    /// What NVSHMEM's communicators take together, if `figure` is about them. They make no all-to-all.
    pub(super) fn published_nvshmem_nccl(&self, figure: FixedCost) -> Option<Span> {
        let expected = match figure {
            FixedCost::NcclAlone => 2380,
            FixedCost::NcclPair => 890,
            FixedCost::NcclMany => 1536,
            _ => return None,
        };
        let crosses_network = self.target.node_size().is_some_and(|size| size <= 4 && self.cards > size)
            && !matches!(self.card.nvlink, Nvlink::Rack(_));
        let across = if crosses_network { NETWORK_TEAM } else { TEAM };
        let most = (TEAM + across) * (TEAMS / 2) + blackwell_pools(&self.card) * TEAMS;
        Some(Span::new(Bytes::mib(256), Bytes::mib(expected), most))
    }
}

/// Hopper brought it, and it works only through a switch.
pub(super) fn may_have_multicast(card: &Card) -> bool {
    matches!(card.nvlink, Nvlink::Node(_) | Nvlink::Rack(_))
        && card.capability().is_none_or(|capability| capability >= ComputeCapability(9, 0))
}

fn is_blackwell(card: &Card) -> bool {
    card.capability().is_some_and(|capability| capability >= ComputeCapability(10, 0))
}

fn blackwell_pools(card: &Card) -> Bytes {
    if is_blackwell(card) { BLACKWELL_POOLS } else { Bytes::ZERO }
}
