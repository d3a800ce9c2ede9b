//! A plan as a picture.

use super::Plan;
use crate::Scheme;

/// Light tints of the colours of Okabe and Ito, which most colour-blind readers tell apart.
fn colour(scheme: Scheme) -> &'static str {
    match scheme {
        Scheme::Ckks => "#aad9f4",
        Scheme::Bfv => "#f2cf7f",
        Scheme::Tfhe => "#e5bcd3",
    }
}

/// Lines of text as a Graphviz string, in which `\` starts an escape and `&` an entity.
fn label(lines: &[String]) -> String {
    let escaped = |line: &String| {
        line.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
    };
    format!(
        "\"{}\"",
        Vec::from_iter(lines.iter().map(escaped)).join("\\n")
    )
}

impl Plan {
    /// The circuit in Graphviz's language, coloured by scheme. `dot -Tsvg` draws it.
    pub fn to_dot(&self) -> String {
        let mut lines = vec![
            "digraph circuit {".into(),
            "  node [shape=box, style=\"filled,rounded\"];".into(),
        ];
        for step in self.steps() {
            let route = step
                .route
                .map(|route| format!(", by {route}"))
                .unwrap_or_default();
            let text = [
                step.title(),
                format!("{} from {}", step.len, step.interval()),
                format!("{}{route}", step.scheme),
            ];
            let (id, label, colour) = (step.id, label(&text), colour(step.scheme));
            lines.push(format!("  n{id} [label={label}, fillcolor=\"{colour}\"];"));
            lines.extend(step.operands.iter().map(|x| format!("  n{x} -> n{id};")));
        }
        for (i, (port, (node, _))) in self
            .context()
            .program
            .outputs
            .iter()
            .zip(&self.0.errors)
            .enumerate()
        {
            let label = label(&[format!("output {:?}", port.name)]);
            lines.push(format!(
                "  o{i} [label={label}, shape=ellipse, style=solid];"
            ));
            if self
                .steps()
                .binary_search_by_key(node, |step| step.id)
                .is_ok()
            {
                lines.push(format!("  n{node} -> o{i};"));
            }
        }
        lines.join("\n") + "\n}\n"
    }
}
