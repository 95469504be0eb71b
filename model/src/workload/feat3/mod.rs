//! FEAT3, a finite-element toolbox, on structured meshes. Its data is managed memory.

mod buffers;

use serde::{Deserialize, Serialize};

use super::{
    Assumed, Change, Place, Rules,
    checks::{check_axes, check_precision},
};
use crate::{
    Bytes, Grid, InputError, Precision,
    demand::{Job, Refusal},
    keys::{ValueKind, keys, words},
    limits,
    run::Run,
};

pub(super) const LABEL: &str = "FEAT3";

pub(super) const EXAMPLE: &str = include_str!("../../../examples/feat3-poisson.toml");

keys! {
    /// The keys of a `feat3` plan.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct Settings {
        /// The finest mesh, over all ranks. One to three axes.
        #[key("Cells")]
        grid: Grid,
        /// Linear or quadratic Lagrange elements.
        #[key("Element", default = FiniteElement::Q1)]
        element: Option<FiniteElement>,
        /// More than 1 makes blocked matrices and vectors.
        #[key("Components", unset = "1, or with pressure one for each axis")]
        components: Option<u64>,
        /// A discontinuous P1 pressure beside a q2 velocity, with both coupling matrices.
        #[key("With pressure", default = false)]
        pressure: Option<bool>,
        /// 1 is no multigrid.
        #[key("Multigrid levels", unset = "the mesh is halved as far as it goes, to two cells")]
        levels: Option<u32>,
        /// The outer solver.
        #[key("Solver", default = LinearSolver::Pcg)]
        solver: Option<LinearSolver>,
        /// The m, l or s of GMRES, FGMRES, BiCGStab(l) and IDR, or RGCR's stored directions.
        #[key("Krylov dimension", unset = "a range")]
        krylov_dim: Option<u64>,
        /// On each level, around a Jacobi preconditioner.
        #[key("Smoother", kind = ValueKind::Choice(SMOOTHERS), default = LinearSolver::Richardson)]
        smoother: Option<LinearSolver>,
        /// 32 with FEAT_INDEX_U32.
        #[key("Index width", default = 64)]
        index_bits: Option<u8>,
        /// On each level, sharing the system matrix's layout, such as a mass matrix.
        #[key("Other matrices", default = 0)]
        extra_matrices: Option<u64>,
        /// On the finest level, beside the solution and the right-hand side.
        #[key("Other vectors", default = 0)]
        extra_vectors: Option<u64>,
        /// A third transfer matrix between levels.
        #[key("Truncation matrices", default = false)]
        truncation: Option<bool>,
        /// The voxel assemblers then raise the thread stack, by up to 16 GiB.
        #[key("Debug build with GPU assembly", default = false)]
        debug_assembly: Option<bool>,
    }
}

words! {
    enum FiniteElement {
        Q1 = "q1",
        Q2 = "q2",
    }
}

words! {
    enum LinearSolver {
        Richardson = "richardson",
        Chebyshev = "chebyshev",
        Pcg = "pcg",
        SteepestDescent = "steepest_descent",
        Pmr = "pmr",
        Pcr = "pcr",
        GroppPcg = "gropp_pcg",
        PipelinedPcg = "pipelined_pcg",
        Bicgstab = "bicgstab",
        Rbicgstab = "rbicgstab",
        BicgstabL = "bicgstab_l",
        Gmres = "gmres",
        Fgmres = "fgmres",
        Idr = "idr",
        Rgcr = "rgcr",
    }
}

/// The solvers that have no Krylov dimension.
const SMOOTHERS: &[&str] = &[
    LinearSolver::Richardson.name(),
    LinearSolver::Chebyshev.name(),
    LinearSolver::Pcg.name(),
    LinearSolver::SteepestDescent.name(),
    LinearSolver::Pmr.name(),
    LinearSolver::Pcr.name(),
    LinearSolver::GroppPcg.name(),
    LinearSolver::PipelinedPcg.name(),
    LinearSolver::Bicgstab.name(),
    LinearSolver::Rbicgstab.name(),
];

impl LinearSolver {
    /// Its work vectors: so many, and so many more for each Krylov dimension.
    fn vectors(self) -> (u64, u64) {
        match self {
            Self::Richardson | Self::Chebyshev => (2, 0),
            Self::Pcg | Self::SteepestDescent => (3, 0),
            Self::Pmr => (4, 0),
            Self::Pcr => (5, 0),
            Self::GroppPcg => (6, 0),
            Self::Bicgstab => (7, 0),
            Self::Rbicgstab => (8, 0),
            Self::PipelinedPcg => (9, 0),
            Self::BicgstabL => (5, 2),
            Self::Gmres => (2, 1),
            Self::Fgmres => (1, 2),
            Self::Idr => (5, 3),
            Self::Rgcr => (3, 2),
        }
    }

    /// The Krylov dimensions that a plan which names none is taken to lie among: least, likely, most.
    fn usual_dimensions(self) -> [u64; 3] {
        match self {
            Self::BicgstabL | Self::Idr => [1, 4, 8],
            _ => [4, 16, 64],
        }
    }
}

impl Settings {
    /// The element's polynomial degree.
    fn degree(&self) -> u64 {
        if self.element() == FiniteElement::Q2 { 2 } else { 1 }
    }

    fn components(&self) -> u64 {
        self.components.unwrap_or(if self.pressure() { self.grid.len() as u64 } else { 1 })
    }

    /// Unless set, the mesh is halved for as long as it can be and keeps two cells on each axis.
    fn levels(&self) -> u32 {
        let halvings = |cells: &u64| cells.trailing_zeros().min(cells.ilog2().saturating_sub(1));
        self.levels.unwrap_or_else(|| 1 + self.grid.iter().map(halvings).min().unwrap_or(0))
    }

    fn index(&self) -> Bytes {
        Bytes::new((self.index_bits() / 8).into())
    }
}

impl Rules for Settings {
    fn check(&self, run: &Run) -> Result<(), InputError> {
        check_axes(&self.grid, 1..=3, LABEL)?;
        check_precision(run, Precision::Half, LABEL)?;
        for (key, outcome) in [
            ("components", limits::COMPONENTS.check_positive(self.components())),
            ("krylov_dim", limits::COMPONENTS.check_positive(self.krylov_dim.unwrap_or(1))),
            ("extra_matrices", limits::BUFFERS.check(self.extra_matrices())),
            ("extra_vectors", limits::BUFFERS.check(self.extra_vectors())),
        ] {
            outcome.map_err(|error| error.at_key(key))?;
        }
        let (key, message) = if self.levels == Some(0) {
            ("levels", "there is at least 1 level")
        } else if !matches!(self.index_bits(), 32 | 64) {
            ("index_bits", "indices have 32 or 64 bits")
        } else if self.smoother().vectors().1 > 0 {
            ("smoother", "a smoother has no Krylov dimension here")
        } else if self.pressure() && (self.degree() != 2 || self.components() != self.grid.len() as u64) {
            ("pressure", "it goes with a `q2` velocity that has a component for each axis")
        } else {
            return Ok(());
        };
        Err(InputError::new(message).at_key(key))
    }

    fn job(&self, run: &Run) -> Result<Job, Refusal> {
        buffers::job(self, run)
    }

    fn assumed(&self, _run: &Run) -> Vec<Assumed> {
        let is_growing = self.solver().vectors().1 > 0;
        let [.., most_dimensions] = self.solver().usual_dimensions();
        let assumed = [
            Assumed::when(self.index_bits.is_none(), "index_bits", self.index_bits(), &[]),
            Assumed::when(
                self.debug_assembly.is_none() && self.grid.len() > 1,
                "debug_assembly",
                self.debug_assembly(),
                &["true"],
            ),
            Assumed::when(
                self.components.is_none() && self.pressure != Some(true),
                "components",
                self.components(),
                &["3"],
            ),
            Assumed::when(self.element.is_none(), "element", self.element(), &["q2"]),
            Assumed::when(self.solver.is_none(), "solver", self.solver(), &["rgcr"]),
            Assumed::when(
                self.smoother.is_none() && self.levels() > 1,
                "smoother",
                self.smoother(),
                &["pipelined_pcg"],
            ),
            Assumed::when(self.truncation.is_none() && self.levels() > 1, "truncation", self.truncation(), &["true"]),
            Assumed::when(self.krylov_dim.is_none() && is_growing, "krylov_dim", most_dimensions, &["256"]),
        ];
        assumed.into_iter().flatten().collect()
    }

    fn grid(&self) -> Grid {
        self.grid
    }

    fn set_grid(&mut self, grid: Grid) {
        self.grid = grid;
    }

    fn most_ranks(&self) -> u32 {
        self.grid.points().try_into().unwrap_or(u32::MAX)
    }

    fn least_bytes(&self, run: &Run) -> Bytes {
        (run.precision.real() * self.components().pow(2) + self.index()) * buffers::Mesh::new(self, &self.grid).nonzeros
    }

    fn has_host_memory_per_rank(&self) -> bool {
        true
    }

    fn changes(&self, _run: &Run) -> Vec<Change> {
        let (fixed, growing) = self.solver().vectors();
        let changes = [
            (
                self.index_bits() != 32,
                "Use 32-bit indices",
                "A rebuild, and under 2^31 nonzeros on each rank.",
                "index_bits",
                "32",
            ),
            (growing > 0, "Solve with BiCGStab", "It may converge less smoothly.", "solver", "bicgstab"),
            (
                fixed > 3 || growing > 0,
                "Solve with PCG",
                "Only for symmetric positive definite systems.",
                "solver",
                "pcg",
            ),
            (self.debug_assembly(), "Use a release build", "No debug checks.", "debug_assembly", "false"),
        ];
        let changes = changes.into_iter().filter(|change| change.0);
        let most_levels = 1 + self.grid.iter().map(|cells| cells.trailing_zeros()).min().unwrap_or(0);
        let fewer_levels = (self.levels() > most_levels).then(|| {
            let title = format!("Use {}", crate::phrases::counted(most_levels.into(), "level"));
            Change::new(title, "A larger coarse mesh, which takes longer to solve.", "levels", &most_levels.to_string())
        });
        changes.map(|(_, title, cost, key, value)| Change::new(title, cost, key, value)).chain(fewer_levels).collect()
    }

    fn place(&self, key: &str, _run: &Run) -> Place {
        Place::Build(match key {
            "index_bits" if self.index_bits() == 32 => "FEAT_INDEX_U32".into(),
            "index_bits" => "without FEAT_INDEX_U32".into(),
            "debug_assembly" if self.debug_assembly() => "DEBUG".into(),
            "debug_assembly" => "without DEBUG".into(),
            _ => return Place::Source,
        })
    }
}
