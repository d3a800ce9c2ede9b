//! What each role cost, for `--timings`.

use std::fmt;
use std::io::{self, Write};

/// Wall-clock seconds and sizes of one run.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
pub struct Timings {
    /// Making the keys.
    pub keygen_s: f64,
    /// Encoding and encrypting the input.
    pub encrypt_s: f64,
    /// The server's work before a job: loading keys and preparing any model.
    pub setup_s: f64,
    /// The server's work on one job, apart from `hits_s`.
    pub compute_s: f64,
    /// The crossing into TFHE and the comparisons there, if the run has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hits_s: Option<f64>,
    /// Decrypting and decoding the result.
    pub decrypt_s: f64,
    /// The keys that the server needs.
    pub key_bytes: u64,
    /// The encrypted input.
    pub input_bytes: u64,
}

impl Timings {
    /// Writes one JSON object with a member for each field.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        writeln!(out)
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let megabytes = |bytes: u64| bytes as f64 / 1e6;
        write!(
            f,
            "keygen {:.2} s, encrypt {:.2} s, setup {:.2} s, compute {:.2} s, ",
            self.keygen_s, self.encrypt_s, self.setup_s, self.compute_s
        )?;
        if let Some(hits_s) = self.hits_s {
            write!(f, "hits {hits_s:.2} s, ")?;
        }
        write!(
            f,
            "decrypt {:.2} s; keys {:.1} MB, input {:.1} MB",
            self.decrypt_s,
            megabytes(self.key_bytes),
            megabytes(self.input_bytes)
        )
    }
}
