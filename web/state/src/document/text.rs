//! A user's bytes, and editing them through a text box that knows neither their encoding nor their line endings.

use base64::{Engine, prelude::BASE64_STANDARD};
use gridroom_model::recording::Recording;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Text {
    /// `None` if it was pasted.
    pub name: Option<String>,
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub bytes: Vec<u8>,
}

impl Text {
    pub fn pasted(text: impl Into<String>) -> Self {
        Self { name: None, bytes: text.into().into_bytes() }
    }

    /// What the model's readers take.
    pub(crate) fn lossy(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    pub fn is_recording(&self) -> bool {
        Recording::is_meant(&self.lossy())
    }

    pub(crate) fn is_profile(&self) -> bool {
        self.bytes[self.start()..].trim_ascii_start().starts_with(b"{") && !self.lossy().contains("\"workload\"")
    }

    /// What a text box shows of it.
    pub fn in_box(&self) -> String {
        self.characters().into_iter().map(|(character, _)| character).collect()
    }

    /// This text after its box was changed to `typed`. Only the bytes of what changed are replaced.
    pub(crate) fn edited(mut self, typed: &str) -> Self {
        let (old, new) = (self.characters(), typed.chars().collect::<Vec<_>>());
        let is_same = |((old, _), new): &(&(char, usize), &char)| old == *new;
        let before = old.iter().zip(&new).take_while(is_same).count();
        let after = old[before..].iter().rev().zip(new[before..].iter().rev()).take_while(is_same).count();
        let start_of = |index: usize| old.get(index).map_or(self.bytes.len(), |&(_, start)| start);
        let first_break = old.iter().position(|&(character, _)| character == '\n');
        let line_break = first_break.map_or(&b"\n"[..], |index| &self.bytes[start_of(index)..start_of(index + 1)]);
        let inserted: String = new[before..new.len() - after].iter().collect();
        let inserted = inserted.replace('\n', &String::from_utf8_lossy(line_break));
        let replaced = start_of(before)..start_of(old.len() - after);
        self.bytes.splice(replaced, inserted.into_bytes());
        self
    }

    fn start(&self) -> usize {
        if self.bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }
    }

    /// Each character that a text box shows, with where its bytes start.
    fn characters(&self) -> Vec<(char, usize)> {
        let (mut characters, mut chunk_start) = (Vec::new(), self.start());
        for chunk in self.bytes[chunk_start..].utf8_chunks() {
            let valid = chunk.valid();
            for (offset, character) in valid.char_indices() {
                match character {
                    '\n' if valid[..offset].ends_with('\r') => {}
                    '\r' => characters.push(('\n', chunk_start + offset)),
                    _ => characters.push((character, chunk_start + offset)),
                }
            }
            if !chunk.invalid().is_empty() {
                characters.push((char::REPLACEMENT_CHARACTER, chunk_start + valid.len()));
            }
            chunk_start += valid.len() + chunk.invalid().len();
        }
        characters
    }
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(|_| D::Error::custom("not Base64"))
}
