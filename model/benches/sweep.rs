//! Times 10,000 plain rows of a sweep for every workload, on one thread: `cargo bench -p gridroom-model --bench sweep`.

use std::time::Instant;

use gridroom_model::{
    Catalog, InputError, Loaded, Verdict,
    sweep::{Axis, Sweep},
    workload::Workload,
};

fn main() -> Result<(), InputError> {
    println!(
        "Each code's starter plan on 25 grids, 5 GPU counts, 4 clusters and 20 margins, as JSON. The goal is 1 s."
    );
    println!("{:14}    rows  priced  seconds", "");
    for (name, _) in Workload::offered() {
        let loaded = Loaded::read(name, Workload::starter(name)?.as_bytes(), Catalog::bundled())?;
        let grid = loaded.plan.workload.rules().grid();
        let longer = |more: u64| {
            let lengths =
                (1..).zip(grid.iter()).map(|(axis, length)| length + u64::from(axis == grid.len()) * 32 * more);
            Vec::from_iter(lengths.map(|length| length.to_string())).join("x")
        };
        let grids = Axis { key: "grid".into(), values: (0..25).map(longer).collect() };
        let others = ["gpus=1..16:x2", "cluster=leonardo,alps,jupiter,perlmutter", "margin=1..20"].map(str::parse);
        let axes = [Ok(grids)].into_iter().chain(others).collect::<Result<_, _>>()?;
        let (sweep, start, mut priced) = (Sweep::new(loaded, Vec::new(), axes, false)?, Instant::now(), 0);
        for row in sweep.rows() {
            std::hint::black_box(gridroom_model::wire::write(&sweep.json(&row)));
            priced += u32::from(row.outcome?.planned.verdict != Verdict::Unsupported);
        }
        println!("{name:14}{:8}{priced:8}{:9.2}", sweep.count(), start.elapsed().as_secs_f64());
    }
    Ok(())
}
