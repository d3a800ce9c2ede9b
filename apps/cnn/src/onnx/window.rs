//! Where the window of a convolution or a pool falls.

use super::Outcome;
use super::array::{bounded, sizes};
use super::node::Node;
use super::variable::natural_shape;
use crate::network::Shape;

/// The window's course along one axis.
#[derive(Clone, Copy)]
pub struct Sweep {
    input: usize,
    pub output: usize,
    pub kernel: usize,
    stride: usize,
    dilation: usize,
    before: usize,
    after: usize,
}

impl Sweep {
    /// What the kernel's `k`th element reads for an output, unless it is padding.
    pub fn source(&self, output: usize, k: usize) -> Option<usize> {
        let padded = output * self.stride + k * self.dilation;
        padded.checked_sub(self.before).filter(|&i| i < self.input)
    }

    /// Everything that an output reads.
    pub fn sources(self, output: usize) -> impl Iterator<Item = usize> + Clone {
        (0..self.kernel).filter_map(move |k| self.source(output, k))
    }

    /// How many elements fall on the input or its padding. With `ceil_mode` some fall beyond.
    pub fn padded_count(&self, output: usize) -> usize {
        let room = self.before + self.input + self.after - output * self.stride;
        self.kernel.min(room.div_ceil(self.dilation))
    }
}

/// A window on one or two axes. With one, there is a single row.
pub struct Window {
    pub rows: Sweep,
    pub columns: Sweep,
    /// Those of the result.
    pub dims: Vec<usize>,
    /// That of the result.
    pub shape: Shape,
}

impl Window {
    /// That of a pool, each of whose windows must hold some of the input.
    pub fn of_pool(node: &Node, input: &[usize]) -> Outcome<Self> {
        let kernel = sizes(node.ints("kernel_shape").unwrap_or_default())?;
        let window = Self::new(node, input, &kernel, input.get(1).copied().unwrap_or(1))?;
        bounded(&[
            window.shape.values(),
            window.rows.kernel,
            window.columns.kernel,
        ])?;
        for sweep in [window.rows, window.columns] {
            if (0..sweep.output).any(|output| sweep.sources(output).next().is_none()) {
                return Err("a window holds only padding".into());
            }
        }
        Ok(window)
    }

    /// `channels` are those of the result.
    pub fn new(node: &Node, input: &[usize], kernel: &[usize], channels: usize) -> Outcome<Self> {
        let axes = kernel.len();
        if !matches!(axes, 1 | 2) || input.len() != axes + 2 || input[0] != 1 {
            return Err(format!(
                "a kernel of {kernel:?} on the shape {input:?} is not supported; it must slide over \
                 one or two axes of one image"
            ));
        }
        let list = |name: &str, length: usize, least: usize| {
            let list = node.ints(name).map_or(Ok(vec![least; length]), sizes)?;
            if list.len() != length || list.iter().any(|&x| x < least || bounded(&[x]).is_err()) {
                return Err(format!(
                    "{name} {list:?} must be {length} sizes of at least {least}"
                ));
            }
            Ok(list)
        };
        let (strides, dilations) = (list("strides", axes, 1)?, list("dilations", axes, 1)?);
        let pads = list("pads", 2 * axes, 0)?;
        if bounded(kernel)? == 0 {
            return Err(format!("the kernel {kernel:?} is empty"));
        }
        let sweep = |axis: usize| {
            let (input, kernel) = (input[2 + axis], kernel[axis]);
            let (stride, dilation) = (strides[axis], dilations[axis]);
            let span = (kernel - 1) * dilation + 1;
            let same = ((input - 1) / stride * stride + span).saturating_sub(input);
            let (before, after) = match &*node.text("auto_pad", "NOTSET") {
                "NOTSET" | "" => (pads[axis], pads[axes + axis]),
                "VALID" => (0, 0),
                "SAME_UPPER" => (same / 2, same.div_ceil(2)),
                "SAME_LOWER" => (same.div_ceil(2), same / 2),
                other => return Err(format!("auto_pad {other:?} is not supported")),
            };
            let ceil = node.int("ceil_mode", 0) != 0;
            let reach = before + input + after + if ceil { stride - 1 } else { 0 };
            let mut output = 1 + reach.checked_sub(span).ok_or_else(|| {
                format!("the window spans {span}, but the input only {input} and its padding")
            })? / stride;
            // Rounding up must not add a window that starts beyond the input.
            if ceil && (output - 1) * stride >= before + input {
                output -= 1;
            }
            Ok(Sweep {
                input,
                output,
                kernel,
                stride,
                dilation,
                before,
                after,
            })
        };
        let columns = sweep(axes - 1)?;
        let (rows, dims) = if axes == 2 {
            let rows = sweep(0)?;
            (rows, vec![1, channels, rows.output, columns.output])
        } else {
            let row = Sweep {
                input: 1,
                output: 1,
                kernel: 1,
                before: 0,
                after: 0,
                ..columns
            };
            (row, vec![1, channels, columns.output])
        };
        let shape = natural_shape(&dims)?;
        Ok(Self {
            rows,
            columns,
            dims,
            shape,
        })
    }

    /// The row and column of a position of the result.
    pub fn coordinates(&self, position: usize) -> (usize, usize) {
        (
            position / self.columns.output,
            position % self.columns.output,
        )
    }

    /// The position that one element of the kernel reads for a position of the result.
    pub fn source(&self, position: usize, element: usize) -> Option<usize> {
        let (y, x) = self.coordinates(position);
        let row = self.rows.source(y, element / self.columns.kernel)?;
        let column = self.columns.source(x, element % self.columns.kernel)?;
        Some(row * self.columns.input + column)
    }

    /// How many elements the kernel has.
    pub fn elements(&self) -> usize {
        self.rows.kernel * self.columns.kernel
    }
}
