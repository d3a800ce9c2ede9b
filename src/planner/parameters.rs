//! Chooses the primes of a draft, and proves them by a dry run.

use std::sync::Arc;

use super::draft::{Draft, HUB_LOG_DEGREE};
use super::{Refusal, integers};
use crate::program::{Bootstrapping, Program};
use crate::run::{Context, Parameters, Rehearsal, rehearse};
use crate::tfhe_bridge::{self, HubSpec};
use crate::torus::Chain;
use crate::{Error, Scheme, bfv, ckks};

const MAX_ATTEMPTS: usize = 12;
/// With more noise budget left over than this, a smaller modulus is tried.
const SURPLUS_BITS: f64 = 12.0;
const KEPT_BITS: f64 = 3.0;

/// Squeezed into a ring with more digits than this, a chain has far larger keys than in the next.
const MAX_KEY_DIGITS: usize = 9;

fn has_moderate_keys(chain: &Chain) -> bool {
    (chain.key_shape(&chain.top())).is_ok_and(|shape| shape.digits() <= MAX_KEY_DIGITS)
}

/// What is raised when a dry run fails.
#[derive(Clone, Copy)]
struct Margins {
    scale_bits: f64,
    noise_bits: f64,
}

pub(super) fn finish(draft: &Draft) -> Result<(Context, Rehearsal), Refusal> {
    let program = Arc::new(draft.program().clone());
    let (t, widest) = integers::modulus(&program, draft.hub_slots.is_some());
    let in_bfv = program.uses(Scheme::Bfv);
    if draft.hub_slots.is_some() && t >= integers::MAX_HUB_MODULUS {
        let cause = "beside a bridge, integers in BFV span less than 786,433; narrow the ranges";
        return Err(Refusal::at(widest, cause));
    }
    let mut margins = Margins {
        scale_bits: 0.0,
        noise_bits: integers::noise_bits(&program, t),
    };
    let (mut proven, mut refusal) = (None, None);
    for _ in 0..MAX_ATTEMPTS {
        let context = Context::new(
            Arc::clone(&program),
            parameters(draft, &program, t, margins)?,
        );
        match (rehearse(&context), proven) {
            (Ok(rehearsal), None)
                if in_bfv
                    && draft.hub_slots.is_none()
                    && rehearsal.bfv_budget > SURPLUS_BITS + margins.noise_bits / 50.0 =>
            {
                margins.noise_bits =
                    (margins.noise_bits + KEPT_BITS - rehearsal.bfv_budget).max(0.0);
                proven = Some((context, rehearsal));
            }
            (Ok(rehearsal), _) => return Ok((context, rehearsal)),
            (Err(_), Some(earlier)) => return Ok(earlier),
            (Err((register, error)), None) => {
                refusal = Some(Refusal::at(
                    program.instructions[register].node,
                    error.to_string(),
                ));
                match error {
                    Error::Bfv(bfv::Error::NoiseBudget { needed, available })
                    | Error::Bridge(tfhe_bridge::Error::Bfv(bfv::Error::NoiseBudget {
                        needed,
                        available,
                    })) => {
                        margins.noise_bits =
                            1.15 * margins.noise_bits + needed - available + SURPLUS_BITS;
                    }
                    Error::Bridge(tfhe_bridge::Error::TooNoisy { excess_bits, .. })
                        if margins.scale_bits < 8.0 =>
                    {
                        margins.scale_bits += excess_bits.clamp(0.5, 4.0) + 0.25;
                    }
                    _ => break,
                }
                proven = None;
            }
        }
    }
    Err(refusal.unwrap_or_else(|| Refusal::at(widest, "no parameters suit it")))
}

fn parameters(
    draft: &Draft,
    program: &Program,
    t: u64,
    margins: Margins,
) -> Result<Parameters, Refusal> {
    let refusal = |error: &dyn ToString| {
        let cause = format!(
            "no parameters give it the precision that it needs ({}); narrow the ranges",
            error.to_string()
        );
        Refusal::at(draft.most_demanding(), cause)
    };
    let scales = |log_degree| -> Result<_, Refusal> {
        let mut scales = draft.scale_bits(log_degree)?;
        let least = if draft.hub_slots.is_some() { 40.0 } else { 0.0 };
        for bits in &mut scales[..=draft.departure] {
            *bits = (bits.max(least) + margins.scale_bits).min(60.0);
        }
        Ok(scales)
    };
    let specs: Vec<_> = program.bootstraps.iter().map(Bootstrapping::spec).collect();
    let specs = Vec::from_iter(&specs);
    if let Some(slots) = draft.hub_slots {
        let spec = HubSpec {
            slots,
            ckks_levels: draft.top - 1 - draft.departure,
            bfv_multiplications: (margins.noise_bits / integers::product_bits(t)).ceil() as usize,
            plaintext_modulus: t,
            uses_bfv: program.uses(Scheme::Bfv),
        };
        let hub = spec.build_for(&scales(HUB_LOG_DEGREE)?, draft.headroom_bits, &specs);
        return hub.map(Parameters::of_hub).map_err(|error| refusal(&error));
    }

    let mut parameters = Parameters::default();
    if program.uses(Scheme::Ckks) {
        let in_ring = |log_degree| {
            let mut spec = ckks::Spec {
                scale_bits: scales(log_degree)?,
                headroom_bits: draft.headroom_bits,
                reserve_bits: 0.0,
                log_degree: Some(log_degree),
                security: draft.security,
            };
            if specs.is_empty() {
                // Small primes are sparse, and may miss the sizes that are asked for.
                let larger = |extra: f64| {
                    let scale_bits = spec
                        .scale_bits
                        .iter()
                        .map(|bits| (bits + extra).min(60.0))
                        .collect();
                    ckks::Spec {
                        scale_bits,
                        ..spec.clone()
                    }
                    .build()
                };
                return (spec
                    .build()
                    .or_else(|_| larger(2.0))
                    .or_else(|_| larger(5.0)))
                .map_err(|error| refusal(&error));
            }
            // The call puts back the levels under a bootstrap's input, with one scale.
            let asked = spec.scale_bits.clone();
            let lowest = spec
                .scale_bits
                .drain(..ckks::Bootstrap::INPUT_LEVEL)
                .fold(0.0, f64::max);
            // It saves modulus to raise only those that ask for more, if the bootstraps allow it.
            let uneven = || -> ckks::Result<_> {
                let mut spec = spec.for_bootstraps(&specs)?;
                (spec.scale_bits.iter_mut().zip(&asked))
                    .for_each(|(bits, asked)| *bits = bits.max(*asked));
                let parameters = spec.build()?;
                for bootstrap in &specs {
                    ckks::Bootstrap::new(&parameters, bootstrap)?;
                }
                Ok(parameters)
            };
            if lowest > spec.scale_bits[0]
                && let Ok(parameters) = uneven()
                && has_moderate_keys(parameters.chain())
            {
                return Ok(parameters);
            }
            spec.scale_bits[0] = spec.scale_bits[0].max(lowest);
            (spec.for_bootstraps(&specs).and_then(|spec| spec.build()))
                .map_err(|error| refusal(&error))
        };
        let mut rings = draft.rings().filter(|&ring| ring > draft.log_degree);
        let first = in_ring(draft.log_degree);
        parameters.ckks =
            Some(first.or_else(|cause| rings.find_map(|ring| in_ring(ring).ok()).ok_or(cause))?);
    }
    if program.uses(Scheme::Bfv) {
        let spec = bfv::Spec::new(0)
            .plaintext_modulus(t)
            .spare_bits(margins.noise_bits)
            .security(draft.security);
        let widest = integers::modulus(program, false).1;
        parameters.bfv = Some(
            spec.build()
                .map_err(|error| Refusal::at(widest, error.to_string()))?,
        );
    }
    Ok(parameters)
}
