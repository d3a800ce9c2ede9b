//! Bad models, images, flags and places for a result.

use super::{Desk, MODEL};

#[test]
fn an_unsupported_node_is_refused_at_planning_by_name() {
    let desk = Desk::new();
    let mut model = desk.read("shapes.onnx");
    let at = model.windows(4).rposition(|word| word == b"Relu").unwrap();
    model[at..at + 4].copy_from_slice(b"Cosh");
    desk.write("shapes.onnx", &model);
    desk.refuse(&format!("plan {MODEL} --out plan"), &["relu2", "Cosh"]);
}

#[test]
fn bad_flags_are_refused() {
    let desk = Desk::new();
    let run = format!("run {MODEL} --input shapes-test.npy");
    desk.write("labels.txt", b"0 1 2 3 5");
    for (flags, words) in [
        ("--out shapes-test.npy", "already an input"),
        ("--out absent/result.npy", "cannot be created"),
        ("--out r.npy --labels labels.txt", "has the label 5"),
        ("--out r.npy --activation spline", "spline"),
        ("--out r.npy --mean 0.5", "--std"),
        ("--out r.npy --device cuda", "no CUDA back end"),
    ] {
        desk.refuse(&format!("{run} {flags}"), &[words]);
    }
    desk.refuse(
        &format!("plan {MODEL} --labels shapes-test-labels.npy --out plan"),
        &["5 labels for 60 images"],
    );
    desk.refuse("keygen --plan . --out keys", &["not a part of a plan"]);
}
