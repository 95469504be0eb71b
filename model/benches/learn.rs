//! Times learning from ten recordings of 10,000 events: `cargo bench -p gridroom-model --bench learn`.

use std::{collections::VecDeque, fmt::Write, time::Instant};

use gridroom_model::{InputError, learn::learn, recording::Recording};

const EVENTS: u64 = 10_000;

/// Arrays of 300 sizes, of which a tenth have no formula. No step repeats another, and each grid has some of its own.
fn recording([nx, ny, nz]: [u64; 3], has_sites: bool) -> String {
    let mut text = format!("{{\"recording\":1,\"grid\":[{nx},{ny},{nz}],\"ranks\":1}}\n");
    let (mut rng, mut live) = (fastrand::Rng::with_seed(1), VecDeque::new());
    for id in 0..EVENTS / 2 + 100 {
        let kind = rng.u64(0..300);
        let halo = kind % 5 * 2;
        let bytes = match kind % 10 {
            0 => nx * ny * nz + (nx * ny * kind) % 9973,
            1..4 => (kind + 1) * ny * (nz + halo),
            _ => (kind / 10 + 1) * (nx + halo) * (ny + halo) * (nz + halo).next_multiple_of(16),
        };
        if id % 500 != nx {
            let site = if has_sites { format!(",\"site\":\"{kind}\"") } else { String::new() };
            let _ = writeln!(text, "{{\"rank\":0,\"op\":\"take\",\"id\":{id},\"bytes\":{bytes}{site}}}");
        }
        live.push_back(id);
        if let Some(id) = live.pop_front_if(|_| id > 150).filter(|id| id % 500 != nx) {
            let _ = writeln!(text, "{{\"rank\":0,\"op\":\"free\",\"id\":{id}}}");
        }
    }
    text + "{\"op\":\"end\",\"status\":0}\n"
}

fn main() -> Result<(), InputError> {
    for has_sites in [true, false] {
        let texts = (0..10).map(|run| recording([50 + 17 * run, 64 + run * 37 % 90, 49 + run * 53 % 110], has_sites));
        let (texts, start) = (Vec::from_iter(texts), Instant::now());
        let recordings = texts.iter().map(|text| Ok((String::new(), Recording::read(text)?)));
        let learned = learn(&recordings.collect::<Result<Vec<_>, InputError>>()?)?;
        println!("{} call sites: {:.2} s", if has_sites { "With" } else { "Without" }, start.elapsed().as_secs_f64());
        println!("{}", learned.lines().join("\n"));
    }
    Ok(())
}
