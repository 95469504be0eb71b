//! The costs that no shape affects: as measured on a card's own node, and widened on any other.

use gridroom_model::{Bytes, Catalog, Estimate, Evidence, ProfileFile, Span, profile::Record};

use crate::{catalog_with, cufftmp_costs, estimate, estimate_in, line, plan, usual_profile};

const ONE_PLAN: &str = "transform='c2c' direction='forward'";

#[test]
fn a_cards_own_profile_gives_the_drivers_costs_and_what_cannot_be_allocated() {
    // Where that was not measured, four steps are allowed.
    for (unusable, high) in [(Some(Bytes::mib(30)), 530), (None, 508)] {
        let (catalog, _) = catalog_with(|profile| {
            let driver = &mut profile.driver;
            (driver.context, driver.unusable) = (Bytes::mib(500), unusable);
            (driver.cublas, driver.cusparse) = (Some(Bytes::mib(100)), Some(Bytes::mib(50)));
        });
        let own = estimate_in(&catalog, &plan("8^3", "", "cublas=1 cusparse=1"));
        let lines = [Span::mib(500, 500, high), Span::mib(100, 100, 100), Span::mib(50, 50, 50)];
        assert_eq!(["context", "cublas", "cusparse"].map(|id| line(&own, id)), lines);
    }
}

#[test]
fn a_borrowed_context_is_half_to_five_quarters_and_scales_with_the_multiprocessors() {
    let on = |keys: &str, id| line(&estimate(&plan("8^3", "", &format!("cusparse=1 {keys}"))), id);
    let lenders = on("card=h100-80gb", "context").covering(on("card=h200", "context"));
    for (keys, fewest, most) in [
        ("card=gh200-96gb", 132, 132),
        ("card=t4", 40, 132),
        ("card=rtx-5090", 132, 170),
        ("card=a100-64gb", 108, 132),
        ("capacity=40GiB", 40, 170),
    ] {
        let context = on(keys, "context");
        let range = [lenders.low().scale(fewest, 2 * 132), lenders.high().scale(5 * most, 4 * 132)];
        assert_eq!([context.low(), context.high()], range, "{keys}");
    }
    assert_eq!(on("card=t4", "cusparse").high(), Bytes::mib(32).scale(5, 4));
}

#[test]
fn a_borrowed_plan_may_take_seven_fifths_and_an_old_library_loads_all_its_kernels_once() {
    let catalog = Catalog::bundled();
    let libraries = || catalog.profiles().flat_map(|(_, file)| &file.profile().libraries);
    let first = libraries().map(|library| library.first_plan.high()).max().unwrap().scale(7, 5);
    let further = libraries().map(|library| library.further_plan.high()).max().unwrap().scale(7, 5);
    for (keys, kernels) in [
        ("card=a100-80gb cuda=13.0", 0),
        ("card=a100-80gb cuda=11.8", 0),
        ("card=a100-80gb cuda=11.7", 256),
        ("card=h100-80gb cufft=12.9.0", 0),
        ("card=h100-80gb", 0),
        ("card=a100-80gb cuda=nvhpc-23.5", 256),
    ] {
        let high = [ONE_PLAN, "transform='r2c'"].map(|fft| line(&estimate(&plan("64^3", fft, keys)), "plans").high());
        let first = first + Bytes::mib(kernels);
        assert_eq!(high, [first, first + further], "{keys}");
    }
}

#[test]
fn a_librarys_costs_hold_only_for_its_own_release_and_a_checked_profile() {
    let (catalog, cheap) = catalog_with(|profile| profile.libraries[0].first_plan = Bytes::mib(1).into());
    let plans = |catalog: &Catalog, keys: &str| line(&estimate_in(catalog, &plan("64^3", ONE_PLAN, keys)), "plans");
    assert_eq!(plans(&catalog, "cuda=13.0"), Bytes::mib(1).into());
    let borrowed = plans(&Catalog::bundled(), "cufft=12.0.9").high();
    assert_eq!(plans(&catalog, "cufft=12.0.9").high(), borrowed);

    let record = Record { remarks: vec![Record::UNCHECKED.into()], ..cheap.record().clone() };
    let mut catalog = Catalog::bundled();
    catalog.add(ProfileFile::new(cheap.profile().clone(), record).unwrap());
    assert_eq!(plans(&catalog, &format!("cuda=13.0 profile={}", cheap.id())).high(), borrowed);
}

#[test]
fn nccl_that_was_measured_on_a_few_gpus_is_only_expected_on_more() {
    let on = |measured: &[(u32, u64)], gpus: u32| {
        let (catalog, _) = catalog_with(|profile| {
            cufftmp_costs(profile).nccl = measured.iter().map(|&(gpus, mib)| (gpus, Bytes::mib(mib))).collect();
        });
        line(&estimate_in(&catalog, &plan("64^3", "library='cufftmp'", &format!("cuda=13.0 gpus={gpus}"))), "nccl")
    };
    let measured = [(1, 300), (2, 400), (4, 500)];
    let spans = [Span::mib(300, 300, 300), Span::mib(400, 400, 400), Span::mib(256, 500, 3072)];
    assert_eq!([1, 2, 8].map(|gpus| on(&measured, gpus)), spans);
    assert_eq!(on(&measured[..2], 8), Span::mib(256, 1536, 3072));
    assert_eq!(on(&[(4, 9000)], 8), Span::mib(256, 9000, 9000));
}

#[test]
fn a_thread_stack_costs_its_growth_for_every_resident_thread() {
    let stack = |keys: &str| estimate(&plan("8^3", "", &format!("stack_bytes=4096 {keys}")));
    let measured = (usual_profile().profile().driver.stack_byte * (4096 - 1024)).round_up(Bytes::mib(2));
    assert_eq!(line(&stack("card=h100-80gb"), "stack"), measured.into());
    assert_eq!(line(&stack("card=gh200-96gb"), "stack").high(), measured.scale(5, 4));
    let evidence = |estimate: Estimate| estimate.line("stack").unwrap().evidence;
    assert_eq!(["card=h100-80gb", "card=t4"].map(stack).map(evidence), [Evidence::Predicted, Evidence::Bounded]);
}
