//! Conversions between [`TfheIntegers`] and the integer types of `tfhe`'s high-level API.

use rayon::prelude::*;
use tfhe::conformance::ParameterSetConformant;
use tfhe::integer::ciphertext::{DataKind, Expandable};
use tfhe::integer::{IntegerCiphertext, RadixCiphertext};
use tfhe::prelude::Tagged;
use tfhe::shortint::Ciphertext;
use tfhe::{FheBool, FheInt8, FheInt16, FheUint8, FheUint16};

use crate::parameter_set::{DIMENSION, Sample};
use crate::{Bridge, Error, Result, TFHE_PARAMETERS, TfheIntegers, Width};

/// [`FheBool`], [`FheUint8`], [`FheInt8`], [`FheUint16`] or [`FheInt16`].
pub trait FheInteger: sealed::Blocks + Tagged + Send + Sync {
    /// The same type among [`TfheIntegers`].
    const WIDTH: Width;
}

mod sealed {
    use super::Ciphertext;

    pub trait Blocks {
        /// There must be as many blocks as the type has.
        fn from_blocks(blocks: Vec<Ciphertext>) -> Self;
        fn to_blocks(&self) -> Vec<Ciphertext>;
    }
}

impl FheInteger for FheBool {
    const WIDTH: Width = Width::BOOL;
}

impl sealed::Blocks for FheBool {
    fn from_blocks(blocks: Vec<Ciphertext>) -> Self {
        Self::from_expanded_blocks(blocks, DataKind::Boolean).expect("a boolean is one block")
    }

    fn to_blocks(&self) -> Vec<Ciphertext> {
        vec![self.clone().into_raw_parts()]
    }
}

macro_rules! radix {
    ($($type:ty = $width:expr;)*) => {$(
        impl FheInteger for $type {
            const WIDTH: Width = $width;
        }

        impl sealed::Blocks for $type {
            fn from_blocks(blocks: Vec<Ciphertext>) -> Self {
                let (id, tag, metadata) = Default::default();
                Self::from_raw_parts(blocks.into(), id, tag, metadata)
            }

            fn to_blocks(&self) -> Vec<Ciphertext> {
                self.clone().into_raw_parts().0.blocks().to_vec()
            }
        }
    )*};
}

radix! {
    FheUint8 = Width::U8;
    FheInt8 = Width::I8;
    FheUint16 = Width::U16;
    FheInt16 = Width::I16;
}

impl TfheIntegers {
    /// The values as ordinary `tfhe` integers, [widened](Bridge::widen) if their type is
    /// narrower. They carry the tag of the client key.
    pub fn to_fhe<T: FheInteger>(&self, bridge: &Bridge) -> Result<Vec<T>> {
        let convert = |blocks| {
            let mut value = T::from_blocks(blocks);
            value.tag_mut().clone_from(bridge.tag());
            value
        };
        let widened = bridge.widen(self, T::WIDTH)?;
        Ok(widened.into_blocks().map(convert).collect())
    }

    /// Takes `tfhe` integers back, and clears any carries and noise that they have gathered.
    ///
    /// A ciphertext does not show its key, so only its [`tfhe::Tag`] is compared with the client
    /// key's. **A value under another key with the same tag becomes a wrong value.** Keys from
    /// [`crate::TfheSecretKey::generate`] have distinct tags; those from `tfhe` start with none.
    pub fn from_fhe<T: FheInteger>(bridge: &Bridge, values: &[T]) -> Result<Self> {
        let convert = |(index, value): (usize, &T)| {
            let blocks = value.to_blocks();
            check(bridge, &blocks, T::WIDTH)
                .map_err(|fault| Error::UnusableFhe { index, fault })?;
            if value.tag() != bridge.tag() {
                return Err(Error::ForeignTag { index });
            }
            Ok(clean(bridge, blocks, T::WIDTH))
        };
        let values = values.par_iter().enumerate().map(convert);
        let values = values.collect::<Result<_>>()?;
        Ok(Self::from_samples(bridge.key(), T::WIDTH, values))
    }
}

/// Refuses what `tfhe` would panic on, or bootstrap to a wrong value.
fn check(
    bridge: &Bridge,
    blocks: &[Ciphertext],
    width: Width,
) -> std::result::Result<(), &'static str> {
    let mut expected = bridge.shortint_key().conformance_params();
    let capacity = TFHE_PARAMETERS.message_modulus.0 * TFHE_PARAMETERS.carry_modulus.0;
    for block in blocks {
        (expected.degree, expected.noise_level) = (block.degree, block.noise_level());
        if block.ct.as_ref().len() != DIMENSION + 1 || !block.is_conformant(&expected) {
            return Err("it has other parameters; make its key with `TFHE_PARAMETERS`");
        } else if block.degree.get() >= capacity
            || block.noise_level().get() > TFHE_PARAMETERS.max_noise_level.get()
        {
            return Err("a block has overflowed; propagate carries between unchecked operations");
        }
    }
    (blocks.len() == width.blocks())
        .then_some(())
        .ok_or("its number of blocks is not that of its type")
}

/// Costs nothing on the results of `tfhe`'s operators, which are clean already.
fn clean(bridge: &Bridge, blocks: Vec<Ciphertext>, width: Width) -> Vec<Sample> {
    let (key, mut radix) = (bridge.shortint_key(), RadixCiphertext::from(blocks));
    bridge.integer_key().full_propagate_parallelized(&mut radix);
    // `tfhe` reads every message but 0 as true.
    if let (Width::BOOL, [block]) = (width, radix.blocks())
        && block.degree.get() > 1
    {
        return vec![key.evaluate_msg_univariate_function(block, |x| x.min(1)).ct];
    }
    radix
        .blocks()
        .iter()
        .map(|block| block.ct.clone())
        .collect()
}
