//! A node's inputs and attributes.

use std::borrow::Cow;
use std::path::Path;

use super::constant::Constant;
use super::variable::Variable;
use super::{Outcome, proto};

/// A tensor of the graph.
#[derive(Clone)]
pub enum Value {
    Constant(Constant),
    Variable(Variable),
}

impl Value {
    pub fn dims(&self) -> &[usize] {
        match self {
            Self::Constant(constant) => constant.values.shape(),
            Self::Variable(variable) => variable.dims(),
        }
    }
}

impl proto::Node {
    /// Its name or, since names are optional, that of its output.
    pub fn label(&self) -> &str {
        match self.output.first() {
            Some(output) if self.name.is_empty() => output,
            _ => &self.name,
        }
    }
}

/// A node whose inputs are known.
pub struct Node<'a> {
    pub proto: &'a proto::Node,
    pub inputs: Vec<Option<&'a Value>>,
    pub opset: i64,
    /// The model's file.
    pub model: &'a Path,
}

impl<'a> Node<'a> {
    pub fn name(&self) -> &'a str {
        self.proto.label()
    }

    pub fn input(&self, i: usize) -> Outcome<&'a Value> {
        let input = self.inputs.get(i).copied().flatten();
        input.ok_or_else(|| format!("input {i} is missing"))
    }

    pub fn variable(&self, i: usize) -> Outcome<&'a Variable> {
        match self.input(i)? {
            Value::Variable(variable) => Ok(variable),
            Value::Constant(_) => Err(format!("input {i} must depend on the image")),
        }
    }

    pub fn constant(&self, i: usize) -> Outcome<&'a Constant> {
        match self.input(i)? {
            Value::Constant(constant) => Ok(constant),
            Value::Variable(_) => Err(format!("input {i} must not depend on the image")),
        }
    }

    pub fn optional(&self, i: usize) -> Outcome<Option<&'a Constant>> {
        self.input(i).ok().map(|_| self.constant(i)).transpose()
    }

    pub fn attribute(&self, name: &str) -> Option<&'a proto::Attribute> {
        self.proto.attribute.iter().find(|a| a.name == name)
    }

    pub fn int(&self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |a| a.i)
    }

    pub fn float(&self, name: &str, default: f64) -> f64 {
        self.attribute(name).map_or(default, |a| a.f.into())
    }

    pub fn ints(&self, name: &str) -> Option<&'a [i64]> {
        self.attribute(name).map(|a| &a.ints[..])
    }

    pub fn text(&self, name: &str, default: &'a str) -> Cow<'a, str> {
        self.attribute(name)
            .map_or(default.into(), |a| String::from_utf8_lossy(&a.s))
    }

    /// A list that is input `i` in later opsets, and an attribute in earlier ones.
    pub fn list(&self, i: usize, name: &str) -> Outcome<Option<Vec<i64>>> {
        let input = self.optional(i)?.map(Constant::integers);
        Ok(input.or_else(|| self.ints(name).map(<[i64]>::to_vec)))
    }

    pub fn required_list(&self, i: usize, name: &str) -> Outcome<Vec<i64>> {
        self.list(i, name)?
            .ok_or_else(|| format!("{name} is missing"))
    }

    /// A number that is input `i` in later opsets, and an attribute in earlier ones.
    pub fn scalar(&self, i: usize, name: &str, default: f64) -> Outcome<f64> {
        self.optional(i)?
            .map_or(Ok(self.float(name, default)), Constant::scalar)
    }
}
