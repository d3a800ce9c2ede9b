//! The engine that computes in the clear, and adds the noise that the model predicts.

use std::sync::{Arc, Mutex, PoisonError};

use chimera_torus::ring::Basis;
use chimera_torus::rlwe::RaiseKey;
use chimera_torus::{Sampler, noise};
use num_complex::Complex64;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};

use super::{Engine, Multiple, Sum};
use crate::{
    Bits, Error, Evaluator, LinearTransform, Parameters, Plaintext, Result, SlotMap, Value,
    encoder, release,
};

type Slots = Vec<Complex64>;

/// Rounding a plaintext's coefficients to integers.
const ENCODING_VARIANCE: f64 = 1.0 / 12.0;

/// A simulation: nothing is encrypted.
#[derive(Debug)]
pub struct Simulated {
    parameters: Parameters,
    /// Noise is mostly a product with the secret, so each slot's has a fixed size of its own.
    gains: Arc<[f64]>,
    seeds: Arc<Mutex<SmallRng>>,
}

impl Evaluator<Simulated> {
    /// A simulator whose noise follows from `seed`.
    pub fn simulated(parameters: &Parameters, seed: u64) -> Self {
        let mut seeds = SmallRng::seed_from_u64(seed);
        let gains = (0..parameters.slots())
            .map(|_| seeds.sample::<f64, _>(Exp1).sqrt())
            .collect();
        Self::new(Simulated {
            parameters: parameters.clone(),
            gains,
            seeds: Arc::new(Mutex::new(seeds)),
        })
    }

    /// Stands for [`crate::PublicKey::encrypt_at`].
    pub fn input<T: Copy + Into<Complex64>>(
        &self,
        values: &[T],
        level: usize,
    ) -> Result<Value<Simulated>> {
        let parameters = self.parameters();
        parameters.check_level(level)?;
        let slots = encoder::padded(values, parameters.slots())?;
        let variance = noise::public_key_encryption(parameters.chain(), parameters.modulus(level));
        let value = Value::settled(parameters, self.engine.noisy(slots, variance, level), level);
        self.check_capacity(&value).map(|()| value)
    }

    /// Stands for [`crate::SecretKey::decrypt`], and sees every overflow.
    pub fn output(&self, value: &Value<Simulated>, precision: Bits) -> Result<Vec<f64>> {
        precision.release(|tolerance| self.output_within(value, tolerance))
    }

    /// Stands for [`crate::SecretKey::decrypt_within`].
    pub fn output_within(&self, value: &Value<Simulated>, tolerance: f64) -> Result<Vec<f64>> {
        self.parameters().check_same(value.parameters())?;
        let (at, seed) = (
            (self.parameters(), value.level()),
            self.engine.stream().random(),
        );
        release::reals(value.data(), at, tolerance, &mut Sampler::from_seed(seed))
    }

    /// Refuses a value whose coefficients would wrap around the modulus.
    fn check_capacity(&self, value: &Value<Simulated>) -> Result<()> {
        let (parameters, level) = (self.parameters(), value.level());
        let limit = parameters.capacity(level) / 2.0;
        let fits = |coefficients: Vec<f64>| coefficients.iter().all(|c| c.abs() < limit);
        let fits = value.data().iter().all(|slot| slot.l1_norm() < limit)
            || parameters
                .encoder()
                .to_coefficients(value.data(), 1.0)
                .is_ok_and(fits);
        fits.then_some(()).ok_or(Error::Overflow { level })
    }
}

impl Simulated {
    fn stream(&self) -> SmallRng {
        SmallRng::from_rng(&mut *self.seeds.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Adds complex Gaussian noise, with a deviation for each slot.
    fn perturbed(&self, mut slots: Slots, deviations: impl Iterator<Item = f64>) -> Slots {
        let mut stream = self.stream();
        for (slot, deviation) in slots.iter_mut().zip(deviations) {
            let normal =
                Complex64::new(stream.sample(StandardNormal), stream.sample(StandardNormal));
            *slot += normal * deviation;
        }
        slots
    }

    fn noisy(&self, slots: Slots, variance: f64, level: usize) -> Slots {
        let deviation = self.parameters.slot_noise(variance, level);
        self.perturbed(slots, self.gains.iter().map(|gain| gain * deviation))
    }

    fn rounded(&self, slots: Slots, level: usize) -> Slots {
        self.noisy(
            slots,
            noise::rounding(self.parameters.ring().degree()),
            level,
        )
    }

    fn key_switched(&self, slots: Slots, from: usize, to: usize) -> Result<Slots> {
        let (chain, basis) = (self.parameters.chain(), self.parameters.modulus(from));
        // Only a relinearisation changes level.
        let model = if from == to {
            noise::key_switch
        } else {
            noise::relinearization
        };
        let variance = model(
            chain,
            chain.key_shape(basis)?,
            basis,
            self.parameters.modulus(to),
        );
        Ok(self.noisy(slots, variance, to))
    }

    /// Σ x·factor, with each factor rounded as it is for a sum at level `to`.
    fn multiples(&self, terms: &[Multiple<Slots>], to: usize) -> Slots {
        let rounded = terms.iter().map(|&(x, level, factor)| {
            let one = self.parameters.lowering(level, to).1;
            (x, (factor * one).round() / one)
        });
        self.sum(&rounded.collect::<Vec<_>>(), |(x, factor), j| x[j] * factor)
    }

    fn transformed(&self, x: &Slots, matrix: &LinearTransform, level: usize) -> Result<Slots> {
        let (chain, basis) = (self.parameters.chain(), self.parameters.modulus(level));
        let variance = noise::baby_step(chain, chain.key_shape(basis)?, basis);
        let baby = |&steps: &usize| match steps {
            0 => x.clone(),
            _ => self.noisy([&x[steps..], &x[..steps]].concat(), variance, level),
        };
        let babies: Vec<Slots> = matrix.schedule.babies.iter().map(baby).collect();
        // A subring has fewer coefficients to round.
        let share = matrix.period() as f64 / self.parameters.slots() as f64;
        let deviation = self.parameters.slot_noise(ENCODING_VARIANCE * share, level);
        let runs = matrix.schedule.runs.iter().map(|run| {
            run.iter()
                .fold(vec![Complex64::ZERO; x.len()], |so_far, giant| {
                    let terms = &giant.terms;
                    let mut sum = self.sum(terms, |(baby, diagonal), j| {
                        babies[*baby][j] * diagonal.at(j)
                    });
                    sum.iter_mut()
                        .zip(so_far)
                        .for_each(|(sum, earlier)| *sum += earlier);
                    let energies =
                        self.sum(terms, |(baby, _), j| babies[*baby][j].norm_sqr().into());
                    let mut sum =
                        self.perturbed(sum, energies.iter().map(|e| e.re.sqrt() * deviation));
                    sum.rotate_left(giant.rotation);
                    sum
                })
        });
        Ok(self.rounded(
            self.sum(&runs.collect::<Vec<_>>(), |run, j| run[j]),
            level - 1,
        ))
    }

    fn raised(&self, x: &Slots, base: &Basis) -> Result<Slots> {
        let (parameters, mut stream) = (&self.parameters, self.stream());
        let (encoder, top) = (parameters.encoder(), parameters.levels());
        let (word, size) = (
            parameters.chain().top().prefix(1),
            base.ratio(&Basis::from_iter([])),
        );
        // The mask is rounded to a word under the long-term secret, and to the base under the sparse.
        let variance = noise::rounding(parameters.ring().degree()) * base.ratio(&word).powi(2)
            + RaiseKey::BOUND / 6.0;
        // A value that has overflowed stays overflowed, and the release reports it.
        let Ok(mut points) = encoder.to_coefficients(x, parameters.capacity(0).recip()) else {
            return Ok(x.clone());
        };
        for point in &mut points {
            *point += stream.sample::<f64, _>(StandardNormal) * variance.sqrt() / size;
            let masks: f64 = (0..RaiseKey::WEIGHT)
                .map(|_| stream.random::<f64>() - 0.5)
                .sum();
            *point += (masks - *point).round();
        }
        self.key_switched(
            encoder.to_slots(&points, parameters.scale(top) / size)?,
            top,
            top,
        )
    }

    fn sum<T>(&self, terms: &[T], slot: impl Fn(&T, usize) -> Complex64) -> Slots {
        let mut sum = vec![Complex64::ZERO; self.parameters.slots()];
        for term in terms {
            sum.iter_mut()
                .enumerate()
                .for_each(|(j, sum)| *sum += slot(term, j));
        }
        sum
    }
}

impl Engine for Simulated {
    type Data = Slots;

    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn on(&self, parameters: &Parameters) -> Self {
        Self {
            parameters: parameters.clone(),
            gains: Arc::clone(&self.gains),
            seeds: Arc::clone(&self.seeds),
        }
    }

    fn add(&self, x: &Slots, y: &Slots) -> Result<Slots> {
        Ok(x.iter().zip(y).map(|(x, y)| x + y).collect())
    }

    fn sub(&self, x: &Slots, y: &Slots) -> Result<Slots> {
        Ok(x.iter().zip(y).map(|(x, y)| x - y).collect())
    }

    fn add_constant(&self, x: &Slots, constant: f64, scale: f64) -> Slots {
        let constant = (constant * scale).round() / scale;
        x.iter().map(|x| x + constant).collect()
    }

    fn add_plain(&self, x: &Slots, plain: &Plaintext, _: usize) -> Result<Slots> {
        Ok(x.iter().zip(plain.slots()).map(|(x, y)| x + y).collect())
    }

    fn mul_constant(&self, x: &Slots, factor: f64, scale: f64) -> Slots {
        let factor = (factor * scale).round() / scale;
        x.iter().map(|x| x * factor).collect()
    }

    fn mul_i(&self, x: &Slots) -> Slots {
        x.iter().map(|x| x * Complex64::I).collect()
    }

    fn plain_products(&self, terms: &[(&Slots, &Plaintext)], level: usize) -> Result<Slots> {
        let sum = self.sum(terms, |(x, plain), j| x[j] * plain.slots()[j]);
        let energies = self.sum(terms, |(x, _), j| x[j].norm_sqr().into());
        let deviation = self.parameters.slot_noise(ENCODING_VARIANCE, level);
        Ok(self.perturbed(
            sum,
            energies.iter().map(|energy| energy.re.sqrt() * deviation),
        ))
    }

    fn products(&self, terms: &[(&Slots, &Slots)], _: usize) -> Result<Slots> {
        Ok(self.sum(terms, |(x, y), j| x[j] * y[j]))
    }

    fn rescale(&self, x: &Slots, level: usize) -> Result<Slots> {
        Ok(self.rounded(x.clone(), level - 1))
    }

    fn relinearize(&self, sums: &[Sum<Slots>], level: usize) -> Result<Vec<Slots>> {
        let finish = |(product, terms): &Sum<Slots>| {
            let sum = self.add(product, &self.multiples(terms, level - 1))?;
            self.key_switched(sum, level, level - 1)
        };
        sums.iter().map(finish).collect()
    }

    fn combine(&self, terms: &[Multiple<Slots>], to: usize) -> Result<Slots> {
        Ok(self.rounded(self.multiples(terms, to), to))
    }

    fn map_batch(&self, inputs: &[&Slots], map: SlotMap, level: usize) -> Result<Vec<Slots>> {
        (inputs
            .iter()
            .map(|x| Ok(self.map_slots(x, &[map], level)?.remove(0))))
        .collect()
    }

    fn add_maps(&self, inputs: &[&Slots], maps: &[SlotMap], level: usize) -> Result<Vec<Slots>> {
        // This rounds each image, and so has a little more noise than the one rounding.
        let sum = |&x: &&Slots| {
            let mut images = self.map_slots(x, maps, level)?;
            images.push(x.clone());
            Ok(self.sum(&images, |image, j| image[j]))
        };
        inputs.iter().map(sum).collect()
    }

    fn transform(
        &self,
        inputs: &[&Slots],
        matrix: &LinearTransform,
        level: usize,
    ) -> Result<Vec<Slots>> {
        inputs
            .iter()
            .map(|x| self.transformed(x, matrix, level))
            .collect()
    }

    fn raise(&self, inputs: &[&Slots], base: &Basis) -> Result<Vec<Slots>> {
        inputs.iter().map(|x| self.raised(x, base)).collect()
    }

    fn map_slots(&self, x: &Slots, maps: &[SlotMap], level: usize) -> Result<Vec<Slots>> {
        let mapped = maps.iter().map(|map| match *map {
            SlotMap::Rotation(steps) => [&x[steps as usize..], &x[..steps as usize]].concat(),
            SlotMap::Conjugation => x.iter().map(Complex64::conj).collect(),
        });
        mapped
            .map(|slots| self.key_switched(slots, level, level))
            .collect()
    }

    fn import(&self, x: &Slots, from: &Parameters, level: usize) -> Result<Slots> {
        let (chain, to) = (self.parameters.chain(), self.parameters.modulus(level));
        let shape = chain.key_shape(to)?;
        let (source, words) = (from.modulus(level), chain.top().prefix(shape.words));
        let mut x = x.clone();
        // The value is first rounded to this chain's words, while still under its own secret.
        if *source != words {
            let variance = noise::rounding(from.ring().degree()) * source.ratio(&words).powi(2);
            x = self.perturbed(x, std::iter::repeat(from.slot_noise(variance, level)));
        }
        let periods: Vec<&[Complex64]> = x.chunks(self.parameters.slots()).collect();
        let count = periods.len() as f64;
        let mean = self.sum(&periods, |period, j| period[j % period.len()] / count);
        // One key switch for each period, and one rounding for them all.
        let rounding = noise::rounding(chain.ring().degree());
        let switches = count * (noise::key_switch(chain, shape, &words, to) - rounding);
        Ok(self.noisy(mean, switches + rounding, level))
    }
}
