//! Times and digits, as the database holds them.

use anyhow::Result;

pub fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}

pub fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `N` bytes that nobody can guess, as digits.
pub fn random<const N: usize>() -> Result<String> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)?;
    Ok(hexadecimal(&bytes))
}
