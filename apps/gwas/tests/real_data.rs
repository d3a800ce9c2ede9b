//! Public data sets, which are not in the repository. `CHIMERA_DATA` names the folder that holds
//! `gwas/`. Run with `cargo test -p chimera-gwas --test real_data -- --ignored`.

mod support;

use std::path::Path;
use std::{env, fs};

use chimera_gwas::normal::{neg_log10_p, z_of_p};

use self::support::{Study, assert_close, plaintext_z};

const Z_TOLERANCE: f64 = 0.02;
const IDASH: &str = "--matrix @snpMat.txt --pheno @covariates.csv --pheno-name condition(y) \
                     --covar @covariates.csv --covar-name age,weight,height --impute-covariates";

/// A scratch copy of one data set.
fn data_set(name: &str) -> Study {
    let root = env::var_os("CHIMERA_DATA").expect("CHIMERA_DATA must name the data folder");
    let folder = Path::new(&root).join("gwas").join(name);
    let study = Study::empty();
    for entry in fs::read_dir(&folder).unwrap_or_else(|e| panic!("{}: {e}", folder.display())) {
        let entry = entry.unwrap();
        study.write(
            entry.file_name().to_str().unwrap(),
            fs::read(entry.path()).unwrap(),
        );
    }
    study
}

fn published_p(study: &Study) -> Vec<f64> {
    let p: Vec<f64> = study
        .read("Plain_Pvals.txt")
        .lines()
        .map(|p| p.parse().unwrap())
        .collect();
    assert_eq!(p.len(), 10_643);
    p
}

#[test]
#[ignore = "needs CHIMERA_DATA"]
fn idash_in_the_clear_gives_the_published_p_values() {
    let study = data_set("idash2018");
    let cohort = study.load(IDASH).unwrap().cohort;
    assert_eq!((cohort.people(), cohort.cases()), (245, 108));
    let found: Vec<_> = plaintext_z(&cohort)
        .into_iter()
        .map(|z| z.map(neg_log10_p))
        .collect();
    let expected: Vec<_> = published_p(&study)
        .iter()
        .map(|p| Some(-p.log10()))
        .collect();
    assert_close(&found, &expected, 1e-9);
}

#[test]
#[ignore = "needs CHIMERA_DATA"]
fn idash_encrypted_gives_the_published_z() {
    let study = data_set("idash2018");
    study.succeed(&format!("run {IDASH} --out @result"));
    // A p-value has no sign, so that comes from the plaintext test.
    let signs = plaintext_z(&study.load(IDASH).unwrap().cohort);
    let signed = |(p, z): (f64, Option<f64>)| Some(z_of_p(p).copysign(z.unwrap()));
    let expected: Vec<_> = published_p(&study)
        .into_iter()
        .zip(signs)
        .map(signed)
        .collect();
    assert_close(&study.z_stats("result"), &expected, Z_TOLERANCE);
}

#[test]
#[ignore = "needs CHIMERA_DATA"]
fn idash_hits_are_right_away_from_the_threshold() {
    const UNDECIDED: f64 = 0.05;
    let study = data_set("idash2018");
    let variants = study.load(IDASH).unwrap().cohort.variants;
    let threshold = z_of_p(0.01);
    let margins: Vec<f64> = published_p(&study)
        .iter()
        .map(|&p| z_of_p(p) - threshold)
        .collect();

    // The 20 nearest the threshold, the 80 nearest that must be right, and 100 up to the strongest.
    let mut order: Vec<usize> = (0..margins.len()).collect();
    order.sort_by(|&a, &b| margins[a].abs().total_cmp(&margins[b].abs()));
    let (near, decided) = order.split_at(order.partition_point(|&i| margins[i].abs() <= UNDECIDED));
    let (hardest, rest) = decided.split_at(80);
    let spread = rest.iter().rev().step_by(rest.len() / 100).take(100);
    let mut listed: Vec<usize> = near[..20]
        .iter()
        .chain(hardest)
        .chain(spread)
        .copied()
        .collect();
    listed.sort_unstable();
    let ids: Vec<&str> = listed.iter().map(|&i| variants[i].id.as_str()).collect();
    assert_eq!(ids.len(), 200);
    study.write("list", ids.join("\n"));

    let flags = "--reveal hits --threshold 0.01 --extract @list --out @result";
    study.succeed(&format!("run {IDASH} {flags}"));
    assert_eq!(study.column("result", "ID"), ids);
    for (&variant, hit) in listed.iter().zip(study.column("result", "HIT")) {
        let margin = margins[variant];
        let right = match hit.as_str() {
            "0" => margin <= UNDECIDED,
            "1" => margin >= -UNDECIDED,
            _ => false,
        };
        assert!(
            right,
            "{}: HIT is {hit} at {margin} from the threshold",
            variants[variant].id
        );
    }
}

/// `sizes` are the people, cases, covariates and variants that the input `flags` must give.
fn assert_matches_plaintext(name: &str, flags: &str, execution: &str, sizes: [usize; 4]) {
    let study = data_set(name);
    let cohort = study.load(flags).unwrap().cohort;
    let found = [
        cohort.people(),
        cohort.cases(),
        cohort.covariates.len(),
        cohort.variants.len(),
    ];
    assert_eq!(found, sizes);
    study.succeed(&format!("run {flags} {execution} --out @result"));
    assert_close(&study.z_stats("result"), &plaintext_z(&cohort), Z_TOLERANCE);
}

#[test]
#[ignore = "needs CHIMERA_DATA"]
fn regenie_matches_the_plaintext_test() {
    let flags =
        "--bfile @example --pheno @phenotype_bin.txt --pheno-name Y1 --covar @covariates.txt";
    assert_matches_plaintext("regenie", flags, "", [500, 121, 3, 1000]);
}

#[test]
#[ignore = "needs CHIMERA_DATA"]
fn regenie_with_missing_phenotypes_and_a_text_covariate_matches_in_simulation() {
    let flags = "--bfile @example --pheno @phenotype_bin_wNA.txt --pheno-name Y1 \
                 --covar @covariates_wBin.txt";
    assert_matches_plaintext("regenie", flags, "--simulate", [450, 111, 6, 1000]);
}

#[test]
#[ignore = "needs CHIMERA_DATA"]
fn saige_matches_the_plaintext_test() {
    let flags = "--bfile @plinkforGRM_1000samples_10kMarkers --pheno @pheno_1000samples.txt \
                 --pheno-name y --covar-name x1,x2";
    assert_matches_plaintext("saige", flags, "", [1000, 98, 2, 10_000]);
}
