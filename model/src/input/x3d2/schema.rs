//! The groups and keys of x3d2's input file.

use FortranType::{Integer, Logical, Real, Text};

/// A key's Fortran type.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FortranType {
    Integer,
    Real,
    Logical,
    /// Longer values are cut to this length.
    Text(usize),
}

/// Keys of one type and number of elements, separated by spaces.
type Row = (FortranType, usize, &'static str);

pub(super) struct Schema {
    pub name: &'static str,
    rows: &'static [Row],
    /// Whether the solver stops on a fault in this group, rather than warn and drop its later keys.
    pub is_strict: bool,
    /// The flow cases that read it, if not all. The first cannot do without it.
    pub cases: &'static [&'static str],
}

impl Schema {
    /// Each key with its type and number of elements.
    pub fn keys(&self) -> impl Iterator<Item = (&'static str, FortranType, usize)> + use<> {
        self.rows.iter().flat_map(|&(kind, length, names)| names.split(' ').map(move |name| (name, kind, length)))
    }
}

const PATH: FortranType = Text(256);

const fn group(name: &'static str, rows: &'static [Row]) -> Schema {
    Schema { name, rows, is_strict: true, cases: &[] }
}

pub(super) const DOMAIN: &str = "domain_settings";
pub(super) const SOLVER: &str = "solver_params";

/// The domain comes first, since it names the flow case.
pub(super) const GROUPS: &[Schema] = &[
    group(
        DOMAIN,
        &[
            (Text(20), 1, "flow_case_name"),
            (Real, 3, "L_global beta"),
            (Integer, 3, "dims_global nproc_dir"),
            (Text(20), 2, "BC_x BC_y BC_z"),
            (Text(20), 3, "stretching"),
        ],
    ),
    group(
        SOLVER,
        &[
            (Text(3), 1, "time_intg poisson_solver_type"),
            (Integer, 1, "n_species n_iters n_output"),
            (Logical, 1, "ibm_on lowmem_fft lowmem_transeq spatial_filter"),
            (Real, 1, "Re dt filter_alpha c_nu nu0_nu"),
            (Real, 99, "pr_species"),
            (Text(30), 1, "der1st_scheme der2nd_scheme stagder_scheme interpl_scheme"),
            (PATH, 1, "ibm_file"),
        ],
    ),
    group(
        "les_params",
        &[(Text(20), 1, "model"), (Real, 1, "smagorinsky_constant wall_damping_n"), (Logical, 1, "wall_damping")],
    ),
    Schema {
        is_strict: false,
        ..group(
            "checkpoint_params",
            &[
                (Integer, 1, "checkpoint_freq snapshot_freq"),
                (Integer, 3, "output_stride"),
                (Logical, 1, "snapshot_sp keep_checkpoint restart_from_checkpoint"),
                (Text(32), 10, "output_fields"),
                (PATH, 1, "checkpoint_prefix snapshot_prefix restart_file"),
            ],
        )
    },
    Schema {
        is_strict: false,
        ..group("stats_params", &[(Integer, 1, "initstat istatfreq istatout"), (PATH, 1, "stats_prefix")])
    },
    Schema {
        cases: &["channel"],
        ..group(
            "channel_nml",
            &[
                (Real, 3, "init_noise inlet_noise"),
                (Logical, 1, "rotation"),
                (Real, 1, "omega_rot"),
                (Integer, 1, "n_rotate"),
            ],
        )
    },
    Schema { cases: &["cylinder"], ..group("cylinder_nml", &[(Real, 3, "init_noise inlet_noise")]) },
    Schema {
        cases: &["abl"],
        ..group(
            "abl_nml",
            &[
                (Real, 1, "z0 u_star delta kappa dsampling coriolis_freq u_bulk"),
                (Real, 3, "u_geo init_noise"),
                (Integer, 1, "seed profile_start_iter"),
                (Logical, 1, "pressure_gradient coriolis mass_conserve damping shifted_periodic"),
                (PATH, 1, "profile_file"),
            ],
        )
    },
    Schema {
        cases: &["wind_turbine", "abl"],
        ..group(
            "wind_turbine_nml",
            &[
                (Integer, 1, "iturbine iturboutput"),
                (Real, 3, "init_noise inlet_noise"),
                (Real, 1, "bc_start_u bc_start_v bc_start_w rho_air T_relax eps_factor"),
                (PATH, 1, "adm_coords"),
                (PATH, 1024, "alm_turbines"),
            ],
        )
    },
    group(
        "inflow_nml",
        &[
            (Logical, 1, "write_planes read_planes"),
            (Integer, 1, "plane_x_index ntimesteps sample_every start_iter ninflows"),
            (PATH, 1, "inflow_prefix inflow_read_prefix"),
        ],
    ),
];

/// Names in older releases, and today's.
pub(super) const RENAMED: &[(&str, &str)] = &[
    ("domain_params", DOMAIN),
    ("flow_case", "flow_case_name"),
    ("snapshot_single_precision", "snapshot_sp"),
    ("lowmem", "lowmem_transeq"),
];

/// Keys that a plan has under the same name and with the same single value.
pub(super) const PLAIN_KEYS: &[&str] = &[
    "flow_case_name",
    "time_intg",
    "poisson_solver_type",
    "model",
    "n_species",
    "ibm_on",
    "lowmem_fft",
    "lowmem_transeq",
    "checkpoint_freq",
    "snapshot_freq",
    "snapshot_sp",
    "initstat",
    "iturbine",
];

/// The plan keys for the elements of `stretching`.
pub(super) const STRETCHING_KEYS: [&str; 3] = ["stretching_x", "stretching", "stretching_z"];
pub(super) const BOUNDARY_KEYS: [&str; 3] = ["BC_x", "BC_y", "BC_z"];
