//! A network in the units and with the approximations that it has under encryption.

mod approximation;
mod calibration;
mod check;
mod folding;
mod pass;
mod pins;
mod report;
mod search;
mod simulation;
mod statistics;

use chimera_he::ckks::{Chebyshev, Series};

pub use self::pins::Pins;
pub use self::report::{LayerReport, Report};
pub use self::simulation::{Simulation, label, softmax};

use self::calibration::Calibration;
use self::search::Search;
use crate::Result;
use crate::images::Images;
use crate::network::{Activation, Network};

/// How an activation of t in [−1, 1] is computed.
#[derive(Clone, Debug)]
pub enum Method {
    /// Inside a bootstrap.
    Fourier(Series),
    /// One polynomial of low degree on [−1, 1]. A power is exact.
    Polynomial(Chebyshev),
    /// ReLU to within `error`, by a composite minimax polynomial.
    Composite {
        /// In stored units.
        error: f64,
    },
    /// The activation of `bound`·t, over `unit`, to within `error`, through TFHE.
    Tfhe {
        /// The function.
        activation: Activation,
        /// What t = 1 stands for.
        bound: f64,
        /// What a result of 1 stands for.
        unit: f64,
        /// In stored units.
        error: f64,
    },
}

/// What is assumed of one layer.
#[derive(Clone, Debug)]
pub struct Fit {
    /// For an activation.
    pub method: Option<Method>,
    /// The least and the most of its stored results, for inputs like those of the calibration.
    pub range: [f64; 2],
    /// The deviation of noise that its affine maps' results may have, and that its own may.
    pub noise: [f64; 2],
    /// Its weight in the check, or 0. The check is Σ over layers of `check_weight`·Σ storedⁿ, where
    /// n is [`Self::check_power`]. An image is flagged unless the check's size is at most 1, since
    /// a check that overflows may have either sign.
    pub check_weight: f64,
    /// What a stored 1 stands for, in each channel.
    pub units: Vec<f32>,
}

impl Fit {
    /// 2 or 4. A polynomial grows outside its range, which a square shows. A series or a table
    /// wraps round, and it takes a fourth power to tell a few large results from many small ones.
    pub fn check_power(&self) -> u32 {
        match self.method {
            Some(Method::Fourier(_) | Method::Tfhe { .. }) => 4,
            _ => 2,
        }
    }

    /// The largest size in its range.
    pub fn size(&self) -> f64 {
        self.range[1].max(-self.range[0])
    }
}

/// The scalings are folded into the weights, so the result of every affine map but the last is within
/// ±1. The image and the logits are in the model's own units.
#[derive(Clone, Debug)]
pub struct Fitted {
    /// With the folded weights.
    pub network: Network,
    /// One for each layer.
    pub fits: Vec<Fit>,
}

impl Fitted {
    /// Calibrates on images like those to come, and takes the cheapest methods that keep their
    /// logits close. The result does not depend on the threads.
    pub fn new(network: &Network, calibration: &Images, pins: &Pins) -> Result<Self> {
        let pins = pins.resolve(network)?;
        let calibration = Calibration::new(network, calibration)?;
        let search = Search::new(&calibration);
        let mut fitted = search.methods(&pins)?;
        search.set_noise(&mut fitted);
        fitted.calibrate_check(&calibration);
        Ok(fitted)
    }
}
