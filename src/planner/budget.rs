//! Shares the permitted error among the nodes, and gives each non-linear one its method.
//!
//! Going back from the outputs, each node gets a *sensitivity*: the share of some limit downstream
//! that a unit of error in it would take. Its own allowance is then an equal part of that limit.
//! Systematic errors add up. Noise adds in squares, and averages over independent elements.

use super::fits::Fits;
use super::method::{Core, INTEGER_LIMIT, Method, Request};
use super::survey::Survey;
use super::{Refusal, Strategy};
use crate::circuit::{Function, Id, Op, Pair};
use crate::program::OutputPort;
use crate::{Route, Scheme};

/// Noise takes a quarter of each limit, at this many deviations. It has Laplace's tail, and passes
/// them with probability 2^-53. The same deviation is what decryption needs to flood it.
const TAIL: f64 = 26.0;
pub(super) const NOISE_SHARE: f64 = 0.25;
/// Of the rest, this is for the curve of the bootstraps that may be placed later.
const BOOTSTRAP_SHARE: f64 = 0.125;
const DOUBLES_SHARE: f64 = 1.0 / 64.0;
/// A bootstrap of precision ε has noise of ε/24, and a systematic error of 5ε/16.
pub(super) const BOOTSTRAP_DEVIATIONS: f64 = 24.0;
const BOOTSTRAP_BIAS: f64 = 5.0 / 16.0;
/// An integer that is decrypted from CKKS. At 64 deviations, or 2^-128, it is still below a half.
const DECRYPTION_LIMIT: f64 = 0.25;
/// A node's noise is that of a few roundings: its own, a refresh, and those of its readers.
const ROUNDINGS: f64 = 2.5;

/// What one rounding or one bootstrap may add to a value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Allowance {
    pub deviation: f64,
    pub bootstrap: f64,
}

impl Allowance {
    pub const ANY: Self = Self {
        deviation: f64::INFINITY,
        bootstrap: f64::INFINITY,
    };

    /// That of the value over `unit`.
    pub fn over(self, unit: f64) -> Self {
        Self {
            deviation: self.deviation / unit.abs(),
            bootstrap: self.bootstrap / unit.abs(),
        }
    }

    pub fn min(self, other: Self) -> Self {
        Self {
            deviation: self.deviation.min(other.deviation),
            bootstrap: self.bootstrap.min(other.bootstrap),
        }
    }
}

pub(super) struct Budget {
    pub homes: Vec<Scheme>,
    pub methods: Vec<Option<Method>>,
    pub allowances: Vec<Allowance>,
    /// A bound on each node's systematic error.
    pub biases: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
struct Sensitivity {
    bias: f64,
    noise: f64,
    /// The most approximations, and steps, that share a limit with it.
    rivals: [f64; 2],
}

/// An operand, and how its systematic error and its noise grow.
type Slope = (Id, f64, f64);

struct Limits<'a> {
    survey: &'a Survey<'a>,
    /// What each node's own limits ask, and what its readers' do. The larger holds.
    own: Vec<Sensitivity>,
    passed: Vec<Sensitivity>,
}

impl Limits<'_> {
    /// The errors of some nodes must sum to at most `limit`, and their noise to `noise_limit`.
    fn limit(&mut self, nodes: &[Id], limit: f64, noise_limit: f64) {
        let count = nodes.iter().filter(|&&x| !self.survey.is_public(x)).count() as f64;
        for &x in nodes {
            let own = &mut self.own[x];
            own.bias = own.bias.max(count / ((1.0 - NOISE_SHARE) * limit));
            own.noise = own
                .noise
                .max(count * TAIL / noise_limit.min(NOISE_SHARE * limit));
            own.rivals = self.survey.upstream[x];
        }
    }

    fn of(&self, id: Id) -> Sensitivity {
        let (own, passed) = (self.own[id], self.passed[id]);
        Sensitivity {
            bias: own.bias.max(passed.bias),
            noise: own.noise.max(passed.noise),
            rivals: [0, 1].map(|kind| own.rivals[kind].max(passed.rivals[kind]).max(1.0)),
        }
    }

    fn pass(&mut self, from: Sensitivity, (x, bias, noise): Slope) {
        let passed = &mut self.passed[x];
        passed.bias += bias * from.bias;
        passed.noise += noise * from.noise;
        passed.rivals = [0, 1].map(|kind| passed.rivals[kind].max(from.rivals[kind]));
    }
}

impl Budget {
    /// `tolerances` are those of the outputs that are reals.
    pub fn new(
        survey: &Survey,
        fits: &Fits,
        strategy: &Strategy,
        tolerances: &[Option<f64>],
    ) -> Result<Self, Refusal> {
        let (graph, count) = (survey.graph, survey.graph.nodes.len());
        let mut budget = Self {
            homes: survey.homes(strategy.integers),
            methods: vec![None; count],
            allowances: vec![Allowance::ANY; count],
            biases: vec![0.0; count],
        };
        let mut limits = Limits {
            survey,
            own: vec![Sensitivity::default(); count],
            passed: vec![Sensitivity::default(); count],
        };
        for (output, tolerance) in graph.outputs.iter().zip(tolerances) {
            let limit = tolerance.map_or(DECRYPTION_LIMIT, |tolerance| {
                OutputPort::COMPUTING * tolerance
            });
            limits.limit(&[output.node], limit, f64::INFINITY);
        }
        let mut slopes = vec![Vec::new(); count];
        for &id in survey
            .live
            .iter()
            .rev()
            .filter(|&&id| !survey.is_public(id))
        {
            let (node, home) = (&graph.nodes[id], budget.homes[id]);
            // No value drowns in its error, however little it matters.
            limits.limit(&[id], node.range.size() / 4.0, f64::INFINITY);
            if home == Scheme::Bfv || node.scheme == Some(Scheme::Tfhe) {
                limits.limit(&[id], INTEGER_LIMIT, f64::INFINITY);
            }
            if let Op::Assume {
                error, deviation, ..
            } = node.op
            {
                limits.passed[id] = Sensitivity::default();
                (limits.own[id].bias, limits.own[id].noise) = (error.recip(), deviation.recip());
            }
            let sensitivity = limits.of(id);
            let [approximations, steps] = sensitivity.rivals;
            // Ranges, offsets and units are doubles.
            if !node.whole
                && f64::EPSILON * node.range.size() * sensitivity.bias * steps > DOUBLES_SHARE
            {
                let cause = format!(
                    "doubles cannot resolve values from {} finely enough; subtract an offset before encrypting",
                    node.range
                );
                return Err(Refusal::at(id, cause));
            }
            let deviation = (ROUNDINGS * sensitivity.noise * steps.sqrt()).recip();
            budget.biases[id] = BOOTSTRAP_SHARE / (sensitivity.bias * steps);
            budget.allowances[id] = Allowance {
                deviation,
                bootstrap: (BOOTSTRAP_DEVIATIONS * deviation)
                    .min(budget.biases[id] / BOOTSTRAP_BIAS),
            };
            if node.op.is_nonlinear() {
                let error = (1.0 - BOOTSTRAP_SHARE) / (sensitivity.bias * approximations);
                let method = choose(
                    &Request {
                        survey,
                        fits,
                        id,
                        home,
                        error,
                    },
                    strategy,
                )?;
                limits.limit(&node.op.operands(), method.limit, method.noise_limit);
                if let Core::Series(_) = method.core {
                    // Its bootstrap is most of its roundings.
                    budget.allowances[id].bootstrap = (2.0 * BOOTSTRAP_DEVIATIONS * deviation)
                        .min(budget.biases[id] / BOOTSTRAP_BIAS);
                }
                budget.biases[id] += method.error;
                budget.methods[id] = Some(method);
            }
            if home == Scheme::Bfv {
                for x in node
                    .op
                    .operands()
                    .into_iter()
                    .filter(|&x| graph.nodes[x].whole)
                {
                    limits.limit(&[x], INTEGER_LIMIT, f64::INFINITY);
                }
            } else {
                slopes[id] = budget.slopes(id, &mut limits);
                slopes[id]
                    .iter()
                    .for_each(|&slope| limits.pass(sensitivity, slope));
            }
        }
        for &id in &survey.live {
            if let Op::Assume { .. } = graph.nodes[id].op {
                budget.biases[id] = 0.0;
                continue;
            }
            budget.biases[id] += (slopes[id].iter())
                .map(|&(x, slope, _)| slope * budget.biases[x])
                .sum::<f64>();
        }
        Ok(budget)
    }

    /// Whether every node has the same scheme and route in both.
    pub fn is_like(&self, other: &Self) -> bool {
        let route = |method: &Option<Method>| method.as_ref().map(|method| method.route);
        self.homes == other.homes
            && self
                .methods
                .iter()
                .map(route)
                .eq(other.methods.iter().map(route))
    }

    fn slopes(&self, id: Id, limits: &mut Limits) -> Vec<Slope> {
        let survey = limits.survey;
        let nodes = &survey.graph.nodes;
        let both = |x: Id, slope: f64| (x, slope, slope);
        let either = |Pair { a, b, twins }| [a, b].map(|x| both(x, if twins { 0.5 } else { 1.0 }));
        // Factors are kept so near their values that products of errors add only a quarter in all.
        let drift = (0.25 / survey.products.max(1) as f64).min(1.0 / 16.0);
        let mut times = |x: Id, size: f64| {
            limits.limit(&[x], drift * nodes[x].range.size(), f64::INFINITY);
            both(x, size * (1.0 + drift))
        };
        match (&nodes[id].op, &self.methods[id]) {
            (Op::Combination(terms), _) => terms
                .iter()
                .map(|&(x, factor)| both(x, factor.abs()))
                .collect(),
            (&Op::Product(a, b), _) => vec![
                times(a, nodes[b].range.size()),
                times(b, nodes[a].range.size()),
            ],
            (&Op::Linear(x, ref map), _) => {
                let sum = map.largest_row(1);
                vec![(
                    x,
                    sum,
                    if survey.independent[x] {
                        map.largest_row(2).sqrt()
                    } else {
                        sum
                    },
                )]
            }
            (&Op::Select(bit, pair), _) => {
                let spread = survey
                    .graph
                    .range_of(&[(pair.a, 1.0), (pair.b, -1.0)])
                    .size();
                [times(bit, spread)]
                    .into_iter()
                    .chain(either(pair))
                    .collect()
            }
            (&Op::Assume { x, .. }, _) => vec![both(x, 1.0)],
            (&Op::Max(pair), _) => either(pair).to_vec(),
            (op, Some(method)) if method.slope > 0.0 => {
                let squeeze = if method.squeezes { 2.0 } else { 1.0 };
                vec![(op.operands()[0], squeeze * method.slope, method.slope)]
            }
            _ => Vec::new(),
        }
    }
}

/// The pinned route, or else the first of the strategy's that can be taken.
fn choose(request: &Request, strategy: &Strategy) -> Result<Method, Refusal> {
    let (nodes, mut causes) = (&request.survey.graph.nodes, Vec::new());
    let node = &nodes[request.id];
    let beside_tfhe = (node.op.operands().into_iter().chain([request.id]))
        .any(|x| nodes[x].scheme == Some(Scheme::Tfhe));
    let routes = match node.route {
        Some(route) => vec![route],
        None => strategy.routes(node, beside_tfhe.then_some(Route::Tfhe)),
    };
    for route in routes {
        match request.method(route) {
            Ok(method) => return Ok(method),
            Err(cause) => causes.push(format!("by {route}, {cause}")),
        }
    }
    let cure = match (node.route, &node.op) {
        (Some(_), _) => "pin another route or none",
        (_, Op::Function(_, Function::Closure(..))) => {
            "narrow the ranges, or use `lookup` if the closure jumps"
        }
        _ if node.whole && node.op.operands().iter().all(|&x| nodes[x].whole) => {
            "narrow the ranges"
        }
        _ => "narrow the ranges, or ask for a coarser result",
    };
    Err(Refusal::at(
        request.id,
        format!("{}; {cure}", causes.join("; ")),
    ))
}
