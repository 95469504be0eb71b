//! What a link's receiver sees.

use gridroom_model::{
    Bytes, Catalog, Estimate, Link, Plan, Span, Verdict,
    evidence::KnownSize,
    fft::WorkArea,
    figures::{FixedCost, LibraryFigures},
    link::Opened,
    profile::Cufftmp,
    workload::Workload,
};

use crate::{catalog_with, estimate, line, plan, risks, with};

const PAGE: &str = "https://gridroom.example.org/planner/";

fn received(url: &str, catalog: &Catalog) -> (Opened, Estimate) {
    let opened = Link::parse(url).unwrap().open(catalog).unwrap();
    let estimate = gridroom_model::estimate(&opened.plan, catalog, opened.overrides.as_ref()).unwrap();
    (opened, estimate)
}

#[test]
fn an_ordinary_link_is_short_and_gives_the_same_lines() {
    for example in Workload::EXAMPLES {
        for keys in ["cuda= cufft=", "card=a100-40gb cuda= cufft=", "cuda=12.8 card=h200"] {
            let plan = with(&Plan::from_toml(example).unwrap(), keys);
            let sent = estimate(&plan);
            let url = Link::new(&plan, &sent).url(PAGE).unwrap();
            assert!(url.len() < 1000, "{} characters for {example}", url.len());
            let (opened, seen) = received(&url, &Catalog::bundled());
            assert_eq!((opened.correction, seen.total, seen.lines), (None, sent.total, sent.lines));
        }
    }
}

#[test]
fn a_receiver_without_the_profile_gets_the_senders_numbers_marked_as_such() {
    for name in ["NVIDIA H100 80GB HBM3", "A card that is not listed"] {
        let (senders, file) = catalog_with(|profile| {
            profile.device.name = name.into();
            profile.device.capacity -= Bytes::mib(50);
            profile.driver.context += Bytes::mib(300);
        });
        let plan = plan("1000^3", "transform='r2c' library='cufftmp'", &format!("profile={}", file.id()));
        let sent = gridroom_model::estimate(&plan, &senders, None).unwrap();
        let (opened, seen) = received(&Link::new(&plan, &sent).url(PAGE).unwrap(), &Catalog::bundled());
        assert_eq!(
            (seen.total.expected(), seen.capacity, &seen.basis),
            (sent.total.expected(), sent.capacity, &sent.basis)
        );
        assert!(seen.total.high() >= sent.total.high());
        assert!(seen.notes[0].contains("the sender's"), "{:?}", seen.notes);

        let passed_on = received(&Link::new(&opened.plan, &seen).url(PAGE).unwrap(), &Catalog::bundled()).1;
        assert_eq!(passed_on.total, seen.total);
        let elsewhere =
            gridroom_model::estimate(&with(&opened.plan, "card=h200"), &Catalog::bundled(), opened.overrides.as_ref());
        assert_eq!(elsewhere.unwrap().total, estimate(&with(&plan, "card=h200")).total, "figures lapse with the card");
    }
}

#[test]
fn a_link_is_recomputed_and_says_if_the_total_has_changed() {
    let plan = plan("512^3", "", "");
    let link = Link { total: Bytes::mib(1), ..Link::new(&plan, &estimate(&plan)) };
    let (opened, seen) = received(&link.url(PAGE).unwrap(), &Catalog::bundled());
    assert_eq!(seen.total, estimate(&plan).total);
    assert!(opened.correction.unwrap().contains("saw 1 MiB"));
}

#[test]
fn a_wrapped_link_opens_and_a_cut_one_is_named() {
    let plan = plan("512^3", "", "");
    let link = Link::new(&plan, &estimate(&plan));
    let url = link.url(PAGE).unwrap();
    assert_eq!(Link::parse(&format!("<{}\r\n  {}>.", &url[..76], &url[76..])), Ok(link));
    for end in PAGE.len() + 4..url.len() {
        assert!(Link::parse(&url[..end]).unwrap_err().message.contains("cut short"), "{end}");
    }
    assert!(Link::parse(&url.replace("#v1.", "#v2.")).unwrap_err().message.contains("upgrade"));
}

#[test]
fn unsetting_the_senders_cuda_version_widens_the_range_again() {
    let (senders, _) = catalog_with(|profile| profile.driver.context += Bytes::mib(2));
    let plan = plan("1024^3", "transform='r2c'", "cuda=13.0");
    let sent = gridroom_model::estimate(&plan, &senders, None).unwrap();
    let (opened, _) = received(&Link::new(&plan, &sent).url(PAGE).unwrap(), &Catalog::bundled());
    let unset = gridroom_model::estimate(&with(&opened.plan, "cuda="), &Catalog::bundled(), opened.overrides.as_ref());
    assert!(unset.unwrap().total.high() > sent.total.high() + Bytes::mib(16_000));
}

#[test]
fn a_link_that_claims_a_probe_is_the_senders_word_and_an_impossible_figure_is_a_risk() {
    let plan = plan("2200^3", "", "card=h100-80gb cuda=13.0");
    let edited = |figure, mib| {
        let mut link = Link::new(&plan, &estimate(&plan));
        link.figures.probed = true;
        link.figures.libraries[0].figures.insert(figure, KnownSize::measured(Bytes::mib(mib)));
        received(&link.url(PAGE).unwrap(), &Catalog::bundled()).1
    };
    for (figure, mib) in [(FixedCost::Capacity, 160 << 10), (FixedCost::Context, 1)] {
        let seen = edited(figure, mib);
        assert_eq!((seen.verdict, risks(&seen)), (Verdict::DoesNotFit, vec!["impossible_figure"]));
    }
    let possible = edited(FixedCost::Context, 600);
    assert_eq!((possible.line("context").unwrap().bytes, possible.risks.len()), (Bytes::mib(600), 0));
    assert_eq!(possible.conditions(), ["by the sender's figures"]);
}

#[test]
fn a_link_covers_the_senders_own_figures_for_a_release_that_is_only_possible() {
    let (senders, _) = catalog_with(|profile| {
        profile.libraries[0].cufft = "11.4.1".parse().unwrap();
        let Cufftmp::Measured(costs) = &mut profile.libraries[0].cufftmp else { panic!("cuFFTMp was measured") };
        costs.nccl.push((2, Bytes::mib(9000)));
    });
    let plan = plan("1024^3", "transform='r2c' library='cufftmp'", "gpus=2 card=h200");
    let sent = gridroom_model::estimate(&plan, &senders, None).unwrap();
    assert!(sent.total.high() > estimate(&plan).total.high() + Bytes::mib(5000));
    let (_, seen) = received(&Link::new(&plan, &sent).url(PAGE).unwrap(), &Catalog::bundled());
    assert_eq!((seen.total.expected(), seen.total.high()), (sent.total.expected(), sent.total.high()));
}

/// The estimate of a link to `plan` that claims a probe, and whose figures were changed.
fn edited(plan: &Plan, edit: impl FnOnce(&mut LibraryFigures)) -> Estimate {
    let mut link = Link::new(plan, &estimate(plan));
    link.figures.probed = true;
    edit(&mut link.figures.libraries[0]);
    received(&link.url(PAGE).unwrap(), &Catalog::bundled()).1
}

#[test]
fn a_link_cannot_claim_less_than_any_node_takes() {
    let plan = plan("64^3", "library='cufftmp'", "card=h100-80gb cuda=13.0 gpus=2 stack_bytes=2048");
    let honest = estimate(&plan).total.high();
    for (figure, size, is_possible) in [
        (FixedCost::Step, Bytes::mib(1), true),
        (FixedCost::Step, Bytes::new(4096), false),
        (FixedCost::Step, Bytes::new(1_000_000), false),
        (FixedCost::HeapStep, Bytes::mib(2), true),
        (FixedCost::HeapStep, Bytes::mib(1), false),
        (FixedCost::NcclPair, Bytes::mib(33), true),
        (FixedCost::NcclPair, Bytes::mib(32), false),
        (FixedCost::Context, Bytes::mib(300), true),
        (FixedCost::Context, Bytes::mib(200), false),
        (FixedCost::StackByte, Bytes::new(1), false),
        (FixedCost::Capacity, Bytes::mib(82_000), false),
    ] {
        let seen = edited(&plan, |library| _ = library.figures.insert(figure, KnownSize::measured(size)));
        assert_eq!(risks(&seen) != ["impossible_figure"], is_possible, "{figure:?} {size}");
        assert!(is_possible || seen.total.high() >= honest, "{figure:?} {size}");
    }
}

#[test]
fn a_links_work_area_counts_unless_it_is_below_the_tables() {
    let plan = plan("1000^3", "transform='r2c' direction='forward'", "card=h100-80gb cuda=12.8");
    let tabled = line(&estimate(&plan), "fft_work");
    let claiming =
        |size: Bytes| edited(&plan, |library| library.work[0].1 = WorkArea::Needs(KnownSize::measured(size)));
    let more = claiming(Bytes::mib(50_000));
    assert_eq!((line(&more, "fft_work").high(), risks(&more)), (Bytes::mib(50_000), vec![]));
    for size in [Bytes::ZERO, tabled.low() - Bytes::mib(8)] {
        let less = claiming(size);
        assert_eq!((line(&less, "fft_work"), risks(&less)), (tabled, vec!["impossible_figure"]));
    }
}

#[test]
fn a_senders_guess_widens_a_range_and_never_narrows_it() {
    for card in ["h100-80gb", "a100-80gb"] {
        let plan = plan("1000^3", "transform='r2c' direction='forward'", &format!("card={card} cuda=12.8"));
        let ours = estimate(&plan);
        let guessing = |work: Bytes, context: Bytes| {
            let seen = edited(&plan, |library| {
                library.work[0].1 = WorkArea::Needs(KnownSize::bounded(Span::up_to(work)));
                library.figures.insert(FixedCost::Context, KnownSize::bounded(Span::up_to(context)));
            });
            ["fft_work", "context"].map(|id| line(&seen, id).high())
        };
        assert_eq!(guessing(Bytes::ZERO, Bytes::mib(400)), ["fft_work", "context"].map(|id| line(&ours, id).high()));
        assert_eq!(guessing(Bytes::mib(50_000), Bytes::mib(900)), [50_000, 900].map(Bytes::mib), "{card}");
    }
}
