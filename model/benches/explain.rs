//! Times logs of 1 GB, and checks that memory stays flat: `cargo bench -p gridroom-model --bench explain`.

use std::{error::Error, fs, time::Instant};

use gridroom_model::explain::{Cause, LogReader};

const SIZE: usize = 1_000_000_000;
const STEP: &str = " 12: step 104 out of 20000, t = 1.0400e-02, L2 error = 3.1e-07, memory 71.2 GiB";
const BAR: &str = "\x1b[32m 45%\x1b[0m|████████▌          | 9000/20000 [01:02<01:16, 144.1it/s]\r";
const WARNING: &str = "Allocator (GPU_0_bfc) ran out of memory trying to allocate 2GiB: this is not a failure\n";
const END: &str = "Out of memory allocating 1,024 bytes (allocated so far: 512 bytes).";

/// The most memory that this process has held, in KiB.
fn peak() -> Result<u64, Box<dyn Error>> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let start = peak()?;
    let logs =
        [("Lines", &*format!("{STEP}\n")), ("No line ends", STEP), ("Progress bars", BAR), ("Only warnings", WARNING)];
    for (name, text) in logs {
        let (piece, mut reader, began) = (text.repeat((1 << 16) / text.len()), LogReader::default(), Instant::now());
        (0..SIZE.div_ceil(piece.len())).for_each(|_| reader.feed(piece.as_bytes()));
        reader.feed(END.as_bytes());
        assert_eq!(reader.finish()?.cause, Cause::GpuMemory);
        // The kernel counts pages loosely, so its peak can fall a little.
        let grown = peak()?.saturating_sub(start);
        println!("{name:16}{:6.1} s, peak memory +{grown} KiB", began.elapsed().as_secs_f64());
        assert!(grown < 2048, "memory grew with the log");
    }
    Ok(())
}
