//! cuFFT's answers on disk, so that an interrupted calibration goes on where it stopped.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{Read, Write},
    path::Path,
};

use anyhow::{Context, Result, bail};
use gridroom_model::fft::Shape;

use super::table::Answer;

/// A first line that names the card and the library, then a line of JSON for each answer.
#[derive(Default)]
pub struct Journal {
    answers: HashMap<Shape, Answer>,
    file: Option<File>,
}

impl Journal {
    /// Opens or starts the journal of `subject`.
    pub fn open(path: &Path, subject: &str) -> Result<Self> {
        let mut text = String::new();
        let mut open = || {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            let mut file = File::options().create(true).read(true).append(true).open(path)?;
            file.read_to_string(&mut text).map(|_| file)
        };
        let mut file = open().with_context(|| format!("cannot keep readings in {}", path.display()))?;
        let heading = format!("gridroom readings of {subject}");
        match text.lines().next() {
            // The newline ends a line that an interruption cut short.
            Some(first) if first == heading => writeln!(file)?,
            Some(_) => bail!("{} does not hold readings of {subject}; name another file", path.display()),
            None => writeln!(file, "{heading}")?,
        }
        Ok(Self {
            answers: text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
            file: Some(file),
        })
    }

    pub fn len(&self) -> usize {
        self.answers.len()
    }

    pub fn answer(&self, shape: &Shape) -> Option<Answer> {
        self.answers.get(shape).copied()
    }

    /// A lost answer is not written down, so that the next run asks again.
    pub fn record(&mut self, shape: Shape, answer: Answer) -> Result<()> {
        self.answers.insert(shape, answer);
        if let Some(file) = self.file.as_mut().filter(|_| answer != Answer::Lost) {
            file.write_all((serde_json::to_string(&(shape, answer))? + "\n").as_bytes())
                .context("cannot keep a reading")?;
        }
        Ok(())
    }
}
