//! Passes a request to measure to connected agents until one has answered.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use gridroom_model::{
    Readings,
    wire::{HubRefusal, MeasureRequest, RefusalCode},
};
use tokio::{
    sync::{mpsc, oneshot},
    time::{sleep, timeout},
};

use super::{fleet::AgentId, store::TokenId, tasks::lock};
use crate::rate::PerMinute;

const REQUESTS_A_MINUTE: usize = 10;
/// How long one request may take, over all the agents that it tries.
const DEADLINE: Duration = Duration::from_secs(170);
/// How long an agent has before the next is asked too. It doubles, so that a request that is only slow takes few cards.
const FIRST_WAIT: Duration = Duration::from_secs(5);
/// A request that has failed on this many nodes is itself at fault.
const MOST_FAILURES: usize = 2;

pub type Measurement = Result<Readings, HubRefusal>;

pub struct Call {
    pub request: MeasureRequest,
    pub answer: oneshot::Sender<Measurement>,
}

struct AgentLine {
    calls: mpsc::Sender<Call>,
    /// Whether the agent has yet to answer the last request that it was sent.
    is_silent: bool,
}

#[derive(Default)]
pub struct Switchboard {
    lines: Mutex<BTreeMap<AgentId, AgentLine>>,
    limits: Mutex<HashMap<TokenId, PerMinute>>,
    numbers: AtomicU64,
}

pub fn unavailable(message: impl std::fmt::Display) -> HubRefusal {
    HubRefusal::new(RefusalCode::Unavailable, message)
}

impl Switchboard {
    pub fn next_number(&self) -> u64 {
        self.numbers.fetch_add(1, Ordering::Relaxed)
    }

    /// Names a new agent, and gives the calls for it.
    pub fn connect(&self) -> (AgentId, mpsc::Receiver<Call>) {
        let (id, (calls, received)) = (AgentId(self.next_number()), mpsc::channel(1));
        lock(&self.lines).insert(id, AgentLine { calls, is_silent: false });
        (id, received)
    }

    pub fn disconnect(&self, id: AgentId) {
        lock(&self.lines).remove(&id);
    }

    pub fn set_silent(&self, id: AgentId, is_silent: bool) {
        lock(&self.lines).entry(id).and_modify(|line| line.is_silent = is_silent);
    }

    pub fn admit(&self, token: TokenId) -> Result<(), HubRefusal> {
        let limit = || PerMinute::new(REQUESTS_A_MINUTE, "requests to measure");
        lock(&self.limits).entry(token).or_insert_with(limit).admit(Instant::now())
    }

    /// The first readings that any of `agents` gives, with its node's name.
    pub async fn ask(
        &self,
        request: &MeasureRequest,
        mut agents: Vec<(AgentId, String)>,
    ) -> Result<(String, Readings), HubRefusal> {
        fastrand::shuffle(&mut agents);
        agents.sort_by_cached_key(|(id, _)| lock(&self.lines).get(id).is_none_or(|line| line.is_silent));
        let (mut excuse, mut failures) = (String::new(), Vec::new());
        let in_turn = async {
            let (mut unasked, mut asked, mut wait) = (agents.into_iter(), FuturesUnordered::new(), FIRST_WAIT);
            while failures.len() < MOST_FAILURES {
                asked.extend(unasked.next().map(|(id, node)| async move { (node, self.call(id, request).await) }));
                let (node, answer) = tokio::select! {
                    answered = asked.next() => answered?,
                    () = sleep(wait) => {
                        wait *= 2;
                        continue;
                    }
                };
                match answer {
                    Ok(readings) if request.is_answered_by(&readings) => return Some((node, readings)),
                    Ok(_) => failures.push(format!("{node} measured another card or library")),
                    Err(HubRefusal { code: RefusalCode::Unavailable | RefusalCode::RateLimited, message }) => {
                        excuse = format!("{node}: {message}");
                    }
                    Err(refusal) => failures.push(format!("{node}: {refusal}")),
                }
            }
            None
        };
        match timeout(DEADLINE, in_turn).await {
            Ok(Some(measured)) => Ok(measured),
            _ if !failures.is_empty() => Err(HubRefusal::new(RefusalCode::Failed, failures.join("; "))),
            Ok(None) => Err(unavailable(format!("no agent with this card is free now ({excuse})"))),
            Err(_) => Err(unavailable("no agent answered in time")),
        }
    }

    async fn call(&self, id: AgentId, request: &MeasureRequest) -> Measurement {
        let gone = || unavailable("its agent has disconnected");
        let calls = lock(&self.lines).get(&id).map(|line| line.calls.clone()).ok_or_else(gone)?;
        let (answer, answered) = oneshot::channel();
        calls.send(Call { request: request.clone(), answer }).await.map_err(|_| gone())?;
        answered.await.map_err(|_| gone())?
    }
}
