//! What follows from the declaration of a key.

use gridroom_model::{
    Plan,
    keys::{Field, ValueKind},
    workload::Workload,
};

use crate::{estimate, plan, try_with, with};

/// Each key whose help gives a default that a user could type, with that default.
fn defaults(field: &Field, prefix: &str) -> Vec<(String, String)> {
    let key = format!("{prefix}{}", field.key);
    if let ValueKind::Entries(inner) = field.kind {
        return inner.iter().flat_map(|inner| defaults(inner, &format!("{key}.0."))).collect();
    }
    let is_value = |text: &String| !text.contains(' ') && !["all", "always"].contains(&text.as_str());
    Vec::from_iter(field.unset.map(|unset| unset.to_string()).filter(is_value).map(|text| (key, text)))
}

#[test]
fn the_default_that_a_keys_help_gives_is_the_one_that_is_priced() {
    let mut compared = 0;
    for example in Workload::EXAMPLES {
        let example = Plan::from_toml(example).unwrap();
        for (key, default) in example.fields().flat_map(|field| defaults(field, "")) {
            let unset = example.with([(&key, "")]).unwrap();
            let set = unset.with([(&key, &default)]).unwrap();
            assert_eq!(estimate(&set).total.expected(), estimate(&unset).total.expected(), "{key} = {default}");
            compared += 1;
        }
    }
    assert!(compared > 70, "{compared}");
}

#[test]
fn a_value_of_the_wrong_type_is_refused_in_plain_words() {
    for (workload, keys, expected) in [
        ("x3d2", "iturbine = 300", "line 3: iturbine: expected a whole number from 0 to 255, not `300`"),
        ("x3d2", "gpus = -1", "line 3: gpus: expected a whole number from 0 to 4294967295, not `-1`"),
        ("x3d2", "nproc_dir = [1, 2]", "line 3: nproc_dir: expected 3 values, not `[1, 2]`"),
        ("x3d2", "title = true", "line 3: title: expected text in quotes, not `true`"),
        ("dtfft", "boxes = [1, -2, 1]", "line 3: boxes.1: expected a whole number that is not negative, not `-2`"),
        ("custom", "[[rule]]\nwarn = true", "line 3: rule.0: missing key `message`"),
        ("custom", "parameters.s.defalt = 1", "line 3: parameters.s: unknown key `defalt`; did you mean `default`?"),
    ] {
        let error = Plan::from_toml(&format!("workload = '{workload}'\ngrid = [64, 64, 64]\n{keys}")).unwrap_err();
        assert_eq!(error.to_string(), expected);
    }
}

#[test]
fn an_nvshmem_release_may_have_two_numbers_unless_a_zero_could_have_been_lost() {
    let plan = plan("x3d2", "grid=64^3");
    assert_eq!(with(&plan, "nvshmem=3.8"), with(&plan, "nvshmem=3.8.0"));
    assert_eq!(with(&plan, "nvshmem=3.10"), with(&plan, "nvshmem=3.10.0"));
    let unquoted = Plan::from_toml(&(plan.to_toml() + "nvshmem = 3.10")).unwrap_err();
    assert!(unquoted.message.ends_with("write 3.1.0 or 3.10.0"), "{unquoted}");
    assert!(try_with(&plan, "nvshmem=3").is_err());
}
