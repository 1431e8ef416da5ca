//! Batches, and where they come from.

use std::ops::Range;

use anyhow::Result;
use tch::{Device, Tensor};

/// An endless sequence of training examples. Step `s` takes positions `s × batch_size` and on.
pub trait Examples: Sync {
    /// What they are served in.
    type Batch: Batch;

    /// The examples at `positions`, on the host. Each must depend on its position alone, not on the range's limits.
    fn batch(&self, positions: Range<u64>) -> Result<Self::Batch>;

    /// The positions in one pass over the data.
    fn epoch_len(&self) -> u64;

    /// Whether a batch takes longer to make than a CPU takes to learn from it. One more thread then makes them.
    fn are_costly(&self) -> bool {
        false
    }
}

/// Tensors whose first axis runs over examples. [`batch!`](crate::batch!) declares one.
pub trait Batch: Send + Sync + Sized {
    /// What messages call each example.
    fn ids(&self) -> &[String];

    /// A batch of the examples `ids`, with what `change` makes of each tensor.
    fn map(&self, ids: &[String], change: impl FnMut(&Tensor) -> Tensor) -> Self;

    /// The examples in `range`, without copying.
    fn part(&self, range: Range<usize>) -> Self {
        self.map(&self.ids()[range.clone()], |tensor| tensor.narrow(0, range.start as i64, range.len() as i64))
    }

    /// The batch on `device`, but for the tensors that stay on the host.
    fn to_device(&self, device: Device) -> Self;
}

/// Declares a [`Batch`]: a struct with the field `ids`, and an `auricle_tensors::Shared` tensor for each name. Those
/// after a semicolon stay on the host, where reading them doesn't wait for the device.
#[macro_export]
macro_rules! batch {
    ($(#[$about:meta])* $visibility:vis struct $name:ident {
        $($(#[$shape:meta])* $tensor:ident),+ $(,)?
        $(; $($(#[$host_shape:meta])* $host:ident),+ $(,)?)?
    }) => {
        $(#[$about])*
        $visibility struct $name {
            pub ids: Vec<String>,
            $($(#[$shape])* pub $tensor: auricle_tensors::Shared,)+
            $($($(#[$host_shape])* pub $host: auricle_tensors::Shared,)+)?
        }

        impl $crate::Batch for $name {
            fn ids(&self) -> &[String] {
                &self.ids
            }

            fn map(&self, ids: &[String], mut change: impl FnMut(&tch::Tensor) -> tch::Tensor) -> Self {
                Self {
                    ids: ids.to_vec(),
                    $($tensor: change(&self.$tensor).into(),)+
                    $($($host: change(&self.$host).into(),)+)?
                }
            }

            fn to_device(&self, device: tch::Device) -> Self {
                Self {
                    ids: self.ids.clone(),
                    $($tensor: auricle_tensors::Backend::Libtorch(device).send(&self.$tensor).into(),)+
                    $($($host: self.$host.shallow_clone().into(),)+)?
                }
            }
        }
    };
}
