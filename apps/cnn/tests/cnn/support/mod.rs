//! Writes small ONNX models.

use std::fs;
use std::path::Path;

use chimera_cnn::network::Network;
use ndarray::ArrayD;

/// A protobuf message, field by field.
#[derive(Clone, Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(mut self, value: u64) -> Self {
        prost::encoding::encode_varint(value, &mut self.0);
        self
    }

    fn int(self, tag: u64, value: i64) -> Self {
        self.varint(tag << 3).varint(value as u64)
    }

    fn bytes(self, tag: u64, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        let mut message = self.varint(tag << 3 | 2).varint(bytes.len() as u64);
        message.0.extend(bytes);
        message
    }
}

fn message() -> Message {
    Message::default()
}

fn tensor(name: &str, dims: &[usize], data_type: i64) -> Message {
    let header = message().bytes(8, name).int(2, data_type);
    dims.iter().fold(header, |m, &d| m.int(1, d as i64))
}

/// An attribute's value.
#[derive(Clone, Copy)]
pub enum Attribute<'a> {
    Float(f32),
    Int(i64),
    Ints(&'a [i64]),
    Text(&'a str),
}

/// A graph whose input is `x`, and whose output is `y`. A node has the name of its output.
pub struct Model {
    graph: Message,
    pub opset: i64,
}

impl Model {
    /// For an input of these dimensions.
    pub fn new(dims: &[usize]) -> Self {
        let dim = |m: Message, &d: &usize| m.bytes(1, message().int(1, d as i64).0);
        let shape = dims.iter().fold(message(), dim);
        let kind = message().bytes(1, message().int(1, 1).bytes(2, shape.0).0);
        let graph = message()
            .bytes(11, message().bytes(1, "x").bytes(2, kind.0).0)
            .bytes(12, message().bytes(1, "y").0);
        Self { graph, opset: 20 }
    }

    fn with(mut self, tag: u64, part: Message) -> Self {
        self.graph = self.graph.bytes(tag, part.0);
        self
    }

    pub fn weights(self, name: &str, values: &ArrayD<f32>) -> Self {
        let raw: Vec<u8> = values.iter().flat_map(|x| x.to_le_bytes()).collect();
        self.with(5, tensor(name, values.shape(), 1).bytes(9, raw))
    }

    pub fn scalar(self, name: &str, value: f32) -> Self {
        self.weights(name, &ndarray::arr0(value).into_dyn())
    }

    pub fn ints(self, name: &str, values: &[i64]) -> Self {
        let header = tensor(name, &[values.len()], 7);
        self.with(5, values.iter().fold(header, |m, &x| m.int(7, x)))
    }

    /// Weights that fill another file.
    pub fn external(self, name: &str, dims: &[usize], location: &str) -> Self {
        let entry = message().bytes(1, "location").bytes(2, location);
        self.with(5, tensor(name, dims, 1).bytes(13, entry.0).int(14, 1))
    }

    /// `line` is the output, the operator and the inputs, such as `y Add a b`. `_` leaves an input out.
    pub fn node(self, line: &str, attributes: &[(&str, Attribute)]) -> Self {
        let words: Vec<&str> = line.split(' ').map(|w| w.trim_matches('_')).collect();
        let mut node = message().bytes(2, words[0]).bytes(4, words[1]);
        node = words[2..].iter().fold(node, |m, input| m.bytes(1, input));
        for &(name, value) in attributes {
            let named = message().bytes(1, name);
            let attribute = match value {
                Attribute::Float(x) => {
                    let mut attribute = named.int(20, 1).varint(2 << 3 | 5);
                    attribute.0.extend(x.to_le_bytes());
                    attribute
                }
                Attribute::Int(x) => named.int(20, 2).int(3, x),
                Attribute::Text(text) => named.int(20, 3).bytes(4, text),
                Attribute::Ints(xs) => xs.iter().fold(named.int(20, 7), |m, &x| m.int(8, x)),
            };
            node = node.bytes(5, attribute.0);
        }
        self.with(1, node)
    }

    /// Nodes without attributes, with `; ` between them.
    pub fn nodes(self, lines: &str) -> Self {
        lines
            .split("; ")
            .fold(self, |model, line| model.node(line, &[]))
    }

    pub fn bytes(&self) -> Vec<u8> {
        let opset = message().int(2, self.opset);
        message()
            .int(1, 9)
            .bytes(7, &self.graph.0)
            .bytes(8, opset.0)
            .0
    }

    /// Saves it in a folder, and imports it.
    pub fn load_in(&self, folder: &Path) -> chimera_cnn::Result<Network> {
        let path = folder.join("net.onnx");
        fs::write(&path, self.bytes()).unwrap();
        chimera_cnn::onnx::load(&path)
    }

    pub fn load(&self) -> chimera_cnn::Result<Network> {
        self.load_in(tempfile::tempdir().unwrap().path())
    }
}
