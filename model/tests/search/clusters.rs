use gridroom_model::{
    Catalog,
    clusters::{Cluster, PRESETS},
    estimate,
};

use crate::{ARRAYS, plan, search};

#[test]
fn a_preset_implies_its_card_and_node_size() {
    for preset in PRESETS.iter().filter(|preset| preset.card.is_some()) {
        let plan = plan(&format!("cluster = \"{}\"\ngpus = 9{ARRAYS}", preset.id), &[]);
        assert_eq!(Some(search(&plan).current().estimate.basis.card.as_str()), preset.card.as_deref());
        assert_eq!(plan.nodes(), preset.gpus_per_node.map(|size| 9u32.div_ceil(size)));
    }
}

#[test]
fn a_plans_own_card_wins_with_a_warning_until_the_cluster_is_chosen_again() {
    let text = format!("cluster = \"Leonardo\"\ncard = \"h200\"\ngpus_per_node = 2\ngpus = 8{ARRAYS}");
    let own = search(&plan(&text, &[])).current().clone();
    assert_eq!((own.estimate.basis.card.as_str(), own.nodes()), ("h200", Some(4)));
    assert!(own.estimate.warnings.iter().any(|warning| warning.contains("a100-64gb")));
    let moved = search(&plan(&text, &[("cluster", "polaris")])).current().clone();
    assert_eq!((moved.estimate.basis.card.as_str(), moved.nodes()), ("a100-40gb", Some(2)));
}

#[test]
fn a_cluster_whose_cards_are_unknown_is_not_given_the_default_card() {
    let outcome = |changes: &[_]| estimate(&plan(ARRAYS, changes), &Catalog::bundled(), None);
    assert!(outcome(&[("cluster", "leonrdo")]).unwrap_err().message.contains("did you mean `leonardo`"));
    assert!(outcome(&[("cluster", "marenostrum5")]).unwrap_err().message.contains("`capacity`"));
    assert!(outcome(&[("cluster", "marenostrum5"), ("capacity", "63GiB")]).is_ok());
}

#[test]
fn a_users_own_cluster_can_be_stored_and_applied() {
    let own = plan(ARRAYS, &[("cluster", "Our rack"), ("card", "l40s"), ("gpus_per_node", "3")]);
    let stored = serde_json::to_string(&Cluster::of(&own.target)).unwrap();
    let cluster: Cluster = serde_json::from_str(&stored).unwrap();
    assert_eq!(cluster.apply(&plan(ARRAYS, &[("capacity", "1GiB")])).unwrap(), own);
}
