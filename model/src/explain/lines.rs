//! Cuts a stream into lines without colour codes, and hands on the passages that may hold a message.

use super::sieve::SIEVE;

/// A line is read in parts of this many bytes.
const LONGEST: usize = 8192;
/// How far a passage reaches before a message's key, and after it.
const BEFORE: usize = 768;
const AFTER: usize = 2048;
/// A key this near after another needs no passage of its own.
const NEAR: usize = 256;
/// No terminal code is longer, so a stray escape cannot swallow a line.
const LONGEST_CODE: u8 = 32;

/// The second byte of a no-break space, which a log pasted from a web page has.
const NO_BREAK: u8 = 0xa0;

fn is_plain(byte: u8) -> bool {
    byte >= b' ' && byte != NO_BREAK
}

/// A line, or of a long one the part around a key.
pub(super) struct Passage<'a> {
    pub text: &'a [u8],
    pub line: u64,
    pub starts_line: bool,
}

#[derive(Clone, Copy, Default)]
enum EscapeState {
    #[default]
    Text,
    Escape,
    /// So many bytes into a code like `ESC [ 1 ; 31 m`.
    Code(u8),
}

#[derive(Default)]
pub(super) struct Lines {
    state: EscapeState,
    text: Vec<u8>,
    /// How much of `text` has been searched.
    searched: usize,
    is_cut: bool,
    ended: u64,
    is_open: bool,
}

impl Lines {
    pub fn feed(&mut self, mut bytes: &[u8], read: &mut impl FnMut(Passage)) {
        self.is_open = bytes.iter().rfind(|&&byte| byte != 0).map_or(self.is_open, |&last| last != b'\n');
        while let Some((&byte, rest)) = bytes.split_first() {
            if matches!(self.state, EscapeState::Text) && is_plain(byte) {
                let room = &bytes[..bytes.len().min(LONGEST - self.text.len())];
                let (plain, rest) = bytes.split_at(room.iter().position(|&byte| !is_plain(byte)).unwrap_or(room.len()));
                self.text.extend_from_slice(plain);
                bytes = rest;
            } else {
                self.control(byte, read);
                bytes = rest;
            }
            if self.text.len() == LONGEST {
                self.search(LONGEST - AFTER, read);
                let done = LONGEST - AFTER - BEFORE;
                self.text.drain(..done);
                (self.searched, self.is_cut) = (self.searched - done, true);
            }
        }
    }

    /// Gives the number of lines.
    pub fn finish(mut self, read: &mut impl FnMut(Passage)) -> u64 {
        self.search(self.text.len(), read);
        self.ended + u64::from(self.is_open)
    }

    fn control(&mut self, byte: u8, read: &mut impl FnMut(Passage)) {
        self.state = match (self.state, byte) {
            // A progress bar's return starts the text anew, on the same line.
            (_, b'\n' | b'\r') => {
                self.search(self.text.len(), read);
                self.text.clear();
                (self.searched, self.is_cut) = (0, false);
                self.ended += u64::from(byte == b'\n');
                EscapeState::Text
            }
            (_, 0x1b) => EscapeState::Escape,
            (_, b'\t') => {
                self.text.push(b' ');
                EscapeState::Text
            }
            (EscapeState::Text, NO_BREAK) => {
                let is_space = self.text.pop_if(|first| *first == 0xc2).is_some();
                self.text.push(if is_space { b' ' } else { byte });
                EscapeState::Text
            }
            (state, ..b' ') => state,
            (EscapeState::Escape, b'[' | b'(') => EscapeState::Code(0),
            (EscapeState::Code(length @ ..LONGEST_CODE), ..b'@') => EscapeState::Code(length + 1),
            _ => EscapeState::Text,
        };
    }

    /// Hands on a passage for each key that begins before `end`.
    fn search(&mut self, end: usize, read: &mut impl FnMut(Passage)) {
        while self.searched < end {
            let found = SIEVE.keys_in(&self.text[self.searched..]).next().map(|(place, _)| self.searched + place);
            let Some(place) = found.filter(|&place| place < end) else { break };
            let from = place.saturating_sub(BEFORE);
            let text = &self.text[from..self.text.len().min(place + AFTER)];
            read(Passage { text, line: self.ended + 1, starts_line: from == 0 && !self.is_cut });
            self.searched = place + NEAR;
        }
        self.searched = self.searched.max(end);
    }
}
