//! Tensors that several threads read at once.

use std::borrow::Borrow;
use std::ops::Deref;

use tch::Tensor;

/// A tensor that a network or a batch holds. tch's own type may move to another thread, but not be lent to one.
#[derive(Debug)]
pub struct Shared(Tensor);

// SAFETY: a `Tensor` is a counted pointer, with no state on Rust's side. A loan of it gives a thread nothing that
// sending it a `shallow_clone`, as tch allows, would not.
unsafe impl Sync for Shared {}

impl From<Tensor> for Shared {
    fn from(tensor: Tensor) -> Self {
        Self(tensor)
    }
}

impl Deref for Shared {
    type Target = Tensor;

    fn deref(&self) -> &Tensor {
        &self.0
    }
}

/// tch takes optional and listed arguments by this trait.
impl Borrow<Tensor> for &Shared {
    fn borrow(&self) -> &Tensor {
        self
    }
}
