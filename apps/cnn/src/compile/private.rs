//! Matrices and biases that are hidden from the server, as inputs of the circuit.

use std::collections::{BTreeMap, BTreeSet};

use chimera_he::{Circuit, Inputs, Real, Stencil};

/// The most values in all diagonals together. Their ciphertexts would fill tens of gigabytes.
const MAX_VALUES: usize = 1 << 28;

/// Declares weights as inputs, and keeps their values for the owner to encrypt.
pub(super) struct PrivateWeights {
    circuit: Circuit,
    pub inputs: Inputs,
    vectors: usize,
    values: usize,
}

impl PrivateWeights {
    pub fn new(circuit: &Circuit) -> Self {
        Self {
            circuit: circuit.clone(),
            inputs: Inputs::new(),
            vectors: 0,
            values: 0,
        }
    }

    fn declare(&mut self, values: &[f64], bound: f64) -> Real {
        let name = format!("weights {}", self.vectors);
        self.vectors += 1;
        self.inputs = std::mem::take(&mut self.inputs).real(&name, values);
        self.circuit.real(&name, values.len(), -bound..=bound)
    }

    pub fn vector(&mut self, values: &[f64]) -> Real {
        self.declare(values, bound(values.iter()))
    }

    /// The matrix times x, by its diagonals (Halevi and Shoup) in baby and giant steps.
    pub fn product(&mut self, x: &Real, rows: usize, stencils: &[Stencil]) -> Result<Real, String> {
        let (from, to) = (x.length().next_power_of_two(), rows.next_power_of_two());
        let (period, len) = (from.min(to), from.max(to));
        let diagonals = self.diagonals(stencils, from, to)?;
        let bound = bound(diagonals.values().flatten());
        let span = giant_step(&Vec::from_iter(diagonals.keys().copied()), period);

        let x = wrapped(x, x.length(), from, len);
        let (mut babies, mut giants) = (BTreeMap::new(), BTreeMap::<usize, Vec<Real>>::new());
        for (offset, mut diagonal) in diagonals {
            let (baby, giant) = (offset % span, offset - offset % span);
            diagonal.rotate_right(giant);
            let baby = babies.entry(baby).or_insert_with(|| rotated(&x, baby));
            (giants.entry(giant).or_default()).push(self.declare(&diagonal, bound) * &*baby);
        }
        let sums = (giants.into_iter())
            .filter_map(|(giant, products)| Some(rotated(&total(products)?, giant)));
        Ok(match total(sums) {
            Some(sum) => wrapped(&sum, rows, to, rows),
            None => self.circuit.public_real(&[0.0]),
        })
    }

    /// They are as few as the shorter period, and as long as the longer one.
    fn diagonals(
        &mut self,
        stencils: &[Stencil],
        from: usize,
        to: usize,
    ) -> Result<BTreeMap<usize, Vec<f64>>, String> {
        let (period, len) = (from.min(to), from.max(to));
        let mut diagonals = BTreeMap::new();
        for Stencil { places, weights } in stencils {
            for (place, weight) in places
                .iter()
                .flat_map(|p| weights.iter().map(move |w| (p, w)))
            {
                let (row, column) = ((place.0 + weight.0) as usize, (place.1 + weight.1) as usize);
                let offset = column.wrapping_sub(row) % period;
                let slot = match to < from {
                    true => column.wrapping_sub(offset) % from,
                    false => row,
                };
                diagonals.entry(offset).or_insert_with(|| {
                    self.values += len;
                    vec![0.0; len]
                })[slot] += f64::from(weight.2);
                if self.values > MAX_VALUES {
                    return Err(format!(
                        "up to here the encrypted weights take more than {MAX_VALUES} slots; use a \
                         smaller model, or leave its weights in the clear"
                    ));
                }
            }
        }
        Ok(diagonals)
    }
}

/// The declared range is public, so it is a power of two. From 1 up, scaling by it takes no level.
fn bound<'a>(values: impl Iterator<Item = &'a f64>) -> f64 {
    let largest = values.fold(1.0, |largest: f64, x| largest.max(x.abs()));
    largest.log2().ceil().exp2()
}

/// The power of two between giant steps that takes the fewest rotations.
fn giant_step(offsets: &[usize], period: usize) -> usize {
    let rotations = |&span: &usize| {
        let steps = offsets.iter().map(|offset| (offset % span, offset / span));
        let (babies, giants): (BTreeSet<_>, BTreeSet<_>) = steps.unzip();
        // A giant step is relinearised too.
        babies.len() + 2 * giants.len()
    };
    let spans = (0..=period.ilog2()).map(|log| 1 << log);
    spans.min_by_key(rotations).unwrap_or(1)
}

fn rotated(x: &Real, steps: usize) -> Real {
    match steps {
        0 => x.clone(),
        _ => x.rotate(steps as isize),
    }
}

fn total(terms: impl IntoIterator<Item = Real>) -> Option<Real> {
    terms.into_iter().reduce(|sum, term| sum + term)
}

/// Repeats or folds x to `len` elements. Only the first `used` of each `period` count.
fn wrapped(x: &Real, used: usize, period: usize, len: usize) -> Real {
    if x.length() == len {
        return x.clone();
    }
    let starts = |len: usize| (0..len as u32).step_by(period);
    let places = starts(len).flat_map(|row| starts(x.length()).map(move |column| (row, column)));
    let stencil = Stencil {
        places: places.collect(),
        weights: (0..used as u32).map(|i| (i, i, 1.0)).collect(),
    };
    x.stencils(len, vec![stencil])
}
