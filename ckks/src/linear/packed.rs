//! Matrices whose rows repeat themselves, as a convolution's do, held without the repeats.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use num_complex::Complex64;

use super::{Matrix, Periodic};
use crate::{Error, Parameters, Result, encoder};

/// Rows are compared so many at a time. No ring has fewer slots, and no bootstrap's first stage
/// has wider butterflies.
const RUN: usize = 64;

/// The matrix that maps x to Σ diagonal·rotate(x, offset). Runs of 64 rows that are alike in every
/// diagonal are held once, so a convolution takes about as much room as nine of its pixels.
#[derive(Clone, Debug)]
pub struct PackedDiagonals {
    pub(super) parameters: Parameters,
    cycle: usize,
    /// For each slot of a period, the place of its value in every diagonal.
    places: Arc<[u32]>,
    by_offset: BTreeMap<usize, Vec<Complex64>>,
}

impl PackedDiagonals {
    /// Real diagonals by their offsets, times a factor, for vectors that repeat every `cycle`
    /// slots. Each diagonal is one period of itself. Every period is a power of two.
    pub fn new(
        parameters: &Parameters,
        cycle: usize,
        diagonals: &BTreeMap<usize, Vec<f64>>,
        factor: f64,
    ) -> Result<Self> {
        let (slots, lengths) = (parameters.slots(), diagonals.values().map(Vec::len));
        let repeats = |period: usize| period.is_power_of_two() && period <= slots;
        if !lengths.clone().chain([cycle]).all(repeats) {
            let message = format!("a period must be a power of two up to the {slots} slots");
            return Err(Error::Invalid(message));
        } else if (diagonals.keys().next_back()).is_none_or(|&offset| offset >= cycle) {
            let message =
                format!("a matrix needs at least one diagonal, with offsets below {cycle}");
            return Err(Error::Invalid(message));
        }
        let (kinds, firsts) = kinds_of_runs(diagonals, lengths.fold(RUN, usize::max) / RUN);
        let pack = |(&offset, diagonal): (&usize, &Vec<f64>)| {
            let kept = firsts
                .iter()
                .flat_map(|&first| run(diagonal, first).iter().cycle().take(RUN));
            let values: Vec<Complex64> = kept.map(|entry| (entry * factor).into()).collect();
            encoder::check_values(&values, slots).map(|()| (offset, values))
        };
        let place = |slot: usize| (kinds[slot / RUN] * RUN + slot % RUN) as u32;
        Ok(Self {
            parameters: parameters.clone(),
            cycle,
            places: (0..kinds.len() * RUN).map(place).collect(),
            by_offset: diagonals.iter().map(pack).collect::<Result<_>>()?,
        })
    }

    pub(crate) fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// This matrix, and then a square one, given by its columns, on each block of as many slots.
    pub(crate) fn followed_by(&self, columns: &[Vec<Complex64>]) -> Self {
        let width = columns.len();
        let zeros = vec![Complex64::ZERO; self.by_offset.values().next().map_or(0, Vec::len)];
        // Even a matrix of zeros needs a diagonal.
        let mut by_offset = BTreeMap::from([(0, zeros.clone())]);
        for (offset, values) in &self.by_offset {
            let places = (0..values.len()).filter(|&place| values[place] != Complex64::ZERO);
            let places: Vec<usize> = places.collect();
            // An entry that moves up by some rows moves out by as many diagonals.
            for up in 1 - width as isize..width as isize {
                let moves = places.iter().filter_map(|&place| {
                    let column = place & (width - 1);
                    let weight = columns[column].get(column.wrapping_add_signed(-up))?;
                    Some((place.wrapping_add_signed(-up), weight * values[place]))
                });
                if moves.clone().next().is_some() {
                    let offset = offset.wrapping_add_signed(up) % self.cycle;
                    let sums = by_offset.entry(offset).or_insert_with(|| zeros.clone());
                    moves.for_each(|(place, term)| sums[place] += term);
                }
            }
        }
        Self {
            parameters: self.parameters.clone(),
            cycle: self.cycle,
            places: Arc::clone(&self.places),
            by_offset,
        }
    }

    pub(super) fn into_matrix(self) -> Matrix {
        let mut matrix = Matrix::on_cycle(self.cycle);
        for (offset, values) in self.by_offset {
            let diagonal = Periodic::packed(values, Arc::clone(&self.places));
            matrix.accumulate(offset as isize, diagonal);
        }
        matrix
    }
}

/// One of a diagonal's runs, or all of a diagonal that is shorter.
fn run(diagonal: &[f64], index: usize) -> &[f64] {
    &diagonal[index * RUN % diagonal.len()..][..RUN.min(diagonal.len())]
}

/// The kind of each run of the shortest period, and the first run of each kind. Each diagonal
/// splits the kinds that those before it have left.
fn kinds_of_runs(diagonals: &BTreeMap<usize, Vec<f64>>, runs: usize) -> (Vec<usize>, Vec<usize>) {
    let (mut kinds, mut firsts) = (vec![0; runs], vec![0]);
    for diagonal in diagonals.values() {
        let mut split = HashMap::new();
        for (index, kind) in kinds.iter_mut().enumerate() {
            let own = run(diagonal, index);
            if firsts[*kind] != index && own != run(diagonal, firsts[*kind]) {
                let bits: Vec<u64> = own.iter().map(|entry| entry.to_bits()).collect();
                *kind = *split.entry((*kind, bits)).or_insert_with(|| {
                    firsts.push(index);
                    firsts.len() - 1
                });
            }
        }
    }
    while kinds.len() > 1 && kinds[..kinds.len() / 2] == kinds[kinds.len() / 2..] {
        kinds.truncate(kinds.len() / 2);
    }
    (kinds, firsts)
}
