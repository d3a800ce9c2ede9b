//! NumPy's array files.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use chimera_apps_common::input::InputError;
use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use npyz::{AutoSerialize, DType, Deserialize, NpyFile, Order, TypeChar, WriterBuilder};

use super::{Images, MAX_VALUES};
use crate::network::Shape;

/// An array whose header has been read.
struct Array<'a> {
    path: &'a Path,
    file: NpyFile<BufReader<File>>,
    dims: Vec<usize>,
}

impl<'a> Array<'a> {
    fn open(path: &'a Path) -> Result<Self, InputError> {
        let file = File::open(path).map_err(|error| InputError::unreadable(path, &error))?;
        let file = NpyFile::new(BufReader::new(file))
            .map_err(|error| InputError::new(path, format!("is not a .npy array: {error}")))?;
        let dims: Vec<usize> = file.shape().iter().map(|&d| d as usize).collect();
        if dims.iter().fold(1, |n, &d| d.saturating_mul(n)) > MAX_VALUES {
            let cause = format!("has shape {dims:?}, which is more than {MAX_VALUES} values");
            return Err(InputError::new(path, cause));
        }
        Ok(Self { path, file, dims })
    }

    /// The kind of number, and its bytes.
    fn element(&self) -> Option<(TypeChar, u64)> {
        match self.file.dtype() {
            DType::Plain(plain) => Some((plain.type_char(), plain.size_field())),
            _ => None,
        }
    }

    fn wrong_element(&self, needed: &str) -> InputError {
        let cause = format!("holds {}, not {needed}", self.file.dtype().descr());
        InputError::new(self.path, cause)
    }

    /// The values, row by row, whichever order the file has.
    fn values<T: Deserialize, U>(self, convert: impl Fn(T) -> U) -> Result<Vec<U>, InputError> {
        let damaged = |error: &dyn std::fmt::Display| {
            InputError::new(self.path, format!("is cut short or damaged: {error}"))
        };
        let dims = IxDyn(&self.dims).set_f(self.file.order() == Order::Fortran);
        let values = self.file.data::<T>().map_err(|error| damaged(&error))?;
        let values: io::Result<Vec<U>> = values.map(|x| x.map(&convert)).collect();
        let values = values.map_err(|error| damaged(&error))?;
        let array = ArrayD::from_shape_vec(dims, values).map_err(|error| damaged(&error))?;
        Ok(array.into_iter().collect())
    }
}

pub(super) fn read_images(path: &Path, shape: Shape) -> Result<Images, InputError> {
    let array = Array::open(path)?;
    let chw = [shape.channels, shape.height, shape.width];
    let fits = match array.dims[..] {
        [c, h, w] | [_, c, h, w] => [c, h, w] == chw,
        [c] | [_, c] => [c, 1, 1] == chw,
        _ => false,
    };
    if !fits {
        let [c, h, w] = chw;
        let cause = format!(
            "has shape {:?}, but the model takes [N, {c}, {h}, {w}] (NCHW)",
            array.dims
        );
        return Err(InputError::new(path, cause));
    }
    let values = match array.element() {
        Some((TypeChar::Float, 4)) => array.values(|x: f32| x)?,
        Some((TypeChar::Float, 8)) => array.values(|x: f64| x as f32)?,
        _ => return Err(array.wrong_element("normalised float32 or float64 values")),
    };
    if values.is_empty() {
        return Err(InputError::new(path, "has no images"));
    }
    if let Some(i) = values.iter().position(|x| !x.is_finite()) {
        let (image, value) = (i / shape.values(), values[i]);
        let cause = format!("image {image} holds {value}; every value must be finite");
        return Err(InputError::new(path, cause));
    }
    Ok(Images::from_nchw(shape, &values))
}

pub(super) fn read_labels(path: &Path) -> Result<Vec<usize>, InputError> {
    let array = Array::open(path)?;
    if !matches!(array.dims[..], [_] | [_, 1]) {
        let cause = format!("has shape {:?}, but labels are [N]", array.dims);
        return Err(InputError::new(path, cause));
    }
    let labels: Vec<i128> = match array.element() {
        Some((TypeChar::Int, 1)) => array.values::<i8, _>(Into::into),
        Some((TypeChar::Int, 2)) => array.values::<i16, _>(Into::into),
        Some((TypeChar::Int, 4)) => array.values::<i32, _>(Into::into),
        Some((TypeChar::Int, 8)) => array.values::<i64, _>(Into::into),
        Some((TypeChar::Uint, 1)) => array.values::<u8, _>(Into::into),
        Some((TypeChar::Uint, 2)) => array.values::<u16, _>(Into::into),
        Some((TypeChar::Uint, 4)) => array.values::<u32, _>(Into::into),
        Some((TypeChar::Uint, 8)) => array.values::<u64, _>(Into::into),
        _ => Err(array.wrong_element("integers")),
    }?;
    let class = |label: i128| {
        usize::try_from(label)
            .map_err(|_| InputError::new(path, format!("{label} is not a class number")))
    };
    labels.into_iter().map(class).collect()
}

/// Writes an array of `f32` or `i64`, row by row. `dims` must multiply to the number of values.
pub fn write_npy<T: AutoSerialize>(
    out: &mut dyn Write,
    dims: &[usize],
    values: &[T],
) -> io::Result<()> {
    let dims: Vec<u64> = dims.iter().map(|&d| d as u64).collect();
    let options = npyz::WriteOptions::new().default_dtype().shape(&dims);
    let mut writer = options.writer(out).begin_nd()?;
    values.iter().try_for_each(|value| writer.push(value))?;
    writer.finish()
}
