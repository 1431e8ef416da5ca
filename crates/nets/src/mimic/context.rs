//! Frames with their neighbours.

use tch::{Kind, Tensor};

/// The rows that make up the window around `frame`, in an utterance of `frames` frames.
pub fn context_rows(frame: usize, context: usize, frames: usize) -> impl Iterator<Item = usize> {
    (frame..=frame + 2 * context).map(move |row| row.saturating_sub(context).min(frames - 1))
}

/// The twin of [`context_rows`] for a batch: from `[batch, frames, width]` to `[batch × frames, window × width]`.
pub fn windows(features: &Tensor, lengths: &Tensor, context: u32) -> Tensor {
    let (size, reach, integers) = (features.size(), i64::from(context), (Kind::Int64, features.device()));
    let rows = Tensor::arange(size[1], integers).view([-1, 1]) + Tensor::arange_start(-reach, reach + 1, integers);
    nearest(features, lengths, &rows).view([size[0] * size[1], -1])
}

/// `[batch, frames, width]`, with each example's first and last frames `context` times more.
pub fn extended(features: &Tensor, lengths: &Tensor, context: u32) -> Tensor {
    let reach = i64::from(context);
    let rows = Tensor::arange_start(-reach, features.size()[1] + reach, (Kind::Int64, features.device()));
    nearest(features, lengths, &rows)
}

/// These frames of each example, or its nearest real ones: `[batch, rows, width]`.
fn nearest(features: &Tensor, lengths: &Tensor, rows: &Tensor) -> Tensor {
    let size = features.size();
    let rows = rows.view([1, -1]).minimum(&(lengths - 1).view([-1, 1])).clamp_min(0);
    let rows = rows + (Tensor::arange(size[0], (Kind::Int64, features.device())) * size[1]).view([-1, 1]);
    features.flatten(0, 1).index_select(0, &rows.view([-1])).view([size[0], -1, size[2]])
}
