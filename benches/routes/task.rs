//! The functions whose routes are compared.

use chimera_he::{Bits, Circuit, Inputs, Outputs, Plan, Real, Result, Route};

const PRECISION: i32 = 8;
const RESOLUTION: i32 = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Relu,
    Compare,
    Ln,
}

impl Task {
    pub const ALL: [Self; 3] = [Self::Relu, Self::Compare, Self::Ln];

    pub fn name(self) -> &'static str {
        match self {
            Self::Relu => "relu",
            Self::Compare => "compare",
            Self::Ln => "ln",
        }
    }

    fn range(self) -> (f64, f64) {
        if self == Self::Ln {
            (1.0, 100.0)
        } else {
            (-8.0, 8.0)
        }
    }

    pub fn plan(self, len: usize, route: Option<Route>) -> Result<Plan> {
        let (circuit, (low, high)) = (Circuit::new(), self.range());
        let input = |name| circuit.real(name, len, low..=high);
        let output =
            |z: Real| circuit.output("z", route.into_iter().fold(z, Real::via), Bits(PRECISION));
        match self {
            Self::Relu => output(input("x").relu()),
            Self::Ln => output(input("x").ln()),
            Self::Compare => {
                let above = input("x").gt(input("y"), Bits(RESOLUTION));
                circuit.output_bit("z", route.into_iter().fold(above, |z, route| z.via(route)));
            }
        }
        circuit.plan()
    }

    /// Spread over the range. As 1,024 steps make a comparison's range, each is its resolution.
    fn x(self, i: usize) -> f64 {
        let (low, high) = self.range();
        low + (high - low) * (i * 633 % 1025) as f64 / 1024.0
    }

    /// A tie, the least difference either way, or any other.
    fn y(self, i: usize) -> f64 {
        let (x, gap, (low, high)) = (self.x(i), f64::from(-RESOLUTION).exp2(), self.range());
        [x, x - gap, x + gap, self.x(i / 4)][i % 4].clamp(low, high)
    }

    pub fn inputs(self, len: usize) -> Inputs {
        let inputs = Inputs::new().real("x", &Vec::from_iter((0..len).map(|i| self.x(i))));
        match self {
            Self::Compare => inputs.real("y", &Vec::from_iter((0..len).map(|i| self.y(i)))),
            _ => inputs,
        }
    }

    pub fn check(self, len: usize, outputs: &Outputs) -> Result<()> {
        let results = match self {
            Self::Compare => outputs.bit("z")?.into_iter().map(f64::from).collect(),
            _ => outputs.real("z")?,
        };
        assert_eq!(results.len(), len);
        for (i, result) in results.into_iter().enumerate() {
            let exact = match self {
                Self::Relu => self.x(i).max(0.0),
                Self::Compare => f64::from(self.x(i) > self.y(i)),
                Self::Ln => self.x(i).ln(),
            };
            let is_near = (result - exact).abs() <= f64::from(-PRECISION).exp2();
            assert!(
                is_near,
                "{} gives {result} at {i}, not {exact}",
                self.name()
            );
        }
        Ok(())
    }
}
