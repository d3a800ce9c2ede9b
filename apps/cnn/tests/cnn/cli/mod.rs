//! The binary on the demo's model, really encrypted at 128 bits unless a test says `--simulate`.

mod refusals;
mod roles;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use chimera_cnn::images::{Images, write_npy};
use chimera_cnn::network::Network;
use chimera_cnn::{fitted, onnx};
use tempfile::TempDir;

const MODEL: &str = "--model shapes.onnx --calibrate shapes-train.npy";
const PIXELS: usize = 16 * 16;

/// A folder with the demo's files, in which commands run.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("models");
        for end in [".onnx", "-train.npy", "-test.npy", "-test-labels.npy"] {
            let name = format!("shapes{end}");
            fs::copy(models.join(&name), desk.path(&name)).unwrap();
        }
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.path(name), bytes).unwrap();
    }

    fn network(&self) -> Network {
        onnx::load(&self.path("shapes.onnx")).unwrap()
    }

    /// One of each class, in order.
    fn drawings(&self) -> Images {
        let shape = self.network().layers[0].shape;
        Images::read(&[self.path("shapes-test.npy")], shape, None).unwrap()
    }

    fn write_array(&self, name: &str, dims: &[usize], values: &[f32]) {
        let mut bytes = Vec::new();
        write_npy(&mut bytes, dims, values).unwrap();
        self.write(name, &bytes);
    }

    /// Some of the drawings, each times a factor.
    fn write_drawings(&self, name: &str, chosen: &[(usize, f32)]) {
        let drawings = self.drawings();
        let scaled = |&(i, factor): &(usize, f32)| drawings.get(i).iter().map(move |x| x * factor);
        let values = Vec::from_iter(chosen.iter().flat_map(scaled));
        self.write_array(name, &[values.len() / PIXELS, 1, 16, 16], &values);
    }

    fn array<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Vec<T>) {
        let bytes = self.read(name);
        let array = npyz::NpyFile::new(&bytes[..]).unwrap();
        (array.shape().into(), array.into_vec().unwrap())
    }

    fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut files = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
        files.sort();
        files
    }

    /// Asserts the exit status, and gives standard output and standard error.
    #[track_caller]
    fn exit(&self, status: i32, line: &str) -> (String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_chimera-cnn"));
        let command = command.current_dir(&self.0).args(line.split_whitespace());
        let output = command.output().unwrap();
        let [out, error] = [output.stdout, output.stderr].map(|x| String::from_utf8(x).unwrap());
        assert_eq!(output.status.code(), Some(status), "{line}\n{error}");
        (out, error)
    }

    #[track_caller]
    fn succeed(&self, line: &str) -> (String, String) {
        self.exit(0, line)
    }

    /// Asserts exit status 2, the message, and that no file appeared.
    #[track_caller]
    fn refuse(&self, line: &str, words: &[&str]) {
        let files = self.files();
        assert_says(&self.exit(2, line).1, words);
        assert_eq!(self.files(), files, "{line}");
    }
}

#[track_caller]
fn assert_says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "no {word:?} in:\n{text}");
    }
}

#[test]
fn the_demo_names_each_drawing_as_the_plaintext_does() {
    let (out, error) = Desk::new().succeed("demo");
    for title in ["encrypted", "plaintext"] {
        let row = out.lines().find_map(|line| line.strip_prefix(title));
        let classes = Vec::from_iter(row.unwrap().split_whitespace().step_by(2));
        assert_eq!(classes, ["disc", "ring", "frame", "cross", "triangle"]);
    }
    assert_says(&error, &["predicted: "]);
}

#[test]
fn a_simulation_gives_logits_or_labels_and_no_class_for_a_flagged_image() {
    let desk = Desk::new();
    desk.write_drawings("three.npy", &[(3, 1.0), (0, 4.0), (4, 1.0)]);
    desk.write("labels.txt", b"3\n0\n4\n");
    let run = format!("run {MODEL} --input three.npy --simulate");

    let (_, error) = desk.succeed(&format!("{run} --labels labels.txt --out logits.npy"));
    assert_says(
        &error,
        &["from 0: image 1.", "66.67% of 3 images are right"],
    );
    let (dims, logits) = desk.array::<f32>("logits.npy");
    assert_eq!(dims, [3, 5]);
    assert_eq!([&logits[..5], &logits[10..]].map(fitted::label), [3, 4]);
    assert!(logits[5..10].iter().all(|x| x.is_nan()));

    desk.succeed(&format!("{run} --reveal label --out labels.npy"));
    assert_eq!(desk.array("labels.npy"), (vec![3], vec![3i64, -1, 4]));
}
