//! Recordings that were dropped on the page. Only the description that they give is kept.

use gridroom_model::{InputError, learn, limits, recording::Recording};

use crate::document::Text;

/// The description of one recording or the one learned from several, with a word on it.
pub(crate) fn describe(texts: &[Text]) -> Result<(Text, String), InputError> {
    limits::RECORDINGS.check(texts.len() as u64)?;
    let read = |text: &Text| {
        let name = text.name.clone().unwrap_or_else(|| "run.jsonl".into());
        let recording = Recording::read(&text.lossy());
        Ok((name.clone(), recording.map_err(|error| if texts.len() > 1 { error.in_file(&name) } else { error })?))
    };
    let recordings = texts.iter().map(read).collect::<Result<Vec<_>, InputError>>()?;
    let (name, description, notice) = match &recordings[..] {
        [(name, recording)] => (
            format!("{}.toml", name.trim_end_matches(".jsonl")),
            learn::describe(recording)?,
            "This is the run that was recorded. Drop recordings of several sizes together to learn its formulas."
                .into(),
        ),
        _ => {
            let learned = learn::learn(&recordings)?;
            ("learned.toml".into(), learned.description.clone(), learned.summary())
        }
    };
    Ok((Text { name: Some(name), bytes: description.into_bytes() }, notice))
}
