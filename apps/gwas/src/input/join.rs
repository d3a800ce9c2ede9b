//! Matching people between files by their ids.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use chimera_apps_common::input::InputError;
use chimera_apps_common::table::Table;

/// One person's ids, and the line that has them.
pub(super) struct Id {
    pub line: usize,
    pub family: Option<String>,
    pub individual: String,
}

impl Id {
    fn key(&self, with_family: bool) -> (Option<&str>, &str) {
        (
            self.family.as_deref().filter(|_| with_family),
            &self.individual,
        )
    }

    fn label(&self, with_family: bool) -> String {
        match self.key(with_family) {
            (Some(family), individual) => format!("FID '{family}' IID '{individual}'"),
            (None, individual) => format!("id '{individual}'"),
        }
    }
}

/// The people of one file, in its order. There is at least one.
pub(super) struct Ids {
    pub path: PathBuf,
    pub ids: Vec<Id>,
}

/// The column that names each person: `IID`, else `ID`, else one like `sample_id`.
pub(super) fn individual_column(table: &Table) -> Result<Option<usize>, InputError> {
    if let Some(column) = table.find("IID")?.or(table.find("ID")?) {
        return Ok(Some(column));
    }
    Ok((0..table.names().len()).find(|&column| {
        let name = table.names()[column].to_lowercase();
        let values = || (0..table.rows()).map(|row| table.cell(row, column));
        // A `batch_id` repeats throughout, while ids with a few duplicates are still ids.
        (name == "sample" || name.ends_with("_id") || name.ends_with(" id"))
            && 10 * values().collect::<HashSet<_>>().len() > 9 * table.rows()
    }))
}

impl Ids {
    /// A table's ids, if it has a column for them.
    pub fn of(table: &Table) -> Result<Option<Self>, InputError> {
        individual_column(table)?
            .map(|column| Self::from_column(table, column))
            .transpose()
    }

    /// A table's ids, or an error that asks for an `IID` column.
    pub fn required(table: &Table) -> Result<Self, InputError> {
        match Self::of(table)? {
            Some(ids) => Ok(ids),
            None => Self::from_column(table, table.column("IID")?),
        }
    }

    fn from_column(table: &Table, individual: usize) -> Result<Self, InputError> {
        let family = table.find("FID")?;
        let id = |row| match table.cell(row, individual) {
            "" => Err(table.fault(row, individual, "but every row needs an id")),
            name => Ok(Id {
                line: table.line(row),
                family: family.map(|column| table.cell(row, column).to_owned()),
                individual: name.to_owned(),
            }),
        };
        let ids = (0..table.rows()).map(id).collect::<Result<_, _>>()?;
        Ok(Self {
            path: table.path().to_owned(),
            ids,
        })
    }

    /// Fails if a person is listed twice.
    pub fn check_distinct(&self) -> Result<(), InputError> {
        self.index(self.has_families()).map(drop)
    }

    /// Each of these people's row in `other`. Families count when both files have them.
    pub fn rows_in(
        &self,
        other: &Self,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Option<usize>>, InputError> {
        let with_family = self.has_families() && other.has_families();
        self.index(with_family)?;
        let index = other.index(with_family)?;
        let rows: Vec<_> = self
            .ids
            .iter()
            .map(|id| index.get(&id.key(with_family)).copied())
            .collect();
        let matched = rows.iter().flatten().count();
        if matched == 0 {
            let cause = format!(
                "none of its people are in {}: it starts with {}, and that file with {}",
                self.path.display(),
                other.ids[0].label(with_family),
                self.ids[0].label(with_family)
            );
            return Err(InputError::new(&other.path, cause));
        }
        notes.push(format!(
            "{}: {matched} people joined by id, {} genotyped people absent, {} extra rows ignored",
            other.path.display(),
            self.ids.len() - matched,
            other.ids.len() - matched
        ));
        if let Some(absent) = rows.iter().position(Option::is_none) {
            notes.push(format!(
                "  the first absent is {}",
                self.ids[absent].label(with_family)
            ));
        }
        Ok(rows)
    }

    fn has_families(&self) -> bool {
        self.ids[0].family.is_some()
    }

    fn index(&self, with_family: bool) -> Result<HashMap<(Option<&str>, &str), usize>, InputError> {
        let mut index = HashMap::with_capacity(self.ids.len());
        for (row, id) in self.ids.iter().enumerate() {
            if let Some(earlier) = index.insert(id.key(with_family), row) {
                let earlier = &self.ids[earlier];
                let remedy = match earlier.family == id.family {
                    true => "list each person once",
                    false => "give every table an FID column to tell them apart",
                };
                let (label, line) = (id.label(with_family), earlier.line);
                let cause = format!("duplicate {label}, also on line {line}; {remedy}");
                return Err(InputError::at(&self.path, id.line, cause));
            }
        }
        Ok(index)
    }
}
