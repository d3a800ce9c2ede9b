//! The normal equations of a Fourier series, which are Toeplitz.

use num_complex::Complex64;

/// Powers are serial, so this many run side by side.
const LANES: usize = 8;

/// Σ weight·zᵏ over terms (z, weight), for k up to `degree`.
pub(super) fn moments(
    terms: impl Iterator<Item = (Complex64, f64)>,
    degree: usize,
) -> Vec<Complex64> {
    let mut sums = vec![[[0.0; LANES]; 2]; degree + 1];
    for chunk in Vec::from_iter(terms).chunks(LANES) {
        let [mut cos, mut sin, mut re, mut im] = [[0.0; LANES]; 4];
        for (j, &(z, weight)) in chunk.iter().enumerate() {
            (cos[j], sin[j], re[j]) = (z.re, z.im, weight);
        }
        for [sum_re, sum_im] in &mut sums {
            for j in 0..LANES {
                sum_re[j] += re[j];
                sum_im[j] += im[j];
                (re[j], im[j]) = (
                    re[j] * cos[j] - im[j] * sin[j],
                    re[j] * sin[j] + im[j] * cos[j],
                );
            }
        }
    }
    let total = |[re, im]: &[[f64; LANES]; 2]| Complex64::new(re.iter().sum(), im.iter().sum());
    sums.iter().map(total).collect()
}

/// Solves the Hermitian system with this first column, if it is positive definite.
///
/// Schur's algorithm finds the Cholesky factor in quadratic time. With its rotations in mixed form
/// it is backward stable (Bojanczyk, Brent, de Hoog and Sweet), which Levinson's is not.
pub(super) fn solve(column: &[Complex64], mut x: Vec<Complex64>) -> Option<Vec<Complex64>> {
    let mut u: Vec<_> = column.iter().map(|c| c / column[0].re.sqrt()).collect();
    let (mut v, mut factor) = (u.clone(), Vec::new());
    for k in 0..x.len() {
        if k > 0 {
            u.pop();
            let reflection = v[k] / u[0];
            let shrink = Some(1.0 - reflection.norm_sqr())
                .filter(|&s| s > 0.0)?
                .sqrt();
            for (u, v) in u.iter_mut().zip(&mut v[k..]) {
                *u = (*u - reflection.conj() * *v) / shrink;
                *v = shrink * *v - reflection * *u;
            }
        }
        // u is now column k of the factor, from the diagonal down.
        let y = x[k] / u[0].re;
        (x[k..].iter_mut().zip(&u)).for_each(|(x, u)| *x -= u * y);
        x[k] = y;
        factor.push(u.clone());
    }
    for (k, u) in factor.iter().enumerate().rev() {
        let known: Complex64 = (u.iter().zip(&x[k..]).skip(1))
            .map(|(u, x)| u.conj() * x)
            .sum();
        x[k] = (x[k] - known) / u[0].re;
    }
    Some(x)
}
