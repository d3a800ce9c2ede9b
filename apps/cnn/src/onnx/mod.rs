//! Importing an ONNX model.
//!
//! The graph is run once, on a batch of one symbolic image. Each tensor is either a constant, which
//! folds the shape arithmetic, or an affine map of the layers so far. Only a nonlinear operator adds
//! a layer.

mod array;
mod constant;
mod layers;
mod linear;
mod map;
mod node;
mod operators;
mod proto;
mod rearrange;
mod variable;
mod window;

use std::collections::{HashMap, HashSet};
use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use chimera_apps_common::input::{InputError, some_of};
use prost::Message;

use self::constant::Constant;
use self::layers::Layers;
use self::node::{Node, Value};
use self::proto::data_type::{DOUBLE, FLOAT};
use crate::network::Network;
use crate::{Error, Result};

const OPSETS: RangeInclusive<i64> = 8..=23;
const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_NODES: usize = 100_000;
/// The most numbers that all the tensors together may take to describe.
const MAX_NUMBERS: usize = 1 << 30;

/// The error is a cause, to which the caller adds the node or the file.
type Outcome<T> = std::result::Result<T, String>;

/// Reads a model with one input and one output. External weights must be in its folder.
pub fn load(path: &Path) -> Result<Network> {
    let in_file = |cause: String| Error::from(InputError::new(path, cause));
    let (graph, opset) = read(path)?;
    let [output] = &graph.output[..] else {
        return Err(in_file(not_one("outputs", graph.output.iter())));
    };
    let (nodes, needed) = needed_for(&output.name, &graph);
    // An unknown operator is the likeliest fault, so it is looked for before any work is done.
    for node in &nodes {
        operators::check(node).map_err(|cause| in_node(node, cause))?;
    }
    let softmax = final_softmax(&nodes).map_err(|(node, cause)| in_node(node, cause))?;

    let (input, dims) = input_of(&graph).map_err(in_file)?;
    let (mut layers, image) = Layers::new(input, &dims).map_err(in_file)?;
    let mut tensors = Tensors::default();
    tensors
        .insert(input, Value::Variable(image))
        .map_err(in_file)?;
    for tensor in &graph.initializer {
        if needed.contains(tensor.name.as_str()) {
            Constant::read(tensor, path)
                .and_then(|constant| tensors.insert(&tensor.name, Value::Constant(constant)))
                .map_err(|cause| in_file(format!("tensor {:?}: {cause}", tensor.name)))?;
        }
    }
    for &proto in &nodes {
        let mut run = || {
            if let Some(extra) = proto.output[1..]
                .iter()
                .find(|o| needed.contains(o.as_str()))
            {
                return Err(format!("only its first output can be used, not {extra:?}"));
            }
            let inputs = proto.input.iter().map(|name| tensors.get(name));
            let inputs = inputs.collect::<Outcome<_>>()?;
            let node = Node {
                proto,
                inputs,
                opset,
                model: path,
            };
            let value = operators::run(&node, &mut layers)?;
            tensors.insert(&proto.output[0], value)
        };
        run().map_err(|cause| in_node(proto, cause))?;
    }
    match tensors.get(&output.name).map_err(in_file)? {
        Some(Value::Variable(logits)) if logits.map.is_variable() => {
            let layers = layers.finish(&output.name, logits).map_err(in_file)?;
            Ok(Network { layers, softmax })
        }
        _ => Err(in_file("its output does not depend on its input".into())),
    }
}

/// The tensors computed so far, by name.
#[derive(Default)]
struct Tensors<'a> {
    values: HashMap<&'a str, Value>,
    numbers: usize,
}

impl<'a> Tensors<'a> {
    /// An empty name stands for an optional input that is left out.
    fn get(&self, name: &str) -> Outcome<Option<&Value>> {
        match self.values.get(name) {
            _ if name.is_empty() => Ok(None),
            None => Err(format!("no earlier node gives {name:?}")),
            found => Ok(found),
        }
    }

    fn insert(&mut self, name: &'a str, value: Value) -> Outcome<()> {
        self.numbers += match &value {
            Value::Constant(constant) => constant.values.len(),
            Value::Variable(variable) => {
                if !variable.map.numbers().all(f32::is_finite) {
                    return Err("it gives a weight that is NaN or infinite".into());
                }
                variable.map.size()
            }
        };
        if self.numbers > MAX_NUMBERS {
            return Err(format!(
                "the model is too large: over {MAX_NUMBERS} numbers in all"
            ));
        }
        self.values.insert(name, value);
        Ok(())
    }
}

fn in_node(node: &proto::Node, cause: String) -> Error {
    Error::Node {
        node: node.label().to_owned(),
        cause: format!("{}: {cause}", node.op_type),
    }
}

fn not_one<'a>(what: &str, found: impl Iterator<Item = &'a proto::ValueInfo>) -> String {
    let names: Vec<&str> = found.map(|value| value.name.as_str()).collect();
    format!(
        "has {} {what} [{}]; export it with one",
        names.len(),
        some_of(&names)
    )
}

/// The graph, and the version of the standard operators.
fn read(path: &Path) -> std::result::Result<(proto::Graph, i64), InputError> {
    let fault = |cause: String| InputError::new(path, cause);
    let unreadable = |error| InputError::unreadable(path, &error);
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(fault(format!(
            "is not a file of at most {MAX_FILE_BYTES} bytes"
        )));
    }
    let model = proto::Model::decode(&fs::read(path).map_err(unreadable)?[..])
        .map_err(|error| fault(format!("is damaged, or is not an ONNX model ({error})")))?;
    let opset = model
        .opset_import
        .iter()
        .find(|set| is_standard(&set.domain));
    let (Some(graph), Some(opset)) = (model.graph, opset.map(|set| set.version)) else {
        return Err(fault(
            "is not an ONNX model: it lacks a graph or an opset".into(),
        ));
    };
    if !OPSETS.contains(&opset) {
        let (least, most) = OPSETS.into_inner();
        return Err(fault(format!(
            "has opset {opset}; export it with one of {least} to {most}"
        )));
    }
    if graph.node.len() > MAX_NODES {
        return Err(fault(format!("has more than {MAX_NODES} nodes")));
    }
    Ok((graph, opset))
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

/// The nodes, in order, and the tensors that `output` depends on.
fn needed_for<'a>(
    output: &'a str,
    graph: &'a proto::Graph,
) -> (Vec<&'a proto::Node>, HashSet<&'a str>) {
    let (mut nodes, mut needed) = (Vec::new(), HashSet::from([output]));
    for node in graph.node.iter().rev() {
        if node
            .output
            .iter()
            .any(|name| needed.contains(name.as_str()))
        {
            needed.extend(
                node.input
                    .iter()
                    .map(String::as_str)
                    .filter(|name| !name.is_empty()),
            );
            nodes.push(node);
        }
    }
    nodes.reverse();
    (nodes, needed)
}

/// Whether there is a softmax. The client applies it, so nothing may compute on its result.
fn final_softmax<'a>(
    nodes: &[&'a proto::Node],
) -> std::result::Result<bool, (&'a proto::Node, String)> {
    const PASSIVE: [&str; 5] = ["Identity", "Flatten", "Reshape", "Squeeze", "Unsqueeze"];
    let mut probabilities = HashMap::new();
    for &node in nodes {
        let earlier = node.input.iter().find_map(|name| probabilities.get(name));
        let softmax = match (earlier, node.op_type.as_str()) {
            (_, "Shape") => continue,
            (Some(&softmax), op) if PASSIVE.contains(&op) => softmax,
            (Some(&softmax), _) => {
                let cause = format!("it can only end the model, but {:?} follows", node.label());
                return Err((softmax, cause));
            }
            (None, "Softmax") => node,
            (None, _) => continue,
        };
        probabilities.insert(&node.output[0], softmax);
    }
    Ok(nodes
        .last()
        .is_some_and(|last| probabilities.contains_key(&last.output[0])))
}

/// The image's name, and its dimensions in a batch of one.
fn input_of(graph: &proto::Graph) -> Outcome<(&str, Vec<usize>)> {
    // Older exporters list the weights among the inputs.
    let weights: HashSet<&String> = graph.initializer.iter().map(|t| &t.name).collect();
    let inputs: Vec<_> = graph
        .input
        .iter()
        .filter(|i| !weights.contains(&i.name))
        .collect();
    let [input] = inputs[..] else {
        return Err(not_one("inputs", inputs.into_iter()));
    };
    let name = input.name.as_str();
    let tensor = input.r#type.as_ref().and_then(|t| t.tensor_type.as_ref());
    let shape = tensor
        .filter(|tensor| matches!(tensor.elem_type, FLOAT | DOUBLE))
        .and_then(|tensor| tensor.shape.as_ref())
        .ok_or_else(|| format!("input {name:?} is not a float32 tensor with a shape"))?;
    let mut dims: Vec<usize> = shape
        .dim
        .iter()
        .map(|d| d.dim_value.max(0) as usize)
        .collect();
    if !matches!(dims.len(), 2 | 4) || dims[0] > 1 || dims[1..].contains(&0) {
        return Err(format!(
            "input {name:?} has shape {dims:?}, where 0 is dynamic; export it as [N, C, H, W] or \
             [N, C], with N dynamic or 1 and the rest fixed"
        ));
    }
    dims[0] = 1;
    Ok((name, dims))
}
