//! Published models give their published results in the clear.

use chimera_cnn::images::{Images, Normalisation};
use chimera_cnn::network::Shape;
use chimera_cnn::onnx;
use rayon::prelude::*;

use crate::support::{Split, data, images_for, model};

/// How many of the first images a model labels rightly.
fn right_labels(name: &str, split: Split, count: usize) -> usize {
    let network = onnx::load(&model(name)).unwrap();
    let (images, labels) = images_for(name, split, count);
    let is_right = |&i: &usize| {
        let logits = network.evaluate(images.get(i));
        logits.iter().all(|&logit| logit <= logits[labels[i]])
    };
    (0..count).into_par_iter().filter(is_right).count()
}

#[test]
#[ignore = "needs CHIMERA_DATA"]
fn every_model_has_its_published_accuracy() {
    for (name, count, right) in [
        ("cifar10_resnet20", 1000, 915),
        ("cifar10_resnet32", 1000, 928),
        ("cifar10_resnet56", 1000, 926),
        ("cifar10_vgg11", 1000, 902),
        ("mnist-8", 10_000, 9890),
    ] {
        assert_eq!(right_labels(name, Split::Test, count), right, "{name}");
        assert!(right_labels(name, Split::Train, 50) >= 48, "{name}");
    }
}

#[test]
#[ignore = "needs CHIMERA_DATA"]
fn both_exports_of_resnet20_give_the_published_logits() {
    let published = [
        -5.3097, -0.4958, 0.8773, 23.7305, -4.1050, 4.4637, -0.2344, -5.4179, -3.7118, -9.8822,
    ];
    for name in ["cifar10_resnet20", "cifar10_resnet20_dynamo"] {
        let network = onnx::load(&model(name)).unwrap();
        assert_eq!(
            network.layers.len(),
            21,
            "the image, 19 ReLUs and the logits"
        );
        let logits = network.evaluate(images_for(name, Split::Test, 1).0.get(0));
        assert_eq!(logits.len(), published.len());
        for (logit, published) in logits.iter().zip(published) {
            assert!((logit - published).abs() < 1e-4, "{name}: {logits:?}");
        }
    }
}

#[test]
#[ignore = "needs CHIMERA_DATA"]
fn a_photograph_is_decoded() {
    let path = data("images/imagenet/n01443537_goldfish.JPEG");
    let shape = Shape {
        channels: 3,
        height: 263,
        width: 376,
    };
    let plain = Normalisation {
        mean: vec![0.0],
        std: vec![1.0],
    };
    let image = Images::read(&[path], shape, Some(&plain)).unwrap();
    // Each channel's mean, by Pillow.
    for (channel, expected) in [0.2733, 0.2982, 0.2021].into_iter().enumerate() {
        let sum: f64 = image.values[channel..]
            .iter()
            .step_by(3)
            .map(|&x| f64::from(x))
            .sum();
        assert!((sum / shape.positions() as f64 - expected).abs() < 1.0 / 255.0);
    }
}
