//! Finding a table's separator and its header line.

use std::collections::BTreeMap;

use super::cells::is_number;
use super::{Row, same_name};
use crate::input::numbered_lines;

/// Rarest inside a value first: a semicolon file may hold decimal commas, and any file blanks.
const SEPARATORS: [u8; 4] = [b'\t', b';', b',', b' '];

/// The header and the rows below it, or `None` for a file without content.
pub(super) fn split(text: &str, expected: &[&str]) -> Option<(Row, Vec<Row>)> {
    let mut best: Option<(u8, Vec<Row>)> = None;
    for separator in SEPARATORS {
        let mut rows = if separator == b' ' {
            blank_rows(text)
        } else {
            csv_rows(text, separator)
        };
        rows.retain(|row| row.filled_width() > 0);
        let width = usual(rows.iter().map(|row| row.cells.len()))?;
        // Blanks come last, and take the tables of one column.
        if width < 2 && separator != b' ' {
            continue;
        }
        rows.drain(..header_position(&rows, expected));
        let merit = 2 * u8::from(names_any(&rows[0], expected)) + u8::from(!has_number(&rows[0]));
        if best.as_ref().is_none_or(|(best, _)| merit > *best) {
            best = Some((merit, rows));
        }
        if merit == 3 {
            break;
        }
    }
    let (_, mut rows) = best?;
    Some((rows.remove(0), rows))
}

/// Titles are narrower than the table, or lack the expected names.
fn header_position(rows: &[Row], expected: &[&str]) -> usize {
    let width = usual(rows.iter().map(Row::filled_width)).unwrap_or(0);
    let is_wide = |row: &Row| row.filled_width() >= width;
    // A title can be as wide as the table by chance, so take the last of the leading names.
    let first_wide = rows.iter().position(is_wide).unwrap_or(0);
    let leading = rows[first_wide..]
        .iter()
        .take_while(|row| !has_number(row))
        .count()
        .max(1);
    let named = |row: &Row| names_any(row, expected);
    let candidates = &rows[..first_wide + leading];
    candidates
        .iter()
        .rposition(|row| is_wide(row) && named(row))
        .or_else(|| rows.iter().position(|row| is_wide(row) && named(row)))
        // A header that is too short is still the header, and the rows are reported as ragged.
        .or_else(|| {
            candidates
                .iter()
                .rposition(|row| row.filled_width() > 1 && named(row))
        })
        .unwrap_or(first_wide)
}

fn names_any(row: &Row, expected: &[&str]) -> bool {
    row.cells
        .iter()
        .any(|cell| expected.iter().any(|name| same_name(cell, name)))
}

fn has_number(row: &Row) -> bool {
    row.cells.iter().any(|cell| is_number(cell))
}

/// The commonest width, and the widest of those that tie.
fn usual(widths: impl Iterator<Item = usize>) -> Option<usize> {
    let mut counts = BTreeMap::new();
    for width in widths {
        *counts.entry(width).or_insert(0_usize) += 1;
    }
    counts
        .into_iter()
        .max_by_key(|&(_, count)| count)
        .map(|(width, _)| width)
}

fn csv_rows(text: &str, separator: u8) -> Vec<Row> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
        .into_records()
        // Valid UTF-8 in memory, with any width allowed, leaves no way to fail.
        .flatten()
        .map(|record| {
            // A record's position is before the empty lines that the reader skipped.
            let line = record.position().map_or(0, |start| {
                let rest = text.bytes().skip(start.byte() as usize);
                start.line() as usize + rest.take_while(|&byte| byte == b'\n').count()
            });
            let cells = record
                .iter()
                .map(|cell| unquoted(cell).to_owned())
                .collect();
            Row { line, cells }
        })
        .collect()
}

/// The reader keeps the quotes of a field that starts with a blank.
fn unquoted(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .map_or(cell, str::trim)
}

/// Splits at runs of blanks outside quotes, which a one-byte delimiter cannot express.
fn blank_rows(text: &str) -> Vec<Row> {
    numbered_lines(text)
        .map(|(line, text)| {
            let mut quoted = false;
            let fields = text.split(|c: char| {
                quoted ^= c == '"';
                c.is_whitespace() && !quoted
            });
            let fields = fields.filter(|field| !field.is_empty());
            Row {
                line,
                cells: fields.map(|field| unquoted(field).to_owned()).collect(),
            }
        })
        .collect()
}
