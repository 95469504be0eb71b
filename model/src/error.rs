//! The one error of this crate: something wrong in what a user gave it.

use std::fmt;

/// Bad input, with where it is when that is known.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct InputError {
    /// The cause, in plain words.
    pub message: String,
    /// The plan key at fault, such as `gpus` or `array.0.count`.
    pub key: Option<String>,
    /// The file at fault.
    pub file: Option<String>,
    /// The line of the file at fault, from 1.
    pub line: Option<u32>,
    /// The character of that line at fault, from 1.
    pub column: Option<u32>,
    /// The byte at fault in the key's formula.
    pub offset: Option<usize>,
}

impl InputError {
    /// An error with no position yet.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), key: None, file: None, line: None, column: None, offset: None }
    }

    /// `name` is not a known `what`: suggests the near miss, or else lists the choices.
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        // A name that begins several is no slip for any one of them: h100 is three different cards.
        let longer: Vec<_> = known
            .iter()
            .copied()
            .filter(|candidate| candidate.to_lowercase().starts_with(&name.to_lowercase()))
            .collect();
        Self::new(match nearest(name, known.iter().copied()) {
            _ if longer.len() > 1 && !name.is_empty() => {
                format!("unknown {what} `{name}`; did you mean `{}`?", longer.join("`, `"))
            }
            Some(near) => format!("unknown {what} `{name}`; did you mean `{near}`?"),
            None => format!("unknown {what} `{name}`; expected one of {}", known.join(", ")),
        })
    }

    /// A `thing` is in a format that this release does not read.
    pub(crate) fn other_format(thing: &str, found: impl fmt::Display, known: u64) -> Self {
        let remedy = match found.to_string().parse::<u64>() {
            Ok(_) => "upgrade gridroom",
            Err(_) => "write it as a whole number, with no quotes",
        };
        Self::new(format!("this {thing} has format {found} and this gridroom reads format {known}; {remedy}"))
    }

    /// Adds a clause to the cause.
    pub(crate) fn adding(self, clause: impl fmt::Display) -> Self {
        Self { message: format!("{}; {clause}", self.message), ..self }
    }

    /// Names the key at fault.
    #[must_use]
    pub fn at_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    pub(crate) fn at_offset(self, offset: usize) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// Names the file at fault.
    #[must_use]
    pub fn in_file(self, name: &str) -> Self {
        Self { file: Some(name.into()), ..self }
    }

    /// Names the line at fault.
    #[must_use]
    pub fn at_line(self, line: u32) -> Self {
        Self { line: Some(line), ..self }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(f, "{file}: ")?;
        }
        match (self.line, self.column) {
            (Some(line), Some(column)) => write!(f, "line {line}, column {column}: ")?,
            (Some(line), None) => write!(f, "line {line}: ")?,
            (None, _) => {}
        }
        if let Some(key) = &self.key {
            write!(f, "{key}: ")?;
        }
        f.write_str(&self.message)
    }
}

/// The known name that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // The distance is quadratic, and nothing this long is a slip.
    let name: String = name.chars().take(64).collect::<String>().to_lowercase();
    known
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&name, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.85)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, candidate)| candidate)
}

/// A user's text as a message quotes it: short, and with invisible characters spelt out.
pub(crate) fn quote(text: &str) -> String {
    let mut quoted = String::from("`");
    for character in text.chars().take(60) {
        if character.is_control() || character.is_whitespace() && character != ' ' {
            quoted.extend(character.escape_default());
        } else {
            quoted.push(character);
        }
    }
    quoted + "`"
}
