//! Reading `--bfile`, `--matrix` and `--extract`.

use chimera_gwas::cohort::{Cohort, MISSING_CALL};

use crate::support::{BFILE, MATRIX, Study};
use crate::{assert_refused, load_noting, small};

fn all_calls(cohort: &Cohort) -> Vec<&[u8]> {
    (0..cohort.variants.len())
        .map(|variant| cohort.calls(variant))
        .collect()
}

#[test]
fn both_formats_give_the_cohort_with_any_line_end() {
    for line_end in ["\n", "\r\n"] {
        let study = Study::of(&small());
        for name in ["g.bim", "g.fam", "matrix", "pheno", "covar"] {
            study.replace(name, "\n", line_end);
        }
        assert_eq!(study.load(BFILE).unwrap().cohort, small());
        assert_eq!(
            study.load(&BFILE.replace("@g", "@g.bed")).unwrap().cohort,
            small()
        );

        let mut without_alleles = small();
        for variant in &mut without_alleles.variants {
            (variant.reference, variant.alternate) = (None, None);
        }
        assert_eq!(study.load(MATRIX).unwrap().cohort, without_alleles);
    }
}

#[test]
fn bed_codes_count_the_fifth_column_allele_and_missing_calls_take_the_mean() {
    let study = Study::of(&small());
    study.write("g.bim", "1 rs1 0 1e+05 \"T\" C\n");
    study.write(
        "g.bed",
        [0x6c, 0x1b, 1, 0b11_10_01_00, 0b11_11_11_00, 0b01_10],
    );
    let cohort = study.load(BFILE).unwrap().cohort;
    assert_eq!(cohort.variants[0].alternate.as_deref(), Some("T"));
    assert_eq!(cohort.variants[0].position, Some(100_000));
    let mut dosages = [0.0; 10];
    cohort.dosages(0, &mut dosages);
    assert_eq!(
        dosages,
        [2.0, 0.75, 1.0, 0.0, 2.0, 0.0, 0.0, 0.0, 1.0, 0.75]
    );
}

#[test]
fn every_usual_form_of_a_matrix_reads_the_same() {
    let study = Study::empty();
    study.write("pheno", "y\n0\n1\n");
    for text in [
        "a b c \n0 1 2 \n2 NA 0 \n",
        "\u{feff}\"a\",\"b\",\"c\"\r\n0,1.0,2\r\n,,\r\n2,,0",
        "My calls\n\na\tb\tc\t\n0\t1\t2\t\n2\tna\t0\t\n",
        "a;b;c\n0; 1; 2\n2; .; 0\n",
        " 101  102  103\n 0    1    2\n 2    NA   0\n",
    ] {
        study.write("matrix", text);
        let cohort = study
            .load("--matrix @matrix --pheno @pheno --pheno-name y")
            .unwrap()
            .cohort;
        assert_eq!(
            all_calls(&cohort),
            [[0, 2], [1, MISSING_CALL], [2, 0]],
            "{text:?}"
        );
    }
}

#[test]
fn a_bad_matrix_is_refused() {
    let study = Study::of(&small());
    for (text, message) in [
        (
            "a b\n0 1\n2\n",
            "matrix, line 3: has 1 calls, but the header names 2 variants",
        ),
        ("a b\n0 1 2\n2 0\n", "matrix, line 2: has 3 calls"),
        (
            "a b\n0 1\n2 3\n",
            "matrix, line 3: variant 'b' has '3', but a call is 0, 1, 2 or NA",
        ),
        ("a b\n0 NaN\n", "matrix, line 2: variant 'b' has 'NaN'"),
        (
            "0 1\n2 0\n",
            "matrix, line 1: has calls where the variant names should be",
        ),
        ("a b\n0 1\n2 0\n", "matrix: has 2 people, but"),
        ("a b\n- -\n0 1\n", "matrix, line 2: is not a line of calls"),
        ("a b\n", "matrix: needs a line of variant names, then"),
        ("", "matrix: needs a line of variant names, then"),
    ] {
        study.write("matrix", text);
        assert_refused(&study, MATRIX, message);
    }
}

#[test]
fn a_bad_fileset_is_refused() {
    let bed = |start: [u8; 3], length: usize| [&start[..], &vec![0; length]].concat();
    for (name, content, message) in [
        ("g.bed", bed([0x6c, 0x1b, 1], 11), "g.bed: is truncated"),
        ("g.bed", bed([0x6c, 0x1b, 1], 13), "g.bed: is too long"),
        (
            "g.bed",
            bed([0x6c, 0x1b, 0], 12),
            "g.bed: is in the old sample-major layout",
        ),
        ("g.bed", bed(*b"chr", 12), "g.bed: is not a PLINK .bed file"),
        ("g.bed", Vec::new(), "g.bed: is not a PLINK .bed file"),
        (
            "g.bim",
            b"1 rs1 0 5 A\n".to_vec(),
            "g.bim, line 1: has 5 fields",
        ),
        (
            "g.bim",
            b"1 rs1 0 x A G\n".to_vec(),
            "g.bim, line 1: the position 'x'",
        ),
        ("g.fam", Vec::new(), "g.fam: is empty"),
    ] {
        let study = Study::of(&small());
        study.write(name, content);
        assert_refused(&study, BFILE, message);
    }
    assert_refused(
        &Study::of(&small()),
        &BFILE.replace("@g", "@h"),
        "h.fam: cannot be read",
    );
}

#[test]
fn chromosomes_take_their_usual_names_and_haploid_ones_are_noted() {
    let study = Study::of(&small());
    study.write(
        "g.bim",
        "chr1 a 0 1 G A\n23 b 0 2 G A\nchrY c 0 3 G A\nchrM d 0 4 G A\n",
    );
    let cohort = load_noting(&study, BFILE, &["1 on MT, 1 on X, 1 on Y"]);
    let names: Vec<_> = cohort
        .variants
        .iter()
        .map(|v| v.chromosome.as_deref().unwrap())
        .collect();
    assert_eq!(names, ["1", "X", "Y", "MT"]);
    assert_eq!(all_calls(&cohort), all_calls(&small()));
}

#[test]
fn extract_keeps_input_order_and_names_what_it_did_not_find() {
    let (whole, study) = (small(), Study::of(&small()));
    study.write(
        "list",
        format!(
            "{}\r\nrs9\r\n{1} {1}",
            whole.variants[3].id, whole.variants[1].id
        ),
    );
    for flags in [BFILE, MATRIX] {
        let flags = format!("{flags} --extract @list");
        let cohort = load_noting(&study, &flags, &["1 ids are not in the genotypes: rs9"]);
        assert_eq!(all_calls(&cohort), [whole.calls(1), whole.calls(3)]);
        assert_eq!(cohort.variants[1].id, whole.variants[3].id);
    }
    study.write("list", "rs9\n");
    assert_refused(
        &study,
        &format!("{BFILE} --extract @list"),
        "list: names none of the variants",
    );
}
