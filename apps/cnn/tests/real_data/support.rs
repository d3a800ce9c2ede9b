//! The public images and models, in the folder that `CHIMERA_DATA` names.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use chimera_cnn::images::{Images, Normalisation};
use chimera_cnn::network::Shape;
use flate2::read::GzDecoder;

/// Which images. Only training images may be used to calibrate.
#[derive(Clone, Copy)]
pub enum Split {
    Train,
    Test,
}

/// A path in the data folder.
pub fn data(path: &str) -> PathBuf {
    let root = env::var_os("CHIMERA_DATA").expect("CHIMERA_DATA must name the data folder");
    Path::new(&root).join(path)
}

/// The file of a model, such as `cifar10_resnet20`.
pub fn model(name: &str) -> PathBuf {
    data(&format!("models/{name}.onnx"))
}

/// The first `count` images that suit a model, normalised as in its training, and their labels.
pub fn images_for(model: &str, split: Split, count: usize) -> (Images, Vec<usize>) {
    let (mean, std) = match model {
        "mnist-8" => return mnist(split, count),
        "cifar10_vgg11" => ([0.4914, 0.4822, 0.4465], [0.2023, 0.1994, 0.2010]),
        _ => ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    };
    let (mean, std) = (mean.to_vec(), std.to_vec());
    cifar10(split, count, &Normalisation { mean, std })
}

/// The first `count` images of CIFAR-10, up to 10,000, and their labels.
pub fn cifar10(split: Split, count: usize, normalisation: &Normalisation) -> (Images, Vec<usize>) {
    let shape = square(3, 32);
    let file = match split {
        Split::Train => "images/cifar10/data_batch_1.bin.gz",
        Split::Test => "images/cifar10/test_batch.bin",
    };
    let record = 1 + shape.values();
    let (mut planar, mut labels) = (Vec::new(), Vec::new());
    for record in head(file, count * record).chunks_exact(record) {
        labels.push(record[0].into());
        let normalise = |(i, &p)| normalisation.apply(i / shape.positions(), f32::from(p) / 255.0);
        planar.extend(record[1..].iter().enumerate().map(normalise));
    }
    (Images::from_nchw(shape, &planar), labels)
}

/// The first `count` digits of MNIST, as pixel / 255, and their labels.
pub fn mnist(split: Split, count: usize) -> (Images, Vec<usize>) {
    let shape = square(1, 28);
    let set = match split {
        Split::Train => "images/mnist/train",
        Split::Test => "images/mnist/t10k",
    };
    let pixels = head(
        &format!("{set}-images-idx3-ubyte.gz"),
        16 + count * shape.values(),
    );
    let labels = head(&format!("{set}-labels-idx1-ubyte.gz"), 8 + count);
    let values = pixels[16..].iter().map(|&p| f32::from(p) / 255.0).collect();
    let labels = labels[8..].iter().map(|&label| label.into()).collect();
    (Images { shape, values }, labels)
}

fn square(channels: usize, side: usize) -> Shape {
    Shape {
        channels,
        height: side,
        width: side,
    }
}

/// The first bytes of a file, which may be gzipped.
fn head(name: &str, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    File::open(data(name))
        .and_then(|mut file| match name.ends_with(".gz") {
            true => GzDecoder::new(file).read_exact(&mut bytes),
            false => file.read_exact(&mut bytes),
        })
        .unwrap_or_else(|error| panic!("{name}: {error}"));
    bytes
}
