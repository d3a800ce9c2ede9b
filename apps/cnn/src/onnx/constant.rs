//! Weights and other constants: reading them, and computing on them.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path};

use super::array::{Array, array, bounded, broadcast, common_dims, sizes};
use super::node::Node;
use super::proto::data_type::{DOUBLE, FLOAT, INT32, INT64};
use super::{Outcome, proto};

/// A tensor that does not depend on the image.
#[derive(Clone)]
pub struct Constant {
    pub values: Array,
    pub integer: bool,
}

/// Whether a data type is an integer one.
pub fn is_integer(data_type: i64) -> Outcome<bool> {
    match i32::try_from(data_type) {
        Ok(FLOAT | DOUBLE) => Ok(false),
        Ok(INT32 | INT64) => Ok(true),
        _ => Err(format!(
            "data type {data_type} is not float32, float64, int32 or int64; export the model in float32"
        )),
    }
}

impl Constant {
    /// Integers are rounded towards zero.
    pub fn new(values: Array, integer: bool) -> Self {
        let values = if integer {
            values.mapv_into(f64::trunc)
        } else {
            values
        };
        Self { values, integer }
    }

    pub fn read(tensor: &proto::Tensor, model: &Path) -> Outcome<Self> {
        fn decode<const N: usize>(bytes: &[u8], number: fn([u8; N]) -> f64) -> Vec<f64> {
            bytes.as_chunks().0.iter().copied().map(number).collect()
        }
        let integer = is_integer(tensor.data_type.into())?;
        let dims = sizes(&tensor.dims)?;
        let width = if matches!(tensor.data_type, FLOAT | INT32) {
            4
        } else {
            8
        };
        let length = bounded(&dims)? * width;
        let external;
        let mut raw = &tensor.raw_data;
        if tensor.data_location == proto::EXTERNAL {
            external = read_external(tensor, length, model)?;
            raw = &external;
        }
        let values = match (tensor.data_type, raw.is_empty()) {
            (FLOAT, true) => tensor.float_data.iter().map(|&x| x.into()).collect(),
            (INT32, true) => tensor.int32_data.iter().map(|&x| x.into()).collect(),
            (INT64, true) => tensor.int64_data.iter().map(|&x| x as f64).collect(),
            (_, true) => tensor.double_data.clone(),
            (FLOAT, false) => decode(raw, |b| f32::from_le_bytes(b).into()),
            (INT32, false) => decode(raw, |b| i32::from_le_bytes(b).into()),
            (INT64, false) => decode(raw, |b| i64::from_le_bytes(b) as f64),
            (_, false) => decode(raw, f64::from_le_bytes),
        };
        Ok(Self::new(array(&dims, values)?, integer))
    }

    /// The `Constant` operator.
    pub fn literal(node: &Node) -> Outcome<Self> {
        let [attribute] = &node.proto.attribute[..] else {
            return Err("it needs exactly one value".into());
        };
        let list = |values: Vec<f64>| array(&[values.len()], values);
        let values = match (attribute.name.as_str(), &attribute.t) {
            ("value", Some(tensor)) => return Self::read(tensor, node.model),
            ("value_float", _) => array(&[], vec![attribute.f.into()]),
            ("value_int", _) => array(&[], vec![attribute.i as f64]),
            ("value_floats", _) => list(attribute.floats.iter().map(|&x| x.into()).collect()),
            ("value_ints", _) => list(attribute.ints.iter().map(|&x| x as f64).collect()),
            _ => Err("its value is missing".into()),
        }?;
        Ok(Self::new(values, attribute.name.starts_with("value_int")))
    }

    /// The `ConstantOfShape` operator.
    pub fn of_shape(node: &Node) -> Outcome<Self> {
        let fill = match node.attribute("value").and_then(|value| value.t.as_ref()) {
            Some(tensor) => Self::read(tensor, node.model)?,
            None => Self::new(array(&[], vec![0.0])?, false),
        };
        let dims = sizes(&node.constant(0)?.integers())?;
        let values = vec![fill.scalar()?; bounded(&dims)?];
        Ok(Self::new(array(&dims, values)?, fill.integer))
    }

    /// The `Shape` operator.
    pub fn shape(node: &Node) -> Outcome<Self> {
        let dims = node.input(0)?.dims();
        let rank = dims.len() as i64;
        let bound = |i: i64| (if i < 0 { i + rank } else { i }).clamp(0, rank) as usize;
        let part = bound(node.int("start", 0))..bound(node.int("end", rank));
        let dims: Vec<f64> = part.map(|axis| dims[axis] as f64).collect();
        Ok(Self::new(array(&[dims.len()], dims)?, true))
    }

    pub fn map(&self, f: impl Fn(f64) -> f64) -> Self {
        Self::new(self.values.mapv(f).into_shared(), self.integer)
    }

    pub fn combine(&self, other: &Self, f: impl Fn(f64, f64) -> f64) -> Outcome<Self> {
        let dims = common_dims(self.values.shape(), other.values.shape())?;
        let mut values = broadcast(&self.values, &dims)?;
        values.zip_mut_with(&other.values, |a, &b| *a = f(*a, b));
        Ok(Self::new(values, self.integer))
    }

    pub fn integers(&self) -> Vec<i64> {
        self.values.iter().map(|&x| x as i64).collect()
    }

    pub fn scalar(&self) -> Outcome<f64> {
        match self.values.first() {
            Some(&value) if self.values.len() == 1 && !value.is_nan() => Ok(value),
            _ => Err(format!("one number is needed, not {:.3}", self.values)),
        }
    }
}

/// A model may come from a stranger, so it cannot name a file outside its own folder.
fn read_external(tensor: &proto::Tensor, length: usize, model: &Path) -> Outcome<Vec<u8>> {
    let entry = |key: &str| {
        let entry = tensor.external_data.iter().find(|entry| entry.key == key);
        entry.map(|entry| entry.value.as_str())
    };
    let location = Path::new(entry("location").unwrap_or_default());
    let fault = |cause: &str| format!("its weight file {location:?} {cause}");
    let outside = || fault("must be a file in the model's folder");
    let unreadable = |error| {
        fault(&format!(
            "cannot be read ({error}); keep it beside the model"
        ))
    };
    if !location
        .components()
        .all(|c| matches!(c, Component::Normal(_) | Component::CurDir))
    {
        return Err(outside());
    }
    let model = std::path::absolute(model).map_err(unreadable)?;
    let path = model
        .with_file_name(location)
        .canonicalize()
        .map_err(unreadable)?;
    // A download cache links both the model and its weights into one other folder.
    let folders = [
        model
            .with_file_name("")
            .canonicalize()
            .map_err(unreadable)?,
        model.canonicalize().map_err(unreadable)?.with_file_name(""),
    ];
    if !path.is_file() || !folders.iter().any(|folder| path.starts_with(folder)) {
        return Err(outside());
    }
    let offset = entry("offset").map_or(Ok(0), str::parse);
    let (Ok(offset), true) = (
        offset,
        entry("length").is_none_or(|n| n.parse() == Ok(length)),
    ) else {
        return Err(fault(
            "is given an offset or a length that does not suit the tensor",
        ));
    };
    let mut file = File::open(&path).map_err(unreadable)?;
    file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
    let mut bytes = Vec::new();
    file.take(length as u64)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    if bytes.len() < length {
        return Err(fault("is cut short"));
    }
    Ok(bytes)
}
