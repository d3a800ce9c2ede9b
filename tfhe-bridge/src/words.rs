//! Torus points inside an envelope, as little-endian words.

use chimera_torus::Result;
use chimera_torus::envelope::{Reader, Writer};

const WORDS_AT_ONCE: usize = 1 << 12;

pub(crate) fn write(writer: &mut Writer, words: &[u64]) -> Result<()> {
    words.chunks(WORDS_AT_ONCE).try_for_each(|words| {
        let bytes: Vec<[u8; 8]> = words.iter().map(|word| word.to_le_bytes()).collect();
        writer.bytes(bytes.as_flattened())
    })
}

/// `count` is fixed by the parameter set, and never taken from a file.
pub(crate) fn read(reader: &mut Reader, count: usize) -> Result<Vec<u64>> {
    let mut words = Vec::with_capacity(count);
    let mut buffer = vec![[0; 8]; WORDS_AT_ONCE.min(count)];
    while words.len() < count {
        let bytes = &mut buffer[..WORDS_AT_ONCE.min(count - words.len())];
        reader.bytes(bytes.as_flattened_mut())?;
        words.extend(bytes.iter().copied().map(u64::from_le_bytes));
    }
    Ok(words)
}
