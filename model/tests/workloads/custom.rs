use std::collections::BTreeSet;

use gridroom_model::{
    Bytes, Plan,
    demand::{Event, Size},
};

use crate::{estimate, job, refusal, requested, with};

fn custom(keys: &str) -> Plan {
    Plan::from_toml(&format!("workload = 'custom'\ngrid = [100, 60, 50]\n{keys}")).unwrap()
}

#[test]
fn arrays_follow_their_kind_halo_and_padding() {
    for (array, keys, bytes) in [
        ("count = 3", "gpus=3", 3 * 34 * 60 * 50 * 8),
        ("kind = 'complex'", "precision=single gpus=6 split=pencil", 34 * 30 * 50 * 8),
        ("kind = 'spectral'", "halo=2", 100 * 60 * 26 * 16),
        ("kind = 'real'", "halo=2 gpus=4 process_grid=1,2,2", 104 * 34 * 29 * 8),
        ("halo = 1, pad_to = 32", "halo=2", 102 * 62 * 64 * 8),
        ("in_place = true, precision = 'half'", "", 100 * 60 * 52 * 2),
        ("bytes_per_point = 19", "gpus=8 split=block", 50 * 30 * 25 * 19),
        ("size = '1.5GiB', count = 2", "gpus=4", 3 << 30),
    ] {
        let plan = with(&custom(&format!("array = [{{ name = 'a', {array} }}]")), keys);
        assert_eq!(requested(&estimate(&plan), "a"), bytes, "{array} {keys}");
    }
}

#[test]
fn transforms_make_the_plans_that_they_name() {
    for (fft, keys, plans) in [
        ("transform = 'r2c'", "", "cuFFT D2Z 100x60x50, cuFFT Z2D 100x60x50"),
        ("transform = 'c2c'", "gpus=4", "cuFFT Z2Z 25x60x50, cuFFT Z2Z 25x60x50"),
        ("axes = 1, batch = 3, direction = 'backward'", "precision=single", "cuFFT C2R 50 batch 18000"),
        ("library = 'cufftmp', direction = 'forward'", "gpus=4", "cuFFTMp D2Z 100x60x50 on 4 ranks"),
        ("staged = true, direction = 'forward'", "gpus=4", "cuFFT D2Z 60x50 batch 25, cuFFT Z2Z 100 batch 390"),
        (
            "staged = true, direction = 'forward'",
            "gpus=4 split=pencil",
            "cuFFT D2Z 50 batch 1500, cuFFT Z2Z 60 batch 650, cuFFT Z2Z 100 batch 390",
        ),
    ] {
        let job = job(&with(&custom(&format!("fft = [{{ {fft} }}]")), keys));
        assert_eq!(job.ranks[0].plans().map(ToString::to_string).collect::<Vec<_>>().join(", "), plans);
    }
}

#[test]
fn a_thinner_rank_is_priced_where_its_transform_differs() {
    let locals = |keys: &str| {
        job(&with(&custom(keys), "grid=2047x64 gpus=2"))
            .ranks
            .iter()
            .map(|rank| rank.layout.local[0])
            .collect::<Vec<_>>()
    };
    assert_eq!(locals("[[fft]]"), [1024, 1023]);
    assert_eq!(locals("[[fft]]\nlibrary = 'cufftmp'"), [1024]);
}

#[test]
fn a_shared_work_area_is_one_allocation() {
    let areas = |keys: &str| {
        let events = job(&with(&custom("fft = [{}, { transform = 'c2c' }]"), keys)).ranks.remove(0).events;
        let areas = events.into_iter().filter_map(|event| match event {
            Event::Take { size: Size::WorkArea(plans), .. } => Some(plans.len()),
            _ => None,
        });
        areas.collect::<Vec<_>>()
    };
    assert_eq!((areas(""), areas("shared_work_area=true")), (vec![1; 4], vec![4]));
}

#[test]
fn cufftmp_holds_a_descriptor_or_two() {
    let data = |keys: &str| requested(&estimate(&with(&custom("[[fft]]\nlibrary = 'cufftmp'"), keys)), "fft_data");
    assert_eq!([data("gpus=2"), data("gpus=2 fft.0.in_place=false")], [1, 2].map(|count| count * 50 * 60 * 26 * 16));
}

#[test]
fn only_the_fullest_phase_counts() {
    let total = |arrays: &str| estimate(&custom(&format!("array = [{arrays}]"))).total.expected();
    let phased = "{ size = '2GiB', phase = 'a' }, { size = '4GiB', phase = 'b' }, { size = '3GiB', phase = 'a' }, { size = '1GiB' }";
    assert_eq!(total(phased) - total(""), Bytes::mib(6 << 10));
    assert_eq!(total(&phased.replacen("'a'", "'Étape '", 1).replace("'a'", "'étape'")), total(phased));
}

#[test]
fn libraries_and_shared_cards_are_charged() {
    let plan = custom("gpus = 4\ncublas = true\nnccl_communicators = 2\nstack_bytes = 2048\n[[array]]\nname = 'a'");
    let alone = estimate(&plan);
    assert!(["cublas", "nccl", "mpi", "stack"].iter().all(|id| requested(&alone, id) > 0));
    assert_eq!(estimate(&with(&plan, "ranks_per_gpu=2")).total.expected(), alone.total.expected() * 2);
    assert_eq!(estimate(&with(&plan, "cuda_aware_mpi=false")).line("mpi"), None);
}

#[test]
fn every_line_has_an_id_of_its_own() {
    let arrays = ["context", "u", "u", "fft_work", "array.2"].map(|name| format!("{{ name = '{name}' }}"));
    let estimate = estimate(&custom(&format!("array = [{}, {{}}]\n[[fft]]", arrays.join(", "))));
    assert_eq!(estimate.lines.iter().map(|line| &line.id).collect::<BTreeSet<_>>().len(), estimate.lines.len());
    assert_eq!(estimate.line("array.0").unwrap().label, "context");
}

#[test]
fn impossible_splits_are_refused() {
    for (keys, rule) in [
        ("gpus = 101", "too_few_planes"),
        ("gpus = 3\nprocess_grid = [2, 2]", "ranks_disagree"),
        ("process_grid = [2, 2]\n[[fft]]\nlibrary = 'cufftmp'", "cufftmp_pencils"),
        ("process_grid = [1, 1, 2]\n[[fft]]\nstaged = true", "last_axis_split"),
    ] {
        assert_eq!(refusal(&custom(keys)), Some(rule), "{keys}");
    }
}

#[test]
fn a_spectrum_is_as_large_as_it_gets_on_either_side_of_the_transpose() {
    let size = |fft: &str| {
        let plan = custom(&format!("array = [{{ name = 'a', kind = 'spectral' }}]\n{fft}"));
        requested(&estimate(&with(&plan, "grid=8192x96x8192 gpus=64")), "a")
    };
    // 96 planes on 64 ranks leave two on the fullest.
    let (before, after) = (128 * 96 * 4097 * 16, 8192 * 2 * 4097 * 16);
    assert_eq!(["", "[[fft]]\nlibrary = 'cufftmp'", "[[fft]]\nstaged = true"].map(size), [after; 3]);
    assert_eq!(size("[[fft]]\nlibrary = 'cufft'"), before);
}
