//! Tables with a header line, as people, R and spreadsheets save them.
//!
//! Tabs, semicolons, commas or runs of blanks separate the fields. Quotes, padding, empty rows,
//! lines above the header, a `#` before the first name and the letter case of names do not matter.

mod cells;
mod layout;

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub use cells::{Values, is_missing};

use crate::input::{InputError, read_text, some_of};

/// One line of a table.
#[derive(Debug, Clone)]
struct Row {
    line: usize,
    cells: Vec<String>,
}

/// A rectangular table of text, with at least one row.
#[derive(Debug, Clone)]
pub struct Table {
    path: PathBuf,
    header: Row,
    rows: Vec<Row>,
}

impl Table {
    /// Reads a file. Any `expected` column names help to tell the header from a title above it.
    pub fn read(path: &Path, expected: &[&str]) -> Result<Self, InputError> {
        Self::parse(path, &read_text(path)?, expected)
    }

    fn parse(path: &Path, text: &str, expected: &[&str]) -> Result<Self, InputError> {
        let Some((mut header, mut rows)) = layout::split(text, expected) else {
            return Err(InputError::new(path, "is empty"));
        };
        if header
            .cells
            .iter()
            .all(|cell| cells::is_number(cell) || is_missing(cell))
        {
            let cause = "holds values where the header should be; add a line of column names";
            return Err(InputError::at(path, header.line, cause));
        }
        if rows.is_empty() {
            return Err(InputError::new(path, "has a header but no rows"));
        }
        header.cells.truncate(header.filled_width());
        header.cells[0] = bare(&header.cells[0]).to_owned();
        let width = header.cells.len();
        for row in &mut rows {
            if row.cells.len() < width || row.filled_width() > width {
                let cause = format!(
                    "has {} fields, but the header on line {} has {width}; use one separator \
                     throughout, quote values that contain it, and write NA for a missing value",
                    row.cells.len(),
                    header.line
                );
                return Err(InputError::at(path, row.line, cause));
            }
            row.cells.truncate(width);
        }
        Ok(Self {
            path: path.to_owned(),
            header,
            rows,
        })
    }

    /// The file that the table came from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The column names, as written.
    pub fn names(&self) -> &[String] {
        &self.header.cells
    }

    /// The number of rows below the header.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// One cell, without quotes or padding.
    pub fn cell(&self, row: usize, column: usize) -> &str {
        &self.rows[row].cells[column]
    }

    /// A row's line in the file, from 1.
    pub fn line(&self, row: usize) -> usize {
        self.rows[row].line
    }

    /// The column of that name, if there is one. An exact match wins over one in another case.
    pub fn find(&self, name: &str) -> Result<Option<usize>, InputError> {
        let matching = |same: fn(&str, &str) -> bool| -> Vec<usize> {
            (0..self.names().len())
                .filter(|&i| same(&self.names()[i], name))
                .collect()
        };
        let mut found = matching(|a, b| a == b);
        if found.is_empty() {
            found = matching(same_name);
        }
        match found[..] {
            [] => Ok(None),
            [column] => Ok(Some(column)),
            [first, second, ..] => {
                let (first, second) = (first + 1, second + 1);
                let cause = format!("columns {first} and {second} are both '{name}'; rename one");
                Err(InputError::at(&self.path, self.header.line, cause))
            }
        }
    }

    /// The column of that name, or an error that lists the columns.
    pub fn column(&self, name: &str) -> Result<usize, InputError> {
        self.find(name)?.ok_or_else(|| {
            let cause = format!(
                "no column '{name}'; the header has {}",
                some_of(self.names())
            );
            InputError::at(&self.path, self.header.line, cause)
        })
    }

    /// An error about one cell: "column 'age' has 'x', " and then `cause`.
    pub fn fault(&self, row: usize, column: usize, cause: impl Display) -> InputError {
        let (name, cell) = (&self.names()[column], self.cell(row, column));
        InputError::at(
            &self.path,
            self.line(row),
            format!("column '{name}' has '{cell}', {cause}"),
        )
    }
}

impl Row {
    /// The width without the empty cells that trailing separators leave.
    fn filled_width(&self) -> usize {
        self.cells
            .iter()
            .rposition(|cell| !cell.is_empty())
            .map_or(0, |last| last + 1)
    }
}

/// PLINK 2 starts its header with `#`.
fn bare(name: &str) -> &str {
    name.trim_start_matches('#').trim()
}

fn same_name(a: &str, b: &str) -> bool {
    bare(a).to_lowercase() == bare(b).to_lowercase()
}
