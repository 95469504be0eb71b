//! Tells which buffers a program took as the work areas of its plans.

use super::trace::{Step, What};
use crate::Bytes;

/// What cuFFT 12 takes with its first plan, whatever the shape.
pub(super) const FIRST_PLANS_TABLES: Bytes = Bytes::new(4_335_936);
/// How many steps after a plan its work area is looked for.
const REACH: usize = 16;

/// Whether an allocator could have made `bytes` of a request for `work`.
pub(crate) fn is_work_area(bytes: Bytes, work: Bytes) -> bool {
    work > Bytes::ZERO && [1, 256, 512, 2 << 20].into_iter().any(|step| bytes == work.round_up(Bytes::new(step)))
}

/// Fills in what each buffer serves. A plan that no buffer can serve is left to own its area.
pub(super) fn find(steps: &mut [Step]) {
    let mut start = 0;
    while start < steps.len() {
        let end = start + steps[start..].iter().take_while(|step| step.plan().is_some()).count();
        let in_need = |plan: usize| {
            let own = steps[plan].plan().filter(|plan| !plan.owns_area && plan.work > Bytes::ZERO)?;
            Some((plan, own.work))
        };
        // Plans that are made together take their areas in the same order, or share one.
        let (mut next, mut left) = (end, Vec::new());
        for (plan, work) in Vec::from_iter((start..end).filter_map(in_need)) {
            if size(steps, next).is_some_and(|bytes| is_work_area(bytes, work)) {
                serve(steps, next, plan);
                next += 1;
            } else {
                left.push((plan, work));
            }
        }
        for (plan, work) in left {
            let holds = |buffer: &usize| size(steps, *buffer) >= Some(work);
            let mut later = (next..next + REACH).filter(|&buffer| steps[plan].lives_to(buffer));
            let found = (end..next)
                .find(holds)
                .or_else(|| {
                    later.clone().find(|&buffer| size(steps, buffer).is_some_and(|bytes| is_work_area(bytes, work)))
                })
                .or_else(|| later.find(holds))
                .or_else(|| (0..start).filter(|&buffer| steps[buffer].lives_to(plan)).rfind(holds));
            match (found, &mut steps[plan].what) {
                (Some(buffer), _) => serve(steps, buffer, plan),
                (None, What::Plan(plan)) => plan.owns_area = true,
                (None, What::Buffer(_)) => {}
            }
        }
        start = end + 1;
    }
}

fn size(steps: &[Step], step: usize) -> Option<Bytes> {
    Some(steps.get(step)?.buffer()?.bytes)
}

fn serve(steps: &mut [Step], buffer: usize, plan: usize) {
    if let What::Buffer(buffer) = &mut steps[buffer].what {
        buffer.serves.push(plan);
    }
}
