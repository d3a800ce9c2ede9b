//! Reading images and labels.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use chimera_cnn::images::{Images, Normalisation, read_labels, write_npy};
use chimera_cnn::network::Shape;

const RGB: Shape = Shape {
    channels: 3,
    height: 1,
    width: 2,
};

fn npy<T: npyz::AutoSerialize>(folder: &Path, dims: &[usize], values: &[T]) -> PathBuf {
    let path = folder.join("array.npy");
    write_npy(&mut File::create(&path).unwrap(), dims, values).unwrap();
    path
}

fn png(path: &Path, colour: png::ColorType, samples: &[u8]) {
    let width = samples.len() / colour.samples();
    let mut encoder = png::Encoder::new(File::create(path).unwrap(), width as u32, 1);
    encoder.set_color(colour);
    encoder
        .write_header()
        .unwrap()
        .write_image_data(samples)
        .unwrap();
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: chimera_cnn::Result<T>, message: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn arrays_are_read_as_nchw() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let read = |path| Images::read(&[path], RGB, None);
    let values = [1f32, 2.0, 3.0, 4.0, 5.0, 6.0];
    let batch = read(npy(folder, &[2, 3, 1, 2], &values.repeat(2))).unwrap();
    assert_eq!(
        (batch.len(), batch.get(1)),
        (2, &[1.0, 3.0, 5.0, 2.0, 4.0, 6.0][..])
    );
    let single = read(npy(folder, &[3, 1, 2], &values.map(f64::from))).unwrap();
    assert_eq!(single.values, batch.get(0));

    let message = "array.npy: has shape [1, 1, 2, 3], but the model takes [N, 3, 1, 2]";
    assert_refused(read(npy(folder, &[1, 1, 2, 3], &values)), message);
    assert_refused(read(npy(folder, &[3, 1, 2], &[f32::NAN; 6])), "holds NaN");
    assert_refused(read(npy(folder, &[3, 1, 2], &[0u8; 6])), "float32");
    let path = npy(folder, &[3, 1, 2], &values);
    let bytes = fs::read(&path).unwrap();
    for length in 0..bytes.len() {
        fs::write(&path, &bytes[..length]).unwrap();
        assert_refused(read(path.clone()), "array.npy");
    }
    let mut huge = bytes.clone();
    let header = b"{'descr':'<f4','fortran_order':False,'shape':(4294967296,4294967296,3)}";
    huge[10..bytes.len() - 25].fill(b' ');
    huge[10..][..header.len()].copy_from_slice(header);
    fs::write(&path, huge).unwrap();
    assert_refused(read(path), "array.npy");
}

#[test]
fn a_folder_of_pictures_is_sorted_and_normalised() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    png(&folder.join("b.png"), png::ColorType::Grayscale, &[0, 255]);
    png(
        &folder.join("a.PNG"),
        png::ColorType::Rgba,
        &[255, 0, 0, 9, 0, 0, 255, 9],
    );
    fs::write(folder.join("labels.txt"), "1").unwrap();
    let read = |shape, mean: &[f32]| {
        let normalisation = Normalisation {
            mean: mean.to_vec(),
            std: vec![0.5],
        };
        Images::read(&[folder.into()], shape, Some(&normalisation))
    };
    let images = read(RGB, &[0.0, 0.5, 1.0]).unwrap();
    assert_eq!(images.get(0), [2.0, -1.0, -2.0, 0.0, -1.0, 0.0]);
    assert_eq!(images.get(1), [0.0, -1.0, -2.0, 2.0, 1.0, 0.0]);
    let grey = read(Shape { channels: 1, ..RGB }, &[0.0]).unwrap();
    assert_eq!(grey.values, [0.598, 0.228, 0.0, 2.0]);

    assert_refused(
        read(Shape { width: 3, ..RGB }, &[0.0]),
        "a.PNG: is 2 × 1 pixels",
    );
    assert_refused(read(RGB, &[0.0, 0.0]), "--mean has 2 values");
    assert_refused(
        Images::read(&[folder.into()], RGB, None),
        "--mean and --std",
    );
    fs::write(folder.join("c.jpg"), [0xff, 0xd8, 0xff]).unwrap();
    assert_refused(read(RGB, &[0.0]), "c.jpg: is a damaged JPEG");
}

#[test]
fn labels_come_from_text_or_an_array() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    assert_eq!(read_labels(&npy(folder, &[2], &[3i64, 0])).unwrap(), [3, 0]);
    assert_refused(
        read_labels(&npy(folder, &[1], &[-1i32])),
        "-1 is not a class",
    );
    let text = folder.join("labels.txt");
    fs::write(&text, "3\r\n\r\n0 7\r\n").unwrap();
    assert_eq!(read_labels(&text).unwrap(), [3, 0, 7]);
    fs::write(&text, "3\ncat\n").unwrap();
    assert_refused(read_labels(&text), "line 2: cat");
}
