//! A genome-wide association study by semi-parallel logistic regression (Sikorska et al.).
//!
//! [`input`] or [`synthetic`] makes a [`cohort::Cohort`], and [`design`] whitens its covariates.
//! The score test, encrypted or in [`plaintext`], gives a [`Finding`] for each variant, which
//! [`report`] writes.

#![forbid(unsafe_code)]

pub mod cohort;
pub mod design;
pub mod encrypted;
mod error;
mod finding;
pub mod input;
mod linalg;
pub mod normal;
pub mod plaintext;
pub mod report;
pub mod synthetic;

pub use error::{Error, Result};
pub use finding::{Finding, Request, Reveal, Untestable};
