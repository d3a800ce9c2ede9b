//! The supported operators, and the element-wise ones among them.

use super::array::resolve;
use super::constant::{Constant, is_integer};
use super::layers::Layers;
use super::map::Map;
use super::node::{Node, Value};
use super::rearrange::{self, permute};
use super::variable::Variable;
use super::window::Window;
use super::{Outcome, is_standard, linear, proto};
use crate::network::Activation;

const MAX_EXPONENT: f64 = 32.0;

type Rule = fn(&Node, &mut Layers) -> Outcome<Value>;

/// The attributes that an operator may have, and what it does.
fn operator(node: &proto::Node) -> Outcome<(&'static str, Rule)> {
    use Value::{Constant as Fixed, Variable as Varying};
    if !is_standard(&node.domain) {
        return Err(format!(
            "operators of the domain {:?} are not supported",
            node.domain
        ));
    }
    Ok(match node.op_type.as_str() {
        "Conv" => (
            "auto_pad dilations group kernel_shape pads strides",
            |n, _| linear::conv(n).map(Varying),
        ),
        "BatchNormalization" => ("epsilon momentum spatial training_mode", |n, _| {
            linear::batch_norm(n).map(Varying)
        }),
        "Gemm" => ("alpha beta transA transB", |n, _| {
            linear::gemm(n).map(Varying)
        }),
        "MatMul" => ("", |n, _| {
            linear::matmul(n.variable(0)?, &n.constant(1)?.values).map(Varying)
        }),
        "AveragePool" => (
            "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
            |n, _| linear::average_pool(n).map(Varying),
        ),
        "GlobalAveragePool" => ("", |n, _| linear::global_average_pool(n).map(Varying)),
        "ReduceMean" => ("axes keepdims noop_with_empty_axes", |n, _| {
            linear::reduce_mean(n).map(Varying)
        }),
        "MaxPool" => (
            "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
            |n, l| max_pool(n, l, Window::of_pool(n, n.input(0)?.dims())?),
        ),
        "GlobalMaxPool" => ("", |n, l| {
            let dims = n.input(0)?.dims();
            let (channels, kernel) = (dims.get(1).unwrap_or(&1), dims.get(2..).unwrap_or(&[]));
            max_pool(n, l, Window::new(n, dims, kernel, *channels)?)
        }),

        "Add" => ("", |n, _| add(n.input(0)?, n.input(1)?)),
        "Sub" => ("", |n, _| add(n.input(0)?, &negated(n.input(1)?))),
        "Neg" => ("", |n, _| Ok(negated(n.input(0)?))),
        "Mul" => ("", multiply),
        "Div" => ("", |n, _| divide(n)),
        "Pow" => ("", power),
        "Relu" => ("", |n, l| activate(n, l, Activation::Relu)),
        "Sigmoid" => ("", |n, l| activate(n, l, Activation::Sigmoid)),
        "Erf" => ("", |n, l| activate(n, l, Activation::Erf)),
        "Gelu" => ("approximate", |n, l| {
            match &*n.text("approximate", "none") {
                "none" => activate(n, l, Activation::Gelu),
                other => Err(format!(
                    "approximate = {other:?} is not supported; export the exact GELU"
                )),
            }
        }),
        "Clip" => ("min max", clip),
        "Softmax" => ("axis", |n, _| softmax(n)),

        "Identity" => ("", |n, _| n.input(0).cloned()),
        "Dropout" => ("ratio seed", |n, _| match n.input(2) {
            Ok(_) => Err("training_mode is not supported; export in eval mode".into()),
            Err(_) => n.input(0).cloned(),
        }),
        "Reshape" => ("allowzero", |n, _| permute(n, rearrange::reshaped)),
        "Flatten" => ("axis", |n, _| permute(n, rearrange::flattened)),
        "Squeeze" => ("axes", |n, _| permute(n, rearrange::squeezed)),
        "Unsqueeze" => ("axes", |n, _| permute(n, rearrange::unsqueezed)),
        "Transpose" => ("perm", |n, _| permute(n, rearrange::transposed)),
        "Concat" => ("axis", |n, _| rearrange::concat(n)),
        "Expand" => ("", |n, _| rearrange::expand(n)),
        "Gather" => ("axis", |n, _| rearrange::gather(n)),
        "Pad" => ("mode pads value", |n, _| rearrange::pad(n)),
        "Slice" => ("axes ends starts", |n, _| rearrange::slice(n)),

        "Constant" => (
            "value value_float value_floats value_int value_ints",
            |n, _| Constant::literal(n).map(Fixed),
        ),
        "ConstantOfShape" => ("value", |n, _| Constant::of_shape(n).map(Fixed)),
        "Shape" => ("start end", |n, _| Constant::shape(n).map(Fixed)),
        "Cast" => ("to saturate", |n, _| cast(n)),
        "Sqrt" => ("", |n, _| Ok(Fixed(n.constant(0)?.map(f64::sqrt)))),
        "Floor" => ("", |n, _| Ok(Fixed(n.constant(0)?.map(f64::floor)))),
        "Ceil" => ("", |n, _| Ok(Fixed(n.constant(0)?.map(f64::ceil)))),
        _ => return Err("this operator is not supported".into()),
    })
}

/// Refuses an operator or an attribute that is not supported.
pub fn check(node: &proto::Node) -> Outcome<()> {
    let (known, _) = operator(node)?;
    let is_known = |name: &str| known.split_whitespace().any(|known| known == name);
    match node
        .attribute
        .iter()
        .find(|attribute| !is_known(&attribute.name))
    {
        Some(unknown) => Err(format!("the attribute {:?} is not supported", unknown.name)),
        None => Ok(()),
    }
}

/// A node's first output.
pub fn run(node: &Node, layers: &mut Layers) -> Outcome<Value> {
    operator(node.proto)?.1(node, layers)
}

fn negated(value: &Value) -> Value {
    match value {
        Value::Constant(c) => Value::Constant(c.map(|c| -c)),
        Value::Variable(x) => Value::Variable(x.times(-1.0)),
    }
}

fn add(a: &Value, b: &Value) -> Outcome<Value> {
    match (a, b) {
        (Value::Constant(a), Value::Constant(b)) => a.combine(b, |a, b| a + b).map(Value::Constant),
        (Value::Variable(x), Value::Constant(c)) | (Value::Constant(c), Value::Variable(x)) => {
            x.shifted(&c.values).map(Value::Variable)
        }
        (Value::Variable(a), Value::Variable(b)) => a.plus(b).map(Value::Variable),
    }
}

fn multiply(node: &Node, layers: &mut Layers) -> Outcome<Value> {
    match (node.input(0)?, node.input(1)?) {
        (Value::Constant(a), Value::Constant(b)) => a.combine(b, |a, b| a * b).map(Value::Constant),
        (Value::Variable(x), Value::Constant(c)) | (Value::Constant(c), Value::Variable(x)) => {
            x.scaled(&c.values).map(Value::Variable)
        }
        (Value::Variable(a), Value::Variable(b)) => {
            let (a, b) = a.aligned(b)?;
            Ok(Value::Variable(a.with(layers.product(
                node.name(),
                &a.map,
                &b.map,
            )?)))
        }
    }
}

fn divide(node: &Node) -> Outcome<Value> {
    let divisor = node.constant(1)?;
    if divisor.values.iter().any(|&d| d == 0.0) {
        return Err("it divides by 0".into());
    }
    match node.input(0)? {
        Value::Constant(c) => c.combine(divisor, |a, b| a / b).map(Value::Constant),
        Value::Variable(x) => x
            .scaled(&divisor.values.mapv(f64::recip).into_shared())
            .map(Value::Variable),
    }
}

fn power(node: &Node, layers: &mut Layers) -> Outcome<Value> {
    let exponents = node.constant(1)?;
    let x = match node.input(0)? {
        Value::Constant(base) => return base.combine(exponents, f64::powf).map(Value::Constant),
        Value::Variable(x) => x.broadcast_with(exponents.values.shape())?,
    };
    let exponent = exponents.scalar()?;
    if exponent.fract() != 0.0 || !(1.0..=MAX_EXPONENT).contains(&exponent) {
        return Err(format!(
            "the exponent {exponent} is not a whole number from 1 to {MAX_EXPONENT}"
        ));
    }
    if exponent == 1.0 {
        return Ok(Value::Variable(x));
    }
    let power = Activation::Power(exponent as u32);
    Ok(Value::Variable(x.with(layers.activation(
        node.name(),
        power,
        Map::clone(&x.map),
    )?)))
}

fn activate(node: &Node, layers: &mut Layers, activation: Activation) -> Outcome<Value> {
    Ok(match node.input(0)? {
        Value::Constant(c) => Value::Constant(c.map(|x| activation.at(x))),
        Value::Variable(x) => Value::Variable(x.with(layers.activation(
            node.name(),
            activation,
            Map::clone(&x.map),
        )?)),
    })
}

fn clip(node: &Node, layers: &mut Layers) -> Outcome<Value> {
    let low = node.scalar(1, "min", f64::NEG_INFINITY)?;
    let high = node.scalar(2, "max", f64::INFINITY)?;
    Ok(match node.input(0)? {
        Value::Constant(c) => Value::Constant(c.map(|x| x.max(low).min(high))),
        Value::Variable(x) => {
            Value::Variable(x.with(layers.clip(node.name(), &x.map, low as f32, high as f32)?))
        }
    })
}

fn max_pool(node: &Node, layers: &mut Layers, window: Window) -> Outcome<Value> {
    let x = node.variable(0)?.held_naturally()?;
    let map = layers.max_pool(node.name(), &x.map, &window)?;
    Variable::natural(map, &window.dims).map(Value::Variable)
}

/// Passes the logits on. The client's softmax is over all of them, so this one must be too.
fn softmax(node: &Node) -> Outcome<Value> {
    let x = node.variable(0)?;
    let dims = x.dims();
    let covered = match node.opset {
        ..13 => dims[resolve(node.int("axis", 1), dims.len())?..]
            .iter()
            .product(),
        _ => dims[resolve(node.int("axis", -1), dims.len())?],
    };
    if covered != x.places.len() {
        return Err(format!(
            "its axis must cover all the values of the shape {dims:?}"
        ));
    }
    Ok(Value::Variable(x.clone()))
}

fn cast(node: &Node) -> Outcome<Value> {
    match (node.input(0)?, is_integer(node.int("to", 0))?) {
        (Value::Constant(c), integer) => {
            Ok(Value::Constant(Constant::new(c.values.clone(), integer)))
        }
        (Value::Variable(_), true) => Err("only constants can be cast to integers".into()),
        (variable, false) => Ok(variable.clone()),
    }
}
