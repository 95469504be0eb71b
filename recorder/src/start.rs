//! What happens in every process before its `main`, whether or not it will use a GPU.

use std::{env, fs::File, io::Write, path::PathBuf};

use crate::{foreign, orders};

pub extern "C" fn start() {
    foreign::keep_forks_from_walks();
    if let Some(fence) = env::var_os(orders::FENCE).map(PathBuf::from)
        && File::create(fence.join("crossed")).is_ok()
    {
        // A daemon started this process, as Slurm's does for srun, and so it has inherited no confinement.
        let _ = std::io::stderr().write_all(b"gridroom: stopped a process that was started outside the confinement\n");
        foreign::exit_at_once(125);
    }
    if let (Some(folder), Some((rank, size))) = (env::var_os(orders::FOLDER), orders::rank_and_size()) {
        let _ = File::create(PathBuf::from(folder).join(format!("{rank}-{size}{}", orders::PRESENT)));
    }
}
