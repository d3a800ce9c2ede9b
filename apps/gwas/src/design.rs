//! The data owner's whitening of the covariates.
//!
//! The score test depends only on the space that the covariates span, so an orthogonal basis of it
//! gives the same result, and one whose scale is known before anything is encrypted.

use std::fmt;

use crate::cohort::Cohort;
use crate::linalg::{norm, project_out};
use crate::{Error, Result, Untestable};

/// A vector lies in a span if projecting it out leaves less than this share of its norm.
const COLLINEAR: f64 = 1e-6;
/// A spread this small beside the values themselves is rounding, as from an imputed mean.
const CONSTANT: f64 = 1e-12;

/// The design matrix X of the covariate model.
#[derive(Debug, Clone)]
pub struct Design {
    /// The first is all ones, and the rest are centred and orthogonalised so that XᵀX = n·I.
    pub columns: Vec<Vec<f64>>,
    /// The covariates that add nothing to the model.
    pub dropped: Vec<Dropped>,
}

/// A covariate left out of the model, by name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Dropped {
    /// It is the same for everyone.
    Constant(String),
    /// The covariates before it determine it.
    Redundant(String),
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, reason) = match self {
            Self::Constant(name) => (name, "it is constant"),
            Self::Redundant(name) => (name, "the covariates before it determine it"),
        };
        write!(f, "dropped covariate '{name}': {reason}")
    }
}

impl Design {
    /// Whitens the cohort's covariates.
    pub fn new(cohort: &Cohort) -> Result<Self> {
        let people = cohort.people();
        let n = people as f64;
        let mut columns = vec![vec![1.0; people]];
        let mut dropped = Vec::new();
        for covariate in &cohort.covariates {
            // Scaling first keeps the squares of very large or very small values in range.
            let largest = covariate
                .values
                .iter()
                .fold(f64::MIN_POSITIVE, |m, x| m.max(x.abs()));
            let mut column: Vec<f64> = covariate.values.iter().map(|x| x / largest).collect();
            project_out(&mut column, &columns[..1], n);
            let spread = norm(&column);
            if spread <= CONSTANT * n.sqrt() {
                dropped.push(Dropped::Constant(covariate.name.clone()));
                continue;
            }
            // The second pass restores the orthogonality that cancellation cost the first.
            project_out(&mut column, &columns, n);
            project_out(&mut column, &columns, n);
            let remainder = norm(&column);
            if remainder <= COLLINEAR * spread {
                dropped.push(Dropped::Redundant(covariate.name.clone()));
                continue;
            }
            column.iter_mut().for_each(|x| *x *= n.sqrt() / remainder);
            columns.push(column);
        }
        if people < columns.len() + 2 {
            return Err(Error::TooFewPeople {
                people,
                covariates: cohort.covariates.len(),
            });
        }
        Ok(Self { columns, dropped })
    }

    /// Removes the unweighted projection on the columns from `dosages`, which changes neither the
    /// score nor its variance, and returns the Euclidean norm of what is left.
    ///
    /// An untestable variant's dosages are set to zero.
    pub fn residualise(&self, dosages: &mut [f64]) -> Result<f64, Untestable> {
        self.project(dosages).inspect_err(|_| dosages.fill(0.0))
    }

    fn project(&self, dosages: &mut [f64]) -> Result<f64, Untestable> {
        if dosages.iter().all(|dosage| dosage.is_nan()) {
            return Err(Untestable::AllMissing);
        }
        if dosages.iter().all(|&dosage| dosage == dosages[0]) {
            return Err(Untestable::Constant);
        }
        let n = dosages.len() as f64;
        let (intercept, others) = self.columns.split_at(1);
        project_out(dosages, intercept, n);
        let spread = norm(dosages);
        project_out(dosages, others, n);
        let remainder = norm(dosages);
        if remainder <= COLLINEAR * spread {
            return Err(Untestable::Collinear);
        }
        Ok(remainder)
    }
}
