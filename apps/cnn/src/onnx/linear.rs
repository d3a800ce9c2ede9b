//! Convolutions, matrix products, normalisation and means.

use super::Outcome;
use super::array::{Array, array, bounded, broadcast, reshape, resolve_axes};
use super::map::Entry;
use super::node::Node;
use super::variable::{Variable, natural_shape};
use super::window::Window;
use crate::network::{Shape, Tap};

/// Input `i`, which has one number for each channel, shaped to broadcast over `dims`.
fn per_channel(node: &Node, i: usize, dims: &[usize]) -> Outcome<Array> {
    let values = &node.constant(i)?.values;
    if dims.len() < 2 || values.shape() != [dims[1]] {
        return Err(format!(
            "input {i} has shape {:?}, not one value for each channel of {dims:?}",
            values.shape()
        ));
    }
    let mut shape = vec![1; dims.len()];
    shape[1] = dims[1];
    reshape(values, &shape)
}

pub fn conv(node: &Node) -> Outcome<Variable> {
    let x = node.variable(0)?.held_naturally()?;
    let filters = &node.constant(1)?.values;
    let (channels, groups) = (x.map.shape.channels, node.int("group", 1));
    let misfit = || {
        let (filters, dims) = (filters.shape(), x.dims());
        format!("weights of shape {filters:?} in {groups} groups do not suit the input {dims:?}")
    };
    let &[outputs, inputs, ref kernel @ ..] = filters.shape() else {
        return Err(misfit());
    };
    let window = Window::new(node, x.dims(), kernel, outputs)?;
    let groups = groups as usize;
    if inputs.checked_mul(groups) != Some(channels) || outputs % groups != 0 {
        return Err(misfit());
    }
    let elements = window.elements();
    bounded(&[elements, outputs * channels + window.shape.positions()])?;
    let tap = |element| Tap {
        pairs: (0..window.shape.positions())
            .filter_map(|to| Some((to as u32, window.source(to, element)? as u32)))
            .collect(),
        weights: vec![0.0; outputs * channels],
    };
    let mut taps: Vec<Tap> = (0..elements).map(tap).collect();
    for (i, &weight) in filters.iter().enumerate() {
        let (output, input) = (i / elements / inputs, i / elements % inputs);
        let group = output / (outputs / groups);
        taps[i % elements].weights[output * channels + group * inputs + input] = weight as f32;
    }
    let y = Variable::natural(x.map.then(window.shape, taps)?, &window.dims)?;
    match node.optional(2)? {
        Some(_) => y.shifted(&per_channel(node, 2, y.dims())?),
        None => Ok(y),
    }
}

pub fn batch_norm(node: &Node) -> Outcome<Variable> {
    if node.int("training_mode", 0) != 0 || node.int("spatial", 1) != 1 {
        return Err("training_mode and spatial = 0 are not supported; export in eval mode".into());
    }
    let x = node.variable(0)?;
    let [scale, shift, mean, variance] = [1, 2, 3, 4].map(|i| per_channel(node, i, x.dims()));
    let epsilon = node.float("epsilon", 1e-5);
    let factors = scale? / variance?.mapv(|variance| (variance + epsilon).sqrt());
    x.scaled(&factors)?.shifted(&(shift? - mean? * &factors))
}

/// `x` times a matrix, along its last axis. Each of its rows becomes one position.
pub fn matmul(x: &Variable, matrix: &Array) -> Outcome<Variable> {
    let (outer, inner, columns) = match (x.dims(), matrix.shape()) {
        ([outer @ .., inner], [rows, columns]) if inner == rows => (outer, *inner, *columns),
        (x, matrix) => return Err(format!("the shapes {x:?} and {matrix:?} do not multiply")),
    };
    let dims = [outer, &[columns]].concat();
    let values = natural_shape(&dims)?.values();
    let width = outer.last().copied().unwrap_or(1);
    let shape = Shape {
        channels: columns,
        height: values / columns / width,
        width,
    };
    let places: Vec<usize> = x.places.iter().map(|&place| place as usize).collect();
    let matrix: Vec<f32> = matrix.iter().map(|&weight| weight as f32).collect();
    let channels = x.map.shape.channels;
    let map = x.map.then_blocks(
        shape,
        |position| {
            let places = places[position * inner..][..inner].iter().enumerate();
            places.map(|(row, &place)| Entry {
                row,
                place,
                weight: 1.0,
            })
        },
        |block, weights| {
            for &(row, channel, _) in block {
                for (column, &weight) in matrix[row * columns..][..columns].iter().enumerate() {
                    weights[column * channels + channel] = weight;
                }
            }
        },
    )?;
    let places = array(&dims, (0..values).map(|place| place as f64).collect())?;
    Ok(Variable {
        map: map.into(),
        places,
    })
}

pub fn gemm(node: &Node) -> Outcome<Variable> {
    let oriented = |array: &Array, flag: &str| match node.int(flag, 0) {
        _ if array.ndim() != 2 => Err(format!("the shape {:?} is not a matrix's", array.shape())),
        0 => Ok(array.clone()),
        _ => Ok(array.clone().reversed_axes()),
    };
    let mut x = node.variable(0)?.clone();
    x.places = oriented(&x.places, "transA")?;
    let y = matmul(&x, &oriented(&node.constant(1)?.values, "transB")?)?;
    let y = y.times(node.float("alpha", 1.0) as f32);
    match node.optional(2)? {
        Some(c) => y.shifted(&(broadcast(&c.values, y.dims())? * node.float("beta", 1.0))),
        None => Ok(y),
    }
}

pub fn average_pool(node: &Node) -> Outcome<Variable> {
    let x = node.variable(0)?.held_naturally()?;
    let window = &Window::of_pool(node, x.dims())?;
    let (rows, columns, channels) = (window.rows, window.columns, window.shape.channels);
    let map = x.map.sparse(window.shape, |position| {
        let (y, x) = window.coordinates(position);
        let count = match node.int("count_include_pad", 0) {
            0 => rows.sources(y).count() * columns.sources(x).count(),
            _ => rows.padded_count(y) * columns.padded_count(x),
        };
        let weight = 1.0 / count as f32;
        let sources = (0..window.elements()).filter_map(move |k| window.source(position, k));
        sources.flat_map(move |from| {
            (0..channels).map(move |row| Entry {
                row,
                place: from * channels + row,
                weight,
            })
        })
    })?;
    Variable::natural(map, &window.dims)
}

pub fn global_average_pool(node: &Node) -> Outcome<Variable> {
    let x = node.variable(0)?;
    mean(x, &(2..x.dims().len()).collect::<Vec<_>>(), true)
}

pub fn reduce_mean(node: &Node) -> Outcome<Variable> {
    let x = node.variable(0)?;
    let mut axes = resolve_axes(&node.list(1, "axes")?.unwrap_or_default(), x.dims().len())?;
    if axes.is_empty() && node.int("noop_with_empty_axes", 0) == 0 {
        axes.extend(0..x.dims().len());
    }
    mean(x, &axes, node.int("keepdims", 1) != 0)
}

fn mean(x: &Variable, axes: &[usize], keep_axes: bool) -> Outcome<Variable> {
    let all = 0..x.dims().len();
    let size = |axis| match axes.contains(&axis) {
        true => keep_axes.then_some(1),
        false => Some(x.dims()[axis]),
    };
    let dims: Vec<usize> = all.clone().filter_map(size).collect();
    let shape = natural_shape(&dims)?;
    // With the reduced axes last, each mean is over one run.
    let order: Vec<usize> = all
        .filter(|a| !axes.contains(a))
        .chain(axes.iter().copied())
        .collect();
    let places = x.places.view().permuted_axes(order);
    let places: &Vec<usize> = &places.iter().map(|&place| place as usize).collect();
    let count = places.len() / shape.values();
    let weight = 1.0 / count as f32;
    let map = x.map.sparse(shape, |position| {
        (0..shape.channels).flat_map(move |row| {
            let run = &places[(row * shape.positions() + position) * count..][..count];
            run.iter().map(move |&place| Entry { row, place, weight })
        })
    })?;
    Variable::natural(map, &dims)
}
