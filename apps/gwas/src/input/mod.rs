//! From a user's files to a [`Cohort`]: reading, joining and the policies for missing values.

mod covariates;
mod flags;
mod join;
mod matrix;
mod phenotype;
mod plink;
mod variants;

use chimera_apps_common::input::InputError;
use chimera_apps_common::table::Table;

use self::covariates::CovariateTable;
pub use self::flags::{CaseCoding, InputFlags};
use self::join::Ids;
use self::matrix::Matrix;
use self::plink::Fileset;
use crate::cohort::{Cohort, Variant};
use crate::{Error, Result};

/// PLINK's number for a missing phenotype or covariate.
const MISSING_NUMBER: f64 = -9.0;

/// A cohort, and what the user should know about how it was read.
#[derive(Debug, Clone)]
pub struct Loaded {
    /// The people and variants to analyse.
    pub cohort: Cohort,
    /// Counts and decisions, a line each.
    pub notes: Vec<String>,
}

/// Reads and joins the files.
pub fn load(flags: &InputFlags) -> Result<Loaded> {
    let mut notes = Vec::new();
    let pheno = Table::read(&flags.pheno, &[&flags.pheno_name, "IID"])?;
    let status = phenotype::read(&pheno, &flags.pheno_name, flags.case_coding, &mut notes)?;
    let covar = CovariateTable::read(flags, &pheno, &mut notes)?;
    let genotypes = Genotypes::open(flags)?;

    // From here on a person is an index into the genotype file.
    let pheno_rows = genotypes.rows_in(&pheno, &pheno, &mut notes)?;
    let covar_rows = match &covar {
        Some(covar) if covar.table.path() != pheno.path() => {
            genotypes.rows_in(&covar.table, &pheno, &mut notes)?
        }
        _ => pheno_rows.clone(),
    };
    let status_of = |person: usize| pheno_rows[person].and_then(|row| status[row]);
    let mut people: Vec<usize> = (0..pheno_rows.len()).collect();
    people.retain(|&person| status_of(person).is_some());
    let phenotyped = people.len();
    if phenotyped < pheno_rows.len() {
        let dropped = pheno_rows.len() - phenotyped;
        notes.push(format!("dropped {dropped} people without a phenotype"));
    }

    let mut covariates = Vec::new();
    if let Some(covar) = &covar {
        if !flags.impute_covariates {
            covar.drop_incomplete(&mut people, &covar_rows, &mut notes)?;
        }
        let rows: Vec<_> = people.iter().map(|&person| covar_rows[person]).collect();
        covariates = covar.covariates(&rows, &mut notes)?;
    }

    let outcome: Vec<bool> = people
        .iter()
        .filter_map(|&person| status_of(person))
        .collect();
    let cases = outcome.iter().filter(|&&case| case).count();
    let controls = outcome.len() - cases;
    if cases == 0 || controls == 0 {
        let cause = format!(
            "column '{}' has one class only among the people with complete data ({cases} cases \
             and {controls} controls); a study needs both",
            flags.pheno_name
        );
        return Err(InputError::new(&flags.pheno, cause).into());
    }

    let chosen = match &flags.extract {
        Some(list) => variants::extract(list, genotypes.variants(), &mut notes)?,
        None => (0..genotypes.variants().len()).collect(),
    };
    let calls = genotypes.calls(&chosen, &people)?;
    let variants: Vec<_> = chosen
        .iter()
        .map(|&i| genotypes.variants()[i].clone())
        .collect();
    notes.extend(variants::haploid_note(&variants));
    notes.push(format!(
        "analysing {} people ({cases} cases, {controls} controls) and {} variants",
        people.len(),
        variants.len()
    ));
    Ok(Loaded {
        cohort: Cohort::new(outcome, covariates, variants, calls),
        notes,
    })
}

enum Genotypes {
    Plink(Fileset),
    Matrix(Matrix),
}

impl Genotypes {
    fn open(flags: &InputFlags) -> Result<Self> {
        match (&flags.bfile, &flags.matrix) {
            (Some(prefix), None) => Ok(Self::Plink(Fileset::open(prefix)?)),
            (None, Some(path)) => Ok(Self::Matrix(Matrix::read(path)?)),
            _ => Err(Error::Unsupported(
                "give one of --bfile and --matrix".into(),
            )),
        }
    }

    fn variants(&self) -> &[Variant] {
        match self {
            Self::Plink(fileset) => &fileset.variants,
            Self::Matrix(matrix) => &matrix.variants,
        }
    }

    /// Each genotyped person's row in `table`. A matrix borrows the order and ids of `pheno`.
    fn rows_in(
        &self,
        table: &Table,
        pheno: &Table,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Option<usize>>, InputError> {
        match self {
            Self::Plink(fileset) => fileset.people.rows_in(&Ids::required(table)?, notes),
            Self::Matrix(matrix) => match (Ids::of(pheno)?, Ids::of(table)?) {
                (Some(people), Some(ids)) if table.path() != pheno.path() => {
                    people.rows_in(&ids, notes)
                }
                (_, ids) => {
                    ids.as_ref().map(Ids::check_distinct).transpose()?;
                    matrix.rows_in_order(table, notes)
                }
            },
        }
    }

    /// The calls of `people`, for one chosen variant after another.
    fn calls(&self, variants: &[usize], people: &[usize]) -> Result<Vec<u8>, InputError> {
        match self {
            Self::Plink(fileset) => fileset.calls(variants, people),
            Self::Matrix(matrix) => Ok(matrix.calls(variants, people)),
        }
    }
}
