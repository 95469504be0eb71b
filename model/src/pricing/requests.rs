//! A plan's single allocations, to set beside one that failed.

use std::borrow::Cow;

use super::{library_costs::LibraryCosts, sized_events::look_up, sources::Sources};
use crate::{
    Catalog, Overrides, Plan, Span,
    demand::{Allocator, Event, Size},
};

/// `count` allocations of `size` each, on the line `id`.
pub(crate) struct Request {
    pub id: Cow<'static, str>,
    pub label: Cow<'static, str>,
    pub allocator: Allocator,
    pub size: Span,
    pub count: u64,
    pub is_work_area: bool,
}

/// Those of every kind of rank. A plan that is refused has none.
pub(crate) fn requests(plan: &Plan, catalog: &Catalog, overrides: Option<&Overrides>) -> Vec<Request> {
    let Ok(sources) = Sources::new(&plan.target, plan.run.cards(), catalog, overrides) else { return Vec::new() };
    let (mut costs, mut requests) = (LibraryCosts::new(&sources), Vec::new());
    for demand in plan.workload.rules().job(&plan.run).map(|job| job.ranks).unwrap_or_default() {
        for event in demand.events.iter().chain(demand.without_cufftmp.iter().flatten()) {
            let &Event::Take { item, allocator, ref size, count: count @ 1.. } = event else { continue };
            let Ok(cost) = look_up(size, &mut costs) else { continue };
            let (item, is_work_area) = (&demand.items[item.0], matches!(size, Size::WorkArea(_)));
            let (id, label) = (item.id.clone(), item.label.clone());
            requests.push(Request { id, label, allocator, size: cost.known_size.span, count, is_work_area });
        }
    }
    requests
}
