//! The flags that name a study's files and columns.

use std::path::{Path, PathBuf};

/// Where a cohort's data is.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Input")]
#[command(group = clap::ArgGroup::new("genotypes").required(true))]
pub struct InputFlags {
    /// Genotypes in PREFIX.bed, PREFIX.bim and PREFIX.fam; people are joined by id
    #[arg(long, value_name = "PREFIX", group = "genotypes")]
    pub bfile: Option<PathBuf>,

    /// Genotypes as text: variant names, then a line of 0, 1, 2 or NA for each row of --pheno
    #[arg(long, value_name = "FILE", group = "genotypes")]
    pub matrix: Option<PathBuf>,

    /// The table with the case status
    #[arg(long, value_name = "FILE")]
    pub pheno: PathBuf,

    /// Its column of case status
    #[arg(long, value_name = "COLUMN")]
    pub pheno_name: String,

    /// How controls and cases are numbered [default: read from the column]
    #[arg(long, value_enum, value_name = "CODING")]
    pub case_coding: Option<CaseCoding>,

    /// The table of covariates [default: --pheno, if --covar-name is given]
    #[arg(long, value_name = "FILE")]
    pub covar: Option<PathBuf>,

    /// Its columns to adjust for [default: all but the ids and the phenotype]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    pub covar_name: Vec<String>,

    /// Give a missing covariate its column's mean, and keep the person
    #[arg(long)]
    pub impute_covariates: bool,

    /// Test only the variants that this file names
    #[arg(long, value_name = "FILE")]
    pub extract: Option<PathBuf>,
}

/// The numbers that stand for a control and a case. In both codings −9 is missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum CaseCoding {
    /// 0 is a control and 1 a case
    #[value(name = "0/1")]
    ZeroOne,
    /// 1 is a control, 2 a case and 0 missing, as in PLINK
    #[value(name = "1/2")]
    OneTwo,
}

impl InputFlags {
    /// Every file that loading reads.
    pub fn paths(&self) -> Vec<PathBuf> {
        let named = [&self.matrix, &self.covar, &self.extract]
            .into_iter()
            .flatten()
            .cloned();
        let fileset = self.bfile.iter().flat_map(|prefix| fileset(prefix));
        named.chain(fileset).chain([self.pheno.clone()]).collect()
    }
}

/// The `.bed`, `.bim` and `.fam` of a prefix, which may contain dots or be one of the three.
pub(super) fn fileset(prefix: &Path) -> [PathBuf; 3] {
    const EXTENSIONS: [&str; 3] = ["bed", "bim", "fam"];
    let is_member = prefix.is_file()
        && prefix
            .extension()
            .is_some_and(|given| EXTENSIONS.iter().any(|&known| given == known));
    EXTENSIONS.map(|extension| match is_member {
        true => prefix.with_extension(extension),
        false => prefix.with_added_extension(extension),
    })
}
