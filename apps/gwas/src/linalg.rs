//! The little linear algebra that a handful of covariates needs.

/// The inner product. Separate sums let the compiler vectorise it.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..4 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// The Euclidean norm.
pub fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

/// `target += factor · source`.
pub fn add_multiple(target: &mut [f64], factor: f64, source: &[f64]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += factor * source;
    }
}

/// Removes the projection on orthogonal columns of squared norm `squared_norm` each
/// (modified Gram–Schmidt).
pub fn project_out(target: &mut [f64], columns: &[Vec<f64>], squared_norm: f64) {
    for column in columns {
        add_multiple(target, -dot(target, column) / squared_norm, column);
    }
}
