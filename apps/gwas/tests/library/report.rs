//! P-values and the result table.

use chimera_gwas::cohort::{Cohort, MISSING_CALL, Variant};
use chimera_gwas::normal::{neg_log10_p, z_of_p};
use chimera_gwas::{Finding, Reveal, Untestable, report};

/// The table for one variant of three people, with spaces for tabs.
fn table(variant: Variant, calls: [u8; 3], finding: Finding, reveal: Reveal) -> Vec<String> {
    let cohort = Cohort::new(vec![true, false, true], vec![], vec![variant], calls.into());
    let mut text = Vec::new();
    report::write(&mut text, &cohort, &[finding], reveal).unwrap();
    String::from_utf8(text)
        .unwrap()
        .lines()
        .map(|line| line.replace('\t', " "))
        .collect()
}

fn placed() -> Variant {
    Variant {
        id: "rs1".into(),
        chromosome: Some("X".into()),
        position: Some(7),
        reference: Some("A".into()),
        alternate: Some("G".into()),
    }
}

#[test]
fn p_values_match_the_normal_tail_beyond_underflow() {
    // Mantissa and exponent of the upper tail of the standard normal.
    for (z, mantissa, exponent) in [
        (0.0, 5.0, -1.0),
        (-5.0, 2.866515718792_f64, -7.0),
        (20.0, 2.753624118606, -89.0),
        (30.0, 4.906713927148, -198.0),
        (40.0, 3.655893540915, -350.0),
    ] {
        assert!(
            (neg_log10_p(z) + (2.0 * mantissa).log10() + exponent).abs() < 1e-10,
            "{z}"
        );
    }
    assert!((z_of_p(0.05) - 1.959963984540).abs() < 1e-11);
    assert!((z_of_p(5e-8) - 5.451310437845).abs() < 1e-9);
}

#[test]
fn statistics_have_plink_columns() {
    let rows = |u, v| {
        table(
            placed(),
            [0, 1, MISSING_CALL],
            Finding::Score { u, v },
            Reveal::Stats,
        )
    };
    let header = "#CHROM POS ID REF ALT A1 A1_FREQ OBS_CT BETA SE Z_STAT P NEG_LOG10_P ERRCODE";
    assert_eq!(
        rows(-4.0, 4.0),
        [header, "X 7 rs1 A G G 0.25 2 -1 0.5 -2 0.0455003 1.34199 ."]
    );
    assert_eq!(
        rows(400.0, 100.0)[1],
        "X 7 rs1 A G G 0.25 2 4 0.1 40 7.31179e-350 349.136 ."
    );
    assert_eq!(rows(0.0, 1.0)[1], "X 7 rs1 A G G 0.25 2 0 1 0 1 0 .");
    assert_eq!(
        rows(1.0, -1e-9)[1],
        "X 7 rs1 A G G 0.25 2 NA NA NA NA NA INVALID_RESULT"
    );
}

#[test]
fn hits_replace_the_statistics() {
    let reveal = Reveal::Hits { z_threshold: 2.0 };
    let header = "#CHROM POS ID REF ALT A1 A1_FREQ OBS_CT HIT ERRCODE";
    let hit = table(placed(), [0, 1, 1], Finding::Hit(true), reveal);
    assert_eq!(hit, [header, "X 7 rs1 A G G 0.333333 3 1 ."]);

    let bare = Variant {
        id: "v".into(),
        ..Variant::default()
    };
    let empty = table(
        bare,
        [MISSING_CALL; 3],
        Finding::Untestable(Untestable::AllMissing),
        reveal,
    );
    assert_eq!(empty[1], "NA NA v NA NA NA NA 0 NA ALL_MISSING");
}
