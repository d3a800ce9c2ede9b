//! How well the planner chooses routes and predicts their time, and how long it takes to plan.
//!
//! `cargo bench --bench routes -- [relu] [compare] [ln] [LENGTH]...` runs those that are named, or
//! all. `cargo bench --bench routes -- planning` times the planning of large circuits.

#[path = "routes/planning.rs"]
mod planning;
#[path = "routes/task.rs"]
mod task;

use std::error::Error;
use std::time::Instant;

use chimera_he::{Plan, Result, Route};
use task::Task;

const LENGTHS: [usize; 5] = [1, 16, 256, 4096, 100_000];
const ROUTES: [Route; 3] = [Route::Polynomial, Route::Lookup, Route::Tfhe];
/// A pinned plan that is predicted to take longer is not run.
const MOST_SECONDS: f64 = 20.0;
/// Short runs repeat, up to so many times or seconds in all.
const REPEATS: (usize, f64) = (9, 4.0);

/// The best time of a warm run.
fn measure(task: Task, len: usize, plan: &Plan) -> Result<f64> {
    let (client, server) = plan.keygen()?;
    let upload = client.encrypt(&task.inputs(len))?;
    server.prepare()?;
    let mut times = Vec::new();
    while times.len() < REPEATS.0 && times.iter().sum::<f64>() < REPEATS.1 {
        let (upload, start) = (upload.clone(), Instant::now());
        let answer = server.run(upload)?;
        times.push(start.elapsed().as_secs_f64());
        task.check(len, &client.decrypt(&answer)?)?;
    }
    Ok(times.into_iter().fold(f64::INFINITY, f64::min))
}

fn cell(predicted: f64, measured: f64) -> String {
    format!("{measured:.3} ({predicted:.3})")
}

fn row(task: Task, len: usize) -> Result<String> {
    let chosen = task.plan(len, None)?;
    let (predicted, measured) = (chosen.estimate().seconds, measure(task, len, &chosen)?);
    let route = chosen.steps().iter().find_map(|step| step.route);
    let route = route.map_or("none".into(), |route| route.to_string());
    let mut cells = vec![
        task.name().into(),
        len.to_string(),
        route,
        cell(predicted, measured),
    ];

    let mut fastest = f64::INFINITY;
    for route in ROUTES {
        cells.push(match task.plan(len, Some(route)) {
            Err(refusal) => {
                eprintln!("{} of {len} by {route} is refused: {refusal}", task.name());
                "refused".into()
            }
            Ok(plan) if plan == chosen => {
                fastest = fastest.min(measured);
                "the chosen plan".into()
            }
            Ok(plan) if plan.estimate().seconds > MOST_SECONDS => {
                format!("not run ({:.0})", plan.estimate().seconds)
            }
            Ok(plan) => {
                let seconds = measure(task, len, &plan)?;
                fastest = fastest.min(seconds);
                cell(plan.estimate().seconds, seconds)
            }
        });
    }
    cells.push(match fastest.is_finite() {
        true => format!("{:.2}", measured / fastest),
        false => "none run".into(),
    });
    cells.push(format!("{:.2}", predicted / measured));
    Ok(cells.join(" | "))
}

fn main() -> std::result::Result<(), Box<dyn Error>> {
    let (mut tasks, mut lengths) = (Vec::new(), Vec::new());
    for word in std::env::args().skip(1).filter(|word| word != "--bench") {
        if word == "planning" {
            return Ok(planning::report()?);
        } else if let Some(task) = Task::ALL.into_iter().find(|task| task.name() == word) {
            tasks.push(task);
        } else {
            let unknown = |_| format!("{word} is not planning, relu, compare, ln or a length");
            lengths.push(word.parse().map_err(unknown)?);
        }
    }
    if tasks.is_empty() {
        tasks.extend(Task::ALL);
    }
    if lengths.is_empty() {
        lengths.extend(LENGTHS);
    }

    let threads = rayon::current_num_threads();
    println!("Seconds for a warm run on {threads} threads: measured (predicted).\n");
    let pins = ROUTES.map(|route| format!("Pinned to {route}")).join(" | ");
    let ratios = "Chosen / fastest pinned | Predicted / measured";
    println!("| Function | Values | Route | Chosen | {pins} | {ratios} |");
    println!("| --- | --: | --- |{}", " --: |".repeat(ROUTES.len() + 3));
    for task in tasks {
        for &len in &lengths {
            println!("| {} |", row(task, len)?);
        }
    }
    Ok(())
}
