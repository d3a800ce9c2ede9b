//! Operators that only move elements. They move a constant's values, or a variable's places.

use ndarray::{Axis, Slice};

use super::Outcome;
use super::array::{
    Array, array, bounded, broadcast, common_dims, reshape, resolve, resolve_axes, sizes,
};
use super::constant::Constant;
use super::map::Map;
use super::node::{Node, Value};
use super::variable::{Variable, arranged, natural_places};

/// Stands for the place of an element that padding adds.
const PADDING: f64 = -1.0;

/// An operator that keeps every element, once.
pub fn permute(node: &Node, rule: fn(&Node, &Array) -> Outcome<Array>) -> Outcome<Value> {
    Ok(match node.input(0)? {
        Value::Constant(c) => Value::Constant(Constant::new(rule(node, &c.values)?, c.integer)),
        Value::Variable(x) => Value::Variable(Variable {
            map: x.map.clone(),
            places: rule(node, &x.places)?,
        }),
    })
}

/// An operator that picks elements from its first `count` inputs. `rule` is also given what to pad
/// with, and the result has `padding` there.
fn pick(
    node: &Node,
    count: usize,
    padding: f64,
    rule: impl Fn(&[Array], f64) -> Outcome<Array>,
) -> Outcome<Value> {
    let constants: Outcome<Vec<_>> = (0..count).map(|i| node.constant(i)).collect();
    if let Ok(constants) = constants {
        let arrays: Vec<Array> = constants.iter().map(|c| c.values.clone()).collect();
        let integer = constants.iter().all(|c| c.integer);
        return Ok(Value::Constant(Constant::new(
            rule(&arrays, padding)?,
            integer,
        )));
    }
    // The inputs' places are numbered on from one input to the next.
    let (mut parts, mut arrays, mut start) = (Vec::new(), Vec::new(), 0);
    for i in 0..count {
        let part = match node.input(i)? {
            Value::Constant(constant) => Variable::constant(&constant.values)?,
            Value::Variable(variable) => variable.clone(),
        };
        let end = bounded(&[start + part.places.len()])?;
        arrays.push((&part.places + start as f64).into_shared());
        parts.push((part.map, start as f64..end as f64));
        start = end;
    }
    let picked = rule(&arrays, PADDING)?;
    let (shape, places) = natural_places(picked.shape())?;
    let from = arranged(&picked, &places)?;
    let bias = from.iter().map(|&place| {
        if place == PADDING {
            padding as f32
        } else {
            0.0
        }
    });
    let mut sum = Map::constant(shape, bias.collect());
    for (map, range) in parts {
        let within = |i: usize| {
            range
                .contains(&from[i])
                .then(|| (from[i] - range.start) as usize)
        };
        sum = sum.plus(map.gather(shape, within)?);
    }
    Ok(Value::Variable(Variable {
        map: sum.into(),
        places,
    }))
}

pub fn reshaped(node: &Node, x: &Array) -> Outcome<Array> {
    let target = node.constant(1)?.integers();
    let misfit = || format!("the shape {:?} cannot become {target:?}", x.shape());
    let mut dims = Vec::new();
    for (axis, &size) in target.iter().enumerate() {
        dims.push(match size {
            0 if node.int("allowzero", 0) == 0 => *x.shape().get(axis).ok_or_else(misfit)?,
            -1 => 1,
            _ => usize::try_from(size).map_err(|_| misfit())?,
        });
    }
    if let Some(free) = target.iter().position(|&size| size == -1) {
        dims[free] = x.len().checked_div(bounded(&dims)?).ok_or_else(misfit)?;
    }
    reshape(x, &dims).map_err(|_| misfit())
}

pub fn flattened(node: &Node, x: &Array) -> Outcome<Array> {
    let axis = match node.int("axis", 1) {
        axis if axis == x.ndim() as i64 => x.ndim(),
        axis => resolve(axis, x.ndim())?,
    };
    let (outer, inner) = x.shape().split_at(axis);
    reshape(x, &[outer.iter().product(), inner.iter().product()])
}

pub fn squeezed(node: &Node, x: &Array) -> Outcome<Array> {
    let axes = match node.list(1, "axes")? {
        Some(axes) => resolve_axes(&axes, x.ndim())?,
        None => (0..x.ndim()).filter(|&axis| x.shape()[axis] == 1).collect(),
    };
    let kept = (0..x.ndim()).filter(|axis| !axes.contains(axis));
    reshape(x, &kept.map(|axis| x.shape()[axis]).collect::<Vec<_>>())
}

pub fn unsqueezed(node: &Node, x: &Array) -> Outcome<Array> {
    let axes = node.required_list(1, "axes")?;
    bounded(&vec![1; x.ndim() + axes.len()])?;
    let mut axes = resolve_axes(&axes, x.ndim() + axes.len())?;
    axes.sort_unstable();
    Ok(axes
        .into_iter()
        .fold(x.clone(), |x, axis| x.insert_axis(Axis(axis))))
}

pub fn transposed(node: &Node, x: &Array) -> Outcome<Array> {
    match node.ints("perm") {
        None => Ok(x.clone().reversed_axes()),
        Some(perm) if perm.len() == x.ndim() => {
            Ok(x.clone().permuted_axes(resolve_axes(perm, x.ndim())?))
        }
        Some(perm) => Err(format!(
            "perm {perm:?} does not suit the shape {:?}",
            x.shape()
        )),
    }
}

pub fn expand(node: &Node) -> Outcome<Value> {
    let dims = common_dims(
        node.input(0)?.dims(),
        &sizes(&node.constant(1)?.integers())?,
    )?;
    pick(node, 1, 0.0, |x, _| broadcast(&x[0], &dims))
}

pub fn concat(node: &Node) -> Outcome<Value> {
    let axis = resolve(node.int("axis", 1), node.input(0)?.dims().len())?;
    pick(node, node.inputs.len(), 0.0, |parts, _| {
        bounded(&[parts.iter().map(|part| part.len()).sum()])?;
        let misfit = || {
            let shapes: Vec<_> = parts.iter().map(|part| part.shape()).collect();
            format!("the shapes {shapes:?} do not join along axis {axis}")
        };
        if parts.iter().any(|part| part.ndim() != parts[0].ndim()) {
            return Err(misfit());
        }
        let views: Vec<_> = parts.iter().map(|part| part.view()).collect();
        Ok(ndarray::concatenate(Axis(axis), &views)
            .map_err(|_| misfit())?
            .into_shared())
    })
}

/// The given entries along one axis.
fn select(x: &Array, axis: usize, entries: &[usize]) -> Outcome<Array> {
    let mut dims = x.shape().to_vec();
    dims[axis] = entries.len();
    bounded(&dims)?;
    Ok(x.select(Axis(axis), entries).into_shared())
}

pub fn gather(node: &Node) -> Outcome<Value> {
    let (dims, indices) = (node.input(0)?.dims(), node.constant(1)?);
    let axis = resolve(node.int("axis", 0), dims.len())?;
    let entries = indices
        .integers()
        .into_iter()
        .map(|i| resolve(i, dims[axis]));
    let entries: Vec<usize> = entries.collect::<Outcome<_>>()?;
    let dims = [&dims[..axis], indices.values.shape(), &dims[axis + 1..]].concat();
    pick(node, 1, 0.0, |x, _| {
        reshape(&select(&x[0], axis, &entries)?, &dims)
    })
}

/// The axes in input `i` or the attribute, or else the first `count`.
fn axes_or_first(node: &Node, i: usize, count: usize) -> Outcome<Vec<usize>> {
    let axes = node
        .list(i, "axes")?
        .unwrap_or_else(|| (0..count as i64).collect());
    resolve_axes(&axes, node.input(0)?.dims().len())
}

pub fn slice(node: &Node) -> Outcome<Value> {
    let starts = node.required_list(1, "starts")?;
    let ends = node.required_list(2, "ends")?;
    let axes = axes_or_first(node, 3, starts.len())?;
    let steps = node
        .list(4, "steps")?
        .unwrap_or_else(|| vec![1; starts.len()]);
    if [ends.len(), axes.len(), steps.len()] != [starts.len(); 3] || steps.contains(&0) {
        return Err("starts, ends, axes and steps must be equally long, and no step 0".into());
    }
    pick(node, 1, 0.0, |x, _| {
        let mut x = x[0].clone();
        for (i, &axis) in axes.iter().enumerate() {
            let length = x.shape()[axis] as i64;
            let [start, end] = [starts[i], ends[i]].map(|i| if i < 0 { i + length } else { i });
            // With a negative step, ndarray walks the same half-open range from its far end.
            let (low, high) = match steps[i] > 0 {
                true => (start, end),
                false => (end.saturating_add(1), start.saturating_add(1).max(1)),
            };
            let [low, high] = [low, high].map(|i| i.clamp(0, length) as isize);
            let step = steps[i].clamp(-length - 1, length + 1) as isize;
            x.slice_axis_inplace(Axis(axis), Slice::new(low, Some(high.max(low)), step));
        }
        reshape(&x, x.shape())
    })
}

pub fn pad(node: &Node) -> Outcome<Value> {
    let pads = node.required_list(1, "pads")?;
    let axes = axes_or_first(node, 3, node.input(0)?.dims().len())?;
    if pads.len() != 2 * axes.len() {
        return Err(format!(
            "pads {pads:?} must have two numbers for each of {} axes",
            axes.len()
        ));
    }
    // Which of n entries the one at i copies. Entry n is the padding.
    let source: fn(i64, i64) -> i64 = match &*node.text("mode", "constant") {
        "constant" => |i, n| if (0..n).contains(&i) { i } else { n },
        "edge" => |i, n| i.clamp(0, n - 1),
        "reflect" => |i, n| n - 1 - (i.rem_euclid((2 * n - 2).max(1)) - (n - 1)).abs(),
        "wrap" => |i, n| i.rem_euclid(n),
        mode => return Err(format!("mode {mode:?} is not supported")),
    };
    pick(node, 1, node.scalar(2, "value", 0.0)?, |x, padding| {
        let mut x = x[0].clone();
        for (i, &axis) in axes.iter().enumerate() {
            let (before, after) = (pads[i], pads[i + axes.len()]);
            if (before, after) == (0, 0) {
                continue;
            }
            let length = x.shape()[axis] as i64;
            bounded(&[(before.unsigned_abs() as usize).max(after.unsigned_abs() as usize)])?;
            if length == 0 || before + length + after < 0 {
                return Err(format!(
                    "pads {pads:?} do not suit the shape {:?}",
                    x.shape()
                ));
            }
            let mut dims = x.shape().to_vec();
            dims[axis] = 1;
            let extra = broadcast(&array(&[], vec![padding])?, &dims)?;
            let mut extended = x.into_owned();
            extended
                .append(Axis(axis), extra.view())
                .map_err(|error| error.to_string())?;
            dims[axis] = (before + length + after) as usize;
            bounded(&dims)?;
            let entries = (-before..length + after).map(|i| source(i, length) as usize);
            x = select(&extended.into_shared(), axis, &entries.collect::<Vec<_>>())?;
        }
        Ok(x)
    })
}
