//! From a circuit to a plan.
//!
//! A [`Strategy`] says where integers live and which routes are tried first. For each, `budget`
//! shares out the error and fits the non-linear steps, `lowering` writes instructions, and `draft`
//! gives them levels and scales. The drafts that may be fastest get `parameters` and a dry run.

mod budget;
mod draft;
mod emitter;
mod fits;
mod fusion;
mod integers;
mod kernels;
mod levels;
mod lowering;
mod method;
mod parameters;
mod refusal;
mod rough;
mod strategy;
mod survey;

use std::rc::Rc;

use self::budget::{Budget, NOISE_SHARE};
use self::draft::Draft;
use self::fits::Fits;
use self::refusal::Refusal;
use self::strategy::Strategy;
use self::survey::{Integers, Survey};
use crate::circuit::{Graph, Op, tolerance};
use crate::program::OutputPort;
use crate::tfhe_bridge::LOOKUP_SECONDS;
use crate::{Options, Plan, Result, Route, Step};

/// A first estimate is within this factor of the dry run's, beside another's.
const ROUGHNESS: f64 = 1.8;
/// The nodes that may be drafted, and dry-run, in search of a faster plan once there is one.
const DRAFTED_NODES: usize = 30_000;
const REHEARSED_NODES: usize = 4_000;
const MAX_REHEARSED: usize = 4;
/// No bootstrap takes less, on one thread.
const LEAST_BOOTSTRAP_SECONDS: f64 = 0.15;

pub(crate) fn plan(graph: &Graph, options: &Options) -> Result<Plan> {
    let (survey, fits) = (Survey::new(graph), Fits::default());
    let attempt = |tolerances: &[Option<f64>]| {
        let search = Search {
            survey: &survey,
            fits: &fits,
            tolerances,
            options,
            candidates: Vec::new(),
            refusal: None,
            drafted: 0,
        };
        search.run()
    };
    let tolerances: Vec<_> = graph
        .outputs
        .iter()
        .map(|output| output.precision.map(tolerance))
        .collect();
    attempt(&tolerances).map_err(|refusal| {
        refusal.explained(graph, &tolerances, |tolerances| attempt(tolerances).err())
    })
}

struct Candidate {
    draft: Draft,
    strategy: Strategy,
    budget: Rc<Budget>,
}

struct Search<'a> {
    survey: &'a Survey<'a>,
    fits: &'a Fits,
    tolerances: &'a [Option<f64>],
    options: &'a Options,
    /// The fastest first.
    candidates: Vec<Candidate>,
    refusal: Option<Refusal>,
    drafted: usize,
}

impl Search<'_> {
    fn run(mut self) -> std::result::Result<Plan, Refusal> {
        let homes = [Integers::Arithmetic, Integers::ApartFromReals]
            .map(|integers| self.survey.homes(integers));
        let differ = self
            .survey
            .live
            .iter()
            .any(|&id| homes[0][id] != homes[1][id]);
        self.explore(Integers::Arithmetic, true);
        if differ {
            self.explore(Integers::ApartFromReals, true);
        }
        self.refine();
        let mut best = self.finish();
        // What looked slower, or needs more bridges, may be all that can be met.
        for integers in [Integers::Arithmetic, Integers::None, Integers::All] {
            if best.is_none() {
                self.explore(integers, false);
                best = self.finish();
            }
        }
        best.ok_or_else(|| {
            self.refusal
                .unwrap_or_else(|| Refusal::at(0, "no plan was found"))
        })
    }

    fn best_seconds(&self) -> f64 {
        self.candidates
            .first()
            .map_or(f64::INFINITY, |best| best.draft.seconds)
    }

    /// The least that a route could take for the steps that are free to choose it.
    fn floor(&self, route: Route, steps: impl Iterator<Item = usize>) -> f64 {
        let each = |len: usize| match route {
            Route::Polynomial => 0.0,
            Route::Lookup => LEAST_BOOTSTRAP_SECONDS,
            Route::Tfhe => len as f64 * LOOKUP_SECONDS,
        };
        steps.map(each).sum()
    }

    fn free_steps(&self) -> impl Iterator<Item = &crate::circuit::Node> {
        let nodes = self
            .survey
            .live
            .iter()
            .map(|&id| &self.survey.graph.nodes[id]);
        nodes.filter(|node| node.op.is_nonlinear() && node.route.is_none())
    }

    /// Tries each route for all steps at once.
    fn explore(&mut self, integers: Integers, prunes: bool) {
        for route in Route::ALL {
            let is_idle = route != Route::Polynomial && self.free_steps().next().is_none();
            let floor = self.floor(route, self.free_steps().map(|node| node.len));
            if !(is_idle || prunes && floor > self.best_seconds()) {
                self.draft(Strategy::new(integers, route));
            }
        }
    }

    /// Tries other routes for one kind of step at a time.
    fn refine(&mut self) {
        let mut kinds: Vec<_> = self.free_steps().map(Strategy::kind).collect();
        kinds.sort_unstable();
        let groups: Vec<_> = kinds.chunk_by(PartialEq::eq).collect();
        for (group, route) in groups
            .iter()
            .filter(|_| groups.len() > 1)
            .flat_map(|group| Route::ALL.map(|route| (group, route)))
        {
            let floor = self.floor(route, group.iter().map(|kind| kind.1));
            let strategy = self
                .candidates
                .first()
                .and_then(|best| best.strategy.with(group[0], route));
            if let Some(strategy) =
                strategy.filter(|_| floor < self.best_seconds() && self.drafted < DRAFTED_NODES)
            {
                self.draft(strategy);
            }
        }
    }

    fn draft(&mut self, strategy: Strategy) {
        self.drafted += self.survey.live.len();
        let drafts =
            Budget::new(self.survey, self.fits, &strategy, self.tolerances).and_then(|budget| {
                // Another strategy may have come to the same routes.
                if self
                    .candidates
                    .iter()
                    .any(|known| known.budget.is_like(&budget))
                {
                    return Ok((Vec::new(), Rc::new(budget)));
                }
                let emitter = lowering::lower(self.survey, &budget, self.tolerances)?;
                Ok((
                    Draft::all(&emitter, self.options.security)?,
                    Rc::new(budget),
                ))
            });
        match drafts {
            Ok((drafts, budget)) => {
                self.candidates
                    .extend(drafts.into_iter().map(|draft| Candidate {
                        draft,
                        strategy: strategy.clone(),
                        budget: Rc::clone(&budget),
                    }));
                self.candidates
                    .sort_by(|a, b| a.draft.seconds.total_cmp(&b.draft.seconds));
            }
            Err(refusal) => self.refuse(refusal),
        }
    }

    /// Keeps the first cause, unless a plan was found that only lacks memory.
    fn refuse(&mut self, refusal: Refusal) {
        if self
            .refusal
            .as_ref()
            .is_none_or(|first| refusal.is_nearer_than(first))
        {
            self.refusal = Some(refusal);
        }
    }

    /// The fastest of the candidates that can be met, by their dry runs.
    fn finish(&mut self) -> Option<Plan> {
        let (mut best, mut rehearsed): (Option<(Plan, f64)>, usize) = (None, 0);
        let most = (REHEARSED_NODES / self.survey.live.len()).min(MAX_REHEARSED);
        for candidate in std::mem::take(&mut self.candidates) {
            if best.as_ref().is_some_and(|best| {
                rehearsed >= most || candidate.draft.seconds > ROUGHNESS * best.1
            }) {
                break;
            }
            let plan = parameters::finish(&candidate.draft).and_then(|(context, rehearsal)| {
                let plan = Plan::new(
                    context,
                    rehearsal,
                    self.steps(&candidate),
                    self.errors(&candidate.budget),
                );
                Refusal::check_memory(&plan, self.options).map(|()| plan)
            });
            match plan {
                Ok(plan) => {
                    rehearsed += 1;
                    if best
                        .as_ref()
                        .is_none_or(|best| plan.reference_seconds() < best.0.reference_seconds())
                    {
                        best = Some((plan, best.map_or(candidate.draft.seconds, |best| best.1)));
                    }
                }
                Err(refusal) => self.refuse(refusal),
            }
        }
        best.map(|best| best.0)
    }

    fn steps(&self, Candidate { draft, budget, .. }: &Candidate) -> Vec<Step> {
        let (nodes, program) = (&self.survey.graph.nodes, draft.program());
        let mut schemes = budget.homes.clone();
        for (register, ..) in program.encodings() {
            schemes[program.instructions[register].node] = program.instructions[register].scheme;
        }
        let is_secret = |id: &usize| !self.survey.is_public(*id);
        let step = |id: usize| {
            let (node, method) = (&nodes[id], budget.methods[id].as_ref());
            Step {
                id,
                name: node.call.name.into(),
                input: if let Op::Input(name) = &node.op {
                    Some(name.clone())
                } else {
                    None
                },
                operands: node.op.operands().into_iter().filter(is_secret).collect(),
                len: node.len,
                range: node.range.low..=node.range.high,
                scheme: node
                    .scheme
                    .or(method.map(method::Method::scheme))
                    .unwrap_or(schemes[id]),
                route: method.map(|method| method.route),
            }
        };
        self.survey
            .live
            .iter()
            .copied()
            .filter(is_secret)
            .map(step)
            .collect()
    }

    /// Each output's node, and the bound on its error.
    fn errors(&self, budget: &Budget) -> Vec<(usize, f64)> {
        let share = OutputPort::COMPUTING * NOISE_SHARE + OutputPort::RELEASING;
        let outputs = self.survey.graph.outputs.iter().zip(self.tolerances);
        let error =
            |id: usize, tolerance: f64| (budget.biases[id] + share * tolerance).min(tolerance);
        outputs
            .map(|(output, tolerance)| {
                (
                    output.node,
                    tolerance.map_or(0.0, |tolerance| error(output.node, tolerance)),
                )
            })
            .collect()
    }
}
