//! A description's `[[rule]]` and `[[change]]` entries.

use serde::Deserialize;

use super::description::{FormulaReader, FormulaText};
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
        refuse: Option<FormulaText>,
        /// The run may fail where this holds.
        #[key("A risk when")]
        risk: Option<FormulaText>,
        /// The run works, but deserves a look.
        #[key("Warn when")]
        warn: Option<FormulaText>,
        /// What to tell the user.
        #[key("Message")]
        message: String,
        /// Its name under `accept`.
        #[key("Id", unset = "rule_N, counting from 0")]
        id: Option<String>,
    }
}

#[derive(Debug)]
pub(super) struct RuleEntry {
    pub condition: Formula,
    pub outcome: RuleOutcome,
    pub id: String,
    /// The name that is a risk's whole condition, if one is.
    pub flag: Option<String>,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RuleOutcome {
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
        when: Option<FormulaText>,
    }
}

/// A change that advice may try.
#[derive(Debug)]
pub(super) struct OfferedChange {
    pub change: Change,
    pub when: Option<Formula>,
}

fn prose(text: &str, key: String) -> Result<String, InputError> {
    limits::check_prose(text).map(|_| text.into()).map_err(|error| error.at_key(key))
}

impl WrittenRule {
    pub fn read(&self, index: usize, reader: &mut FormulaReader) -> Result<RuleEntry, InputError> {
        let key = |name: &str| format!("rule.{index}.{name}");
        let all = [
            ("refuse", RuleOutcome::Refuse, &self.refuse),
            ("risk", RuleOutcome::Risk, &self.risk),
            ("warn", RuleOutcome::Warn, &self.warn),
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
        let flag =
            Some(text.0.trim()).filter(|text| outcome == RuleOutcome::Risk && !text.contains(' ')).map(String::from);
        Ok(RuleEntry { condition, outcome, id, flag, message: prose(&self.message, key("message"))? })
    }
}

impl RuleEntry {
    /// Gives `job` its outcome, once however many ranks meet it.
    pub fn apply(&self, job: &mut Job) -> Result<(), Refusal> {
        let (id, message) = (self.id.clone(), self.message.clone());
        match self.outcome {
            RuleOutcome::Refuse => return Err(Refusal::new(id, message)),
            RuleOutcome::Risk => add_new(&mut job.risks, Risk { id: id.into(), message, settles: None }),
            RuleOutcome::Warn => add_new(&mut job.warnings, message),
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
    pub fn read(&self, index: usize, reader: &mut FormulaReader) -> Result<OfferedChange, InputError> {
        let key = |name: &str| format!("change.{index}.{name}");
        let set: Vec<_> = self.set.iter().map(|(name, value)| (name.clone(), ValueKind::Text.write(value))).collect();
        for (name, value) in &set {
            reader.check_setting(name, value).map_err(|error| error.at_key(key(&format!("set.{name}"))))?;
        }
        Ok(OfferedChange {
            change: Change { title: prose(&self.title, key("title"))?, cost: prose(&self.cost, key("cost"))?, set },
            when: self.when.as_ref().map(|text| reader.fixed(key("when"), text, Type::Boolean)).transpose()?,
        })
    }
}
