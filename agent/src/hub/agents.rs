//! Connected agents, and the requests to measure that go to them.

use std::{
    collections::{BTreeMap, HashMap},
    convert::Infallible,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use gridroom_model::{
    Readings,
    wire::{self, Code, FromAgent, MeasureRequest, Refusal, ToAgent},
};
use tokio::sync::{mpsc, oneshot};

use super::{
    fleet::AgentId,
    socket::{End, Socket},
    state::{Hub, lock},
    store::{Token, TokenId},
};
use crate::rate::PerMinute;

const REQUESTS_A_MINUTE: usize = 10;
/// How long one request may take, over all the agents that it tries.
const DEADLINE: Duration = Duration::from_secs(170);

type Answer = Result<Readings, Refusal>;

struct Call {
    request: MeasureRequest,
    answer: oneshot::Sender<Answer>,
}

/// Connects requests to agents.
#[derive(Default)]
pub struct Switchboard {
    lines: Mutex<BTreeMap<AgentId, mpsc::Sender<Call>>>,
    limits: Mutex<HashMap<TokenId, PerMinute>>,
    numbers: AtomicU64,
}

impl Switchboard {
    fn next_number(&self) -> u64 {
        self.numbers.fetch_add(1, Ordering::Relaxed)
    }
}

pub async fn serve(hub: Arc<Hub>, mut socket: Socket, token: Token) {
    socket.token = Some(token.id);
    let id = AgentId(hub.switchboard.next_number());
    let (line, calls) = mpsc::channel(1);
    lock(&hub.switchboard.lines).insert(id, line);
    let Err(end) = converse(&hub, &mut socket, id, calls, &token).await;
    lock(&hub.switchboard.lines).remove(&id);
    hub.change_fleet(|fleet| fleet.leave(id));
    tracing::info!(agent = id.0, "agent left");
    socket.finish(end, ToAgent::Refused).await;
}

async fn converse(
    hub: &Hub,
    socket: &mut Socket,
    agent_id: AgentId,
    mut calls: mpsc::Receiver<Call>,
    token: &Token,
) -> Result<Infallible, End> {
    let mut waiting: Option<(u64, oneshot::Sender<Answer>)> = None;
    let mut text = socket.greeting().await?;
    loop {
        let answered = match wire::read(&text)? {
            FromAgent::Hello(agent) => {
                agent.check()?;
                tracing::info!(
                    agent = agent_id.0,
                    node = agent.node,
                    card = agent.card,
                    token = token.name,
                    "agent joined"
                );
                hub.change_fleet(|fleet| fleet.join(agent_id, agent));
                socket.send(&ToAgent::Welcome {}).await?;
                None
            }
            FromAgent::Measured { id, readings } => Some((id, Ok(readings))),
            FromAgent::Declined { id, refusal } => Some((id, Err(refusal))),
        };
        if let Some((id, answer)) = answered
            && let Some((_, caller)) = waiting.take_if(|(asked, _)| *asked == id)
        {
            let _ = caller.send(answer);
        }
        text = loop {
            tokio::select! {
                text = socket.receive() => break text?,
                Some(Call { request, answer }) = calls.recv() => {
                    if waiting.as_ref().is_some_and(|(_, caller)| !caller.is_closed()) {
                        let _ = answer.send(Err(unavailable("it is measuring for someone else")));
                        continue;
                    }
                    let id = hub.switchboard.next_number();
                    socket.send(&ToAgent::Measure { id, request }).await?;
                    waiting = Some((id, answer));
                }
            }
        };
    }
}

fn unavailable(message: impl std::fmt::Display) -> Refusal {
    Refusal::new(Code::Unavailable, message)
}

/// Has one of the suitable agents answer `request`.
pub async fn measure(hub: &Hub, request: MeasureRequest, token: &Token) -> Answer {
    request.check()?;
    let mut suitable: Vec<_> = hub.with_fleet(|fleet| {
        let agents = fleet.agents().filter(|(_, agent)| agent.measures && request.suits(&agent.card, agent.cufft));
        agents.map(|(id, agent)| (id, agent.node.clone())).collect()
    });
    if suitable.is_empty() {
        return Err(nobody_suits(hub, &request));
    }
    let limit = || PerMinute::new(REQUESTS_A_MINUTE, "requests to measure");
    lock(&hub.switchboard.limits).entry(token.id).or_insert_with(limit).admit(Instant::now())?;
    fastrand::shuffle(&mut suitable);
    let answer = tokio::time::timeout(DEADLINE, ask_in_turn(hub, &request, &suitable)).await;
    let (node, readings) = answer.map_err(|_| unavailable("no agent answered in time"))??;
    hub.counters.count_measurement();
    tracing::info!(node, plans = request.plans.len(), token = token.name, "measured");
    Ok(readings)
}

async fn ask_in_turn<'a>(
    hub: &Hub,
    request: &MeasureRequest,
    agents: &'a [(AgentId, String)],
) -> Result<(&'a str, Readings), Refusal> {
    let mut excuse = String::new();
    for (id, node) in agents {
        let line = lock(&hub.switchboard.lines).get(id).cloned();
        let (answer, answered) = oneshot::channel();
        if let Some(line) = line {
            // An agent that has gone drops the call, which ends the wait below.
            let _ = line.send(Call { request: request.clone(), answer }).await;
        } else {
            drop(answer);
        }
        match answered.await.unwrap_or_else(|_| Err(unavailable("its agent has disconnected"))) {
            Ok(readings) if request.is_answered_by(&readings) => return Ok((node, readings)),
            Ok(_) => return Err(Refusal::new(Code::Failed, format!("{node} measured another card or library"))),
            Err(Refusal { code: Code::Unavailable | Code::RateLimited, message }) => {
                excuse = format!("{node}: {message}")
            }
            Err(refusal) => return Err(Refusal::new(Code::Failed, format!("{node}: {refusal}"))),
        }
    }
    Err(unavailable(format!("no agent with this card is free now ({excuse})")))
}

fn nobody_suits(hub: &Hub, request: &MeasureRequest) -> Refusal {
    let describe = |card: &str, cufft| format!("{card} with cuFFT {cufft}");
    let wanted = request.cufft.map_or_else(|| request.card.clone(), |cufft| describe(&request.card, cufft));
    let offers = hub.with_fleet(|fleet| fleet.offers());
    let offers: Vec<_> = offers.iter().map(|offer| describe(&offer.card, offer.cufft)).collect();
    let remedy = match offers.is_empty() {
        true => "run `gridroom agent --allow-measure` on such a node".to_owned(),
        false => format!("there are agents for {}", offers.join(", ")),
    };
    unavailable(format!("no connected agent measures {wanted}; {remedy}"))
}
