//! The four roles as separate processes, and the files between them.

use std::fs;

use chimera_cnn::files::Part;
use chimera_cnn::fitted::{Fitted, Pins};
use chimera_cnn::images::Images;
use chimera_cnn::network::Operation;

use super::{Desk, MODEL, assert_says};

/// It needs no bootstrap, so its keys are small.
const PIN: &str = "polynomial:3";
/// Between an encrypted logit and its simulation, where logits span about ±15.
const TOLERANCE: f32 = 0.25;

const ENCRYPT: &str = "encrypt --plan plan/client --key keys/public.key";
const COMPUTE: &str = "compute --plan plan/server --key keys/eval.key";
const DECRYPT: &str = "decrypt --plan plan/client --key keys/secret.key";

impl Desk {
    fn with_keys(flags: &str) -> Self {
        let desk = Self::new();
        desk.succeed(&format!(
            "plan {MODEL} --activation {PIN} {flags} --out plan"
        ));
        desk.succeed("keygen --plan plan/client --out keys");
        desk
    }

    fn fitted(&self) -> Fitted {
        let (network, paths) = (self.network(), [self.path("shapes-train.npy")]);
        let calibration = Images::read(&paths, network.layers[0].shape, None).unwrap();
        Fitted::new(&network, &calibration, &Pins::parse(&[PIN.into()]).unwrap()).unwrap()
    }

    #[track_caller]
    fn assert_simulated(&self, logits: &[f32], drawing: usize) {
        let simulation = self.fitted().simulate(self.drawings().get(drawing), None);
        let mut pairs = logits.iter().zip(&simulation.logits);
        assert!(
            pairs.all(|(a, b)| (a - b).abs() < TOLERANCE),
            "{logits:?}, but {simulation:?}"
        );
    }
}

#[test]
fn one_set_of_keys_serves_several_uploads() {
    let desk = Desk::with_keys("");
    desk.write_drawings("a.npy", &[(1, 1.0), (0, 4.0)]);
    desk.write_drawings("b.npy", &[(3, 1.0)]);
    desk.succeed(&format!("{ENCRYPT} --input a.npy --out a"));
    desk.succeed(&format!("{ENCRYPT} --input b.npy --out b"));
    desk.succeed(&format!("{COMPUTE} --timings time.json --out result a b"));
    let (_, error) = desk.succeed(&format!("{DECRYPT} --out result.npy result"));

    let (dims, logits) = desk.array::<f32>("result.npy");
    assert_eq!(dims, [3, 5]);
    desk.assert_simulated(&logits[..5], 1);
    desk.assert_simulated(&logits[10..], 3);
    assert!(logits[5..10].iter().all(|x| x.is_nan()));
    assert_says(&error, &["from 0: image 1."]);
    let key_bytes = format!("\"key_bytes\": {}", desk.read("keys/eval.key").len());
    assert_says(
        &String::from_utf8(desk.read("time.json")).unwrap(),
        &[&key_bytes],
    );

    // A cut between two images leaves only whole envelopes.
    let (a, b) = (desk.read("a"), desk.read("b"));
    for len in [b.len(), a.len() - 1] {
        desk.write("cut", &a[..len]);
        desk.refuse(&format!("{COMPUTE} --out r cut"), &["cut: ", "truncated"]);
    }
    let result = desk.read("result");
    desk.write("cut", &result[..result.len() - 1]);
    desk.refuse(&format!("{DECRYPT} --out r cut"), &["cut: ", "truncated"]);
    desk.refuse(
        &format!("{DECRYPT} --out r a"),
        &["a: it holds a network's encrypted input"],
    );
    desk.refuse(
        "compute --plan plan/client --key keys/eval.key --out r a",
        &["give plan/server"],
    );
    desk.succeed("keygen --plan plan/client --out other");
    for line in [
        "compute --plan plan/server --key other/eval.key --out r a",
        "decrypt --plan plan/client --key other/secret.key --out r result",
    ] {
        desk.refuse(line, &["foreign key"]);
    }
}

#[test]
fn encryption_refuses_bad_images_and_nothing_replaces_the_secret() {
    let desk = Desk::with_keys("");
    desk.write_array("small.npy", &[1, 1, 8, 8], &[0.0; 64]);
    desk.write("broken.png", b"\x89PNG\r\n\x1a\nno picture");
    desk.write_drawings("huge.npy", &[(0, 1.0), (0, 255.0)]);
    for (input, words) in [
        ("small.npy", &["small.npy: ", "16"][..]),
        ("broken.png --mean 0 --std 1", &["broken.png: "]),
        ("shapes-test.npy absent.npy", &["absent.npy: "]),
        ("huge.npy", &["image 1", "normalise"]),
    ] {
        desk.refuse(&format!("{ENCRYPT} --out upload --input {input}"), words);
    }

    let secret = desk.read("keys/secret.key");
    fs::create_dir(desk.path("moved")).unwrap();
    desk.write("moved/eval.key", &secret);
    let run = format!("run {MODEL} --input shapes-test.npy --simulate");
    for line in [
        "keygen --plan plan/client --out keys".into(),
        "keygen --plan plan/client --out moved".into(),
        format!("{ENCRYPT} --input shapes-test.npy --out keys/secret.key"),
        format!("{run} --out keys/secret.key"),
        format!("{run} --out result.npy --timings keys/secret.key"),
    ] {
        desk.refuse(&line, &["a secret key is never overwritten"]);
    }
    assert!(desk.read("keys/secret.key") == secret && desk.read("moved/eval.key") == secret);
}

#[test]
fn only_the_servers_part_holds_the_weights() {
    let desk = Desk::new();
    let (out, _) = desk.succeed(&format!("plan {MODEL} --activation {PIN} --out plan"));
    assert_says(
        &out,
        &["relu2", "polynomial 3", "of memory", "keep their label"],
    );

    let fitted = desk.fitted();
    let Operation::Activation(_, map) = &fitted.network.layers[2].operation else {
        panic!("the demo's second layer has a ReLU");
    };
    let weights = &map.terms[0].taps[0].weights;
    let found_in = |part: &str| {
        let files = fs::read_dir(desk.path(part)).unwrap();
        let bytes = Vec::from_iter(files.flat_map(|file| fs::read(file.unwrap().path()).unwrap()));
        let has = |word: &[u8]| bytes.windows(word.len()).any(|window| window == word);
        let is_there = |w: &&f32| has(&w.to_le_bytes()) || has(&f64::from(**w).to_le_bytes());
        weights.iter().filter(is_there).count()
    };
    assert_eq!(
        ["plan/client", "plan/server"].map(found_in),
        [0, weights.len()]
    );

    let client = Part::load(&desk.path("plan/client")).unwrap();
    let inputs = client.interface.inputs(desk.drawings().get(0)).unwrap();
    assert!(matches!(
        client.plan.simulate(&inputs),
        Err(chimera_he::Error::ClientsPlan)
    ));
}

#[test]
fn the_owner_uploads_encrypted_weights() {
    let desk = Desk::with_keys("--encrypt-weights");
    desk.write_drawings("image.npy", &[(2, 1.0)]);
    desk.succeed(&format!("{ENCRYPT} --input image.npy --out image"));
    desk.refuse(&format!("{ENCRYPT} --out weights"), &["only plan/owner"]);
    desk.refuse(&format!("{COMPUTE} --out result image"), &["plan/owner"]);
    desk.succeed("encrypt --plan plan/owner --key keys/public.key --out weights");
    desk.succeed(&format!("{COMPUTE} --out result weights image"));
    desk.succeed(&format!("{DECRYPT} --out result.npy result"));
    desk.assert_simulated(&desk.array("result.npy").1, 2);
}
