//! A link gives its receiver the sender's plan and numbers.

use gridroom_model::{
    Bytes, Catalog, Estimate, Link, Plan, ProfileFile, cards, estimate,
    keys::{Field, ValueKind},
    limits,
    workload::Workload,
};
use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};

use crate::frozen;

/// Keys and values to try on `plan`, from its form.
fn settings(plan: &Plan) -> Vec<(String, &'static str)> {
    fn of(field: &Field, path: &str) -> Vec<(String, &'static str)> {
        let key = format!("{path}{}", field.key);
        let words = match field.kind {
            ValueKind::Entries(inner) => {
                return inner.iter().flat_map(|inner| of(inner, &format!("{key}.0."))).collect();
            }
            ValueKind::Choice(words) | ValueKind::Choices(words) => words,
            ValueKind::Grid => &["96^3", "1023x513x257", "1024x2048", "24^4"],
            ValueKind::Flag => &["true", "false"],
            ValueKind::Integer | ValueKind::Formula => &["1", "2", "4", "32"],
            ValueKind::Integers | ValueKind::Formulas => &["1,1,2", "1,2,2"],
            ValueKind::Number | ValueKind::Text | ValueKind::NameOrTable | ValueKind::Words | ValueKind::Table => &[],
        };
        words.iter().map(|word| (key.clone(), *word)).collect()
    }
    plan.fields().flat_map(|field| of(field, "")).collect()
}

prop_compose! {
    fn plans()(
        example in select(Workload::EXAMPLES),
        changes in prop::collection::vec(any::<Index>(), 0..8),
        card in prop_oneof![Just("h200".to_owned()), select(Vec::from_iter(cards::listed().map(|card| card.id)))],
        cuda in select(&["", "", "12.1", "12.4", "13.0", "13.5"][..]),
        capacity in select(&["", "", "63.4GiB"][..]),
        margin in 0..1000u32,
        title in ".{0,20}",
    ) -> Plan {
        let plan = Plan::from_toml(example).unwrap();
        let margin = format!("{}.{}", margin / 10, margin % 10);
        let target = [("card", &*card), ("cuda", cuda), ("capacity", capacity), ("margin", &margin), ("title", &title)];
        let settings = settings(&plan);
        let change = |plan: Plan, change: &Index| plan.with([change.get(&settings).clone()]).unwrap_or(plan);
        changes.iter().fold(plan.with(target).unwrap(), change)
    }
}

/// The catalogue of a site whose own H200s have another context and other FFT overheads.
fn site() -> Catalog {
    let mut catalog = Catalog::bundled();
    let file = ProfileFile::from_json(&frozen("profile.json")[0]).unwrap();
    let (mut profile, mut record) = (file.profile().clone(), file.record().clone());
    profile.driver.context += Bytes::mib(100);
    profile.libraries[0].first_plan = Bytes::mib(77).into();
    record.measured_at = "2999-01-01T00:00:00Z".into();
    catalog.add(ProfileFile::new(profile, record).unwrap());
    catalog
}

/// The sender's estimate, and that of a receiver who has only the bundled profiles.
fn send(plan: &Plan, catalog: &Catalog) -> [Estimate; 2] {
    let sent = estimate(plan, catalog, None).unwrap();
    let link = Link::parse(&Link::new(plan, &sent).url("https://example.org/gridroom/").unwrap()).unwrap();
    assert_eq!(&link.plan, plan);
    let opened = link.open(&Catalog::bundled()).unwrap();
    assert_eq!(opened.correction, None);
    [sent, estimate(&opened.plan, &Catalog::bundled(), opened.overrides.as_ref()).unwrap()]
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_receiver_with_the_profile_gets_the_same_estimate(plan in plans()) {
        let [sent, received] = send(&plan, &Catalog::bundled()).map(|one| serde_json::json!(one.report(&plan, None)));
        prop_assert_eq!(sent, received);
    }

    #[test]
    fn a_receiver_without_the_profile_gets_the_same_numbers(plan in plans()) {
        static SITE: std::sync::LazyLock<Catalog> = std::sync::LazyLock::new(site);
        let [sent, received] = send(&plan, &SITE).map(|one| (one.verdict, one.total, one.capacity, one.basis));
        prop_assert_eq!(sent, received);
    }

    #[test]
    fn a_link_cut_anywhere_is_refused_and_one_wrapped_anywhere_is_not(plan in plans(), cut: Index) {
        let url = Link::new(&plan, &estimate(&plan, &Catalog::bundled(), None).unwrap()).url("https://example.org/").unwrap();
        let (start, end) = url.split_at(cut.index(url.len()));
        prop_assert!(Link::parse(start).is_err());
        prop_assert_eq!(Link::parse(&format!("<{start}\r\n {end}>.")).map(|link| link.plan), Ok(plan));
    }
}

#[test]
fn a_link_may_be_wrapped_inside_its_version() {
    let link = frozen("links.txt")[0].lines().next().unwrap().to_owned();
    assert_eq!(Link::parse(&link.replace("#v1.", "#v\n1\n.")).unwrap(), Link::parse(&link).unwrap());
}

#[test]
fn a_link_is_found_in_what_mail_and_chat_put_around_it() {
    for link in frozen("links.txt")[0].lines() {
        let lines: Vec<_> = link.as_bytes().chunks(70).map(|line| str::from_utf8(line).unwrap()).collect();
        let filtered = link.replace(':', "%3A").replace('/', "%2F").replace('#', "%23");
        for text in [
            format!("> > {}\r\n", lines.join("\r\n> > ")),
            format!("“{link}”"),
            format!("# {}", link.rsplit('#').next().unwrap()),
            format!("http://host/#v1.eNearlier\n{link}"),
            format!("(`{link}`),"),
            format!("{link}\n\nBest wishes\nAda"),
            format!("https://filter.example/?url={filtered}&data=05"),
        ] {
            assert!(Link::is_meant(&text), "{text}");
            assert_eq!(Link::parse(&text), Link::parse(link), "{text}");
        }
    }
}

/// A plan of as many arrays as one may have.
fn crowded(mut name: impl FnMut(u64) -> String) -> Link {
    let arrays = (0..limits::ENTRIES.most).map(|index| format!("[[array]]\nname = '{}'\n", name(index)));
    let plan = Plan::from_toml(&format!("workload = 'custom'\ngrid = [8, 8]\n{}", String::from_iter(arrays))).unwrap();
    Link::new(&plan, &estimate(&plan, &Catalog::bundled(), None).unwrap())
}

#[test]
fn no_link_is_made_that_would_be_refused() {
    let short = crowded(|index| format!("u{index}"));
    assert_eq!(Link::parse(&short.url("https://example.org/").unwrap()).unwrap().plan, short.plan);

    let mut random = fastrand::Rng::with_seed(1);
    let long = crowded(|_| (0..200).map(|_| random.alphanumeric()).collect());
    assert!(long.fragment().unwrap_err().message.contains("limit of 65536"));

    let mut inflated = short;
    inflated.basis.card_name = "x".repeat(limits::LINK_BYTES.most as usize);
    assert!(inflated.fragment().unwrap_err().message.contains("limit of 1048576"));
}

#[test]
fn a_link_that_unpacks_past_the_limit_is_not_called_cut_short() {
    use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
    let refusal = |size: u64| {
        let packed = miniz_oxide::deflate::compress_to_vec_zlib(&vec![b' '; size as usize], 9);
        Link::parse(&format!("v1.{}", URL_SAFE_NO_PAD.encode(packed))).unwrap_err().message
    };
    assert!(refusal(limits::LINK_BYTES.most + 1).contains("unpacks to more than the limit of 1048576"));
    assert!(refusal(limits::LINK_BYTES.most).contains("plan cannot be read"));
}
