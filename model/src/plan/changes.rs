//! Changes to a plan as a user types them, and what follows from each.

use serde::Deserialize;
use serde_json::Value;

use super::{Capacity, Plan};
use crate::{
    Grid, InputError, cards,
    clusters::ClusterChoice,
    error::nearest,
    keys::{Field, Keys, ValueKind, find, or_parameter},
};

impl Plan {
    /// This plan with keys changed to what a user typed. Empty text unsets a key.
    ///
    /// A key of an entry is written `array.0.count` or `array.velocity.count`. The plan is checked
    /// once, after the last change, so changes that only make sense together can be made together.
    ///
    /// # Errors
    /// Names the key that is unknown or wrong.
    pub fn with<K: AsRef<str>, V: AsRef<str>>(
        &self,
        changes: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Self, InputError> {
        let (mut plan, mut others) = (self.clone(), Vec::new());
        for (key, text) in changes {
            let path = key.as_ref().trim();
            // With no value, the longer form removes the declaration.
            let name = path.strip_prefix("parameters.").filter(|_| !text.as_ref().trim().is_empty());
            match plan.workload.set_parameter(name.unwrap_or(path), text.as_ref()) {
                Some(outcome) => outcome?,
                None => others.push((key, text)),
            }
        }
        // Formulas need not be read again for a parameter.
        if others.is_empty() && !self.workload.parameters().is_empty() { Ok(plan) } else { plan.with_keys(others) }
    }

    fn with_keys(&self, changes: Vec<(impl AsRef<str>, impl AsRef<str>)>) -> Result<Self, InputError> {
        let mut keys = self.keys();
        let parameters: Vec<_> = self.workload.parameters().iter().map(|parameter| parameter.name.clone()).collect();
        let mut changed = Vec::new();
        for (key, text) in changes {
            let key = key.as_ref().trim();
            if !key.contains('.') {
                find(self.fields(), key).map_err(|error| or_parameter(error, key, &parameters).at_key(key))?;
            }
            self.check_typed(key, text.as_ref().trim())
                .and_then(|()| set(&mut keys, &self.fields().collect::<Vec<_>>(), key, text.as_ref()))
                .map_err(|error| error.at_key(key))?;
            changed.push(key.to_owned());
        }
        let was_changed = |key: &str| changed.iter().any(|changed| changed == key);
        let cluster = keys.get("cluster").and_then(|cluster| ClusterChoice::deserialize(cluster).ok());
        let is_moved =
            cluster.as_ref().and_then(ClusterChoice::known).is_some_and(|now| self.target.known_cluster() != Some(now));
        let card = keys.get("card").and_then(Value::as_str);
        let is_same_card =
            self.target.card.as_deref().zip(card).is_some_and(|(old, new)| old.eq_ignore_ascii_case(new));
        let implied = ["card", "profile", "capacity", "gpus_per_node", "node_links"].into_iter().filter(|_| is_moved);
        for (key, outdated) in OUTDATES.into_iter().chain(implied.map(|implied| ("cluster", implied))) {
            if was_changed(key) && !was_changed(outdated) && !(key == "card" && is_same_card) {
                keys.remove(outdated);
            }
        }
        if is_moved && !was_changed("host_memory") && !self.workload.rules().has_host_memory_per_rank() {
            keys.remove("host_memory");
        }
        // A capacity was given for the card that the plan named then.
        let is_another_card = self.target.card.is_some() && (!is_same_card || !keys.contains_key("card"));
        // Or for an unnamed one, which cannot be a smaller card.
        let chosen = keys.get("card").and_then(Value::as_str).filter(|_| was_changed("card") && !is_same_card);
        let chosen = chosen.and_then(|id| cards::listed().find(|card| card.id.eq_ignore_ascii_case(id)));
        let given = self.target.capacity.as_ref().map(Capacity::size);
        let is_smaller_card = chosen.zip(given).is_some_and(|(card, given)| card.capacity.high() < given);
        if (is_another_card || is_smaller_card) && !was_changed("capacity") {
            keys.remove("capacity");
        }
        let plan = Self::from_keys(keys)?;
        changed.iter().try_for_each(|key| self.check_new_name(key, &plan))?;
        // A stored plan with such a version still opens, with a risk.
        let typed = plan.target.cuda.filter(|_| was_changed("cuda"));
        typed.map_or(Ok(()), |cuda| cuda.check()).map_err(|error| error.at_key("cuda"))?;
        Ok(plan)
    }

    /// Refuses a `let.NAME` or `parameters.NAME` that is new in the plan `after`, and changes nothing there.
    fn check_new_name(&self, key: &str, after: &Self) -> Result<(), InputError> {
        let Some((table @ ("let" | "parameters"), name)) = key.split_once('.') else { return Ok(()) };
        let keys = self.keys();
        let known: Vec<_> = keys.get(table).and_then(Value::as_object).into_iter().flat_map(Keys::keys).collect();
        let is_unused = after.workload.rules().unused_names().iter().any(|unused| unused == name);
        if !is_unused || known.iter().any(|known| *known == name) {
            return Ok(());
        }
        let near = nearest(name, known.into_iter().map(String::as_str));
        let hint = near.map(|near| format!("; did you mean `{table}.{near}`?")).unwrap_or_default();
        Err(InputError::new(format!("no formula uses `{name}`{hint}")).at_key(key))
    }

    /// Refuses a slip that a stored plan may hold, and that is best caught as it is typed.
    fn check_typed(&self, key: &str, text: &str) -> Result<(), InputError> {
        let rules = self.workload.rules();
        let axes = rules.grid().len();
        if key == "grid" && axes > 1 && text.parse::<u64>().is_ok() {
            return Err(InputError::new(format!(
                "`{text}` is one length, and this grid has {axes} axes; write `{text}^{axes}`, or `{text}^1` for a line"
            )));
        }
        let repeated = text.split_once('*').filter(|(count, length)| {
            key == "grid" && axes > 2 && count.parse() == Ok(axes) && length.parse::<u64>().is_ok()
        });
        if let Some((_, length)) = repeated {
            return Err(InputError::new(format!(
                "`{text}` repeats a length only in Fortran; write `{length}^{axes}`, or `{axes}x{length}` for two axes"
            )));
        }
        let is_odd = |grid: Grid| grid.len() > axes || text.contains(['x', 'X', '×', '*', '^', '²', '³', '⁴']);
        if key == "grid" && has_thousands_comma(text) && text.parse().is_ok_and(is_odd) {
            return Err(InputError::new(format!(
                "a comma in `{text}` may group thousands; write lengths without one, and `x` between them"
            )));
        }
        rules.check_typed(key, text)
    }
}

/// As in `1,536`.
fn has_thousands_comma(text: &str) -> bool {
    let numbers = text.split(|character: char| !character.is_ascii_digit() && character != ',');
    numbers
        .filter_map(|number| number.split_once(','))
        .any(|(first, rest)| (1..=3).contains(&first.len()) && rest.split(',').all(|group| group.len() == 3))
}

/// Changing the first key drops the second, which would otherwise override the change.
const OUTDATES: [(&str, &str); 4] = [("card", "profile"), ("cuda", "cufft"), ("cufft", "cuda"), ("cufft", "profile")];

fn set(keys: &mut Keys, fields: &[&Field], path: &str, text: &str) -> Result<(), InputError> {
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    match (find(fields.iter().copied(), key)?.kind, rest.rsplit_once('.')) {
        (ValueKind::Entries(fields), Some((which, inner))) => {
            let entries = keys.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten();
            let entry = entries
                .enumerate()
                .find(|(index, entry)| index.to_string() == which || entry["name"] == which)
                .and_then(|(_, entry)| entry.as_object_mut())
                .ok_or_else(|| InputError::new(format!("`{key}` has no entry `{which}`; they count from 0")))?;
            return set(entry, &fields.iter().collect::<Vec<_>>(), inner, text);
        }
        (ValueKind::Table, _) if !rest.is_empty() && !rest.contains('.') => {
            let table = keys.entry(key).or_insert(Keys::new().into()).as_object_mut();
            let table = table.ok_or_else(|| InputError::new(format!("`{key}` is no table")))?;
            if text.trim().is_empty() { table.remove(rest) } else { table.insert(rest.into(), text.trim().into()) }
        }
        _ if !rest.is_empty() => return Err(InputError::new(format!("`{key}` has no part `{rest}`"))),
        _ if text.trim().is_empty() => keys.remove(key),
        (kind, _) => keys.insert(key.to_owned(), kind.read(text)?),
    };
    Ok(())
}
