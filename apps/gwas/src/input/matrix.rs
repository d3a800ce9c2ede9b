//! The iDASH text layout: a line of variant names, then a line of calls for each person.
//!
//! It has millions of one-character cells, so it is scanned in place and not read as a table.

use std::path::{Path, PathBuf};

use chimera_apps_common::input::{InputError, numbered_lines, read_text};
use chimera_apps_common::table::{Table, is_missing};
use rayon::prelude::*;

use super::variants;
use crate::cohort::{MISSING_CALL, Variant};

/// A whole matrix, with a byte for each call.
pub(super) struct Matrix {
    path: PathBuf,
    pub variants: Vec<Variant>,
    rows: Vec<Vec<u8>>,
}

impl Matrix {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let text = read_text(path)?;
        let has_content = |line: &str| line.contains(|c| !" \t,;\"".contains(c));
        let lines: Vec<_> = numbered_lines(&text)
            .filter(|(_, line)| has_content(line))
            .collect();
        // Titles may precede the names, so those are on the line above the first calls.
        let first_row = match lines.iter().position(|(_, line)| is_mostly_numbers(line)) {
            // The names may be numbers themselves, but not all of them calls.
            Some(0) if fields(lines[0].1, separator(lines[0].1)).all(|f| call(f).is_some()) => {
                let cause = "has calls where the variant names should be; add a line of names";
                return Err(InputError::at(path, lines[0].0, cause));
            }
            Some(row) if lines.len() > 1 => row.max(1),
            _ => {
                let cause = "needs a line of variant names, then a line of calls for each person";
                return Err(InputError::new(path, cause));
            }
        };
        let (header_line, header) = lines[first_row - 1];
        let names = header_names(header);
        if first_row > 1 && header_names(lines[first_row - 2].1).len() == names.len() {
            let cause = "is not a line of calls, and the line above could also be the header; \
                         keep one line of variant names";
            return Err(InputError::at(path, header_line, cause));
        }
        if let Some(column) = names.iter().position(|name| name.is_empty()) {
            let cause = format!(
                "column {} has no name; every column is a variant",
                column + 1
            );
            return Err(InputError::at(path, header_line, cause));
        }

        let rows: Vec<_> = lines[first_row..]
            .par_iter()
            .map(|&(line, text)| row(text, &names).map_err(|why| InputError::at(path, line, why)))
            .collect();
        Ok(Self {
            path: path.to_owned(),
            variants: names.into_iter().map(variants::from_name).collect(),
            // Collecting in order reports the first fault, whichever thread found it.
            rows: rows.into_iter().collect::<Result<_, _>>()?,
        })
    }

    /// Pairs the people with a table's rows, first with first.
    pub fn rows_in_order(
        &self,
        table: &Table,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Option<usize>>, InputError> {
        let (people, rows, name) = (self.rows.len(), table.rows(), table.path().display());
        if people != rows {
            let cause = format!(
                "has {people} people, but {name} has {rows}; a matrix has no ids, so the two \
                 must list the same people in the same order"
            );
            return Err(InputError::new(&self.path, cause));
        }
        notes.push(format!(
            "{name}: {people} people paired with the matrix by row order"
        ));
        Ok((0..people).map(Some).collect())
    }

    /// The calls of `people`, for each of `variants` in turn.
    pub fn calls(&self, variants: &[usize], people: &[usize]) -> Vec<u8> {
        let mut calls = Vec::with_capacity(variants.len() * people.len());
        for &variant in variants {
            calls.extend(people.iter().map(|&person| self.rows[person][variant]));
        }
        calls
    }
}

fn header_names(line: &str) -> Vec<&str> {
    let mut names: Vec<&str> = fields(line, separator(line)).map(bare).collect();
    while names.pop_if(|name| name.is_empty()).is_some() {}
    names
}

fn row(text: &str, names: &[&str]) -> Result<Vec<u8>, String> {
    let separator = separator(text);
    let mut calls = Vec::with_capacity(names.len());
    let mut rest = fields(text, separator);
    for (name, field) in names.iter().zip(&mut rest) {
        calls.push(call(field).ok_or_else(|| {
            format!(
                "variant '{name}' has '{}', but a call is 0, 1, 2 or NA",
                bare(field)
            )
        })?);
    }
    let count = calls.len() + rest.filter(|field| !bare(field).is_empty()).count();
    if count != names.len() {
        return Err(format!(
            "has {count} calls, but the header names {} variants",
            names.len()
        ));
    }
    Ok(calls)
}

fn separator(line: &str) -> u8 {
    b"\t;,"
        .iter()
        .copied()
        .find(|byte| line.as_bytes().contains(byte))
        .unwrap_or(b' ')
}

/// Spaces may come in runs, while two of any other separator enclose a missing call.
fn fields(line: &str, separator: u8) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let pieces = line
        .as_bytes()
        .split(move |&byte| byte == separator)
        .map(move |piece| {
            let field = &line[start..start + piece.len()];
            start += piece.len() + 1;
            field
        });
    pieces.filter(move |field| separator != b' ' || !field.is_empty())
}

fn bare(field: &str) -> &str {
    field.trim().trim_matches('"')
}

fn call(field: &str) -> Option<u8> {
    if let &[digit @ b'0'..=b'2'] = field.as_bytes() {
        return Some(digit - b'0');
    }
    match bare(field).parse::<f64>() {
        Ok(copies @ (0.0 | 1.0 | 2.0)) => Some(copies as u8),
        _ => is_missing(bare(field)).then_some(MISSING_CALL),
    }
}

fn is_mostly_numbers(line: &str) -> bool {
    let filled = fields(line, separator(line))
        .map(bare)
        .filter(|field| !field.is_empty());
    let is_number = |field: &str| field.parse::<f64>().is_ok() || is_missing(field);
    filled
        .map(|field| if is_number(field) { 1 } else { -1 })
        .sum::<isize>()
        > 0
}
