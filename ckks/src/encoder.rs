//! The canonical embedding, between N/2 complex slots and N real coefficients.
//!
//! Slot j is m(ζ^(5^j)) with ζ = exp(πi/N). Each 5^j is 4h + 1 for some h, so with
//! cₖ = mₖ + i·mₖ₊ₙ (n = N/2) the slot is Σ cₖ·ζ^k·exp(2πi·hk/n): a twist, then an FFT of size n.

use std::f64::consts::PI;
use std::sync::Arc;

use chimera_torus::ring::{Ring, powers_of_five};
use num_complex::Complex64;
use rustfft::{Fft, FftPlanner};

use crate::{Error, Result};

/// Maps slots to coefficients and back, in the clear.
pub struct Encoder {
    /// h for each slot.
    frequencies: Vec<usize>,
    twists: Vec<Complex64>,
    analyse: Arc<dyn Fft<f64>>,
    synthesise: Arc<dyn Fft<f64>>,
}

/// Memory that one encoding leaves for the next.
#[derive(Default)]
pub(crate) struct Workspace {
    spectrum: Vec<Complex64>,
    scratch: Vec<Complex64>,
    coefficients: Vec<f64>,
}

impl Encoder {
    pub(crate) fn new(ring: &Ring) -> Self {
        let (degree, slots) = (ring.degree(), ring.degree() / 2);
        let mut planner = FftPlanner::new();
        Self {
            frequencies: powers_of_five(2 * degree)
                .take(slots)
                .map(|g| g / 4)
                .collect(),
            twists: (0..slots)
                .map(|k| Complex64::cis(PI * k as f64 / degree as f64))
                .collect(),
            analyse: planner.plan_fft_forward(slots),
            synthesise: planner.plan_fft_inverse(slots),
        }
    }

    /// The coefficients whose slots are `values` times `scale`. Slots not given are zero.
    pub fn to_coefficients<T>(&self, values: &[T], scale: f64) -> Result<Vec<f64>>
    where
        T: Copy + Into<Complex64>,
    {
        check_values(values, self.twists.len())?;
        let slot = |j: usize| values.get(j).map_or(Complex64::ZERO, |&value| value.into());
        let mut workspace = Workspace::default();
        self.encode(slot, scale, &mut workspace);
        Ok(workspace.coefficients)
    }

    /// The same for the value of each slot, unchecked.
    pub(crate) fn encode<'a>(
        &self,
        slot: impl Fn(usize) -> Complex64,
        scale: f64,
        workspace: &'a mut Workspace,
    ) -> &'a [f64] {
        let Workspace {
            spectrum,
            scratch,
            coefficients,
        } = workspace;
        let slots = self.twists.len();
        spectrum.resize(slots, Complex64::ZERO);
        scratch.resize(self.analyse.get_inplace_scratch_len(), Complex64::ZERO);
        coefficients.resize(2 * slots, 0.0);
        for (j, &frequency) in self.frequencies.iter().enumerate() {
            spectrum[frequency] = slot(j);
        }
        self.analyse.process_with_scratch(spectrum, scratch);
        let (low, high) = coefficients.split_at_mut(slots);
        let (parts, factor) = (low.iter_mut().zip(high), scale / slots as f64);
        for ((low, high), (value, twist)) in parts.zip(spectrum.iter().zip(&self.twists)) {
            Complex64 {
                re: *low,
                im: *high,
            } = value * twist.conj() * factor;
        }
        coefficients
    }

    /// The slots of N coefficients, divided by `scale`.
    pub fn to_slots(&self, coefficients: &[f64], scale: f64) -> Result<Vec<Complex64>> {
        let slots = self.twists.len();
        if coefficients.len() != 2 * slots {
            return Err(Error::Invalid(format!(
                "the ring has {} coefficients",
                2 * slots
            )));
        }
        let twisted = |k: usize| {
            Complex64::new(coefficients[k], coefficients[slots + k]) * self.twists[k] / scale
        };
        let mut spectrum: Vec<Complex64> = (0..slots).map(twisted).collect();
        self.synthesise.process(&mut spectrum);
        Ok(self
            .frequencies
            .iter()
            .map(|&frequency| spectrum[frequency])
            .collect())
    }
}

pub(crate) fn check_values<T: Copy + Into<Complex64>>(values: &[T], slots: usize) -> Result<()> {
    if values.len() > slots {
        return Err(Error::TooManyValues {
            given: values.len(),
            slots,
        });
    }
    let bad = values.iter().position(|&value| !value.into().is_finite());
    bad.map_or(Ok(()), |index| Err(Error::NotFinite { index }))
}

/// Checked values, padded with zeros to fill the slots.
pub(crate) fn padded<T: Copy + Into<Complex64>>(
    values: &[T],
    slots: usize,
) -> Result<Vec<Complex64>> {
    check_values(values, slots)?;
    let mut padded: Vec<Complex64> = values.iter().map(|&value| value.into()).collect();
    padded.resize(slots, Complex64::ZERO);
    Ok(padded)
}
