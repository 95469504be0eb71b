//! A description's `[[rule]]` and `[[change]]` entries.

use serde::Deserialize;

use super::description::{Reader, Text};
use crate::{
    InputError, Risk,
    demand::{Job, Refusal},
    formula::{Formula, Type},
    keys::{Keys, ValueKind, keys},
    limits,
    workload::Change,
};

keys! {
    #[derive(Debug, Deserialize)]
    pub(super) struct WrittenRule {
        /// The code stops or is wrong where this holds.
        #[key("Refuse when")]
        refuse: Option<Text>,
        /// The run may fail where this holds.
        #[key("A risk when")]
        risk: Option<Text>,
        /// The run works, but deserves a look.
        #[key("Warn when")]
        warn: Option<Text>,
        /// What to tell the user.
        #[key("Message")]
        message: String,
        /// Its name under `accept`.
        #[key("Id", unset = "rule_N, counting from 0")]
        id: Option<String>,
    }
}

#[derive(Debug)]
pub(super) struct Rule {
    pub condition: Formula,
    pub outcome: Outcome,
    pub id: String,
    /// The name that is a risk's whole condition, if one is.
    pub flag: Option<String>,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Refuse,
    Risk,
    Warn,
}

keys! {
    #[derive(Debug, Deserialize)]
    pub(super) struct WrittenChange {
        /// What to do.
        #[key("Title")]
        title: String,
        /// What the user gives up.
        #[key("Cost")]
        #[serde(default)]
        cost: String,
        /// Parameters with their new values, like { stages = 2 }.
        #[key("Sets")]
        set: Keys,
        /// A condition, like rank == 0.
        #[key("Only when", unset = "always")]
        when: Option<Text>,
    }
}

/// A change that advice may try.
#[derive(Debug)]
pub(super) struct Offer {
    pub change: Change,
    pub when: Option<Formula>,
}

fn prose(text: &str, key: String) -> Result<String, InputError> {
    limits::check_prose(text).map(|_| text.into()).map_err(|error| error.at_key(key))
}

impl WrittenRule {
    pub fn read(&self, index: usize, reader: &mut Reader) -> Result<Rule, InputError> {
        let key = |name: &str| format!("rule.{index}.{name}");
        let all = [
            ("refuse", Outcome::Refuse, &self.refuse),
            ("risk", Outcome::Risk, &self.risk),
            ("warn", Outcome::Warn, &self.warn),
        ];
        let mut given = all.into_iter().filter_map(|(name, outcome, text)| Some((name, outcome, text.as_ref()?)));
        let (Some((name, outcome, text)), None) = (given.next(), given.next()) else {
            return Err(
                InputError::new("a rule has one of `refuse`, `risk` and `warn`").at_key(format!("rule.{index}"))
            );
        };
        let id = self.id.clone().unwrap_or_else(|| format!("rule_{index}"));
        limits::check_name(&id).map_err(|error| error.at_key(key("id")))?;
        let condition = reader.for_each_rank(key(name), text, Type::Boolean, false)?;
        let flag = Some(text.0.trim()).filter(|text| outcome == Outcome::Risk && !text.contains(' ')).map(String::from);
        Ok(Rule { condition, outcome, id, flag, message: prose(&self.message, key("message"))? })
    }
}

impl Rule {
    /// Gives `job` its outcome, once however many ranks meet it.
    pub fn apply(&self, job: &mut Job) -> Result<(), Refusal> {
        let (id, message) = (self.id.clone(), self.message.clone());
        match self.outcome {
            Outcome::Refuse => return Err(Refusal::new(id, message)),
            Outcome::Risk => add_new(&mut job.risks, Risk { id: id.into(), message, settles: None }),
            Outcome::Warn => add_new(&mut job.warnings, message),
        }
        Ok(())
    }
}

pub(super) fn add_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl WrittenChange {
    pub fn read(&self, index: usize, reader: &mut Reader) -> Result<Offer, InputError> {
        let key = |name: &str| format!("change.{index}.{name}");
        let set: Vec<_> = self.set.iter().map(|(name, value)| (name.clone(), ValueKind::Text.write(value))).collect();
        for (name, value) in &set {
            reader.check_setting(name, value).map_err(|error| error.at_key(key(&format!("set.{name}"))))?;
        }
        Ok(Offer {
            change: Change { title: prose(&self.title, key("title"))?, cost: prose(&self.cost, key("cost"))?, set },
            when: self.when.as_ref().map(|text| reader.fixed(key("when"), text, Type::Boolean)).transpose()?,
        })
    }
}
