//! The result table, with PLINK 2's column names.

use std::io::{self, Write};

use crate::cohort::Cohort;
use crate::normal::neg_log10_p;
use crate::{Finding, Reveal, Untestable};

const MISSING: &str = "NA";

/// Writes a header and a row for each variant.
///
/// # Panics
/// Unless there is one finding for each variant, of the kind that `reveal` asks for.
pub fn write(
    out: &mut dyn Write,
    cohort: &Cohort,
    findings: &[Finding],
    reveal: Reveal,
) -> io::Result<()> {
    assert_eq!(findings.len(), cohort.variants.len());
    let (names, absent) = match reveal {
        Reveal::Stats => ("BETA\tSE\tZ_STAT\tP\tNEG_LOG10_P", "NA\tNA\tNA\tNA\tNA"),
        Reveal::Hits { .. } => ("HIT", MISSING),
    };
    writeln!(
        out,
        "#CHROM\tPOS\tID\tREF\tALT\tA1\tA1_FREQ\tOBS_CT\t{names}\tERRCODE"
    )?;
    for (index, finding) in findings.iter().enumerate() {
        write_variant(out, cohort, index)?;
        match (*finding, reveal, finding.z()) {
            (Finding::Score { u, v }, Reveal::Stats, Some(z)) => {
                let [beta, se, z_stat, log_p] =
                    [u / v, 1.0 / v.sqrt(), z, neg_log10_p(z)].map(six_digits);
                writeln!(out, "{beta}\t{se}\t{z_stat}\t{}\t{log_p}\t.", p_value(z))?;
            }
            (Finding::Score { .. }, Reveal::Stats, None) => {
                writeln!(out, "{absent}\tINVALID_RESULT")?;
            }
            (Finding::Hit(hit), Reveal::Hits { .. }, _) => writeln!(out, "{}\t.", u8::from(hit))?,
            (Finding::Untestable(reason), ..) => writeln!(out, "{absent}\t{}", error_code(reason))?,
            _ => panic!("a finding is not of the kind that was asked for"),
        }
    }
    Ok(())
}

/// The columns from `#CHROM` to `OBS_CT`.
fn write_variant(out: &mut dyn Write, cohort: &Cohort, index: usize) -> io::Result<()> {
    let (variant, calls) = (&cohort.variants[index], cohort.summary(index));
    let position = variant.position.map(|position| position.to_string());
    let frequency = calls.mean.map(|mean| six_digits(mean / 2.0));
    let [chromosome, position, reference, alternate, frequency] = [
        &variant.chromosome,
        &position,
        &variant.reference,
        &variant.alternate,
        &frequency,
    ]
    .map(|field| field.as_deref().unwrap_or(MISSING));
    write!(
        out,
        "{chromosome}\t{position}\t{}\t{reference}\t{alternate}\t{alternate}\t{frequency}\t{}\t",
        variant.id, calls.called
    )
}

fn error_code(reason: Untestable) -> &'static str {
    match reason {
        Untestable::Constant => "CONST_ALLELE",
        Untestable::AllMissing => "ALL_MISSING",
        Untestable::Collinear => "CORR_TOO_HIGH",
        Untestable::Unresolved => "VARIANCE_TOO_LOW",
    }
}

/// The two-sided p-value of `z` as text, which can be far smaller than any double.
pub fn p_value(z: f64) -> String {
    let log = -neg_log10_p(z);
    if log > -300.0 {
        return six_digits(10_f64.powf(log));
    }
    // Rounding the logarithm first keeps the mantissa from rounding up to 10.
    let log = (log * 1e6).round() / 1e6;
    format!(
        "{}e{}",
        six_digits(10_f64.powf(log - log.floor())),
        log.floor()
    )
}

/// Six significant digits, in the manner of C's `%g`.
fn six_digits(x: f64) -> String {
    let rounded: f64 = format!("{x:.5e}").parse().unwrap_or(x);
    if rounded == 0.0 || (1e-4..1e6).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}
