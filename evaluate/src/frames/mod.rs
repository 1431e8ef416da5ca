//! The two families of train-mimic's models: critics on clean speech, and actors as critics judge them.

pub mod classification;
pub mod mapping;

mod labels;
mod mappers;
mod section;
