//! Between vectors in the clear and registers.

use super::integers::residue;
use super::{Context, Machine, Tile, Tiles, each_tile};
use crate::program::{Encoding, OutputPort, Program, Register, Source, Units};
use crate::values::Type;
use crate::{Error, Inputs, Outputs, Result, Scheme, bfv, ckks};

/// Encrypts, or stands for it.
pub(crate) trait Sealer<M: Machine>: Sync {
    fn reals(&self, slots: &[f64], level: usize) -> Result<ckks::Value<M::Ckks>>;
    fn integers(&self, slots: &[i64]) -> Result<bfv::Value<M::Bfv>>;
}

/// Decrypts, or stands for it.
pub(crate) trait Opener<M: Machine>: Sync {
    /// Flooded to within a tolerance. With none they keep their noise, and must be rounded.
    fn reals(&self, x: &ckks::Value<M::Ckks>, tolerance: Option<f64>) -> Result<Vec<f64>>;
    fn residues(&self, x: &bfv::Value<M::Bfv>) -> Result<Vec<u64>>;
    fn list(&self, x: &M::Tfhe) -> Result<Vec<i64>>;
}

impl OutputPort {
    /// The shares of a real's tolerance. The flood that hides its noise takes seven eighths of its
    /// own, and the last rounding half of its step.
    pub const COMPUTING: f64 = 0.6;
    const FLOOD: f64 = 0.375;
    const STEP: f64 = 0.125;
    pub const RELEASING: f64 = Self::FLOOD * 0.875 + Self::STEP / 2.0;
}

/// The values for each port, where there are any. Refuses whatever the circuit did not declare.
pub(crate) fn checked_inputs<'a>(
    program: &Program,
    inputs: &'a Inputs,
) -> Result<Vec<Option<&'a [f64]>>> {
    let names = || program.inputs.iter().map(|port| &port.name);
    let ports: std::collections::HashMap<_, _> = names().zip(0..).collect();
    let mut given = vec![None; program.inputs.len()];
    for (name, kind, values) in &inputs.0 {
        let &index = (ports.get(name)).ok_or_else(|| Error::unknown("input", name, names()))?;
        let (port, name) = (&program.inputs[index], name.clone());
        port.kind.check(&name, *kind)?;
        if given[index].replace(&values[..]).is_some() {
            return Err(Error::RepeatedInput { name });
        } else if values.len() != port.len {
            let (given, declared) = (values.len(), port.len);
            return Err(Error::WrongLength {
                name,
                given,
                declared,
            });
        } else if let Some(index) = values.iter().position(|&x| !port.range.contains(x)) {
            return Err(Error::OutOfRange {
                name,
                index,
                value: values[index],
                low: port.range.low,
                high: port.range.high,
            });
        }
    }
    Ok(given)
}

/// The registers of the inputs that are given.
pub(crate) fn seal<M: Machine>(
    context: &Context,
    sealer: &impl Sealer<M>,
    given: &[Option<&[f64]>],
) -> Result<Vec<(Register, Tiles<M>)>> {
    let encodings = context.program.encodings();
    let encodings: Vec<_> = encodings
        .filter_map(|(register, encoding)| Some((register, given[encoding.port]?, encoding)))
        .collect();
    each_tile(encodings.len(), |i| {
        let (register, values, Encoding { map, units, .. }) = encodings[i];
        let moved = map.map(|map| context.program.maps[map].apply_to_each(values));
        let values = moved.as_deref().unwrap_or(values);
        let instruction = &context.program.instructions[register];
        let layout = context.layout(instruction.scheme);
        let tiles = each_tile(layout.tiles(values.len()), |tile| {
            if instruction.scheme == Scheme::Ckks {
                let slots = layout.tile(values, tile, |x| units.stored(x));
                return sealer.reals(&slots, instruction.level).map(Tile::Ckks);
            }
            let parameters = context.parameters.bfv()?;
            (sealer.integers(&layout.tile(values, tile, |x| residue(parameters, x)))).map(Tile::Bfv)
        })?;
        Ok((register, tiles))
    })
}

/// Every output, from the tiles of each.
pub(crate) fn open<M: Machine>(
    context: &Context,
    opener: &impl Opener<M>,
    tiles: &[Tiles<M>],
) -> Result<Outputs> {
    let ports = &context.program.outputs;
    let outputs = each_tile(ports.len(), |i| {
        let port = &ports[i];
        let mut values = match &port.source {
            Source::Public(values) => values.iter().copied().cycle().take(port.len).collect(),
            Source::Register(_, units) => each_tile(tiles[i].len(), |tile| {
                opened(port, *units, opener, &tiles[i][tile])
            })?
            .concat(),
        };
        values.truncate(port.len);
        Ok((port.name.clone(), (port.kind, values)))
    })?;
    Ok(Outputs(outputs.into_iter().collect()))
}

fn opened<M: Machine>(
    port: &OutputPort,
    units: Units,
    opener: &impl Opener<M>,
    tile: &Tile<M>,
) -> Result<Vec<f64>> {
    let (range, is_real) = (port.range, port.kind == Type::Real);
    let stored = match tile {
        Tile::Ckks(x) => opener.reals(
            x,
            is_real.then_some(OutputPort::FLOOD * port.tolerance / units.unit.abs()),
        )?,
        Tile::Tfhe(x) => opener.list(x)?.into_iter().map(|k| k as f64).collect(),
        Tile::Bfv(x) => {
            let least = units.stored(range.low) as i64;
            lifted(opener.residues(x)?, least, x.parameters())
                .map(|k| k as f64)
                .collect()
        }
    };
    let step = if is_real {
        OutputPort::STEP * port.tolerance
    } else {
        1.0
    };
    let rounded = |x: f64| match tile {
        Tile::Ckks(_) => (x / step).round() * step,
        _ => x,
    };
    // Adding zero turns −0 into 0, whose sign would tell a bit of the noise.
    let value = |x| rounded(units.value(x)).clamp(range.low, range.high) + 0.0;
    Ok(stored.into_iter().map(value).collect())
}

/// The integers from `least` up that have these residues.
pub(super) fn lifted(
    residues: Vec<u64>,
    least: i64,
    parameters: &bfv::Parameters,
) -> impl Iterator<Item = i64> {
    let t = parameters.plaintext_modulus() as i64;
    (residues.into_iter()).map(move |residue| least + (residue as i64 - least).rem_euclid(t))
}

/// Copies the outputs' tiles from their registers, each in the form that is smallest to send.
pub(crate) fn answers<M: Machine>(
    context: &Context,
    machine: &M,
    registers: &[Tiles<M>],
) -> Result<Vec<Tiles<M>>> {
    let ports = &context.program.outputs;
    each_tile(ports.len(), |i| {
        let Source::Register(register, _) = ports[i].source else {
            return Ok(Vec::new());
        };
        each_tile(registers[register].len(), |tile| {
            Ok(match &registers[register][tile] {
                Tile::Bfv(x) => Tile::Bfv(machine.bfv()?.compact(x)?),
                other => other.clone(),
            })
        })
    })
}
