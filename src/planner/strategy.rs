//! The choices that the planner searches over.

use std::collections::BTreeMap;

use super::survey::Integers;
use crate::Route;
use crate::circuit::Node;

/// Up to about this many values, signs in TFHE take less time than a batched one.
const FEW_VALUES: usize = 64;

/// Steps of one name, length and type take the same route.
pub(super) type Kind = (&'static str, usize, bool);

#[derive(Clone)]
pub(super) struct Strategy {
    pub integers: Integers,
    /// The route that is tried first, but for the exceptions.
    route: Route,
    exceptions: BTreeMap<Kind, Route>,
}

impl Strategy {
    pub fn new(integers: Integers, route: Route) -> Self {
        let exceptions = BTreeMap::new();
        Self {
            integers,
            route,
            exceptions,
        }
    }

    pub fn kind(node: &Node) -> Kind {
        (node.call.name, node.len, node.whole)
    }

    /// None if that is the kind's route already.
    pub fn with(&self, kind: Kind, route: Route) -> Option<Self> {
        let mut changed = self.clone();
        (changed.exceptions.insert(kind, route).unwrap_or(self.route) != route).then_some(changed)
    }

    /// Every route, in the order to try them.
    pub fn routes(&self, node: &Node, favourite: Option<Route>) -> Vec<Route> {
        let first = favourite
            .or(self.exceptions.get(&Self::kind(node)).copied())
            .unwrap_or(self.route);
        let mut routes = Route::ALL.to_vec();
        if node.len <= FEW_VALUES {
            routes.swap(1, 2);
        }
        routes.sort_by_key(|&route| route != first);
        routes
    }
}
