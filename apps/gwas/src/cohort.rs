//! The people analysed: their outcome, covariates and genotypes, with nothing left to join.

/// A genotype call is 0, 1 or 2 copies of the counted allele, or this.
pub const MISSING_CALL: u8 = 3;

/// A numeric covariate, or one indicator of a categorical one.
#[derive(Debug, Clone, PartialEq)]
pub struct Covariate {
    /// The column's name, or `column=level` for an indicator.
    pub name: String,
    /// A finite value for each person.
    pub values: Vec<f64>,
}

/// A biallelic variant. A matrix gives no alleles, and a place only through the name.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Variant {
    /// The name that `--extract` matches.
    pub id: String,
    /// The chromosome as PLINK 2 prints it: `1`, `X`, `MT`.
    pub chromosome: Option<String>,
    /// The base-pair position.
    pub position: Option<u64>,
    /// The allele that is not counted.
    pub reference: Option<String>,
    /// The counted allele.
    pub alternate: Option<String>,
}

/// A variant's calls among the analysed people.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CallSummary {
    /// People with a call.
    pub called: usize,
    /// Their mean count of the allele, if there are any.
    pub mean: Option<f64>,
}

/// Everything that a study analyses, with people in one order throughout.
#[derive(Debug, Clone, PartialEq)]
pub struct Cohort {
    /// `true` for a case.
    pub outcome: Vec<bool>,
    /// The covariates in their original units, without an intercept.
    pub covariates: Vec<Covariate>,
    /// The variants to test, in input order.
    pub variants: Vec<Variant>,
    /// A byte for each call, variant by variant.
    calls: Vec<u8>,
}

impl Cohort {
    /// Assembles a cohort. `calls` lists every person's call for one variant, then for the next.
    ///
    /// # Panics
    /// If the lengths disagree.
    pub fn new(
        outcome: Vec<bool>,
        covariates: Vec<Covariate>,
        variants: Vec<Variant>,
        calls: Vec<u8>,
    ) -> Self {
        assert_eq!(calls.len(), outcome.len() * variants.len());
        assert!(
            covariates
                .iter()
                .all(|covariate| covariate.values.len() == outcome.len())
        );
        Self {
            outcome,
            covariates,
            variants,
            calls,
        }
    }

    /// The number of people.
    pub fn people(&self) -> usize {
        self.outcome.len()
    }

    /// The number of cases.
    pub fn cases(&self) -> usize {
        self.outcome.iter().filter(|&&case| case).count()
    }

    /// Each person's call for one variant: 0, 1, 2 or [`MISSING_CALL`].
    pub fn calls(&self, variant: usize) -> &[u8] {
        &self.calls[variant * self.people()..][..self.people()]
    }

    /// Counts one variant's calls.
    pub fn summary(&self, variant: usize) -> CallSummary {
        let (mut called, mut copies) = (0, 0);
        for &call in self.calls(variant) {
            let present = usize::from(call != MISSING_CALL);
            called += present;
            copies += present * usize::from(call);
        }
        CallSummary {
            called,
            mean: (called > 0).then(|| copies as f64 / called as f64),
        }
    }

    /// Writes each person's dosage, with the variant's mean for a missing call.
    ///
    /// A variant with no calls has no mean and gives NaN, which
    /// [`Design::residualise`](crate::design::Design::residualise) reports and clears.
    ///
    /// # Panics
    /// If `out` does not have one place for each person.
    pub fn dosages(&self, variant: usize, out: &mut [f64]) {
        assert_eq!(out.len(), self.people());
        let dosage_of = [
            0.0,
            1.0,
            2.0,
            self.summary(variant).mean.unwrap_or(f64::NAN),
        ];
        for (dosage, &call) in out.iter_mut().zip(self.calls(variant)) {
            *dosage = dosage_of[usize::from(call & 3)];
        }
    }
}
