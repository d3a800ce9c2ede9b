//! Simulated accuracy on all 10,000 test images, after calibrating on 500 training images.
//!
//! `CHIMERA_DATA=… cargo bench -p chimera-cnn --bench accuracy -- cifar10_resnet20 mnist-8`

#[allow(dead_code)]
#[path = "../tests/real_data/support.rs"]
mod support;

use std::collections::BTreeMap;
use std::env;

use chimera_cnn::fitted::{Fitted, Pins};
use chimera_cnn::{Result, onnx};

use self::support::{Split, images_for, model};

const CALIBRATION: usize = 500;
const TEST: usize = 10_000;
/// How many of the test images are also run at four times their size.
const FOURFOLD: usize = 1_000;
const MODELS: [&str; 5] = [
    "cifar10_resnet20",
    "mnist-8",
    "cifar10_vgg11",
    "cifar10_resnet32",
    "cifar10_resnet56",
];

fn main() -> Result<()> {
    let mut names: Vec<String> = env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if names.is_empty() {
        names.extend(MODELS.map(String::from));
    }
    names.iter().try_for_each(|name| measure(name))
}

fn measure(name: &str) -> Result<()> {
    let network = onnx::load(&model(name))?;
    let (calibration, _) = images_for(name, Split::Train, CALIBRATION);
    let fitted = Fitted::new(&network, &calibration, &Pins::default())?;
    let mut methods = BTreeMap::new();
    for method in fitted.fits.iter().filter_map(|fit| fit.method.as_ref()) {
        *methods.entry(method.to_string()).or_insert(0) += 1;
    }
    println!(
        "{name}: {methods:?}, noise 2^{}",
        fitted.fits[1].noise[1].log2()
    );

    let (mut images, labels) = images_for(name, Split::Test, TEST);
    println!("  {}", fitted.report(&network, &images, Some(&labels))?);

    images.values.truncate(FOURFOLD * images.shape.values());
    images.values.iter_mut().for_each(|x| *x *= 4.0);
    let report = fitted.report(&network, &images, None)?;
    println!(
        "  fourfold, {report}; {:.2}% change their label with no flag",
        100.0 * report.missed
    );
    Ok(())
}
