//! PLINK 1 binary filesets: people in `.fam`, variants in `.bim` and 2-bit calls in `.bed`.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use chimera_apps_common::input::{InputError, numbered_lines, read_text};

use super::flags::fileset;
use super::join::{Id, Ids};
use super::variants;
use crate::cohort::{MISSING_CALL, Variant};

/// Copies of the `.bim`'s fifth-column allele, for each 2-bit code.
const CALL_OF_CODE: [u8; 4] = [2, MISSING_CALL, 1, 0];
const MAGIC_BYTES: usize = 3;

/// A fileset whose `.bed` has not been read yet.
pub(super) struct Fileset {
    bed: PathBuf,
    pub people: Ids,
    pub variants: Vec<Variant>,
}

impl Fileset {
    pub fn open(prefix: &Path) -> Result<Self, InputError> {
        let [bed, bim, fam] = fileset(prefix);
        let ids = read_records(&fam, |line, [family, individual, ..]| {
            Ok(Id {
                line,
                family: Some(family.into()),
                individual: individual.into(),
            })
        })?;
        let variants = read_records(&bim, |_, [chromosome, id, _, position, alt, reference]| {
            let position = whole_number(position)
                .ok_or_else(|| format!("the position '{position}' is not a whole number"))?;
            let allele = |code: &str| (!matches!(code, "0" | ".")).then(|| code.to_owned());
            Ok(Variant {
                id: id.into(),
                chromosome: Some(variants::chromosome(chromosome)),
                position: position.try_into().ok(),
                reference: allele(reference),
                alternate: allele(alt),
            })
        })?;
        Ok(Self {
            bed,
            people: Ids { path: fam, ids },
            variants,
        })
    }

    /// The calls of `people` for each of `variants`, which ascend. Only those are held in memory.
    pub fn calls(&self, variants: &[usize], people: &[usize]) -> Result<Vec<u8>, InputError> {
        let unreadable = |error: io::Error| InputError::unreadable(&self.bed, &error);
        let mut block = vec![0; self.people.ids.len().div_ceil(4)];
        let mut bed = BufReader::new(File::open(&self.bed).map_err(unreadable)?);
        let mut magic = Vec::new();
        bed.by_ref()
            .take(MAGIC_BYTES as u64)
            .read_to_end(&mut magic)
            .map_err(unreadable)?;
        let size = bed.get_ref().metadata().map_err(unreadable)?.len();
        self.check(&magic, size, block.len())
            .map_err(|cause| InputError::new(&self.bed, cause))?;

        let mut calls = Vec::with_capacity(variants.len() * people.len());
        let mut next = 0;
        for &variant in variants {
            bed.seek_relative(((variant - next) * block.len()) as i64)
                .map_err(unreadable)?;
            bed.read_exact(&mut block).map_err(unreadable)?;
            next = variant + 1;
            calls.extend(people.iter().map(|person| {
                CALL_OF_CODE[usize::from((block[person / 4] >> (2 * (person % 4))) & 3)]
            }));
        }
        Ok(calls)
    }

    fn check(&self, magic: &[u8], size: u64, block: usize) -> Result<(), String> {
        match magic {
            [0x6c, 0x1b, 1] => {}
            [0x6c, 0x1b, 0] => {
                return Err("is in the old sample-major layout; rewrite it with --make-bed".into());
            }
            _ => return Err("is not a PLINK .bed file: it does not start with 6c 1b 01".into()),
        }
        let (people, variants) = (self.people.ids.len(), self.variants.len());
        let expected = MAGIC_BYTES as u64 + variants as u64 * block as u64;
        if size == expected {
            return Ok(());
        }
        let fault = if size < expected {
            "truncated"
        } else {
            "too long"
        };
        Err(format!(
            "is {fault}, or belongs to another fileset: it has {size} bytes, and the {people} \
             people of the .fam and {variants} variants of the .bim need {expected}"
        ))
    }
}

/// R writes round numbers as `1e+05`.
fn whole_number(text: &str) -> Option<i64> {
    if !text.contains(['e', 'E']) {
        return text.parse().ok();
    }
    let number: f64 = text.parse().ok()?;
    (number.fract() == 0.0).then_some(number as i64)
}

/// Reads a `.fam` or a `.bim`: at least one line, each of six fields between blanks.
fn read_records<T>(
    path: &Path,
    record: impl Fn(usize, [&str; 6]) -> Result<T, String>,
) -> Result<Vec<T>, InputError> {
    let text = read_text(path)?;
    let parse = |(line, text): (usize, &str)| {
        let fields: Vec<&str> = text
            .split_whitespace()
            .map(|f| f.trim_matches('"'))
            .collect();
        let count = fields.len();
        <[&str; 6]>::try_from(fields)
            .map_err(|_| format!("has {count} fields, but needs 6, between tabs or spaces"))
            .and_then(|fields| record(line, fields))
            .map_err(|cause| InputError::at(path, line, cause))
    };
    let records: Vec<T> = numbered_lines(&text).map(parse).collect::<Result<_, _>>()?;
    if records.is_empty() {
        return Err(InputError::new(path, "is empty"));
    }
    Ok(records)
}
