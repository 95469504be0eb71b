//! Tells a file that is not text.

use crate::InputError;

const PACKED: [(&[u8], &str); 5] = [
    (b"\x1f\x8b", "zcat"),
    (b"\xfd7zXZ", "xzcat"),
    (b"\x28\xb5\x2f\xfd", "zstdcat"),
    (b"BZh9", "bzcat"),
    (b"PK\x03\x04", "unzip -p"),
];

/// The command that unpacks the file whose lossy reading is `text`, if it is compressed.
pub(crate) fn unpacker(text: &str) -> Option<&'static str> {
    PACKED.iter().find(|(magic, _)| text.starts_with(&*String::from_utf8_lossy(magic))).map(|(_, tool)| *tool)
}

/// Refuses the lossy reading of a compressed, binary or UTF-16 file.
///
/// # Errors
/// If it is one.
pub fn check_is_text(text: &str) -> Result<(), InputError> {
    match unpacker(text) {
        Some(tool) => Err(InputError::new(format!("this file is compressed; unpack it first, as with `{tool}`"))),
        None if text.contains('\0') => Err(InputError::new("this is a binary or UTF-16 file; save it as UTF-8 text")),
        None => Ok(()),
    }
}
