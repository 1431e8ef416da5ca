//! Tests of listing and of labels, on a small corpus that each test writes.

mod corpus;
mod damage;
mod escape;
mod faults;
mod folders;
mod forms;
mod labels;
