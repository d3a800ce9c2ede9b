//! Choosing covariate columns and turning them into numbers.

use std::collections::BTreeMap;

use chimera_apps_common::input::{InputError, some_of};
use chimera_apps_common::table::{Table, Values};

use super::{InputFlags, MISSING_NUMBER, join};
use crate::cohort::Covariate;

/// More categories than this are usually ids, dates or numbers with units.
const MAX_LEVELS: usize = 32;

/// The chosen columns of a table.
pub(super) struct CovariateTable {
    pub table: Table,
    columns: Vec<(String, Values)>,
}

impl CovariateTable {
    /// Reads the columns that the flags ask for, if they ask for any.
    pub fn read(
        flags: &InputFlags,
        pheno: &Table,
        notes: &mut Vec<String>,
    ) -> Result<Option<Self>, InputError> {
        let names: Vec<&str> = flags.covar_name.iter().map(|name| name.trim()).collect();
        let table = match &flags.covar {
            Some(path) if path != pheno.path() => {
                Table::read(path, &[&names[..], &["IID"]].concat())?
            }
            None if names.is_empty() => return Ok(None),
            _ => pheno.clone(),
        };
        let mut columns = Vec::new();
        for column in choose(&table, &names, &flags.pheno_name)? {
            let name = table.names()[column].clone();
            let mut values = table.values(column)?;
            if let Values::Numbers(numbers) = &mut values {
                let coded = numbers
                    .iter_mut()
                    .filter_map(|x| x.take_if(|x| *x == MISSING_NUMBER));
                if let count @ 1.. = coded.count() {
                    notes.push(format!(
                        "covariate '{name}': {count} values of -9 are missing"
                    ));
                }
            }
            columns.push((name, values));
        }
        Ok(Some(Self { table, columns }))
    }

    /// Keeps the people whose row, given by `rows`, has every covariate.
    pub fn drop_incomplete(
        &self,
        people: &mut Vec<usize>,
        rows: &[Option<usize>],
        notes: &mut Vec<String>,
    ) -> Result<(), InputError> {
        const REMEDY: &str = "--impute-covariates would keep them";
        let is_complete = |row: usize| {
            self.columns.iter().all(|(_, values)| match values {
                Values::Numbers(numbers) => numbers[row].is_some(),
                Values::Categories(words) => words[row].is_some(),
            })
        };
        let before = people.len();
        people.retain(|&person| rows[person].is_some_and(is_complete));
        match before - people.len() {
            0 => {}
            _ if people.is_empty() => {
                let cause = format!("all {before} people lack some covariate; {REMEDY}");
                return Err(InputError::new(self.table.path(), cause));
            }
            count => notes.push(format!(
                "dropped {count} people who lack a covariate; {REMEDY}"
            )),
        }
        Ok(())
    }

    /// The covariates of the analysed people's rows. Whatever is missing takes its mean among them.
    pub fn covariates(
        &self,
        rows: &[Option<usize>],
        notes: &mut Vec<String>,
    ) -> Result<Vec<Covariate>, InputError> {
        let mut covariates = Vec::new();
        for (name, values) in &self.columns {
            let fault = |cause: &str| {
                InputError::new(self.table.path(), format!("column '{name}' {cause}"))
            };
            let columns = match values {
                Values::Numbers(numbers) => {
                    vec![(
                        name.clone(),
                        rows.iter().map(|&row| numbers[row?]).collect(),
                    )]
                }
                Values::Categories(words) => {
                    let words: Vec<_> = rows.iter().map(|&row| words[row?].as_deref()).collect();
                    indicators(name, &words, notes).map_err(|cause| fault(&cause))?
                }
            };
            let known = columns
                .first()
                .map_or(0, |(_, values)| values.iter().flatten().count());
            match rows.len() - known {
                0 => {}
                _ if known == 0 => return Err(fault("has no values for the analysed people")),
                count => notes.push(format!("covariate '{name}': {count} values take the mean")),
            }
            covariates.extend(columns.into_iter().map(|(name, values)| {
                let mean: f64 = values.iter().flatten().map(|x| x / known as f64).sum();
                Covariate {
                    name,
                    values: values.iter().map(|x| x.unwrap_or(mean)).collect(),
                }
            }));
        }
        let names: Vec<_> = covariates.iter().map(|covariate| &covariate.name).collect();
        notes.push(format!("covariates: {}", some_of(&names)));
        Ok(covariates)
    }
}

/// The named columns, or with no names all but the ids, the phenotype and R's row names.
fn choose(table: &Table, names: &[&str], phenotype: &str) -> Result<Vec<usize>, InputError> {
    let phenotype = table.find(phenotype)?;
    let fault = |cause: String| Err(InputError::new(table.path(), cause));
    if !names.is_empty() {
        let columns = names
            .iter()
            .map(|name| table.column(name))
            .collect::<Result<Vec<_>, _>>()?;
        return match phenotype.filter(|column| columns.contains(column)) {
            Some(column) => fault(format!(
                "column '{}' is the phenotype; take it out of --covar-name",
                table.names()[column]
            )),
            None => Ok(columns),
        };
    }
    let reserved = [
        phenotype,
        join::individual_column(table)?,
        table.find("FID")?,
    ];
    let columns: Vec<usize> = (0..table.names().len())
        .filter(|&column| !reserved.contains(&Some(column)) && !table.names()[column].is_empty())
        .collect();
    if columns.is_empty() {
        return fault("has no covariates, only ids and the phenotype".into());
    }
    Ok(columns)
}

/// A named column that may have missing values.
type Incomplete = (String, Vec<Option<f64>>);

/// A 0/1 column for each category but the first, which the intercept stands for.
fn indicators(
    name: &str,
    words: &[Option<&str>],
    notes: &mut Vec<String>,
) -> Result<Vec<Incomplete>, String> {
    let mut levels = BTreeMap::new();
    for &word in words.iter().flatten() {
        *levels.entry(word).or_insert(0_usize) += 1;
    }
    if levels.len() > MAX_LEVELS.min(words.len() / 2).max(2) {
        return Err(format!(
            "is text with {} different values, such as '{}', too many for categories; \
             write it as plain numbers, or choose the covariates with --covar-name",
            levels.len(),
            levels.keys().next().unwrap_or(&"")
        ));
    }
    // The counts show up a misspelt category.
    let counts: Vec<_> = levels
        .iter()
        .map(|(level, count)| format!("{level:?} ({count})"))
        .collect();
    notes.push(format!(
        "covariate '{name}' has categories {}",
        counts.join(", ")
    ));
    // A lone category stays, so that the design names it as constant.
    let baseline = usize::from(levels.len() > 1);
    let indicator = |level: &str| {
        let values = words
            .iter()
            .map(|word| word.map(|word| f64::from(word == level)));
        (format!("{name}={level}"), values.collect())
    };
    Ok(levels.into_keys().skip(baseline).map(indicator).collect())
}
