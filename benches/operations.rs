//! The library's operations under criterion. `benches/peers/run` compares them with other libraries.

#![allow(missing_docs)]

mod workload;

use criterion::{Criterion, criterion_group, criterion_main};

fn workloads(criterion: &mut Criterion) {
    for (name, build) in workload::all() {
        // Keys are made only for the workloads that pass criterion's filter.
        let mut workload = None;
        criterion.bench_function(&name, |bencher| {
            let workload = workload.get_or_insert_with(|| {
                let workload = build().expect("the workload is valid");
                let bits = workload.precision().expect("the result decrypts");
                eprintln!("\n{name}: {bits:.1} bits");
                for (detail, value) in workload.details() {
                    eprintln!("{detail}: {value}");
                }
                workload
            });
            bencher.iter(|| workload.step().expect("the step succeeds"));
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = workloads
}
criterion_main!(benches);
