//! The CPU back end: pooled rows, and row kernels that dispatch at run time on the instruction
//! set. All of the crate's `unsafe` is here. Every path gives the same bits.

// The kernels are intrinsics from end to end, under the one contract stated on `Lanes`.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]

#[cfg(target_arch = "x86_64")]
mod avx2;
mod fused;
mod hoisted;
#[cfg(target_arch = "x86_64")]
mod ifma;
mod key;
mod lanes;
mod ntt;
mod pool;
mod portable;
mod rows;
mod uniform;
#[cfg(target_arch = "x86_64")]
mod vaes;

use std::sync::OnceLock;

pub(crate) use fused::{Digit, KeyProduct};
pub(crate) use hoisted::Hoisted;
pub(crate) use key::{KeyRow, Mask};
pub(crate) use pool::{Pool, Row};
pub(crate) use rows::WeightedSum;
pub(crate) use uniform::Stream;

use crate::ring::{Automorphism, Prime};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Instructions {
    #[cfg(target_arch = "x86_64")]
    Ifma,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

/// An instruction set that this CPU is known to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuPath(Instructions);

impl CpuPath {
    /// The environment variable that forces a path: `ifma`, `avx2` or `portable`.
    pub const VARIABLE: &str = "CHIMERA_CPU";

    /// The paths that this CPU can run, fastest first.
    pub fn available() -> Vec<Self> {
        let mut paths = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            let wide = has!("avx512f") && has!("avx512dq") && has!("avx512vl");
            if wide && has!("avx512ifma") && has!("aes") && has!("vaes") {
                paths.push(Self(Instructions::Ifma));
            }
            if has!("avx2") && has!("fma") {
                paths.push(Self(Instructions::Avx2));
            }
        }
        paths.push(Self(Instructions::Portable));
        paths
    }

    /// The path that [`Self::VARIABLE`] names, or else the fastest.
    pub fn selected() -> Result<Self> {
        let available = Self::available();
        let Some(name) = std::env::var_os(Self::VARIABLE).filter(|name| !name.is_empty()) else {
            return Ok(available[0]);
        };
        let named = available
            .iter()
            .find(|path| name.eq_ignore_ascii_case(path.name()));
        named.copied().ok_or_else(|| Error::UnavailableCpuPath {
            given: name.to_string_lossy().into_owned(),
            available: available.iter().map(|path| path.name()).collect(),
        })
    }

    /// The path's name in [`Self::VARIABLE`].
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Instructions::Ifma => "ifma",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => "avx2",
            Instructions::Portable => "portable",
        }
    }
}

/// Runs plain code with the selected path's vectors, as far as it is inlined: mark the closure
/// `#[inline(always)]`. Rust never fuses or reorders floating-point steps, so the bits are the same.
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    static SELECTED: OnceLock<Instructions> = OnceLock::new();
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512dq,avx512vl")]
    fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    match SELECTED.get_or_init(|| CpuPath::selected().map_or(Instructions::Portable, |path| path.0))
    {
        // SAFETY: a `CpuPath` exists only for detected features.
        #[cfg(target_arch = "x86_64")]
        Instructions::Ifma => unsafe { with_avx512(work) },
        // SAFETY: the same.
        #[cfg(target_arch = "x86_64")]
        Instructions::Avx2 => unsafe { with_avx2(work) },
        Instructions::Portable => work(),
    }
}

/// Gives `CpuPath` a safe method for each kernel, compiled once for each instruction set `L`.
macro_rules! dispatch {
    ($(fn $name:ident($($arg:ident: $type:ty),*) = $kernel:expr;)*) => {
        impl CpuPath {$(
            pub(crate) fn $name(self, $($arg: $type),*) {
                #[inline(always)]
                #[allow(clippy::extra_unused_type_parameters)]
                unsafe fn kernel<L: lanes::Lanes>($($arg: $type),*) {
                    $kernel($($arg),*)
                }
                #[cfg(target_arch = "x86_64")]
                #[target_feature(enable = "avx512f,avx512dq,avx512vl,avx512ifma,aes,vaes")]
                unsafe fn with_ifma($($arg: $type),*) {
                    kernel::<ifma::Ifma>($($arg),*)
                }
                #[cfg(target_arch = "x86_64")]
                #[target_feature(enable = "avx2,fma")]
                unsafe fn with_avx2($($arg: $type),*) {
                    kernel::<avx2::Avx2>($($arg),*)
                }
                // SAFETY: a `CpuPath` exists only for detected features, and each kernel checks
                // the lengths of its rows before it reads them.
                unsafe {
                    match self.0 {
                        #[cfg(target_arch = "x86_64")]
                        Instructions::Ifma => with_ifma($($arg),*),
                        #[cfg(target_arch = "x86_64")]
                        Instructions::Avx2 => with_avx2($($arg),*),
                        Instructions::Portable => kernel::<portable::Portable>($($arg),*),
                    }
                }
            }
        )*}
    };
}

dispatch! {
    fn forward(prime: &Prime, row: &mut [u64]) = ntt::forward::<L>;
    fn inverse(prime: &Prime, out: &mut [u64], row: &[u64], factor: u64) = ntt::inverse::<L>;
    fn forward_and_add(prime: &Prime, row: &mut [u64], terms: &[(&[u64], u64)])
        = fused::forward_and_add::<L>;
    fn key_products(prime: &Prime, key: &[KeyRow], products: &mut [KeyProduct])
        = fused::key_products::<L>;
    fn diagonal_sums(
        prime: &Prime, inputs: &mut [Hoisted], babies: &[hoisted::Baby], sums: &[Vec<(usize, &[u64])>]
    ) = hoisted::diagonal_sums::<L>;
    fn expand(prime: &Prime, row: &mut [u64], stream: &Stream) = uniform::expand::<L>;
    fn add(prime: &Prime, out: &mut [u64], operands: [&[u64]; 2], subtract: bool) = rows::add::<L>;
    fn mul_add(prime: &Prime, out: &mut [u64], operands: [&[u64]; 3]) = rows::mul_add::<L>;
    fn permute(out: &mut [u64], row: &[u64], permutation: &Automorphism) = rows::permute::<L>;
    fn weighted_sums(targets: &mut [WeightedSum], sources: &[&[u64]]) = rows::weighted_sums::<L>;
    fn pair_products(prime: &Prime, outs: [&mut [u64]; 2], terms: &[[&[u64]; 3]])
        = rows::pair_products::<L>;
    fn tensor_products(prime: &Prime, outs: [&mut [u64]; 3], terms: &[[&[u64]; 4]])
        = rows::tensor_products::<L>;
    fn rounded_sum(out: &mut [u64], sources: &[&[u64]], reciprocals: &[f64]) = rows::rounded_sum;
    fn lift_small(prime: &Prime, out: &mut [u64], values: &[i8]) = rows::lift_small;
}
