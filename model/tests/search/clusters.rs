use gridroom_model::{
    Bytes, Catalog, Link, Plan, Verdict,
    clusters::{Cluster, WallTime},
    estimate, input,
};

use crate::{ARRAYS, plan, search};

const RACK: &str = "name = 'Rack'\ncard = 'l40s'\ngpus_per_node = 2\n";

#[test]
fn a_bundled_cluster_implies_its_card_and_node_size_and_names_its_sources() {
    for (id, cluster) in Cluster::bundled() {
        assert!(!cluster.sources.is_empty() && !cluster.queue.is_empty(), "{id}");
        let plan = plan(&format!("cluster = \"{id}\"\ngpus = 9{ARRAYS}"), &[]);
        assert_eq!(search(&plan).current().estimate.basis.card, cluster.card);
        assert_eq!(plan.nodes(), Some(9u32.div_ceil(cluster.gpus_per_node)));
    }
}

#[test]
fn a_plans_own_card_wins_with_a_risk_until_the_cluster_is_chosen_again() {
    let text = format!("cluster = \"Leonardo\"\ncard = \"h200\"\ngpus_per_node = 2\ngpus = 8{ARRAYS}");
    let own = search(&plan(&text, &[])).current().clone();
    assert_eq!((own.estimate.basis.card.as_str(), own.nodes()), ("h200", Some(4)));
    assert!(
        own.estimate.risks.iter().any(|risk| risk.id == "card_not_in_cluster" && risk.message.contains("a100-64gb"))
    );
    let moved = search(&plan(&text, &[("cluster", "polaris")])).current().clone();
    assert_eq!((moved.estimate.basis.card.as_str(), moved.nodes()), ("a100-40gb", Some(2)));
}

#[test]
fn a_cluster_whose_cards_are_unknown_is_not_given_the_default_card() {
    let outcome = |changes: &[_]| estimate(&plan(ARRAYS, changes), &Catalog::bundled(), None);
    assert!(outcome(&[("cluster", "leonrdo")]).unwrap_err().message.contains("did you mean `leonardo`"));
    assert!(outcome(&[("cluster", "Our rack")]).unwrap_err().message.contains("`capacity`"));
    assert!(outcome(&[("cluster", "Our rack"), ("capacity", "63GiB")]).is_ok());
}

#[test]
fn an_own_cluster_is_priced_like_a_bundled_one_and_survives_files_and_links() {
    for (id, _) in Cluster::bundled() {
        let own = Cluster::from_toml(Cluster::file(id).unwrap()).unwrap().as_setting();
        let base = plan(crate::TAYLOR_GREEN, &[("card", "h200"), ("gpus", "8")]);
        let [bundled, own] = [*id, &own].map(|cluster| search(&base.with([("cluster", cluster)]).unwrap()));
        let (plan, estimate) = (&own.current().plan, &own.current().estimate);
        assert_eq!(*estimate, bundled.current().estimate);
        assert_eq!(Plan::from_toml(&plan.to_toml()).as_ref(), Ok(plan));
        let opened = Link::parse(&Link::new(plan, estimate).fragment().unwrap()).unwrap().open(&Catalog::bundled());
        assert_eq!(opened.unwrap().plan.target.known_cluster(), Cluster::named(id));
    }
}

#[test]
fn a_plans_cluster_table_can_be_replaced() {
    let dotted = format!("cluster.{}", RACK.trim_end().replace('\n', " # ours\ncluster.")) + ARRAYS;
    let text = format!("{ARRAYS}\n[cluster]\n{RACK}[cluster.environment]\nA = 1\n[[cluster.queue]]\nname = 'q'\n");
    let polaris = Cluster::named("polaris").unwrap().as_setting();
    assert_eq!(plan(&text, &[("gpus", "3")]).nodes(), Some(2));
    for (text, cluster) in [(&text, "leonardo"), (&text, &polaris), (&text, ""), (&dotted, "alps")] {
        let moved = plan(text, &[("cluster", cluster), ("gpus", "8")]);
        let written = String::from_utf8(input::rewrite(text.as_bytes(), &moved).unwrap().bytes).unwrap();
        assert_eq!(plan(&written, &[]), moved, "{written}");
    }
}

#[test]
fn an_own_clusters_capacity_holds_only_for_its_card() {
    let own = Cluster::from_toml(&format!("{}capacity = '10GiB'", RACK.replace("l40s", "mig-slice"))).unwrap();
    let on = |changes: &[_]| search(&plan(ARRAYS, &[("cluster", &own.as_setting())]).with(changes.to_vec()).unwrap());
    let slice = on(&[("grid", "640^3")]).current().estimate.clone();
    assert_eq!((slice.capacity.high(), slice.verdict), (Bytes::mib(10 << 10), Verdict::DoesNotFit));
    assert!(on(&[("card", "h200")]).current().estimate.capacity.low() > Bytes::mib(100 << 10));
}

#[test]
fn a_fault_in_a_clusters_file_is_named_with_its_line() {
    for (line, cause) in [
        ("gpus_per_nod = 2", "unknown key `gpus_per_nod`; did you mean `gpus_per_node`?"),
        ("version = 2", "upgrade gridroom"),
        ("scheduler = 'lsf'", "one of slurm, pbs"),
        ("host_memory = '512'", "give a unit"),
        ("directives = [\"--a\\ntouch\"]", "`\\n`"),
        ("directives = ['touch x']", "not one option"),
        ("directives = ['-C \"gpu\"']", "no quotes"),
        ("gpu_request = '--gres=gpu:{gpus}'", "unknown placeholder `{gpus}`"),
        ("binding = { always = ['-c{cpus_per_rank}'] }", "needs `cpus_per_gpu`"),
        ("binding = { always = ['-x;reboot'] }", "`;`"),
        ("modules = ['$(id)']", "`$`"),
        ("environment = { 'A;B' = '1' }", "no name for a variable"),
        ("environment = { A = '$SCRATCH' }", "`$`"),
        ("queue = [{ name = 'a b' }]", "` `"),
        ("queue = [{ name = 'q', min_nodes = 4, max_nodes = 2 }]", "below `min_nodes`"),
        ("queue = [{ name = 'q', max_time = '2:30' }]", "not a time"),
    ] {
        let error = Cluster::from_toml(&format!("{RACK}{line}")).unwrap_err();
        assert!(error.message.contains(cause) && error.line == Some(4), "{line}: {error}");
    }
    assert_eq!(Cluster::from_toml("name = 'x'\ncard = 't4'").unwrap_err().message, "a cluster needs `gpus_per_node`");
    assert_eq!(Cluster::from_toml(&format!("{RACK}scheduler = 'PBS'")).unwrap().scheduler.label(), "PBS");
    assert!(Cluster::from_toml(ARRAYS).unwrap_err().message.contains("a plan"));
    assert_eq!(Cluster::from_toml(&format!("\u{feff}{}", RACK.replace('\n', " \r\n"))), Cluster::from_toml(RACK));
}

#[test]
fn a_job_gets_the_first_queue_that_takes_it() {
    let queue = |id: &str, nodes, name, time: &str| {
        let time = (!time.is_empty()).then(|| time.parse::<WallTime>().unwrap());
        let found = Cluster::named(id).unwrap().queue_for(nodes, name, time);
        found.map_or_else(|error| error.message, |queue| queue.unwrap().name.clone())
    };
    for (id, nodes, name, time, expected) in [
        ("polaris", 4, None, "", "capacity"),
        ("polaris", 5, None, "", "debug-scaling"),
        ("polaris", 9, None, "61m", "preemptable"),
        ("polaris", 10, None, "03:00:00", "prod"),
        ("polaris", 9, Some("prod"), "", "Polaris has no queue `prod` that takes 9 nodes"),
        ("polaris", 99, None, "7h", "Polaris has no queue that takes 99 nodes for 07:00:00"),
        ("leonardo", 64, None, "1-00:00:00", "boost_usr_prod"),
        ("leonardo", 65, None, "", "boost_qos_bprod"),
        ("leonardo", 8, None, "2d", "boost_qos_lprod"),
        ("frontier", 64, None, "3h", "extended"),
        ("alps", 1, Some("debg"), "", "unknown queue `debg`; did you mean `debug`?"),
    ] {
        assert!(queue(id, nodes, name, time).starts_with(expected), "{}", queue(id, nodes, name, time));
    }
    let warnings = |gpus| search(&plan(ARRAYS, &[("cluster", "leonardo"), ("gpus", gpus)])).current().estimate.clone();
    let is_warned = |gpus| warnings(gpus).warnings.iter().any(|warning| warning.contains("65 to 256 nodes"));
    assert_eq!(["1024", "1025"].map(is_warned), [false, true]);
}
