//! What `gridroom record` tells the library, through the environment. Both compile this file.

use std::env;

/// The folder for the logs. Without it the library only passes calls on.
pub const FOLDER: &str = "GRIDROOM_RECORD_FOLDER";
/// Set in a dry run.
pub const DRY: &str = "GRIDROOM_RECORD_DRY";
/// In a confined run, a folder that only a process outside the confinement can write to.
pub const FENCE: &str = "GRIDROOM_RECORD_FENCE";

/// How a log's name ends.
pub const LOG: &str = ".log";
/// `RANK-SIZE` and this ending name an empty file, which says that the library reached that rank.
pub const PRESENT: &str = ".present";

/// A framework, and the variable and value that turn its pool off. CuPy has none, so `sitecustomize.py` sets one.
pub const POOL_SWITCHES: [(&str, &str, &str); 3] = [
    ("torch", "PYTORCH_NO_CUDA_MEMORY_CACHING", "1"),
    ("jax", "XLA_PYTHON_CLIENT_ALLOCATOR", "platform"),
    ("cupy", "GRIDROOM_RECORD_CUPY_POOL", "off"),
];

/// Where launchers put a rank and the number of ranks. Those that run inside others come first.
pub const RANK_VARIABLES: [(&str, &str); 6] = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// Launchers that give only the rank.
const LONE_RANK_VARIABLES: [&str; 3] = ["PALS_RANKID", "ALPS_APP_PE", "PMIX_RANK"];

/// This process's rank and the fewest ranks that there can be, if a launcher started it.
pub fn rank_and_size() -> Option<(u32, u32)> {
    let number = |name: &str| env::var(name).ok()?.parse::<u32>().ok();
    let both = RANK_VARIABLES.iter().find_map(|(rank, size)| Some((number(rank)?, number(size)?)));
    both.or_else(|| LONE_RANK_VARIABLES.into_iter().find_map(number).map(|rank| (rank, rank.saturating_add(1))))
}
