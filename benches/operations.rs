//! The library's operations under criterion. `benches/peers/run` compares them with other libraries.

#![allow(missing_docs)]

mod workload;

use criterion::{Criterion, criterion_group, criterion_main};

use self::workload::Workload;

fn ckks(criterion: &mut Criterion) {
    for (name, multiply, ring) in Workload::all() {
        // Keys are made only for the workloads that pass criterion's filter.
        let mut workload = None;
        criterion.bench_function(&name, |bencher| {
            let workload = workload.get_or_insert_with(|| {
                let workload = Workload::new(multiply, ring).expect("the workload is valid");
                assert!(workload.precision().expect("the result decrypts") > 20.0);
                workload
            });
            bencher.iter(|| workload.run());
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(20);
    targets = ckks
}
criterion_main!(benches);
