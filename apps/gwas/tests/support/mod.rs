//! A scratch folder of study files, read through the library or the binary.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use chimera_gwas::cohort::{Cohort, MISSING_CALL};
use chimera_gwas::design::Design;
use chimera_gwas::input::{self, InputFlags, Loaded};
use chimera_gwas::{Result, plaintext};
use clap::Parser;

/// The flags that read what [`Study::of`] writes. `@` stands for the folder.
pub const BFILE: &str = "--bfile @g --pheno @pheno --pheno-name y --covar @covar";
pub const MATRIX: &str = "--matrix @matrix --pheno @pheno --pheno-name y --covar @covar";

pub struct Study(tempfile::TempDir);

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Study {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Writes `g.bed`, `g.bim`, `g.fam`, `matrix`, `pheno` and `covar`. Person 0 is `f0 p0`.
    pub fn of(cohort: &Cohort) -> Self {
        let study = Self::empty();
        let (mut bed, mut bim, mut matrix) = (vec![0x6c, 0x1b, 1], String::new(), String::new());
        for (index, variant) in cohort.variants.iter().enumerate() {
            let (chromosome, id) = (variant.chromosome.as_ref().unwrap(), &variant.id);
            writeln!(
                bim,
                "{chromosome}\t{id}\t0\t{}\tG\tA",
                variant.position.unwrap()
            )
            .unwrap();
            write!(matrix, "{id} ").unwrap();
            let pack = |byte: u8, &call: &u8| (byte << 2) | [0b11, 0b10, 0b00, 0b01][call as usize];
            bed.extend(
                cohort
                    .calls(index)
                    .chunks(4)
                    .map(|four| four.iter().rev().fold(0, pack)),
            );
        }
        let (mut fam, mut pheno) = (String::new(), String::from("FID IID y\n"));
        let mut covar = String::from("FID IID");
        cohort
            .covariates
            .iter()
            .for_each(|c| write!(covar, " {}", c.name).unwrap());
        for (i, &case) in cohort.outcome.iter().enumerate() {
            writeln!(fam, "f{i} p{i} 0 0 0 -9").unwrap();
            writeln!(pheno, "f{i} p{i} {}", u8::from(case)).unwrap();
            write!(covar, "\nf{i} p{i}").unwrap();
            cohort
                .covariates
                .iter()
                .for_each(|c| write!(covar, " {}", c.values[i]).unwrap());
            matrix.push('\n');
            for variant in 0..cohort.variants.len() {
                match cohort.calls(variant)[i] {
                    MISSING_CALL => matrix.push_str("NA "),
                    call => write!(matrix, "{call} ").unwrap(),
                }
            }
        }
        study.write("g.bed", bed);
        let texts = [bim, fam, matrix, pheno, covar];
        for (name, text) in ["g.bim", "g.fam", "matrix", "pheno", "covar"]
            .into_iter()
            .zip(texts)
        {
            study.write(name, text);
        }
        study
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn files(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn replace(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} has no {from:?}");
        self.write(name, text.replace(from, to));
    }

    /// One column of a result table.
    pub fn column(&self, name: &str, column: &str) -> Vec<String> {
        let text = self.read(name);
        let mut rows = text.lines().map(|line| line.split('\t'));
        let index = rows
            .next()
            .unwrap()
            .position(|name| name == column)
            .unwrap();
        rows.map(|mut row| row.nth(index).unwrap().to_owned())
            .collect()
    }

    fn arguments(&self, line: &str) -> Vec<PathBuf> {
        let resolve = |word: &str| word.strip_prefix('@').map_or(word.into(), |n| self.path(n));
        line.split_whitespace().map(resolve).collect()
    }

    pub fn load(&self, flags: &str) -> Result<Loaded> {
        #[derive(Parser)]
        #[command(no_binary_name = true)]
        struct Arguments {
            #[command(flatten)]
            input: InputFlags,
        }
        input::load(
            &Arguments::try_parse_from(self.arguments(flags))
                .unwrap()
                .input,
        )
    }

    pub fn command(&self, line: &str) -> Outcome {
        let binary = env!("CARGO_BIN_EXE_chimera-gwas");
        let output = Command::new(binary)
            .args(self.arguments(line))
            .output()
            .unwrap();
        Outcome {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Runs a command that must succeed.
    pub fn succeed(&self, line: &str) -> Outcome {
        let outcome = self.command(line);
        assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
        outcome
    }

    /// The `Z_STAT` column of a result table.
    pub fn z_stats(&self, name: &str) -> Vec<Option<f64>> {
        let parse = |z: &String| (z != "NA").then(|| z.parse().unwrap());
        self.column(name, "Z_STAT").iter().map(parse).collect()
    }
}

/// The cohort with each call replaced by `change(variant, person, call)`.
pub fn with_calls(cohort: Cohort, change: impl Fn(usize, usize, u8) -> u8) -> Cohort {
    let mut calls = Vec::new();
    for variant in 0..cohort.variants.len() {
        let old = cohort.calls(variant).iter().enumerate();
        calls.extend(old.map(|(person, &call)| change(variant, person, call)));
    }
    Cohort::new(cohort.outcome, cohort.covariates, cohort.variants, calls)
}

pub fn plaintext_z(cohort: &Cohort) -> Vec<Option<f64>> {
    let findings = plaintext::score_test(cohort, &Design::new(cohort).unwrap()).unwrap();
    findings.iter().map(|finding| finding.z()).collect()
}

/// Asserts that the same variants have a Z, and that every one is within `tolerance`.
#[track_caller]
pub fn assert_close(found: &[Option<f64>], expected: &[Option<f64>], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (variant, pair) in found.iter().zip(expected).enumerate() {
        match pair {
            (Some(a), Some(b)) if (a - b).abs() <= tolerance => {}
            (None, None) => {}
            _ => panic!("variant {variant}: found and expected Z are {pair:?}"),
        }
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
