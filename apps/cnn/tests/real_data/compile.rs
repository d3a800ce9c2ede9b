//! Plans for published models.

use chimera_cnn::compile::{CompileOptions, compile};
use chimera_cnn::fitted::{Fitted, Pins};
use chimera_cnn::onnx;

use crate::support::{Split, images_for, model};

const GIB: u64 = 1 << 30;

#[test]
#[ignore = "needs CHIMERA_DATA"]
fn plans_fit_their_budget_and_label_a_test_image() {
    for name in ["mnist-8", "cifar10_resnet20"] {
        let network = onnx::load(&model(name)).unwrap();
        let (calibration, _) = images_for(name, Split::Train, 100);
        let fitted = Fitted::new(&network, &calibration, &Pins::default()).unwrap();
        let compiled = compile(&fitted, &CompileOptions::default()).unwrap();
        let estimate = compiled.plan.estimate();
        assert!(estimate.key_bytes <= 2 * GIB, "{name}: {estimate:?}");
        assert!(estimate.memory_bytes <= 8 * GIB, "{name}: {estimate:?}");

        let (images, labels) = images_for(name, Split::Test, 1);
        let inputs = compiled.interface.inputs(images.get(0)).unwrap();
        let outputs = compiled.plan.simulate(&inputs).unwrap();
        let prediction = compiled.interface.read(&outputs).unwrap();
        assert_eq!((prediction.label, prediction.flagged), (labels[0], false));
    }
}
