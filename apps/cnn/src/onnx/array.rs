//! Arrays with ONNX's rules for axes and broadcasting, and the limits on their size.

use ndarray::{ArcArray, IxDyn};

use super::Outcome;

/// The most numbers in one array, or in the weights and pairs of one affine map.
const MAX_SIZE: usize = 1 << 27;
const MAX_RANK: usize = 8;

/// Integers are held as floats too. They are sizes and indices, and the huge ones that mean "to the
/// end" saturate when they are cast back.
pub type Array = ArcArray<f64, IxDyn>;

/// The product of `dims`, if so many numbers may be allocated.
pub fn bounded(dims: &[usize]) -> Outcome<usize> {
    if dims.len() > MAX_RANK {
        return Err(format!("{} axes are more than {MAX_RANK}", dims.len()));
    }
    if dims.iter().fold(1, |n, &d| d.max(1).saturating_mul(n)) > MAX_SIZE {
        return Err(format!(
            "it is too large: {dims:?} numbers are more than {MAX_SIZE}"
        ));
    }
    Ok(dims.iter().product())
}

/// Sizes, none of which may be negative.
pub fn sizes(values: &[i64]) -> Outcome<Vec<usize>> {
    let sizes: Option<_> = values.iter().map(|&v| usize::try_from(v).ok()).collect();
    sizes.ok_or_else(|| format!("the sizes {values:?} must not be negative"))
}

/// An array of `values`, row by row.
pub fn array(dims: &[usize], values: Vec<f64>) -> Outcome<Array> {
    bounded(dims)?;
    let count = values.len();
    Array::from_shape_vec(dims, values)
        .map_err(|_| format!("{count} values do not fill the shape {dims:?}"))
}

/// The same values, row by row, in another shape.
pub fn reshape(values: &Array, dims: &[usize]) -> Outcome<Array> {
    array(dims, values.iter().copied().collect())
}

/// One of `count` axes or entries. A negative one counts from the end.
pub fn resolve(i: i64, count: usize) -> Outcome<usize> {
    let from_start = if i < 0 { i + count as i64 } else { i };
    usize::try_from(from_start)
        .ok()
        .filter(|&i| i < count)
        .ok_or_else(|| format!("the axis or index {i} is out of range for {count}"))
}

/// Distinct axes.
pub fn resolve_axes(axes: &[i64], rank: usize) -> Outcome<Vec<usize>> {
    let mut resolved = Vec::new();
    for &axis in axes {
        let axis = resolve(axis, rank)?;
        if resolved.contains(&axis) {
            return Err(format!("axis {axis} is named twice"));
        }
        resolved.push(axis);
    }
    Ok(resolved)
}

/// The shape that two broadcast to.
pub fn common_dims(a: &[usize], b: &[usize]) -> Outcome<Vec<usize>> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut dims = long.to_vec();
    for (dim, &other) in dims.iter_mut().rev().zip(short.iter().rev()) {
        if *dim == 1 {
            *dim = other;
        } else if other != 1 && other != *dim {
            return Err(format!("the shapes {a:?} and {b:?} do not broadcast"));
        }
    }
    Ok(dims)
}

/// Repeats the values along new axes and those of length 1.
pub fn broadcast(values: &Array, dims: &[usize]) -> Outcome<Array> {
    bounded(dims)?;
    let view = values.broadcast(dims).ok_or_else(|| {
        format!(
            "the shape {:?} does not broadcast to {dims:?}",
            values.shape()
        )
    })?;
    array(dims, view.iter().copied().collect())
}
