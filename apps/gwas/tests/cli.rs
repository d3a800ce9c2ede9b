//! The binary on generated files. Each successful run is really encrypted, at 128 bits.

mod support;

use chimera_gwas::cohort::{Cohort, Covariate, MISSING_CALL};
use chimera_gwas::normal::z_of_p;
use chimera_gwas::synthetic::Synthetic;

use self::support::{BFILE, MATRIX, Study, assert_close, assert_contains, plaintext_z, with_calls};

const Z_TOLERANCE: f64 = 0.02;

/// Variant 0 is constant, variant 1 has no calls and variant 2 lacks a tenth of them.
fn cohort() -> Cohort {
    let recipe = Synthetic {
        people: 250,
        variants: 24,
        planted_hits: 3,
        ..<_>::default()
    };
    with_calls(recipe.generate(), |variant, person, call| {
        match (variant, person % 10) {
            (0, _) => 2,
            (1, _) | (2, 0) => MISSING_CALL,
            _ => call,
        }
    })
}

/// Asserts exit status 2, the message, and that no file appeared.
#[track_caller]
fn assert_refused(study: &Study, line: &str, message: &str) {
    let files = study.files();
    let outcome = study.command(line);
    assert_contains(&outcome.stderr, message);
    assert_eq!(
        (outcome.status, outcome.stdout.as_str(), study.files()),
        (Some(2), "", files)
    );
}

#[test]
fn the_demo_finds_the_planted_hits() {
    let stdout = Study::empty().succeed("demo").stdout;
    let rows = stdout.lines().filter(|line| line.starts_with("chr"));
    assert_eq!(
        rows.take_while(|row| row.ends_with("planted")).count(),
        5,
        "{stdout}"
    );
    let worst = stdout
        .lines()
        .find_map(|line| line.strip_prefix("worst |dZ| over 4000 variants: "));
    assert!(
        worst.unwrap().parse::<f64>().unwrap() < Z_TOLERANCE,
        "{stdout}"
    );
}

#[test]
fn a_fileset_gives_the_plaintext_statistics_and_timings() {
    let mut cohort = cohort();
    cohort.covariates.push(Covariate {
        name: "again".into(),
        ..cohort.covariates[0].clone()
    });
    let study = Study::of(&cohort);
    let outcome = study.succeed(&format!(
        "run {BFILE} --threads 2 --timings @time --out @result"
    ));

    assert_close(&study.z_stats("result"), &plaintext_z(&cohort), Z_TOLERANCE);
    assert_eq!(
        study.column("result", "ERRCODE")[..3],
        ["CONST_ALLELE", "ALL_MISSING", "."]
    );
    assert_eq!(study.column("result", "OBS_CT")[..3], ["250", "0", "225"]);
    assert_eq!(outcome.stdout, "");
    assert_contains(
        &outcome.stderr,
        "analysing 250 people (113 cases, 137 controls)",
    );
    assert_contains(&outcome.stderr, "dropped covariate 'again'");
    let timings: serde_json::Value = serde_json::from_str(&study.read("time")).unwrap();
    assert!(
        timings["compute_s"].is_f64() && timings.get("hits_s").is_none(),
        "{timings}"
    );
}

#[test]
fn a_simulated_matrix_gives_the_plaintext_statistics() {
    let study = Study::of(&cohort());
    study.succeed(&format!("run {MATRIX} --simulate --out @result"));
    assert_close(
        &study.z_stats("result"),
        &plaintext_z(&cohort()),
        Z_TOLERANCE,
    );
    let first = ["#CHROM", "POS", "ID", "A1"].map(|name| study.column("result", name).remove(0));
    assert_eq!(first, ["1", "1000", "chr1_1000", "NA"]);
}

#[test]
fn hits_reveal_only_a_yes_or_no_for_the_listed_variants() {
    let (cohort, listed) = (cohort(), [0, 3, 4, 5, 12]);
    let study = Study::of(&cohort);
    study.write(
        "list",
        listed
            .map(|variant| cohort.variants[variant].id.as_str())
            .join("\n"),
    );
    let flags = "--reveal hits --threshold 1e-3 --extract @list --timings @time --out @result";
    study.succeed(&format!("run {BFILE} {flags}"));

    let z = plaintext_z(&cohort);
    let margins = listed.map(|variant| z[variant].map(|z| z.abs() - z_of_p(1e-3)));
    assert!(margins.iter().flatten().all(|margin| margin.abs() > 0.05));
    let expected = margins.map(|m| m.map_or("NA", |margin| if margin > 0.0 { "1" } else { "0" }));
    assert_eq!(expected, ["NA", "0", "1", "0", "1"]);
    assert_eq!(study.column("result", "HIT"), expected);
    assert_contains(&study.read("time"), "hits_s");
}

#[test]
fn separation_gives_no_p_values() {
    let line = format!("run {BFILE} --timings @time --out @result");
    let mut cohort = cohort();
    cohort.covariates[0].values = cohort.outcome.iter().map(|&case| f64::from(case)).collect();
    assert_refused(
        &Study::of(&cohort),
        &line,
        "'x1' separates cases from controls",
    );

    // Now only x1 − x2 separates, which is for the encrypted convergence check to find.
    let x2 = cohort.covariates[1].values.clone();
    cohort.covariates[0]
        .values
        .iter_mut()
        .zip(x2)
        .for_each(|(x1, x2)| *x1 += x2);
    assert_refused(&Study::of(&cohort), &line, "did not converge");
}

#[test]
fn bad_usage_is_refused() {
    let study = Study::of(&cohort());
    for (flags, message) in [
        ("--security 80", "80 bits is insecure"),
        ("--security 160", "use 128, 192 or 256"),
        ("--device cuda", "no CUDA back end"),
        ("--threads 0", "--threads"),
        ("--model linear", "possible values: logistic"),
        ("--matrix @matrix", "cannot be used with"),
        ("--reveal hits", "--reveal hits needs --threshold"),
        ("--reveal hits --threshold 5", "above 0 and below 1"),
        ("--threshold 0.01", "only with --reveal hits"),
        ("--covar-name x1,bmi", "covar, line 1: no column 'bmi'"),
    ] {
        assert_refused(
            &study,
            &format!("run {BFILE} {flags} --out @result"),
            message,
        );
    }
}

#[test]
fn outputs_are_checked_first_and_a_failure_changes_no_file() {
    let study = Study::of(&cohort());
    study.write("g.bed", [0x6c, 0x1b, 1, 0]);
    study.write("result", "earlier");
    let pheno = study.read("pheno");
    for (flags, message) in [
        ("--out @pheno", "pheno: is already an input or output"),
        ("--out @g.bim", "g.bim: is already an input or output"),
        (
            "--out @result --timings @result",
            "result: is already an input or output",
        ),
        ("--out @absent/result", "result: cannot be created"),
        (
            "--out @result --timings @absent/time",
            "time: cannot be created",
        ),
        ("--out @result --timings @time", "g.bed: is truncated"),
    ] {
        assert_refused(&study, &format!("run {BFILE} {flags}"), message);
    }
    assert_eq!(
        (study.read("pheno"), study.read("result")),
        (pheno, "earlier".into())
    );
}
