//! The multiplication and rotation workloads, and the layout under which Poulpy runs each one fastest.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};

pub const SCALE_BITS: usize = 40;
const BASE_BITS: usize = 50;

#[derive(Clone, Copy)]
pub enum Operation {
    /// Multiply, relinearise and rescale.
    Mul,
    /// Rotate by one slot.
    Rotate,
}

/// Poulpy's tunable parameters.
pub struct Layout {
    /// Bits in a limb.
    pub base2k: usize,
    /// Gadget digits in the evaluation key: Poulpy's `dnum`.
    pub digits: usize,
    /// Poulpy's `k_digit`.
    pub digit_bits: usize,
    /// Bits below the digits, which play the part of the special modulus: Poulpy's `k_aux`.
    pub guard_bits: usize,
}

impl Layout {
    /// The fastest of a dozen or more layouts tried for each workload, in the order of the fields.
    fn tuned(operation: Operation, log_n: u32) -> [usize; 4] {
        if !cfg!(target_feature = "avx512ifma") {
            // The other back ends multiply modulo 120 bits, not 126, so their limbs are narrower.
            return match log_n {
                14 => [55, 6, 55, 100],
                15 => [54, 7, 108, 108],
                _ => [54, 5, 216, 216],
            };
        }
        match (operation, log_n) {
            (Operation::Mul, 14) => [55, 6, 55, 55],
            (Operation::Mul, 15) => [58, 12, 58, 58],
            (Operation::Mul, _) => [57, 5, 228, 228],
            (Operation::Rotate, 14) => [57, 6, 57, 57],
            (Operation::Rotate, 15) => [58, 12, 58, 58],
            (Operation::Rotate, _) => [57, 3, 342, 342],
        }
    }

    fn log_qp(&self) -> usize {
        self.digits * self.digit_bits + self.guard_bits
    }
}

pub struct Settings {
    pub operation: Operation,
    pub degree: usize,
    pub log_q: usize,
    pub layout: Layout,
}

impl Settings {
    /// The settings of `workload`, with its tuned layout if `layout` is empty.
    pub fn parse(workload: &str, layout: &[String]) -> Result<Self> {
        let (operation, size) = match workload.rsplit_once('-') {
            Some(("ckks-mul", size)) => (Operation::Mul, size),
            Some(("ckks-rotate", size)) => (Operation::Rotate, size),
            _ => bail!(
                "unknown workload {workload:?}: expected ckks-mul-N, ckks-rotate-N or bootstrap-LxB"
            ),
        };
        // The bounds give 128-bit security with a uniform ternary secret.
        let (log_n, levels, max_log_qp) = match size {
            "14" => (14, 7, 430),
            "15" => (15, 16, 868),
            "16" => (16, 24, 1747),
            _ => bail!("unknown ring size {size:?}: expected 14, 15 or 16"),
        };
        let [base2k, digits, digit_bits, guard_bits] = match layout {
            [] => Layout::tuned(operation, log_n),
            [_, _, _, _] => {
                let mut numbers = [0; 4];
                for (number, text) in numbers.iter_mut().zip(layout) {
                    *number = text
                        .parse()
                        .with_context(|| format!("{text:?} is not a whole number"))?;
                }
                numbers
            }
            _ => bail!("a layout is four numbers: BASE2K DIGITS DIGIT_BITS GUARD_BITS"),
        };
        let layout = Layout {
            base2k,
            digits,
            digit_bits,
            guard_bits,
        };
        let log_qp = layout.log_qp();
        ensure!(
            log_qp <= max_log_qp,
            "log QP is {log_qp}, above the 128-bit bound of {max_log_qp}"
        );
        Ok(Self {
            operation,
            degree: 1 << log_n,
            log_q: BASE_BITS + levels * SCALE_BITS,
            layout,
        })
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Layout {
            base2k,
            digits,
            digit_bits,
            guard_bits,
        } = self.layout;
        write!(
            f,
            "log Q {}, log QP {}, base2k {base2k}, {digits} digits of {digit_bits} bits, guard {guard_bits}",
            self.log_q,
            self.layout.log_qp(),
        )
    }
}
