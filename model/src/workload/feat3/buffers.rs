//! What one FEAT3 rank allocates: every array is one managed allocation.

use super::Settings;
use crate::{
    Bytes, Demand, Span,
    demand::{Allocator, Event, Handle, ItemId, Job, Refusal, Size},
    factors::prime_factors,
    phrases::extents,
    run::Run,
    workload::checks::short_line,
};

/// Multigrid's own vectors on each level.
const LEVEL_VECTORS: u64 = 5;
const JACOBI_VECTORS: u64 = 1;
/// The solution and the right-hand side.
const SYSTEM_VECTORS: u64 = 2;

/// An allowance for a cell's share of the meshes of all levels, with their index sets. It was not measured.
const MESH_CELL: Bytes = Bytes::new(1024);

/// The counts of one rank's mesh on one level. The pattern is a tensor product of 1-D patterns.
#[derive(Clone, Copy)]
pub(super) struct Mesh {
    cells: u64,
    nodes: u64,
    pub nonzeros: u64,
}

impl Mesh {
    pub fn new(settings: &Settings, cells: &[u64]) -> Self {
        let degree = settings.degree();
        let product = |per_cell: u64| cells.iter().map(|cells| per_cell * cells + 1).product();
        Self { cells: cells.iter().product(), nodes: product(degree), nonzeros: product(degree * (degree + 2)) }
    }
}

struct Rank<'a> {
    settings: &'a Settings,
    demand: Demand,
    value: Bytes,
    /// Pressure unknowns in each cell.
    pressures: u64,
}

pub(super) fn job(settings: &Settings, run: &Run) -> Result<Job, Refusal> {
    let (grid, levels) = (settings.grid, settings.levels());
    if grid.iter().any(|cells| cells.trailing_zeros() < levels - 1) {
        let reason = format!(
            "With `levels` at {levels} the mesh is halved {} times, which {} cells do not allow.",
            levels - 1,
            extents(&grid)
        );
        return Err(Refusal::new("levels_not_dividing", reason));
    }
    let parts = partition(&grid, run.gpus)?;
    let local: Vec<_> = grid.iter().zip(&parts).map(|(cells, &parts)| cells.div_ceil(parts)).collect();
    let meshes = meshes(settings, &local);
    let finest = meshes[0];
    if settings.index_bits() == 32 && finest.nonzeros >= 1 << 31 {
        let reason = format!("A rank's matrix has {} nonzeros, and 32-bit indices need under 2^31.", finest.nonzeros);
        return Err(Refusal::new("index_int32_overflow", reason));
    }

    let mut job = Job { risks: Vec::from_iter(short_line(&grid)), ..Job::default() };
    let is_parallel = run.gpus > 1;
    let fullest = coarse_share(&grid, &parts, levels);
    let mut rank = Rank::new(settings, run, Demand::new(parts, local));
    let managed = rank.take_managed(&meshes, is_parallel);
    let mut most = managed;
    if fullest != rank.demand.layout.local {
        most = Rank::new(settings, run, Demand::default()).take_managed(&self::meshes(settings, &fullest), true);
        let formula = format!("If the ranks share out a coarse level's cells, the fullest has {}", extents(&fullest));
        let item = rank.demand.item("imbalance", "Uneven partition", formula);
        let size = Size::Bounded(Span::up_to(most - managed));
        rank.demand.take(item, Allocator::Managed, size, 1);
    }
    rank.take_unpageable(finest, is_parallel);

    if let Some(host) = run.host_memory.as_ref().map(|host| host.size()).filter(|&host| host < managed) {
        let reason =
            format!("It cannot run: a rank's {managed} of managed data starts on the host, which has {host} for it.");
        return Err(Refusal::new("host_memory", reason));
    }
    job.notes.push("FEAT3's data is managed memory, and `fits` means that it stays resident on the card.".into());
    take_host(&mut rank.demand, finest, Span::new(managed, managed, most));
    job.ranks.push(rank.demand);
    Ok(job)
}

/// The managed data starts on the host. The meshes and the matrix's graph stay there.
fn take_host(demand: &mut Demand, finest: Mesh, managed: Span) {
    demand.use_host();
    let item = demand.item("host_managed", "Managed data, at first", String::new());
    demand.take(item, Allocator::Host, Size::Bounded(managed), 1);
    let most = MESH_CELL * finest.cells + Bytes::new(8) * finest.nonzeros;
    let item = demand.item("host_meshes", "Meshes and graphs", String::new());
    demand.take(item, Allocator::Host, Size::Bounded(Span::up_to(most)), 1);
}

/// The mesh on each level of a rank with `local` cells, the finest first.
fn meshes(settings: &Settings, local: &[u64]) -> Vec<Mesh> {
    let level = |coarsened: u32| {
        let cells = [0, 1, 2].map(|axis| local.get(axis).map_or(0, |cells| cells.div_ceil(1 << coarsened)));
        Mesh::new(settings, &cells[..local.len()])
    };
    (0..settings.levels()).map(level).collect()
}

/// The fullest rank's cells, where an axis that its ranks do not divide is cut on the coarsest level
/// that has a cell for each.
fn coarse_share(cells: &[u64], parts: &[u64], levels: u32) -> Vec<u64> {
    let share = |(&cells, &parts): (&u64, &u64)| {
        let coarsened = if cells.is_multiple_of(parts) { 0 } else { (cells / parts).ilog2().min(levels - 1) };
        (cells >> coarsened).div_ceil(parts) << coarsened
    };
    cells.iter().zip(parts).map(share).collect()
}

/// Ranks along each axis: each prime factor cuts the longest axis, one that it divides if there is one.
fn partition(cells: &[u64], ranks: u32) -> Result<Vec<u64>, Refusal> {
    let mut parts = vec![1; cells.len()];
    for factor in prime_factors(ranks.into()) {
        let has_room = (0..cells.len()).filter(|&axis| parts[axis] * factor <= cells[axis]);
        let axis =
            has_room.max_by_key(|&axis| (cells[axis].is_multiple_of(parts[axis] * factor), cells[axis] / parts[axis]));
        let too_few = || Refusal::new("too_few_cells", format!("The mesh cannot be cut into {ranks} boxes of cells."));
        parts[axis.ok_or_else(too_few)?] *= factor;
    }
    Ok(parts)
}

/// An array's length is rounded up to 4 elements.
fn array(element: Bytes, length: u64) -> Bytes {
    (element * length).round_up(element * 4)
}

impl<'a> Rank<'a> {
    fn new(settings: &'a Settings, run: &Run, demand: Demand) -> Self {
        let pressures = if settings.pressure() { settings.grid.len() as u64 + 1 } else { 0 };
        Self { settings, demand, value: run.precision.real(), pressures }
    }

    /// Takes the matrices and vectors, and gives their expected size.
    fn take_managed(&mut self, meshes: &[Mesh], is_parallel: bool) -> Bytes {
        self.take_matrices(meshes);
        self.take_transfers(meshes);
        self.take_vectors(meshes, is_parallel);
        let sizes = self.demand.events.iter().map(|event| match event {
            Event::Take { size: Size::Exact(size), count, .. } => *size * *count,
            Event::Take { size: Size::Unset { span, .. }, count, .. } => span.expected() * *count,
            _ => Bytes::ZERO,
        });
        sizes.sum()
    }

    fn take(&mut self, item: ItemId, size: Bytes, count: u64) {
        if size > Bytes::ZERO && count > 0 {
            self.demand.take(item, Allocator::Managed, size, count);
        }
    }

    /// `count` matrices in CSR or BCSR with `block` values in each entry, on one layout.
    fn take_csr(&mut self, item: ItemId, rows: u64, entries: u64, block: u64, count: u64) {
        let index = self.settings.index();
        self.take(item, array(self.value, entries.saturating_mul(block)), count);
        self.take(item, array(index, entries), 1);
        self.take(item, array(index, rows + 1), 1);
    }

    fn take_matrices(&mut self, meshes: &[Mesh]) {
        let (components, Mesh { nodes, nonzeros, .. }) = (self.settings.components(), meshes[0]);
        let formula = format!(
            "{nodes} rows and {nonzeros} entries of {components} × {components} values on the finest of {} levels",
            meshes.len()
        );
        let item = self.demand.item("matrices", "Matrices", formula);
        for mesh in meshes {
            self.take_csr(item, mesh.nodes, mesh.nonzeros, components.pow(2), 1 + self.settings.extra_matrices());
            if self.pressures > 0 {
                let entries = mesh.cells * self.pressures * 3u64.pow(self.settings.grid.len() as u32);
                self.take_csr(item, mesh.nodes, entries, components, 1);
                self.take_csr(item, mesh.cells * self.pressures, entries, components, 1);
            }
        }
    }

    /// Transfers act on each component alike, so they are scalar even for a blocked system.
    fn take_transfers(&mut self, meshes: &[Mesh]) {
        let formula =
            "A prolongation and its transpose between levels, each with the coarser matrix's number of entries";
        let item = self.demand.item("transfers", "Transfers", formula);
        let downward = 1 + usize::from(self.settings.truncation());
        for (fine, coarse) in meshes.iter().zip(&meshes[1..]) {
            let pressures = self.pressures;
            // A fine cell's pressure depends on its parent's alone.
            let pressure = (pressures > 0)
                .then(|| (fine.cells * pressures, coarse.cells * pressures, fine.cells * pressures.pow(2)));
            for (fine, coarse, entries) in [(fine.nodes, coarse.nodes, coarse.nonzeros)].into_iter().chain(pressure) {
                self.take_csr(item, fine, entries, 1, 1);
                (0..downward).for_each(|_| self.take_csr(item, coarse, entries, 1, 1));
            }
        }
    }

    /// A vector's arrays: the unknowns at the nodes, and the pressure.
    fn vector(&self, mesh: Mesh) -> [Bytes; 2] {
        [
            array(self.value, mesh.nodes.saturating_mul(self.settings.components())),
            array(self.value, mesh.cells * self.pressures),
        ]
    }

    fn take_vectors(&mut self, meshes: &[Mesh], is_parallel: bool) {
        let settings = self.settings;
        let smoother = settings.smoother().vectors().0;
        let each_level =
            JACOBI_VECTORS + u64::from(is_parallel) + if meshes.len() > 1 { LEVEL_VECTORS + smoother } else { 0 };
        let (fixed, growing) = settings.solver().vectors();
        let krylov = growing * settings.krylov_dim.unwrap_or(0);
        let finest = SYSTEM_VECTORS + fixed + krylov + settings.extra_vectors();
        let is_unset = growing > 0 && settings.krylov_dim.is_none();
        let more = if is_unset { ", beside the Krylov space" } else { "" };
        let item = self.demand.item(
            "vectors",
            "Vectors",
            format!("{each_level} on each level and {finest} more on the finest{more}"),
        );
        for (level, &mesh) in meshes.iter().enumerate() {
            let count = each_level + if level == 0 { finest } else { 0 };
            self.vector(mesh).into_iter().for_each(|size| self.take(item, size, count));
        }
        if is_unset {
            // Each vector is an allocation of its own, and is rounded as such.
            let [least, usual, most] = settings.solver().usual_dimensions();
            for size in self.vector(meshes[0]).into_iter().filter(|&size| size > Bytes::ZERO) {
                self.take(item, size, growing * least);
                for (expected, dimensions) in [(size, usual - least), (Bytes::ZERO, most - usual)] {
                    let size = Size::Unset { key: "krylov_dim".into(), span: Span::new(Bytes::ZERO, expected, size) };
                    self.demand.take(item, Allocator::Managed, size, growing * dimensions);
                }
            }
        }
    }

    /// What cannot be paged out.
    fn take_unpageable(&mut self, finest: Mesh, is_parallel: bool) {
        let vector = self.vector(finest)[0];
        let Self { settings, demand, value, .. } = self;
        let formula =
            "It only grows, to its largest request: cuSPARSE's buffer, or one vector for a triple dot product";
        let item = demand.item("workspace", "Workspace", formula);
        demand.take(item, Allocator::Plain, Size::Bounded(Span::new(Bytes::ZERO, vector, vector)), 1);
        let item =
            demand.item("kernels", "Kernels", "Not measured: the code of FEAT3's, cuBLAS's and cuSPARSE's kernels");
        demand.take(item, Allocator::Plain, Size::Bounded(Span::mib(0, 32, 256)), 1);
        demand.open(Handle::Cublas);
        demand.open(Handle::Cusparse);
        if settings.debug_assembly() && settings.grid.len() > 1 {
            demand.open(Handle::Stack((*value * if settings.grid.len() == 2 { 1012 } else { 8096 }).into()));
        }
        if is_parallel {
            let Demand { layout, .. } = &*demand;
            let cut = layout.local.iter().zip(&layout.process_grid).filter(|(_, parts)| **parts > 1);
            let nodes: u64 = cut.map(|(cells, _)| 2 * finest.nodes / (settings.degree() * cells + 1)).sum();
            let size = (settings.index() + *value * settings.components() * 2) * nodes;
            let item = demand.item(
                "interfaces",
                "Interfaces",
                "An index and two buffers for each node shared with another rank",
            );
            demand.take(item, Allocator::Plain, Size::Bounded(Span::new(Bytes::ZERO, size, size * 3)), 1);
            demand.open(Handle::Mpi);
        }
    }
}
