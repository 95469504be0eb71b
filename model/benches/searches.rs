//! Times one estimate and each search, for every workload: `cargo bench -p gridroom-model --bench searches`.

use std::hint::black_box;

use gridroom_model::{
    Catalog, Grid, InputError, Plan, estimate, input,
    search::{Locks, Search},
    workload::Workload,
};

mod timing;

/// The plan with every axis `factor` times as long.
fn enlarged(plan: &Plan, factor: u64) -> Result<Plan, InputError> {
    let (rules, mut plan) = (plan.workload.rules(), plan.clone());
    let grid = rules.grid();
    let posts = (0..grid.len()).map(|axis| rules.fence_posts(axis));
    let lengths: Vec<_> = grid.iter().zip(posts).map(|(points, posts)| (points - posts) * factor + posts).collect();
    plan.workload.rules_mut().set_grid(Grid::new(&lengths)?);
    Ok(plan)
}

fn main() -> Result<(), InputError> {
    let catalog = Catalog::bundled();
    println!("Median microseconds. The plans name no CUDA version, so each is priced under every measured release.");
    println!("{:30}   GPUs  estimate   fewest  largest   advice   charts    cards      all", "");
    for example in Workload::EXAMPLES {
        for factor in [1, 4, 16, 64] {
            let Ok(plan) = enlarged(&input::read(example)?.plan, factor) else { continue };
            // On the count that fits, where there is one, so that the estimate is not a mere refusal.
            let certain = Search::new(&plan, &catalog, None)?.fewest_gpus().certain;
            let gpus = certain.as_ref().map_or("none".into(), |certain| certain.gpus().to_string());
            let plan = certain.map_or(plan, |certain| certain.plan);
            let search = Search::new(&plan, &catalog, None)?;
            let (fewest, largest) = (search.fewest_gpus(), search.largest_grid(Locks::default()));
            let searches = [
                timing::median(|| search.fewest_gpus()),
                timing::median(|| search.largest_grid(Locks::default())),
                timing::median(|| (search.advice(&fewest), search.alternatives())),
                timing::median(|| (search.by_gpus(&fewest), search.by_grid(Locks::default(), largest.as_ref()))),
                timing::median(|| search.on_every_card()),
            ];
            let name = format!("{} {}", plan.workload.name(), search.current().grid());
            print!("{name:30}{gpus:>7}{:10.1}", timing::median(|| estimate(black_box(&plan), &catalog, None)));
            searches.iter().for_each(|micros| print!("{micros:9.0}"));
            println!("{:9.0}", searches.iter().sum::<f64>());
        }
    }
    Ok(())
}
