//! Named vectors in the clear: what goes into a plan, and what comes out.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Type {
    Real,
    Int,
    Bit,
}

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Self::Real => "reals",
            Self::Int => "integers",
            Self::Bit => "bits",
        }
    }

    pub fn check(self, name: &str, given: Self) -> Result<()> {
        (self == given)
            .then_some(())
            .ok_or_else(|| Error::WrongType {
                name: name.into(),
                declared: self.name(),
                given: given.name(),
            })
    }
}

/// Values for some or all of a circuit's inputs. They are checked when they are encrypted.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inputs(pub(crate) Vec<(String, Type, Vec<f64>)>);

impl Inputs {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, name: &str, kind: Type, values: Vec<f64>) -> Self {
        self.0.push((name.into(), kind, values));
        self
    }

    /// Adds an input of reals.
    pub fn real(self, name: &str, values: &[f64]) -> Self {
        self.with(name, Type::Real, values.to_vec())
    }

    /// Adds an input of integers.
    pub fn int(self, name: &str, values: &[i64]) -> Self {
        self.with(name, Type::Int, values.iter().map(|&k| k as f64).collect())
    }

    /// Adds an input of bits.
    pub fn bit(self, name: &str, values: &[bool]) -> Self {
        self.with(
            name,
            Type::Bit,
            values.iter().map(|&bit| bit.into()).collect(),
        )
    }
}

/// Shows the names alone, as the values are private.
impl fmt::Debug for Inputs {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names = self.0.iter().map(|input| &input.0);
        formatter.debug_set().entries(names).finish()
    }
}

/// A circuit's outputs, decrypted or simulated.
#[derive(Clone, PartialEq)]
pub struct Outputs(pub(crate) BTreeMap<String, (Type, Vec<f64>)>);

impl Outputs {
    fn get<T>(&self, name: &str, kind: Type, convert: fn(f64) -> T) -> Result<Vec<T>> {
        let (declared, values) =
            (self.0.get(name)).ok_or_else(|| Error::unknown("output", name, self.0.keys()))?;
        declared.check(name, kind)?;
        Ok(values.iter().copied().map(convert).collect())
    }

    /// An output of reals.
    pub fn real(&self, name: &str) -> Result<Vec<f64>> {
        self.get(name, Type::Real, |x| x)
    }

    /// An output of integers.
    pub fn int(&self, name: &str) -> Result<Vec<i64>> {
        self.get(name, Type::Int, |x| x as i64)
    }

    /// An output of bits.
    pub fn bit(&self, name: &str) -> Result<Vec<bool>> {
        self.get(name, Type::Bit, |x| x != 0.0)
    }
}

impl fmt::Debug for Outputs {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut map = formatter.debug_map();
        for (name, (kind, values)) in &self.0 {
            match kind {
                Type::Real => map.entry(name, values),
                Type::Int => map.entry(name, &self.int(name).unwrap_or_default()),
                Type::Bit => map.entry(name, &self.bit(name).unwrap_or_default()),
            };
        }
        map.finish()
    }
}
