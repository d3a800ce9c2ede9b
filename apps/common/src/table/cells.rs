//! What the cells of a column mean: numbers, categories or nothing.

use super::Table;
use crate::input::InputError;

/// A column's cells, with `None` where a value is missing.
#[derive(Debug, Clone, PartialEq)]
pub enum Values {
    /// Finite numbers.
    Numbers(Vec<Option<f64>>),
    /// Words, in lower case.
    Categories(Vec<Option<String>>),
}

/// Whether a cell is one of the usual spellings of "no value".
pub fn is_missing(cell: &str) -> bool {
    ["", "NA", "N/A", "#N/A", "NULL", "."]
        .iter()
        .any(|word| cell.eq_ignore_ascii_case(word))
}

/// Whether a cell was meant as a number, even one that will be refused.
pub(super) fn is_number(cell: &str) -> bool {
    let is_punctuation = |c: char| c.is_whitespace() || ",.'’%$€£−".contains(c);
    cell.parse::<f64>().is_ok()
        || (cell.contains(|c: char| c.is_ascii_digit())
            && cell.replace(is_punctuation, "").parse::<f64>().is_ok())
}

/// `1,234` is a thousand in one country and about one in another.
fn may_be_thousands(cell: &str) -> bool {
    cell.trim_start_matches(['-', '+'])
        .split_once(',')
        .is_some_and(|(head, tail)| {
            (1..=3).contains(&head.len()) && !head.starts_with('0') && tail.len() == 3
        })
}

impl Table {
    /// Reads a column as numbers if it has any, and otherwise as categories.
    ///
    /// A mixture is an error: one mistyped number must not turn a measurement into categories.
    pub fn values(&self, column: usize) -> Result<Values, InputError> {
        let cells = || (0..self.rows()).map(|row| self.cell(row, column));
        if !cells().any(is_number) {
            let category = |cell: &str| (!is_missing(cell)).then(|| cell.to_lowercase());
            return Ok(Values::Categories(cells().map(category).collect()));
        }
        let decimal_comma = cells().any(|cell| cell.contains(',') && !may_be_thousands(cell))
            && !cells().any(|cell| cell.contains('.') && !is_missing(cell));
        let number = |(row, cell): (usize, &str)| {
            if is_missing(cell) {
                return Ok(None);
            }
            let plain = cell.replace('−', "-");
            let plain = if decimal_comma {
                plain.replace(',', ".")
            } else {
                plain
            };
            let cause = match plain.parse::<f64>() {
                Ok(value) if value.is_finite() => return Ok(Some(value)),
                Ok(_) => "which is not a finite number; write NA for a missing value",
                Err(_) if is_number(cell) => {
                    "which is ambiguous; write it as in 1234.5, with no thousands separator or unit"
                }
                Err(_) => {
                    "which is not a number like the column's other values; \
                     write NA for a missing value"
                }
            };
            Err(self.fault(row, column, cause))
        };
        cells()
            .enumerate()
            .map(number)
            .collect::<Result<_, _>>()
            .map(Values::Numbers)
    }
}
