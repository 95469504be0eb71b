//! Replaces parts of a file and leaves the rest alone.

use std::ops::Range;

/// Changes to a text, each by its position in the original.
pub(super) struct Edits<'a> {
    text: &'a str,
    changes: Vec<(Range<usize>, String)>,
}

impl<'a> Edits<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, changes: Vec::new() }
    }

    /// Line breaks in `with` become the file's own.
    pub fn replace(&mut self, span: Range<usize>, with: &str) {
        self.changes.push((span, with.replace('\n', self.newline())));
    }

    pub fn insert(&mut self, at: usize, text: &str) {
        self.replace(at..at, text);
    }

    /// Adds whole lines at `at`, which is the start of a line or the end of the file.
    pub fn insert_lines(&mut self, at: usize, lines: &str) {
        if self.line_start(at) == at {
            self.insert(at, &format!("{lines}\n"));
        } else {
            self.insert(at, &format!("\n{lines}"));
        }
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |end| end + 1)
    }

    pub fn next_line(&self, at: usize) -> usize {
        self.text[at..].find('\n').map_or(self.text.len(), |end| at + end + 1)
    }

    fn newline(&self) -> &'static str {
        if self.text[..self.next_line(0)].ends_with("\r\n") { "\r\n" } else { "\n" }
    }

    pub fn finish(mut self) -> String {
        self.changes.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut result, mut copied) = (String::new(), 0);
        for (span, with) in &self.changes {
            result += &self.text[copied..span.start.max(copied)];
            result += with;
            copied = span.end.max(copied);
        }
        result + &self.text[copied..]
    }
}
