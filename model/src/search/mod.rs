//! Fewest GPUs, largest grid and advice, for every workload.
