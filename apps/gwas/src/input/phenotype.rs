//! Case status, in the codings that are in use.

use chimera_apps_common::input::InputError;
use chimera_apps_common::table::{Table, Values};

use super::{CaseCoding, MISSING_NUMBER};

/// Each row's status: `true` for a case, and `None` where it is missing.
pub(super) fn read(
    table: &Table,
    name: &str,
    coding: Option<CaseCoding>,
    notes: &mut Vec<String>,
) -> Result<Vec<Option<bool>>, InputError> {
    let column = table.column(name)?;
    let (status, legend): (Result<Vec<_>, _>, _) = match table.values(column)? {
        Values::Categories(words) => {
            let status = |(row, word): (usize, &Option<String>)| match word.as_deref() {
                None => Ok(None),
                Some("control" | "no" | "false") => Ok(Some(false)),
                Some("case" | "yes" | "true") => Ok(Some(true)),
                Some(_) => Err(table.fault(row, column, "but case status is coded 0/1 or 1/2")),
            };
            (words.iter().enumerate().map(status).collect(), "in words")
        }
        Values::Numbers(numbers) => {
            let coding = match coding {
                Some(coding) => coding,
                None => infer_coding(table, column, &numbers)?,
            };
            let (control, legend) = match coding {
                CaseCoding::ZeroOne => (0.0, "0 = control, 1 = case"),
                CaseCoding::OneTwo => (1.0, "1 = control, 2 = case"),
            };
            let status = |(row, number): (usize, &Option<f64>)| match *number {
                Some(x) if x == control => Ok(Some(false)),
                Some(x) if x == control + 1.0 => Ok(Some(true)),
                None | Some(0.0 | MISSING_NUMBER) => Ok(None),
                Some(_) => Err(table.fault(row, column, format!("but the coding is {legend}"))),
            };
            (numbers.iter().enumerate().map(status).collect(), legend)
        }
    };
    let status = status?;
    let [cases, controls, missing] =
        [Some(true), Some(false), None].map(|kind| status.iter().filter(|&&s| s == kind).count());
    if missing == status.len() {
        return Err(InputError::new(
            table.path(),
            format!("column '{name}' has no values"),
        ));
    }
    notes.push(format!(
        "phenotype '{name}' ({legend}): {cases} cases, {controls} controls, {missing} missing"
    ));
    Ok(status)
}

fn infer_coding(
    table: &Table,
    column: usize,
    numbers: &[Option<f64>],
) -> Result<CaseCoding, InputError> {
    let is_status = |x: &Option<f64>| matches!(*x, None | Some(0.0 | 1.0 | 2.0 | MISSING_NUMBER));
    if let Some(row) = numbers.iter().position(|x| !is_status(x)) {
        let cause = "but logistic regression needs case status, coded 0/1 or 1/2";
        return Err(table.fault(row, column, cause));
    }
    match (
        numbers.contains(&Some(0.0)),
        numbers.iter().position(|&x| x == Some(2.0)),
    ) {
        (_, None) => Ok(CaseCoding::ZeroOne),
        (false, Some(_)) => Ok(CaseCoding::OneTwo),
        (true, Some(row)) => Err(table.fault(
            row,
            column,
            "and also 0, which is ambiguous; if 1 is a control, 2 a case and 0 missing, pass \
             --case-coding 1/2, and otherwise recode the column as 0, 1 and NA",
        )),
    }
}
