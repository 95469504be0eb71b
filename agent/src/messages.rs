//! What a hub and its agents say to each other. What pages read or send is in [`gridroom_model::wire`].

use gridroom_model::{
    Readings,
    profile::ProfileId,
    wire::{AgentInfo, HubRefusal, MeasureRequest},
};
use serde::{Deserialize, Serialize};

/// A hub's answer to each file on `route::UPLOAD`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Receipt {
    /// It is on the hub's disk.
    Stored {
        /// Its name.
        profile: ProfileId,
        /// False if the hub already had this calibration, undamaged.
        new: bool,
    },
    /// It is not.
    Refused(HubRefusal),
}

/// What an agent sends on `route::AGENT`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromAgent {
    /// Its first message, sent again when anything in it changes.
    Hello(AgentInfo),
    /// The answer to a [`ToAgent::Measure`].
    Measured {
        /// The request's.
        id: u64,
        /// What the libraries said.
        readings: Readings,
    },
    /// Why a [`ToAgent::Measure`] has no answer.
    Declined {
        /// The request's.
        id: u64,
        /// The cause.
        refusal: HubRefusal,
    },
}

/// What a hub sends on `route::AGENT`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToAgent {
    /// The answer to [`FromAgent::Hello`].
    Welcome {},
    /// A user's request.
    Measure {
        /// To be given back with the answer.
        id: u64,
        /// What to measure.
        request: MeasureRequest,
    },
    /// The hub closes the socket after this.
    Refused(HubRefusal),
}
