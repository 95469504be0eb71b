//! What to do about a finding, as far as the log alone can say.

use super::{Cause, KnownMessage, LoggedSizes, first_cause::Sighting, messages::Weight};

pub(super) fn advice(chosen: Option<(&Sighting, &KnownMessage)>, lines: u64) -> Vec<String> {
    const ELSEWHERE: &str = "Errors often go to a file of their own, such as the job's .err. The scheduler's record also shows a kill for memory: `sacct -j JOB -o State,MaxRSS`.";
    let Some((sighting, found)) = chosen else {
        let empty = (lines == 0).then_some("The log is empty.");
        return empty.into_iter().chain([ELSEWHERE]).map(String::from).collect();
    };
    let general = match (found.cause, sighting.weight) {
        (Cause::GpuMemory, _) => {
            "Use more GPUs or a smaller problem, and see that each rank has a card to itself. The request is only the last allocation, so more than that may be missing."
        }
        (Cause::HostMemory, _) => {
            "Ask the scheduler for more memory (with Slurm, --mem=0 is all of a node's), or spread the ranks over more nodes. A larger GPU will not help."
        }
        (Cause::SymmetricHeap, _) => "Raise NVSHMEM_SYMMETRIC_SIZE in the job. The card itself may have room.",
        (Cause::MaybeMemory, Weight::Kill) => {
            "Signal 9 comes from the kernel when the host's memory runs out, and also from the scheduler or a person. `sacct -j JOB -o State,MaxRSS` or `dmesg` on the node says which."
        }
        (Cause::MaybeMemory, _) => "Run a smaller problem, or on more GPUs. If that works, it was memory.",
        (Cause::NotMemory, Weight::Echo) => {
            "That line only reports a failure. Its cause may be just above it, or in the job's other output."
        }
        (Cause::NotMemory, _) => "More memory is unlikely to help. Start from that line.",
    };
    let own = Some(sighting.message.advice).filter(|own| !own.is_empty()).map(String::from);
    let sized = (found.cause == Cause::GpuMemory).then(|| from_figures(found.source, &found.figures));
    sized.into_iter().flatten().chain(own).chain([general.into()]).collect()
}

fn from_figures(source: &str, figures: &LoggedSizes) -> Vec<String> {
    let LoggedSizes { requested: Some(requested), free, capacity, allocated, cached, limit, .. } = *figures else {
        return Vec::new();
    };
    if let Some(capacity) = capacity.filter(|&capacity| requested > capacity) {
        return vec![format!(
            "This one request is more than the card's {capacity}. Check the sizes that it comes from."
        )];
    }
    let mut advice = Vec::new();
    let held = allocated.unwrap_or_default() + cached.unwrap_or_default();
    if let Some(limit) = limit.filter(|&limit| held + requested > limit && free.is_none_or(|free| free >= requested)) {
        let setting =
            if source == "CuPy" { "CUPY_GPU_MEMORY_LIMIT or set_limit" } else { "set_per_process_memory_fraction" };
        advice.push(format!("The pool met its own limit of {limit}, and the card may have room. Raise it: {setting}."));
    }
    if let Some(cached) = cached.filter(|&cached| cached >= requested) {
        advice.push(format!(
            "The pool held {cached} unused, in pieces too small for the request. Set PYTORCH_ALLOC_CONF=expandable_segments:True (PYTORCH_CUDA_ALLOC_CONF in older versions)."
        ));
    }
    if let (Some(capacity), Some(free), Some(_)) = (capacity, free, cached) {
        let outside = capacity - free - held;
        if outside > capacity.scale(1, 8) {
            advice.push(format!(
                "{outside} of the card was taken outside {source}'s pool: by another rank or job on the same card, or by a library."
            ));
        }
    }
    advice
}
