//! Phenotypes, covariates and joins.

use crate::support::{BFILE, MATRIX, Study};
use crate::{assert_refused, load_noting, small};

/// A study whose file `name` has one column of ten cells, after `IID`.
fn with_column(name: &str, header: &str, cells: &str) -> Study {
    let study = Study::of(&small());
    let rows = cells
        .split(' ')
        .enumerate()
        .map(|(i, cell)| format!("p{i}\t{cell}\n"));
    study.write(name, format!("IID\t{header}\n{}", rows.collect::<String>()));
    study
}

#[test]
fn every_case_coding_gives_the_same_people() {
    for (cells, flag) in [
        ("1 0 1 0 1 0 1 0 NA -9", ""),
        ("2 1 2 1 2 1 2 1 -9 na", ""),
        ("2 1 2 1 2 1 2 1 0 -9", "--case-coding 1/2"),
        ("Case control TRUE false yes no case Control NA .", ""),
    ] {
        let notes = [
            "4 cases, 4 controls, 2 missing",
            "dropped 2 people",
            "analysing 8 people",
        ];
        let study = with_column("pheno", "y", cells);
        let cohort = load_noting(&study, &format!("{BFILE} {flag}"), &notes);
        assert_eq!(cohort.outcome, [true, false].repeat(4));
        assert_eq!(cohort.calls(2), &small().calls(2)[..8]);
    }
}

#[test]
fn an_unusable_phenotype_is_refused() {
    for (cells, flag, message) in [
        (
            "0 1 2 1 2 1 2 1 0 1",
            "",
            "pheno, line 4: column 'y' has '2', and also 0",
        ),
        ("0 1 2 1 2 1 2 1 0 1", "", "pass --case-coding 1/2"),
        (
            "0 1 2 1 2 1 2 1 0 1",
            "--case-coding 0/1",
            "but the coding is 0 = control, 1 = case",
        ),
        (
            "0 1 0.5 1 0 1 0 1 0 1",
            "",
            "has '0.5', but logistic regression needs case status",
        ),
        (
            "0 0 0 0 0 0 0 0 0 NA",
            "",
            "pheno: column 'y' has one class only",
        ),
        ("NA NA NA", "", "pheno: column 'y' has no values"),
        (
            "ill well",
            "",
            "has 'ill', but case status is coded 0/1 or 1/2",
        ),
    ] {
        assert_refused(
            &with_column("pheno", "y", cells),
            &format!("{BFILE} {flag}"),
            message,
        );
    }
}

#[test]
fn people_are_joined_by_id_whatever_the_order() {
    let (whole, study) = (small(), Study::of(&small()));
    let rows = (1..12).rev().map(|i| format!("{},p{i}\n", 1 - i % 2));
    study.write("pheno", format!("y,iid\n{}", rows.collect::<String>()));
    let note = "pheno: 9 people joined by id, 1 genotyped people absent, 2 extra rows ignored";
    let cohort = load_noting(&study, BFILE, &[note, "the first absent is id 'p0'"]);
    assert_eq!(cohort.outcome, whole.outcome[1..]);
    assert_eq!(cohort.covariates[1].values, whole.covariates[1].values[1..]);
    assert_eq!(cohort.calls(1), &whole.calls(1)[1..]);
}

#[test]
fn a_matrix_follows_the_phenotypes_and_its_covariates_are_joined_to_them() {
    let study = Study::of(&small());
    let covar = study.read("covar");
    let mut lines: Vec<&str> = covar.lines().collect();
    lines[1..].reverse();
    study.write("covar", lines.join("\n"));
    assert_eq!(
        study.load(MATRIX).unwrap().cohort.covariates,
        small().covariates
    );
}

#[test]
fn families_tell_equal_ids_apart() {
    let study = Study::of(&small());
    for name in ["g.fam", "pheno", "covar"] {
        study.replace(name, "f1 p1", "f1 p0");
    }
    assert_eq!(study.load(BFILE).unwrap().cohort, small());
    study.write("pheno", "IID y\np0 1\np2 0\n");
    assert_refused(
        &study,
        BFILE,
        "g.fam, line 2: duplicate id 'p0', also on line 1; give every",
    );
}

#[test]
fn bad_ids_and_unknown_columns_are_refused() {
    for (name, from, to, flags, message) in [
        (
            "pheno",
            "f1 p1",
            "f0 p0",
            BFILE,
            "pheno, line 3: duplicate FID 'f0' IID 'p0'",
        ),
        (
            "pheno",
            "f1 p1",
            "f0 p0",
            MATRIX,
            "pheno, line 3: duplicate FID 'f0' IID 'p0'",
        ),
        ("g.fam", "f1 p1", "f0 p0", BFILE, "g.fam, line 2: duplicate"),
        (
            "covar",
            " p",
            " q",
            BFILE,
            "covar: none of its people are in",
        ),
        (
            "pheno",
            "IID",
            "who",
            BFILE,
            "pheno, line 1: no column 'IID'",
        ),
        (
            "pheno",
            " y",
            " z",
            BFILE,
            "pheno, line 1: no column 'y'; the header has FID, IID, z",
        ),
    ] {
        let study = Study::of(&small());
        study.replace(name, from, to);
        assert_refused(&study, flags, message);
    }
}

#[test]
fn covariates_are_chosen_by_name_or_are_all_the_other_columns() {
    let study = Study::of(&small());
    let rows = (0..10).map(|i| format!("{},{i},p{i},{}\n", i % 2, i * i));
    study.write(
        "all",
        format!("y,age,human_id,weight\n{}", rows.collect::<String>()),
    );
    let flags = |extra| format!("--matrix @matrix --pheno @all --pheno-name y {extra}");
    let names = |extra| -> Vec<String> {
        let cohort = study.load(&flags(extra)).unwrap().cohort;
        cohort
            .covariates
            .into_iter()
            .map(|covariate| covariate.name)
            .collect()
    };
    assert!(names("").is_empty());
    assert_eq!(names("--covar @all"), ["age", "weight"]);
    assert_eq!(names("--covar-name WEIGHT"), ["weight"]);
    assert_refused(
        &study,
        &flags("--covar-name age,bmi"),
        "all, line 1: no column 'bmi'",
    );
    assert_refused(
        &study,
        &flags("--covar-name age,y"),
        "all: column 'y' is the phenotype",
    );
}

#[test]
fn missing_covariates_drop_the_person_or_take_the_mean() {
    let study = with_column("covar", "age", "1 2 NA 3 4 -9 5 6 7");
    let dropped = load_noting(&study, BFILE, &["dropped 3 people who lack a covariate"]);
    assert_eq!(
        dropped.covariates[0].values,
        [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]
    );
    assert_eq!(
        dropped.outcome,
        [true, false, false, true, true, false, true]
    );

    let flags = format!("{BFILE} --impute-covariates");
    let imputed = load_noting(
        &study,
        &flags,
        &["'age': 3 values take the mean", "10 people"],
    );
    let expected = [1.0, 2.0, 4.0, 3.0, 4.0, 4.0, 5.0, 6.0, 7.0, 4.0];
    assert!(
        imputed.covariates[0]
            .values
            .iter()
            .zip(expected)
            .all(|(a, b)| (a - b).abs() < 1e-12)
    );
}

#[test]
fn text_covariates_become_indicators() {
    let study = with_column("covar", "site", "a b C c a B a a NA NA");
    let cohort = study
        .load(&format!("{BFILE} --impute-covariates"))
        .unwrap()
        .cohort;
    let [b, c] = &cohort.covariates[..] else {
        panic!("{:?}", cohort.covariates)
    };
    assert_eq!((b.name.as_str(), c.name.as_str()), ("site=b", "site=c"));
    assert_eq!(
        b.values,
        [0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.25, 0.25]
    );
    assert_eq!(
        c.values,
        [0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.25, 0.25]
    );
}

#[test]
fn an_unusable_covariate_is_refused() {
    for (cells, flag, message) in [
        (
            "1 inf 3",
            "",
            "covar, line 3: column 'x' has 'inf', which is not a finite number",
        ),
        (
            "1 2 nan",
            "",
            "covar, line 4: column 'x' has 'nan', which is not a finite number",
        ),
        (
            "1 2 tall",
            "",
            "covar, line 4: column 'x' has 'tall', which is not a number",
        ),
        (
            "a b c d e f g h i j",
            "",
            "covar: column 'x' is text with 10 different values",
        ),
        ("NA NA", "", "covar: all 10 people lack some covariate"),
        (
            "NA NA",
            "--impute-covariates",
            "covar: column 'x' has no values",
        ),
    ] {
        assert_refused(
            &with_column("covar", "x", cells),
            &format!("{BFILE} {flag}"),
            message,
        );
    }
}
