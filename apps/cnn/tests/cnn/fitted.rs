//! Calibration, fits, simulation and the range check, on small random networks.

use chimera_cnn::fitted::{Fitted, Method, Pins};
use chimera_cnn::images::Images;
use chimera_cnn::network::Activation::{Erf, Gelu, Power, Relu, Sigmoid, Silu};
use chimera_cnn::network::{Activation, Affine, Layer, Network, Operation, Shape, Tap, Term};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

const WIDTH: usize = 24;
const FLAT: Shape = Shape {
    channels: WIDTH,
    height: 1,
    width: 1,
};

fn uniform(count: usize, size: f32, seed: u64) -> Vec<f32> {
    let mut random = SmallRng::seed_from_u64(seed);
    (0..count)
        .map(|_| random.random_range(-size..size))
        .collect()
}

fn images(count: usize, seed: u64) -> Images {
    Images {
        shape: FLAT,
        values: uniform(count * WIDTH, 2.0, seed),
    }
}

fn dense(source: usize, seed: u64) -> Affine {
    let weights = uniform(WIDTH * WIDTH, 0.4, seed);
    let taps = vec![Tap {
        pairs: vec![(0, 0)],
        weights,
    }];
    Affine {
        terms: vec![Term { source, taps }],
        bias: uniform(WIDTH, 0.1, seed + 100),
    }
}

fn network(hidden: Vec<Operation>) -> Network {
    let output = Operation::Output(dense(hidden.len(), 99));
    let operations = [Operation::Input].into_iter().chain(hidden).chain([output]);
    let layer = |(id, operation)| Layer {
        name: format!("n{id}"),
        shape: FLAT,
        operation,
    };
    Network {
        layers: operations.enumerate().map(layer).collect(),
        softmax: false,
    }
}

fn chain(activations: &[Activation]) -> Network {
    let layer = |(id, &activation)| Operation::Activation(activation, dense(id, id as u64));
    network(activations.iter().enumerate().map(layer).collect())
}

fn affine(network: &mut Network, id: usize) -> &mut Affine {
    match &mut network.layers[id].operation {
        Operation::Activation(_, affine) => affine,
        _ => panic!("layer {id} is no activation"),
    }
}

fn fit(network: &Network, pins: &[&str]) -> chimera_cnn::Result<Fitted> {
    let pins: Vec<String> = pins.iter().map(|&pin| pin.into()).collect();
    Fitted::new(network, &images(500, 1), &Pins::parse(&pins)?)
}

fn methods(fitted: &Fitted) -> Vec<String> {
    let methods = fitted.fits.iter().filter_map(|fit| fit.method.as_ref());
    methods.map(Method::to_string).collect()
}

/// The worst error of a logit on new images, as a share of the largest logit.
fn worst_error(network: &Network, fitted: &Fitted, seed: Option<u64>) -> f32 {
    let images = images(50, 2);
    let exact: Vec<f32> = images
        .iter()
        .flat_map(|image| network.evaluate(image))
        .collect();
    let found = fitted
        .simulate_all(&images, seed)
        .into_iter()
        .flat_map(|one| one.logits);
    let errors = found.zip(&exact).map(|(x, y)| (x - y).abs());
    errors.max_by(f32::total_cmp).unwrap() / exact.iter().fold(0.0, |most, y| y.abs().max(most))
}

fn flagged(fitted: &Fitted, images: &Images) -> usize {
    fitted
        .simulate_all(images, Some(0))
        .iter()
        .filter(|one| one.flagged())
        .count()
}

#[test]
fn powers_and_products_are_exact() {
    let network = network(vec![
        Operation::Activation(Power(2), dense(0, 0)),
        Operation::Product(dense(1, 1), dense(0, 2)),
        Operation::Activation(Power(3), dense(2, 3)),
    ]);
    let fitted = fit(&network, &["fourier"]).unwrap();
    assert_eq!(methods(&fitted), ["polynomial 2", "polynomial 3"]);
    assert!(worst_error(&network, &fitted, None) < 1e-4);
}

#[test]
fn a_shallow_network_takes_polynomials_and_a_deep_one_series() {
    for (activations, method) in [
        (&[Sigmoid, Silu][..], "polynomial"),
        (&[Relu, Gelu, Silu, Relu, Erf, Relu], "fourier"),
    ] {
        let network = chain(activations);
        let fitted = fit(&network, &[]).unwrap();
        let methods = methods(&fitted);
        assert!(methods.iter().all(|m| m.starts_with(method)), "{methods:?}");
        assert!(worst_error(&network, &fitted, Some(0)) < 0.03);
    }
}

#[test]
fn channels_may_be_dead_or_of_any_scale() {
    let mut network = chain(&[Relu, Relu]);
    let scale = |channel: usize| [0.0, 1e-2, 1.0, 1e2][channel % 4];
    let first = affine(&mut network, 1);
    for (i, weight) in first.terms[0].taps[0].weights.iter_mut().enumerate() {
        *weight *= scale(i / WIDTH);
    }
    first.bias.fill(0.0);
    for (i, weight) in affine(&mut network, 2).terms[0].taps[0]
        .weights
        .iter_mut()
        .enumerate()
    {
        *weight /= if scale(i) > 0.0 { scale(i) } else { 1.0 };
    }
    assert!(worst_error(&network, &fit(&network, &[]).unwrap(), Some(0)) < 0.03);
}

#[test]
fn a_few_images_calibrate_with_more_room() {
    let network = chain(&[Relu, Relu, Relu]);
    let fitted = Fitted::new(&network, &images(4, 1), &Pins::default()).unwrap();
    assert!(worst_error(&network, &fitted, Some(0)) < 0.05);
}

#[test]
fn a_named_pin_overrides_a_general_one() {
    let network = chain(&[Relu, Relu, Gelu, Relu]);
    let fitted = fit(&network, &["n1=fourier:100", "4=composite", "tfhe"]).unwrap();
    let methods = methods(&fitted);
    for (found, wanted) in methods
        .iter()
        .zip(["fourier 100", "tfhe", "tfhe", "composite"])
    {
        assert!(found.starts_with(wanted), "{methods:?}");
    }
    assert!(worst_error(&network, &fitted, Some(0)) < 0.03);
}

#[test]
fn a_series_is_simulated_beyond_its_range_as_it_is() {
    let fitted = fit(&chain(&[Relu]), &["fourier:31"]).unwrap();
    let (Some(Method::Fourier(series)), [_, hidden, output]) =
        (&fitted.fits[1].method, &fitted.network.layers[..])
    else {
        panic!("the pin is ignored");
    };
    let (Operation::Activation(_, first), Operation::Output(last)) =
        (&hidden.operation, &output.operation)
    else {
        panic!("the layers have changed");
    };
    let image = uniform(WIDTH, 40.0, 3);
    let t = first.apply(FLAT, std::slice::from_ref(&image));
    assert!(t.iter().any(|&t| t < -3.0) && t.iter().any(|&t| t > 3.0));
    let stored = t.iter().map(|&t| series.at(t.into()) as f32).collect();
    let wanted = last.apply(FLAT, &[Vec::new(), stored]);
    for (x, y) in fitted.simulate(&image, None).logits.iter().zip(wanted) {
        assert!((x - y).abs() < 1e-3, "{x} and {y}");
    }
}

#[test]
fn noise_follows_the_seed_and_the_stated_deviation() {
    let mut fitted = fit(&chain(&[Relu]), &[]).unwrap();
    let images = images(400, 2);
    assert_eq!(
        fitted.simulate(images.get(3), Some(8)),
        fitted.simulate_all(&images, Some(5))[3]
    );
    fitted.fits.iter_mut().for_each(|fit| fit.noise = [0.0; 2]);
    fitted.fits[2].noise[0] = 0.25;
    let logits = |seed| {
        fitted
            .simulate_all(&images, seed)
            .into_iter()
            .flat_map(|one| one.logits)
    };
    let squares: f32 = logits(Some(0))
        .zip(logits(None))
        .map(|(x, y)| (x - y).powi(2))
        .sum();
    assert!(((squares / images.values.len() as f32).sqrt() - 0.25).abs() < 0.01);
}

#[test]
fn the_check_passes_ordinary_images_and_flags_fourfold_ones() {
    for (activation, pin) in [
        (Relu, "fourier"),
        (Relu, "polynomial"),
        (Power(2), "polynomial"),
    ] {
        let fitted = fit(&chain(&[activation; 2]), &[pin]).unwrap();
        let mut images = images(1000, 2);
        assert!(flagged(&fitted, &images) <= 10, "{activation:?} by {pin}");
        images.values.iter_mut().for_each(|x| *x *= 4.0);
        assert!(flagged(&fitted, &images) >= 995, "{activation:?} by {pin}");
    }
}

/// A series is bounded, so it takes some hundreds of values to outweigh the other layers.
#[test]
fn the_check_flags_one_wide_layer_out_of_range() {
    const POSITIONS: usize = 32;
    let shape = Shape {
        width: POSITIONS,
        ..FLAT
    };
    let mut network = chain(&[Relu; 12]);
    network.layers[..=12]
        .iter_mut()
        .for_each(|layer| layer.shape = shape);
    for id in 1..=12 {
        let affine = affine(&mut network, id);
        affine.bias = affine.bias.repeat(POSITIONS);
        affine.terms[0].taps[0].pairs = (0..POSITIONS as u32).map(|p| (p, p)).collect();
    }
    let wide = |count, seed| Images {
        shape,
        ..images(count * POSITIONS, seed)
    };
    let fitted = Fitted::new(&network, &wide(500, 1), &Pins::default()).unwrap();
    for id in [1, 6, 12] {
        let mut driven = fitted.clone();
        let weights = &mut affine(&mut driven.network, id).terms[0].taps[0].weights;
        weights.iter_mut().for_each(|weight| *weight *= 16.0);
        assert_eq!(flagged(&driven, &wide(100, 2)), 100, "layer {id}");
    }
}

#[test]
fn the_report_measures_layers_and_labels() {
    let network = chain(&[Power(2), Relu]);
    let images = images(100, 2);
    let mut labels: Vec<usize> = images
        .iter()
        .map(|x| chimera_cnn::fitted::label(&network.evaluate(x)))
        .collect();
    labels[..25]
        .iter_mut()
        .for_each(|label| *label = (*label + 1) % WIDTH);
    let fitted = fit(&network, &["polynomial:2"]).unwrap();
    let report = fitted.report(&network, &images, Some(&labels)).unwrap();
    let methods: Vec<_> = report.layers.iter().map(|layer| &layer.method).collect();
    assert_eq!(methods, ["input", "polynomial 2", "polynomial 2", "linear"]);
    assert!(report.layers[1].error < 0.02 && report.layers[2].error > 0.1);
    assert_eq!(report.accuracy.unwrap()[0], 0.75);
    assert!(report.agreement < 1.0);
    let error = fitted
        .report(&network, &images, Some(&labels[1..]))
        .unwrap_err();
    assert_eq!(error.to_string(), "there are 99 labels for 100 images");
}

#[test]
fn bad_pins_and_images_are_refused_with_the_cause() {
    let network = chain(&[Relu, Gelu]);
    for (pin, cause) in [
        ("cubic", "must be polynomial, composite, fourier or tfhe"),
        ("fourier:0", "from 1 to 255"),
        ("polynomial:x", "from 1 to 255"),
        ("tfhe:3", "only polynomial and fourier"),
        ("n3=tfhe", r#"no activation is named "n3""#),
        ("n2=composite", r#"node "n2": only a ReLU"#),
    ] {
        let error = fit(&network, &[pin]).unwrap_err().to_string();
        assert!(error.contains(cause), "{pin}: {error}");
    }
    let filled = |shape: Shape, x| Images {
        shape,
        values: vec![x; shape.values()],
    };
    for (images, cause) in [
        (images(0, 1), "at least one image"),
        (filled(Shape { height: 2, ..FLAT }, 0.0), "the model takes"),
        (
            filled(FLAT, f32::NAN),
            "image 0 has a value that is not finite",
        ),
        (
            filled(FLAT, f32::MAX),
            r#"node "n1": its values are not finite"#,
        ),
    ] {
        let error = Fitted::new(&network, &images, &Pins::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
