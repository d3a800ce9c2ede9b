//! Public models and images, which are not in the repository. `CHIMERA_DATA` names their folder. Run
//! with `cargo test -p chimera-cnn --test real_data -- --ignored`.

mod compile;
mod fitted;
mod import;
mod support;
