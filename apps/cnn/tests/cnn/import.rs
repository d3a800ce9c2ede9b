//! Imported operators against plain loops over NCHW arrays, and models that must be refused.

use std::f32::consts::SQRT_2;
use std::fs;

use chimera_cnn::images::Images;
use chimera_cnn::network::{Activation, Network, Operation};
use ndarray::{ArrayD, Axis, concatenate, s};

use crate::support::Attribute::{Float, Int, Ints, Text};
use crate::support::Model;

type Tensor = ArrayD<f32>;

const DIMS: [usize; 4] = [1, 4, 7, 6];

/// Scattered over ±1.
fn values(dims: &[usize], seed: usize) -> Tensor {
    let value = |i: usize| ((i * i * 31 + i * 977 + seed * 7919) % 2003) as f32 / 1001.0 - 1.0;
    Tensor::from_shape_vec(dims, (0..dims.iter().product()).map(value).collect()).unwrap()
}

fn image() -> Tensor {
    values(&DIMS, 0)
}

fn model() -> Model {
    Model::new(&DIMS)
}

#[track_caller]
fn check<'a>(model: Model, expected: impl IntoIterator<Item = &'a f32>) -> Network {
    let network = model.load().unwrap();
    let input = Images::from_nchw(network.layers[0].shape, image().as_slice().unwrap());
    let found = network.evaluate(input.get(0));
    let expected: Vec<f32> = expected.into_iter().copied().collect();
    assert_eq!(found.len(), expected.len());
    for (i, (found, expected)) in found.iter().zip(expected).enumerate() {
        let close = (found - expected).abs() < 1e-5 * (1.0 + expected.abs());
        assert!(close, "value {i} is {found}, not {expected}");
    }
    network
}

fn activations(network: &Network) -> Vec<Activation> {
    let activation = |operation: &Operation| match operation {
        Operation::Activation(activation, _) => Some(*activation),
        _ => None,
    };
    network
        .layers
        .iter()
        .filter_map(|layer| activation(&layer.operation))
        .collect()
}

/// A window's kernel, stride, dilation, leading padding and outputs, on one axis.
type Sweep = [usize; 5];

/// `reduce` is given a channel of the result, and the kernel's and the input's rows and columns.
fn slide(
    x: &Tensor,
    channels: usize,
    sweeps: [Sweep; 2],
    reduce: impl Fn(usize, Vec<[usize; 4]>) -> f32,
) -> Tensor {
    let reads = |axis: usize, output: usize| {
        let [kernel, stride, dilation, pad, _] = sweeps[axis];
        (0..kernel)
            .filter_map(move |k| Some((k, (output * stride + k * dilation).checked_sub(pad)?)))
            .filter(move |&(_, i)| i < x.shape()[2 + axis])
    };
    Tensor::from_shape_fn(vec![1, channels, sweeps[0][4], sweeps[1][4]], |i| {
        let row = |(ky, y)| reads(1, i[3]).map(move |(kx, x)| [ky, kx, y, x]);
        reduce(i[1], reads(0, i[2]).flat_map(row).collect())
    })
}

fn conv(x: &Tensor, w: &Tensor, sweeps: [Sweep; 2]) -> Tensor {
    let (outputs, inputs) = (w.shape()[0], w.shape()[1]);
    slide(x, outputs, sweeps, |o, window| {
        let first = o * (x.shape()[1] / inputs) / outputs * inputs;
        let term = |[ky, kx, r, c]: [usize; 4]| {
            (0..inputs).map(move |i| w[[o, i, ky, kx]] * x[[0, first + i, r, c]])
        };
        window.into_iter().flat_map(term).sum()
    })
}

fn pool(x: &Tensor, sweeps: [Sweep; 2], reduce: fn(Vec<f32>) -> f32) -> Tensor {
    slide(x, x.shape()[1], sweeps, |c, window| {
        reduce(window.iter().map(|w| x[[0, c, w[2], w[3]]]).collect())
    })
}

fn mean(values: Vec<f32>) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

fn max(values: Vec<f32>) -> f32 {
    values.into_iter().fold(f32::MIN, f32::max)
}

/// The flattened `x` times a matrix with a row for each result.
fn dense(x: &Tensor, w: &Tensor) -> Tensor {
    w.map_axis(Axis(1), |row| row.iter().zip(x).map(|(w, x)| w * x).sum())
}

#[test]
fn convolutions() {
    let (w, b) = (values(&[6, 2, 3, 2], 1), values(&[6], 2));
    let attributes = [
        ("group", Int(2)),
        ("strides", Ints(&[2, 1])),
        ("dilations", Ints(&[1, 2])),
        ("pads", Ints(&[1, 0, 2, 1])),
    ];
    let grouped = model()
        .weights("w", &w)
        .weights("b", &b)
        .node("y Conv x w b", &attributes);
    let sums = conv(&image(), &w, [[3, 2, 1, 1, 4], [2, 1, 2, 0, 5]]);
    check(grouped, &(sums + values(&[6, 1, 1], 2)));

    let w = values(&[4, 1, 2, 3], 3);
    for (mode, pad, outputs) in [
        ("SAME_UPPER", 0, [4, 3]),
        ("SAME_LOWER", 1, [4, 3]),
        ("VALID", 0, [3, 2]),
    ] {
        let attributes = [
            ("group", Int(4)),
            ("strides", Ints(&[2, 2])),
            ("auto_pad", Text(mode)),
        ];
        let depthwise = model().weights("w", &w).node("y Conv x w", &attributes);
        check(
            depthwise,
            &conv(
                &image(),
                &w,
                [[2, 2, 1, pad, outputs[0]], [3, 2, 1, pad, outputs[1]]],
            ),
        );
    }
}

#[test]
fn pools() {
    let window = [
        ("kernel_shape", Ints(&[3, 3])),
        ("strides", Ints(&[2, 2])),
        ("pads", Ints(&[1; 4])),
    ];
    let with = |line, name| model().node(line, &[&window[..], &[(name, Int(1))]].concat());
    let sweeps = |columns| [[3, 2, 1, 1, 4], [3, 2, 1, 1, columns]];
    let x = image();
    check(
        model().node("y AveragePool x", &window),
        &pool(&x, sweeps(3), mean),
    );
    check(
        with("y AveragePool x", "ceil_mode"),
        &pool(&x, sweeps(4), mean),
    );
    let ninth = |values: Vec<f32>| values.iter().sum::<f32>() / 9.0;
    check(
        with("y AveragePool x", "count_include_pad"),
        &pool(&x, sweeps(3), ninth),
    );
    let network = check(with("y MaxPool x", "ceil_mode"), &pool(&x, sweeps(4), max));
    assert_eq!(activations(&network), [Activation::Relu; 4]);

    let dilated = [
        ("kernel_shape", Ints(&[2, 4])),
        ("dilations", Ints(&[3, 1])),
    ];
    let network = check(
        model().node("y MaxPool x", &dilated),
        &pool(&x, [[2, 1, 3, 0, 4], [4, 1, 1, 0, 3]], max),
    );
    assert_eq!(activations(&network).len(), 3);

    let whole = [[7, 1, 1, 0, 1], [6, 1, 1, 0, 1]];
    check(model().nodes("y GlobalMaxPool x"), &pool(&x, whole, max));
    check(
        model().nodes("y GlobalAveragePool x"),
        &pool(&x, whole, mean),
    );
    let means = x.mean_axis(Axis(3)).unwrap().mean_axis(Axis(1)).unwrap();
    check(
        model().ints("a", &[-1, 1]).nodes("y ReduceMean x a"),
        &means,
    );
}

#[test]
fn linear_operators_compose_into_one_layer() {
    let (w, m) = (values(&[3, 4, 3, 3], 1), values(&[5, 3 * 5 * 4], 2));
    let window = [("kernel_shape", Ints(&[2, 2]))];
    let chain = model()
        .weights("w", &w)
        .weights("m", &m)
        .scalar("c", 3.0)
        .node("a Conv x w", &[("pads", Ints(&[1; 4]))])
        .node("b AveragePool a", &window)
        .node("d AveragePool b", &window)
        .nodes("f Flatten d")
        .node(
            "y Gemm f m c",
            &[
                ("transB", Int(1)),
                ("alpha", Float(0.5)),
                ("beta", Float(2.0)),
            ],
        );
    let x = conv(&image(), &w, [[3, 1, 1, 1, 7], [3, 1, 1, 1, 6]]);
    let x = pool(&x, [[2, 1, 1, 0, 6], [2, 1, 1, 0, 5]], mean);
    let x = pool(&x, [[2, 1, 1, 0, 5], [2, 1, 1, 0, 4]], mean);
    assert_eq!(check(chain, &(dense(&x, &m) * 0.5 + 6.0)).layers.len(), 2);
}

#[test]
fn a_pooled_classifier_is_one_tap_and_leaves_the_softmax() {
    let m = values(&[5, 4], 1);
    let head = model()
        .weights("m", &m.t().to_owned())
        .nodes("p GlobalAveragePool x; f Flatten p; l MatMul f m; s Softmax l; y Identity s");
    let network = head.load().unwrap();
    let Operation::Output(affine) = &network.layers[1].operation else {
        panic!("no output")
    };
    assert!(network.softmax);
    assert_eq!(affine.terms[0].taps.len(), 1);
    assert_eq!(affine.terms[0].taps[0].pairs.len(), 7 * 6);
    check(
        head,
        &dense(
            &pool(&image(), [[7, 1, 1, 0, 1], [6, 1, 1, 0, 1]], mean),
            &m,
        ),
    );
}

#[test]
fn arithmetic_broadcasts() {
    let (a, b, c) = (
        values(&[4, 1, 1], 1),
        values(&[7, 6], 2),
        values(&[6], 3) + 2.0,
    );
    let mixed = model()
        .weights("a", &a)
        .weights("b", &b)
        .weights("c", &c)
        .nodes("s Sub a x; m Mul b s; d Div m c; r Relu d; y Add r x");
    check(
        mixed,
        &(((&a - &image()) * b / c).mapv(|x| x.max(0.0)) + image()),
    );

    let norm = model()
        .weights("g", &values(&[4], 1))
        .weights("v", &(values(&[4], 2) + 2.0))
        .node("y BatchNormalization x g v g v", &[("epsilon", Float(0.1))]);
    let v = values(&[4, 1, 1], 2) + 2.0;
    check(norm, &((image() - &a) / (&v + 0.1).sqrt() * &a + v));

    let gate =
        pool(&image(), [[7, 1, 1, 0, 1], [6, 1, 1, 0, 1]], mean).mapv(|x| 1.0 / (1.0 + (-x).exp()));
    check(
        model().nodes("p GlobalAveragePool x; g Sigmoid p; y Mul g x"),
        &(image() * gate),
    );
}

#[test]
fn each_spelling_of_an_activation_is_one_layer() {
    use Activation::{Gelu, Power, Relu, Silu};
    type Function = fn(f32) -> f32;
    let gelu: Function = |x| 0.5 * x * (1.0 + libm::erff(x / SQRT_2));
    let cases: [(&str, Activation, Function); 10] = [
        ("y Gelu x", Gelu, gelu),
        (
            "u Div x root; e Erf u; g Add e one; m Mul x g; y Mul m half",
            Gelu,
            gelu,
        ),
        (
            "u Div x root; e Erf u; g Add one e; h Mul half g; y Mul h x",
            Gelu,
            gelu,
        ),
        ("g Sigmoid x; y Mul x g", Silu, |x| x / (1.0 + (-x).exp())),
        ("u Mul x three; g Sigmoid u; y Mul g x", Silu, |x| {
            x / (1.0 + (-3.0 * x).exp())
        }),
        ("y Mul x x", Power(2), |x| x * x),
        ("y Pow x three", Power(3), |x| x * x * x),
        ("low Neg half; y Clip x low half", Relu, |x| {
            x.clamp(-0.5, 0.5)
        }),
        ("y Clip x half", Relu, |x| x.max(0.5)),
        ("y Clip x _ half", Relu, |x| x.min(0.5)),
    ];
    for (nodes, activation, function) in cases {
        let constants = model()
            .scalar("root", SQRT_2)
            .scalar("half", 0.5)
            .scalar("one", 1.0)
            .scalar("three", 3.0);
        let network = check(constants.nodes(nodes), &image().mapv(function));
        assert_eq!(
            (activations(&network), network.layers.len()),
            (vec![activation], 3),
            "{nodes}"
        );
    }
}

#[test]
fn rearrangements() {
    let x = image();
    let sliced = model()
        .ints("s", &[1, -2])
        .ints("e", &[i64::MAX, i64::MIN])
        .ints("a", &[1, -1])
        .ints("t", &[2, -3]);
    check(
        sliced.nodes("y Slice x s e a t"),
        x.slice(s![.., 1..;2, .., ..5;-3]),
    );

    let mut padded = Tensor::from_elem(vec![1, 7, 6, 7], 0.25);
    padded
        .slice_mut(s![.., 1..5, .., ..6])
        .assign(&x.slice(s![.., .., 1.., ..]));
    let pads = [0, 1, -1, 0, 0, 2, 0, 1];
    check(
        model()
            .ints("p", &pads)
            .scalar("v", 0.25)
            .nodes("y Pad x p v"),
        &padded,
    );
    let mut old = model().node("y Pad x", &[("pads", Ints(&pads)), ("value", Float(0.25))]);
    old.opset = 8;
    check(old, &padded);
    for (mode, [a, b, c]) in [
        ("reflect", [2, 1, 4]),
        ("edge", [0, 0, 5]),
        ("wrap", [4, 5, 0]),
    ] {
        let pad = model()
            .ints("p", &[0, 0, 0, 2, 0, 0, 0, 1])
            .node("y Pad x p", &[("mode", Text(mode))]);
        check(pad, &x.select(Axis(3), &[a, b, 0, 1, 2, 3, 4, 5, c]));
    }
    for axis in 1..4 {
        let joined = model()
            .weights("c", &values(&DIMS, 1))
            .nodes("r Relu x")
            .node("y Concat r c x", &[("axis", Int(axis as i64))]);
        let parts = [x.mapv(|x| x.max(0.0)), values(&DIMS, 1), image()];
        check(
            joined,
            &concatenate(Axis(axis), &parts.each_ref().map(|p| p.view())).unwrap(),
        );
    }

    // A channel shuffle, whose target is folded from the input's shape.
    let shuffle = model()
        .ints("groups", &[0, 2, 2, -1])
        .ints("i", &[0, 1, 2, 3])
        .nodes("g Reshape x groups")
        .node("t Transpose g", &[("perm", Ints(&[0, 2, 1, 3]))])
        .nodes("s Shape x; d Gather s i; b Reshape t d; y Add b x");
    check(shuffle, &(x.select(Axis(1), &[0, 2, 1, 3]) + &x));

    // A dense layer on the channels, in NHWC.
    let w = values(&[3, 4], 1);
    let pointwise = model()
        .weights("w", &w.t().to_owned())
        .node("t Transpose x", &[("perm", Ints(&[0, 2, 3, 1]))])
        .nodes("m MatMul t w")
        .node("y Transpose m", &[("perm", Ints(&[0, 3, 1, 2]))]);
    check(
        pointwise,
        &conv(
            &x,
            &values(&[3, 4, 1, 1], 1),
            [[1, 1, 1, 0, 7], [1, 1, 1, 0, 6]],
        ),
    );
}

#[test]
fn what_cannot_run_is_refused_by_name() {
    let huge = 1 << 40;
    for (model, message) in [
        (
            model().nodes("memory LSTM x; y Relu memory"),
            "node \"memory\": LSTM: this operator is not",
        ),
        (
            model().node("y Relu x", &[("leak", Int(1))]),
            "Relu: the attribute \"leak\"",
        ),
        (
            model().node("y Gelu x", &[("approximate", Text("tanh"))]),
            "\"tanh\" is not supported",
        ),
        (
            model().nodes("s Softmax x; y Relu s"),
            "node \"s\": Softmax: it can only end",
        ),
        (model().nodes("y Softmax x"), "must cover all"),
        (model().nodes("y Div x x"), "must not depend on the image"),
        (model().nodes("y Add x z"), "no earlier node gives \"z\""),
        (model().nodes("y Sub x x"), "does not depend on its input"),
        (
            model().scalar("e", 0.5).nodes("y Pow x e"),
            "not a whole number",
        ),
        (model().scalar("w", f32::NAN).nodes("y Mul x w"), "NaN"),
        (
            model()
                .weights("w", &values(&[2, 3, 1, 1], 0))
                .nodes("y Conv x w"),
            "do not suit",
        ),
        (
            model()
                .ints("p", &[0, 0, 0, 0, 0, 0, huge, huge])
                .nodes("y Pad x p"),
            "too large",
        ),
        (
            model()
                .ints("s", &[huge, huge])
                .nodes("c ConstantOfShape s; y Add x c"),
            "too large",
        ),
        (
            Model::new(&[1, 3, 1 << 20, 1 << 20]).nodes("y Relu x"),
            "too large",
        ),
        (
            Model::new(&[1, 3, 0, 0]).nodes("y Relu x"),
            "the rest fixed",
        ),
    ] {
        let error = model.load().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn external_weights_must_be_beside_the_model() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("model");
    fs::create_dir(&folder).unwrap();
    let outside = root.path().join("w.data");
    for file in [&outside, &folder.join("w.data")] {
        fs::write(file, 3f32.to_le_bytes()).unwrap();
    }
    let load = |location: &str, count| {
        Model::new(&[1, 1])
            .external("w", &[count], location)
            .nodes("y Mul x w")
            .load_in(&folder)
    };
    assert_eq!(load("w.data", 1).unwrap().evaluate(&[2.0]), [6.0]);
    for (location, count, message) in [
        ("../w.data", 1, "in the model's folder"),
        (outside.to_str().unwrap(), 1, "in the model's folder"),
        ("gone.data", 1, "cannot be read"),
        ("w.data", 2, "cut short"),
    ] {
        let error = load(location, count).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_damaged_file_never_panics() {
    let bytes = model()
        .weights("w", &values(&[2, 2, 1, 2], 1))
        .ints("s", &[0, -1])
        .ints("p", &[0, 0, 1, 0, 0, 0, 0, 1])
        .node(
            "c Conv x w",
            &[("group", Int(2)), ("strides", Ints(&[2, 1]))],
        )
        .node(
            "m MaxPool c",
            &[("kernel_shape", Ints(&[2, 2])), ("pads", Ints(&[1; 4]))],
        )
        .nodes("d Pad m p; y Reshape d s")
        .bytes();
    let file = tempfile::NamedTempFile::new().unwrap();
    let load = |bytes: &[u8]| {
        fs::write(file.path(), bytes).unwrap();
        chimera_cnn::onnx::load(file.path())
    };
    load(&bytes).unwrap();
    for i in 0..bytes.len() {
        assert!(load(&bytes[..i]).is_err());
        for byte in [0, 1, 9, 255] {
            let mut damaged = bytes.clone();
            damaged[i] = byte;
            if let Ok(network) = load(&damaged) {
                let logits = network.evaluate(&vec![0.0; network.layers[0].shape.values()]);
                assert_eq!(logits.len(), network.layers.last().unwrap().shape.values());
            }
        }
    }
}
