//! The file of `gridroom fft --list`, read a line at a time so that memory does not grow with it.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek},
    path::Path,
};

use anyhow::{Context, Result};
use gridroom_model::{InputError, fft::Shape, limits::Limit, packed::check_is_text};

use crate::cli::io::read::{too_large, unreadable};

const LIST_BYTES: Limit = Limit { name: "the list's size in bytes", most: 1 << 28 };
const LINE_BYTES: Limit = Limit { name: "the line's size in bytes", most: 1 << 20 };

/// A list that can be gone through more than once.
pub struct List<'a> {
    path: &'a Path,
    file: File,
    size: u64,
}

impl<'a> List<'a> {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &'a Path) -> Result<Self> {
        let file =
            match (path != "-").then(|| File::open(path)).transpose().map_err(|error| unreadable(path, &error))? {
                Some(file) if path.is_file() || path.is_dir() => file,
                Some(pipe) => copy(pipe)?,
                None => copy(io::stdin())?,
            };
        let size = file.metadata()?.len();
        if size > LIST_BYTES.most {
            Err(too_large(path, LIST_BYTES))?;
        }
        Ok(Self { path, file, size })
    }

    /// Its plans, from the first.
    pub fn shapes(&self) -> Result<impl Iterator<Item = Result<Shape>>> {
        (&self.file).rewind().map_err(|error| unreadable(self.path, &error))?;
        let lines = lines(BufReader::new((&self.file).take(self.size.max(1))).bytes()).zip(1..);
        Ok(lines.filter_map(|(line, number)| match line {
            Ok(line) => {
                let shape = parse(&line).map_err(|error| error.at_line(number));
                shape.with_context(|| self.path.display().to_string()).transpose()
            }
            Err(error) => Some(Err(unreadable(self.path, &error).into())),
        }))
    }
}

/// What a pipe gives only once, in a file with no name.
fn copy(pipe: impl Read) -> Result<File> {
    let copied = tempfile::tempfile().and_then(|mut file| {
        io::copy(&mut pipe.take(LIST_BYTES.most + 1), &mut file)?;
        Ok(file)
    });
    copied.context("cannot keep the list in a temporary file; name a file instead, or set TMPDIR")
}

/// Splits at LF, CRLF or CR. A line above the limit is cut just past it.
fn lines(mut bytes: impl Iterator<Item = io::Result<u8>>) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    let mut previous = 0;
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        while line.len() as u64 <= LINE_BYTES.most {
            match bytes.next() {
                None => return (!line.is_empty()).then_some(Ok(line)),
                Some(Err(error)) => return Some(Err(error)),
                Some(Ok(byte)) => match (std::mem::replace(&mut previous, byte), byte) {
                    (b'\r', b'\n') => {}
                    (_, b'\r' | b'\n') => break,
                    _ => line.push(byte),
                },
            }
        }
        Some(Ok(line))
    })
}

fn parse(line: &[u8]) -> Result<Option<Shape>, InputError> {
    if line.len() as u64 > LINE_BYTES.most {
        return Err(InputError::new(format!("it is longer than the limit of {} bytes", LINE_BYTES.most)));
    }
    let line = String::from_utf8_lossy(line);
    check_is_text(&line)?;
    let line = line.trim_start_matches('\u{feff}');
    if line.trim().is_empty() {
        return Ok(None);
    }
    serde_json::from_str(line).map(Some).map_err(|_| InputError::new(fault(line)))
}

/// Why `line` is no plan. It is read again in two steps, or serde would place each fault on line 1.
fn fault(line: &str) -> String {
    let form = r#"each line is like {"n":[512,512],"batch":64,"type":"D2Z"}"#;
    match serde_json::from_str(line).map(serde_json::from_value::<Shape>) {
        Err(error) => format!("it stops being JSON at column {}; {form}", error.column()),
        Ok(Err(error)) => error.to_string(),
        // The first step keeps only the last of two equal keys.
        Ok(Ok(_)) => "a key is given twice".into(),
    }
}
