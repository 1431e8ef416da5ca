//! The loop, on a toy family whose faults can be switched on.

mod faults;
mod resume;
mod selection;
mod toy;
mod warm_start;
