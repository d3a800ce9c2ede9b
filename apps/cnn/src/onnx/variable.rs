//! Tensors that depend on the image.

use std::rc::Rc;

use super::Outcome;
use super::array::{Array, array, bounded, broadcast, common_dims};
use super::map::Map;
use crate::network::Shape;

/// The most values in one tensor that depends on the image.
const MAX_VALUES: usize = 1 << 24;

/// A view of an affine map's result. Reshaping and transposing change only the view.
#[derive(Clone)]
pub struct Variable {
    pub map: Rc<Map>,
    /// Where the map holds each element. Every place comes once.
    pub places: Array,
}

/// How a tensor is held by default: NCHW with its channels innermost, and anything else flat.
pub fn natural_shape(dims: &[usize]) -> Outcome<Shape> {
    let values = bounded(dims)?;
    if !(1..=MAX_VALUES).contains(&values) {
        return Err(format!(
            "a tensor of shape {dims:?} is empty or too large: the most is {MAX_VALUES} values"
        ));
    }
    let (channels, width) = match *dims {
        [1, channels, .., width] => (channels, width),
        _ => (values, 1),
    };
    Ok(Shape {
        channels,
        height: values / channels / width,
        width,
    })
}

/// The places of a tensor that is held by default.
pub fn natural_places(dims: &[usize]) -> Outcome<(Shape, Array)> {
    let shape = natural_shape(dims)?;
    let places = (0..shape.values()).map(|i| shape.place(i) as f64);
    Ok((shape, array(dims, places.collect())?))
}

/// Broadcasts `values` to the shape of `places`, and puts each in its place.
pub fn arranged(values: &Array, places: &Array) -> Outcome<Vec<f64>> {
    let mut held = vec![0.0; places.len()];
    for (&value, &place) in broadcast(values, places.shape())?.iter().zip(places) {
        held[place as usize] = value;
    }
    Ok(held)
}

impl Variable {
    /// A map whose shape is the natural one of `dims`.
    pub fn natural(map: Map, dims: &[usize]) -> Outcome<Self> {
        Ok(Self {
            map: Rc::new(map),
            places: natural_places(dims)?.1,
        })
    }

    /// A constant, to go where a variable may.
    pub fn constant(values: &Array) -> Outcome<Self> {
        let (shape, places) = natural_places(values.shape())?;
        let bias = arranged(values, &places)?.into_iter().map(|x| x as f32);
        let map = Rc::new(Map::constant(shape, bias.collect()));
        Ok(Self { map, places })
    }

    pub fn dims(&self) -> &[usize] {
        self.places.shape()
    }

    /// The same view of another map.
    pub fn with(&self, map: Map) -> Self {
        Self {
            map: Rc::new(map),
            places: self.places.clone(),
        }
    }

    /// The same tensor, broadcast if need be, and held in other places.
    pub fn held_at(&self, shape: Shape, places: &Array) -> Outcome<Self> {
        if self.map.shape == shape && self.places == places {
            return Ok(self.clone());
        }
        let from = arranged(&self.places, places)?;
        let map = Rc::new(self.map.gather(shape, |place| Some(from[place] as usize))?);
        Ok(Self {
            map,
            places: places.clone(),
        })
    }

    /// The same tensor, held by default.
    pub fn held_naturally(&self) -> Outcome<Self> {
        let (shape, places) = natural_places(self.dims())?;
        self.held_at(shape, &places)
    }

    /// Broadcasts it with another tensor. It stays in its places unless it grows.
    pub fn broadcast_with(&self, other: &[usize]) -> Outcome<Self> {
        let dims = common_dims(self.dims(), other)?;
        let (shape, places) = natural_places(&dims)?;
        if shape.values() > self.places.len() {
            return self.held_at(shape, &places);
        }
        Ok(Self {
            map: self.map.clone(),
            places: broadcast(&self.places, &dims)?,
        })
    }

    /// Both, with one shape and in the same places.
    pub fn aligned(&self, other: &Self) -> Outcome<(Self, Self)> {
        if self.places.len() < other.places.len() {
            return other.aligned(self).map(|(b, a)| (a, b));
        }
        let first = self.broadcast_with(other.dims())?;
        let second = other.held_at(first.map.shape, &first.places)?;
        Ok((first, second))
    }

    /// Element-wise, with broadcasting.
    pub fn plus(&self, other: &Self) -> Outcome<Self> {
        let (a, b) = self.aligned(other)?;
        Ok(a.with(Map::clone(&a.map).plus(Map::clone(&b.map))))
    }

    pub fn times(&self, factor: f32) -> Self {
        self.with(Map::clone(&self.map).times(factor))
    }

    /// Element-wise, with broadcasting.
    pub fn shifted(&self, offsets: &Array) -> Outcome<Self> {
        let x = self.broadcast_with(offsets.shape())?;
        let offsets = arranged(offsets, &x.places)?.into_iter().map(|x| x as f32);
        Ok(x.with(Map::clone(&x.map).shifted(offsets)))
    }

    /// Element-wise, with broadcasting.
    pub fn scaled(&self, factors: &Array) -> Outcome<Self> {
        let x = self.broadcast_with(factors.shape())?;
        let factors: Vec<f32> = arranged(factors, &x.places)?
            .iter()
            .map(|&x| x as f32)
            .collect();
        Ok(x.with(x.map.scaled(&factors)?))
    }
}
