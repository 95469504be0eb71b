//! Well-known machines, and a user's own. docs/searches.md gives each preset's source.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{InputError, Plan, error::nearest, plan::Target};

/// A machine, as far as planning cares.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cluster {
    /// The value of a plan's `cluster` key.
    pub id: Cow<'static, str>,
    /// Its name for people.
    pub name: Cow<'static, str>,
    /// Its card's id, unless no source gives the card's memory.
    pub card: Option<Cow<'static, str>>,
    /// The devices that a program sees in each node.
    pub gpus_per_node: Option<u32>,
}

const fn preset(id: &'static str, name: &'static str, card: Option<&'static str>, gpus_per_node: u32) -> Cluster {
    let card = match card {
        Some(card) => Some(Cow::Borrowed(card)),
        None => None,
    };
    Cluster { id: Cow::Borrowed(id), name: Cow::Borrowed(name), card, gpus_per_node: Some(gpus_per_node) }
}

/// The well-known machines.
#[rustfmt::skip]
pub static PRESETS: [Cluster; 11] = [
    preset("alps",            "Alps",                    Some("gh200-96gb"), 4),
    preset("frontier",        "Frontier",                Some("mi250x"),     8),
    preset("isambard-ai",     "Isambard-AI",             None,               4),
    preset("jupiter",         "JUPITER Booster",         Some("gh200-96gb"), 4),
    preset("juwels",          "JUWELS Booster",          None,               4),
    preset("leonardo",        "Leonardo Booster",        Some("a100-64gb"),  4),
    preset("lumi",            "LUMI-G",                  Some("mi250x"),     8),
    preset("marenostrum5",    "MareNostrum 5 ACC",       None,               4),
    preset("perlmutter",      "Perlmutter, 40 GB nodes", Some("a100-40gb"),  4),
    preset("perlmutter-80gb", "Perlmutter, 80 GB nodes", Some("a100-80gb"),  4),
    preset("polaris",         "Polaris",                 Some("a100-40gb"),  4),
];

impl Cluster {
    /// The preset with this id or name, in any case.
    pub fn preset(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| [&preset.id, &preset.name].iter().any(|own| own.eq_ignore_ascii_case(name.trim())))
    }

    /// The cluster that a plan names, with the plan's own card and node size where it sets them. A
    /// user's own can be stored, and applied to another plan.
    pub fn of(target: &Target) -> Option<Self> {
        let name = target.cluster.as_ref()?;
        let own = || Self { id: name.clone().into(), name: name.clone().into(), card: None, gpus_per_node: None };
        let cluster = Self::preset(name).cloned().unwrap_or_else(own);
        let card = target.card.clone().map(Cow::Owned).or(cluster.card);
        Some(Self { card, gpus_per_node: target.node_size(), ..cluster })
    }

    /// `plan`, moved to this cluster.
    ///
    /// # Errors
    /// If the name is too long or the node size is out of range.
    pub fn apply(&self, plan: &Plan) -> Result<Plan, InputError> {
        let gpus_per_node = self.gpus_per_node.map(|count| count.to_string()).unwrap_or_default();
        let card = self.card.as_deref().unwrap_or_default();
        plan.with([("cluster", &*self.id), ("card", card), ("capacity", ""), ("gpus_per_node", &gpus_per_node)])
    }
}

impl Target {
    /// Cards in each node: the plan's own figure, or else its cluster's.
    pub fn node_size(&self) -> Option<u32> {
        self.gpus_per_node.or_else(|| self.preset()?.gpus_per_node)
    }

    pub(crate) fn preset(&self) -> Option<&'static Cluster> {
        Cluster::preset(self.cluster.as_ref()?)
    }

    /// The card that the cluster implies, for a plan that names none.
    ///
    /// # Errors
    /// If nothing says how large the cluster's cards are. The default card could give a false "fits".
    pub(crate) fn cluster_card(&self) -> Result<Option<&'static str>, InputError> {
        let Some(name) = &self.cluster else { return Ok(None) };
        let problem = match self.preset() {
            Some(Cluster { card: Some(card), .. }) => return Ok(Some(card)),
            _ if self.capacity.is_some() => return Ok(None),
            Some(preset) => format!("no source gives the memory of the cards of {}", preset.name),
            None => match nearest(name, PRESETS.iter().map(|preset| &*preset.id)) {
                Some(near) => format!("`{name}` is not a known cluster (did you mean `{near}`?)"),
                None => format!("`{name}` is not a known cluster"),
            },
        };
        Err(InputError::new(format!("{problem}; set `card` or `capacity` to say what it has")).at_key("cluster"))
    }
}

impl Plan {
    /// The nodes that it takes, where it says how many cards one has.
    pub fn nodes(&self) -> Option<u32> {
        self.target.node_size().map(|size| self.run.cards().div_ceil(size.max(1)))
    }
}
