//! "Measure it now", from the request to the estimate.

use std::{
    fs,
    net::TcpListener,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use gridroom::messages::{FromAgent, ToAgent};
use gridroom_model::{
    Catalog, Evidence, InputError, Plan, estimate,
    fft::{FftPlan, FftType, Shape},
    wire::{self, MeasureRequest, RefusalCode, route},
};
use tokio_tungstenite::tungstenite;

use crate::{
    node::{Activity, Measurable},
    stand_in::{StandIn, WORK_AREA, client, dismiss, spawn},
    support::{Hub, Socket, gridroom, run, wait_until},
};

fn request(node: &StandIn, lengths: &[u64], plans: usize) -> MeasureRequest {
    let plan = FftPlan::Cufft(Shape::new(lengths, 1, FftType::Z2Z).unwrap());
    MeasureRequest { card: node.card().software.card.clone(), cufft: None, plans: vec![plan; plans] }
}

/// Waits until this many agents are connected and have finished calibrating.
fn wait_for_agents(hub: &Hub, count: usize) {
    let ready = || hub.nodes().nodes.iter().filter(|node| !node.agents.is_empty() && !node.history.is_empty()).count();
    wait_until("the agents are ready", || ready() == count);
}

#[test]
fn a_round_trip_turns_a_line_to_measured() {
    let (hub, node) = (Hub::start(&[]), StandIn::new("n1"));
    let agent = spawn(node.agent(&hub, &hub.token("nodes", "upload"), |policy| policy.allow_measure = true));
    wait_for_agents(&hub, 1);
    let card = node.card().software.card.clone();
    assert_eq!(Vec::from_iter(hub.index().offers.iter().map(|offer| (&offer.card, offer.agents))), [(&card, 1)]);

    let text = format!("workload = 'custom'\ncard = '{card}'\ngrid = [509, 521, 523]\n[[fft]]\ntransform = 'r2c'");
    let (plan, catalog) = (Plan::from_toml(&text).unwrap(), Catalog::bundled());
    let before = estimate(&plan, &catalog, None).unwrap();
    let request = MeasureRequest::new(&plan.target, &before);
    let readings = client(&hub.url(), &hub.token("user", "measure")).measure(&request).unwrap();
    assert_eq!((request.plans.len(), &node.card().measured), (2, &vec![request.plans.clone()]));

    let after = estimate(&readings.settle(&plan).unwrap(), &catalog, Some(&gridroom_model::Overrides::Probe(readings)))
        .unwrap();
    let work = after.lines.iter().find(|line| line.requested >= WORK_AREA).unwrap();
    assert_eq!((work.evidence, work.requested.get() % WORK_AREA.get()), (Evidence::Measured, 0));
    assert_ne!(before.line(&work.id).unwrap().evidence, Evidence::Measured);
    dismiss(&hub, "nodes", [agent]);
}

#[test]
fn the_command_line_can_probe_through_a_hub() {
    let (hub, node) = (Hub::start(&[]), StandIn::new("n1"));
    let agent = spawn(node.agent(&hub, &hub.token("nodes", "upload"), |policy| policy.allow_measure = true));
    wait_for_agents(&hub, 1);
    fs::write(hub.path("plan.toml"), "workload = 'custom'\ngrid = [509, 521, 523]\n[[fft]]\ntransform = 'r2c'")
        .unwrap();
    let (mut command, card) = (gridroom(), node.card().software.card.clone());
    command.env("GRIDROOM_TOKEN", hub.token("user", "measure")).arg("estimate").arg(hub.path("plan.toml"));
    let out = run(command.args(["--card", &card, "--probe", "--hub", &hub.url(), "--json"])).succeeded();
    let report: serde_json::Value = serde_json::from_str(&out).unwrap();
    let is_from_the_agent = |line: &serde_json::Value| {
        line["evidence"] == "measured"
            && [1, 2].map(|plans| plans * WORK_AREA.get()).iter().any(|size| line["requested"] == *size)
    };
    assert!(report["lines"].as_array().unwrap().iter().any(is_from_the_agent), "{out}");
    dismiss(&hub, "nodes", [agent]);
}

#[test]
fn requests_need_the_right_and_an_agent_that_opted_in_and_are_bounded() {
    let (hub, shy, willing) = (Hub::start(&[]), StandIn::new("shy"), StandIn::new("willing"));
    let (nodes, user) = (hub.token("nodes", "upload"), hub.token("user", "measure"));
    let ask = |token: &str, request: &MeasureRequest| hub.post(route::MEASURE, token, &wire::write(request));
    let small = request(&shy, &[64], 1);
    let first = spawn(shy.agent(&hub, &nodes, |_| {}));
    wait_for_agents(&hub, 1);
    assert!(hub.index().offers.is_empty());
    ask(&user, &small).refused(503, "--allow-measure");

    let second = spawn(willing.agent(&hub, &nodes, |policy| policy.allow_measure = true));
    wait_for_agents(&hub, 2);
    hub.request("POST api/v1/measure", &[], &wire::write(&small)).refused(401, "a token is needed to measure");
    ask(&nodes, &small).refused(403, "may not measure");
    ask(&user, &request(&shy, &[64], 65)).refused(400, "limit of 64");
    ask(&user, &request(&shy, &[8192, 8192, 8192], 1)).refused(400, "an FFT to measure");
    ask(&user, &MeasureRequest { cufft: "1.0.0".parse().ok(), ..small.clone() }).refused(503, "there are agents for");
    assert!(client(&hub.url(), &nodes).measure(&small).unwrap_err().is::<InputError>());
    assert!(willing.card().measured.is_empty());

    // Each token has its limit, and so has each node.
    (0..10).for_each(|_| assert_eq!(ask(&user, &small).status, 200));
    ask(&user, &small).refused(429, "10 requests to measure a minute");
    ask(&hub.token("another", "measure"), &small).refused(503, "10 measurements on a node a minute");
    assert_eq!((shy.card().measured.len(), willing.card().measured.len()), (0, 10));
    dismiss(&hub, "nodes", [first, second]);
}

#[test]
fn a_card_in_use_is_passed_over_and_a_failure_is_reported() {
    let (hub, nodes) = (Hub::start(&[]), [StandIn::new("n1"), StandIn::new("n2")]);
    let (token, user) = (hub.token("nodes", "upload"), client(&hub.url(), &hub.token("user", "measure")));
    let agents = nodes.each_ref().map(|node| spawn(node.agent(&hub, &token, |policy| policy.allow_measure = true)));
    wait_for_agents(&hub, 2);
    let small = request(&nodes[0], &[64], 1);
    nodes[0].card().activity = Activity::Busy;
    (0..6).for_each(|_| drop(user.measure(&small).unwrap()));
    assert_eq!(nodes.each_ref().map(|node| node.card().measured.len()), [0, 6]);

    nodes[1].card().is_broken = true;
    assert!(user.measure(&small).unwrap_err().to_string().contains("n2: the library aborted"));
    nodes[1].card().activity = Activity::Busy;
    let error = user.measure(&small).unwrap_err();
    assert!(error.to_string().contains("the card is in use") && !error.is::<InputError>(), "{error}");
    dismiss(&hub, "nodes", agents);
}

/// The socket of an agent that offers `node`'s card, and answers nothing.
fn silent_agent(hub: &Hub, token: &str, node: &StandIn) -> Socket {
    let software = node.card().software.clone();
    let (card, cufft, version) = (software.card, software.cufft, "0".into());
    let hello =
        wire::AgentInfo { node: "mute".into(), cluster: None, version, card, driver: None, cufft, measures: true };
    let mut socket = hub.socket(route::AGENT, token).unwrap();
    assert_eq!(socket.exchange(wire::write(&FromAgent::Hello(hello))), Some(ToAgent::Welcome {}));
    socket
}

#[test]
fn an_agent_that_hangs_is_passed_over_and_then_asked_last() {
    let (hub, node) = (Hub::start(&[]), StandIn::new("n1"));
    let (token, small) = (hub.token("nodes", "upload,measure"), request(&node, &[64], 1));
    let (readings, has_hung) = (node.measure(&small.plans).unwrap(), AtomicBool::new(false));
    // Whichever is asked first hangs.
    let act = |mut socket: Socket| {
        let (mut asked, mut hangs) = (0, false);
        while let Some(ToAgent::Measure { id, .. }) = socket.receive() {
            asked += 1;
            hangs |= !has_hung.swap(true, Ordering::Relaxed);
            if !hangs {
                socket.send(wire::write(&FromAgent::Measured { id, readings: readings.clone() }));
            }
        }
        (hangs, asked)
    };
    thread::scope(|scope| {
        let agents = [(); 2].map(|()| silent_agent(&hub, &token, &node)).map(|socket| scope.spawn(|| act(socket)));
        let statuses = [(); 8].map(|()| hub.post(route::MEASURE, &token, &wire::write(&small)).status);
        hub.command(&["token", "revoke", "nodes"]).succeeded();
        let mut acts = agents.map(|agent| agent.join().unwrap());
        acts.sort_unstable();
        assert_eq!((statuses, acts), ([200; 8], [(false, 8), (true, 1)]));
    });
}

#[test]
fn an_agent_that_dies_while_measuring_ends_the_request() {
    let (hub, node) = (Hub::start(&[]), StandIn::new("n1"));
    let token = hub.token("t", "upload,measure");
    let (small, mut socket) = (request(&node, &[64], 1), silent_agent(&hub, &token, &node));
    thread::scope(|scope| {
        let reply = scope.spawn(|| hub.post(route::MEASURE, &token, &wire::write(&small)));
        assert!(matches!(socket.receive(), Some(ToAgent::Measure { request, .. }) if request == small));
        hub.post(route::MEASURE, &token, &wire::write(&small)).refused(503, "measuring for someone else");
        drop(socket);
        reply.join().unwrap().refused(503, "disconnected");
    });
    assert!(hub.nodes().nodes.is_empty() && hub.index().offers.is_empty());
}

#[test]
fn an_agent_does_not_rely_on_its_hub_for_consent_or_bounds() {
    for (allow_measure, plans, code) in [(false, 1, RefusalCode::Forbidden), (true, 65, RefusalCode::Malformed)] {
        let (mut hub, node) = (Hub::start(&[]), StandIn::new("n1"));
        hub.kill();
        let careless = TcpListener::bind("127.0.0.1:0").unwrap();
        hub.address = careless.local_addr().unwrap().to_string();
        let agent =
            spawn(node.agent(&hub, "t", |policy| (policy.allow_measure, policy.max_age) = (allow_measure, None)));
        let mut socket = tungstenite::accept(careless.accept().unwrap().0).unwrap();
        socket.read().unwrap();

        socket.send(r#"{"from_a_later_release": {}}"#.into()).unwrap();
        socket.send(wire::write(&ToAgent::Measure { id: 7, request: request(&node, &[64], plans) }).into()).unwrap();
        let answer = wire::read(socket.read().unwrap().to_text().unwrap()).unwrap();
        assert!(matches!(&answer, FromAgent::Declined { id: 7, refusal } if refusal.code == code), "{answer:?}");
        socket
            .send(wire::write(&ToAgent::Refused(wire::HubRefusal::new(RefusalCode::Unauthorized, ""))).into())
            .unwrap();
        agent.join().unwrap();
    }
}
