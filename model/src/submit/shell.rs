//! Text in a shell script, where it must stay text.

use std::fmt::Write;

pub(super) fn comment(text: &mut String, remark: &str) {
    let _ = writeln!(text, "# {}", remark.replace(char::is_control, " "));
}

/// A file name as one word that no program takes for an option. `~/` is the home where the job runs.
pub(super) fn path(name: &str) -> String {
    match name.strip_prefix("~/") {
        Some(at_home) => format!("~/{}", word(at_home)),
        None if name.starts_with('-') => word(&format!("./{name}")),
        None => word(name),
    }
}

/// Text as one word of a shell command.
pub(super) fn word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-+./,:".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The same for an argument, in which `=` has no meaning to the shell.
pub(super) fn argument(text: &str) -> String {
    text.split_once('=')
        .filter(|(_, value)| !value.is_empty())
        .map_or_else(|| word(text), |(name, value)| format!("{}={}", word(name), word(value)))
}
