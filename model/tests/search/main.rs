//! The searches, clusters and job scripts, through the crate's public interface.

mod answers;
mod clusters;
mod described;
mod properties;
mod risks;
mod submit;

use gridroom_model::{Catalog, Plan, search::Search};

const TAYLOR_GREEN: &str = include_str!("../../examples/x3d2-taylor-green.x3d");
const CHANNEL: &str = include_str!("../../examples/x3d2-channel.x3d");
/// No transform, so that its figures do not depend on a profile's tables.
const ARRAYS: &str = r#"
workload = "custom"
grid = [2048, 2048, 2048]
array = [{ name = "u", kind = "real", count = 6 }]
"#;

fn plan(text: &str, changes: &[(&str, &str)]) -> Plan {
    let plan = gridroom_model::input::read(text).expect("the file is sound").plan;
    plan.with(changes.iter().copied()).expect("the changes are sound")
}

fn search(plan: &Plan) -> Search {
    Search::new(plan, &Catalog::bundled(), None).expect("the plan can be estimated")
}
