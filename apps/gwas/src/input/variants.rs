//! Variant names and places, and the `--extract` list.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use chimera_apps_common::input::{InputError, read_text, some_of};

use crate::cohort::Variant;

/// A human chromosome as PLINK 2 prints it, from `chr1`, `1`, `23`, `chrM` and so on.
fn known_chromosome(code: &str) -> Option<String> {
    let code = code.to_ascii_uppercase();
    let name = match code.strip_prefix("CHR").unwrap_or(&code) {
        "23" | "X" => "X",
        "24" | "Y" => "Y",
        "25" | "XY" => "XY",
        "26" | "M" | "MT" => "MT",
        number => return number.parse::<u8>().ok().map(|number| number.to_string()),
    };
    Some(name.into())
}

/// A chromosome's usual name. Other contigs keep theirs.
pub(super) fn chromosome(code: &str) -> String {
    known_chromosome(code).unwrap_or_else(|| code.into())
}

/// A variant of which only the name is known. Names like `chr1_123` or `1:123:A:G` give its place.
pub(super) fn from_name(name: &str) -> Variant {
    let mut parts = name.split(['_', ':']);
    let chromosome = parts.next().and_then(known_chromosome);
    let position = parts.next().and_then(|position| position.parse().ok());
    let (chromosome, position) = chromosome.zip(position).unzip();
    Variant {
        id: name.into(),
        chromosome,
        position,
        ..Variant::default()
    }
}

/// The indices, in input order, of the variants that a list names.
pub(super) fn extract(
    list: &Path,
    variants: &[Variant],
    notes: &mut Vec<String>,
) -> Result<Vec<usize>, InputError> {
    let text = read_text(list)?;
    let known: HashSet<&str> = variants.iter().map(|variant| variant.id.as_str()).collect();
    let mut wanted = HashSet::new();
    let mut unknown = Vec::new();
    for word in text.split_whitespace().map(|word| word.trim_matches('"')) {
        // An id may itself contain a comma or a semicolon, so those separate only as a last resort.
        let separators: &[char] = if known.contains(word) {
            &[]
        } else {
            &[',', ';']
        };
        for id in word.split(separators).map(|id| id.trim_matches('"')) {
            if !id.is_empty() && wanted.insert(id) && !known.contains(id) {
                unknown.push(id);
            }
        }
    }
    let chosen: Vec<usize> = (0..variants.len())
        .filter(|&i| wanted.contains(variants[i].id.as_str()))
        .collect();
    if chosen.is_empty() {
        let example = &variants[0].id;
        let cause = format!("names none of the variants, whose ids look like '{example}'");
        return Err(InputError::new(list, cause));
    }
    if !unknown.is_empty() {
        let (list, count) = (list.display(), unknown.len());
        notes.push(format!(
            "{list}: {count} ids are not in the genotypes: {}",
            some_of(&unknown)
        ));
    }
    Ok(chosen)
}

/// Says how variants on chromosomes that can be haploid are treated, if there are any.
pub(super) fn haploid_note(variants: &[Variant]) -> Option<String> {
    let mut counts = BTreeMap::new();
    for variant in variants {
        if let Some(name @ ("X" | "Y" | "MT")) = variant.chromosome.as_deref() {
            *counts.entry(name).or_insert(0_usize) += 1;
        }
    }
    let counts: Vec<_> = counts
        .iter()
        .map(|(name, count)| format!("{count} on {name}"))
        .collect();
    (!counts.is_empty()).then(|| {
        format!(
            "variants tested as coded, where a haploid call in a .bed counts 0 or 2: {}; \
             sex is adjusted for only if it is a covariate",
            counts.join(", ")
        )
    })
}
