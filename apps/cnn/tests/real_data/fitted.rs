//! Trained models keep their labels once they are fitted, and the check tells when they cannot.

use chimera_cnn::fitted::{Fitted, Pins};
use chimera_cnn::network::Operation;
use chimera_cnn::onnx;

use crate::support::{Split, images_for, model};

const TEST_IMAGES: usize = 200;
const DRIVEN_IMAGES: usize = 20;

/// `driven` names layers whose weights are scaled, one at a time, to take them out of range.
fn keeps_its_labels_or_flags(name: &str, driven: &[usize]) {
    let network = onnx::load(&model(name)).unwrap();
    let (calibration, _) = images_for(name, Split::Train, 500);
    let fitted = Fitted::new(&network, &calibration, &Pins::default()).unwrap();

    let (mut images, _) = images_for(name, Split::Test, TEST_IMAGES);
    let report = fitted.report(&network, &images, None).unwrap();
    assert!(
        report.agreement >= 0.99 && report.flagged <= 0.01,
        "{report}"
    );

    images.values.iter_mut().for_each(|x| *x *= 4.0);
    let report = fitted.report(&network, &images, None).unwrap();
    assert!(report.agreement < 0.9 && report.missed == 0.0, "{report}");

    let (images, _) = images_for(name, Split::Test, DRIVEN_IMAGES);
    for &id in driven {
        let mut fitted = fitted.clone();
        let Operation::Activation(_, affine) = &mut fitted.network.layers[id].operation else {
            panic!("layer {id} is no activation");
        };
        let taps = affine.terms.iter_mut().flat_map(|term| &mut term.taps);
        taps.flat_map(|tap| &mut tap.weights)
            .for_each(|weight| *weight *= 8.0);
        let all = fitted.simulate_all(&images, Some(0));
        assert!(all.iter().all(|one| one.flagged()), "layer {id}");
    }
}

#[test]
#[ignore = "needs CHIMERA_DATA"]
fn resnet20() {
    keeps_its_labels_or_flags("cifar10_resnet20", &[1, 10, 19]);
}

#[test]
#[ignore = "needs CHIMERA_DATA"]
fn mnist8() {
    keeps_its_labels_or_flags("mnist-8", &[1]);
}
