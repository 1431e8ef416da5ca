//! The CTC loss, with wildcards for unknown words.

use auricle_phones::{BLANK, Token, WILDCARD_COST};
use auricle_tensors::{Backend, fused};
use tch::{Kind, Reduction, Tensor};

/// Transcripts as `[batch, longest]` labels and their `[batch]` lengths. The wildcard's label is `classes`.
pub fn ctc_targets(transcripts: &[&[Token]], classes: usize) -> (Tensor, Tensor) {
    let width = transcripts.iter().map(|tokens| tokens.len()).fold(1, usize::max);
    let mut labels = vec![BLANK as i64; transcripts.len() * width];
    for (row, tokens) in labels.chunks_mut(width).zip(transcripts) {
        row.iter_mut().zip(*tokens).for_each(|(label, token)| *label = token.label().unwrap_or(classes) as i64);
    }
    let lengths: Vec<_> = transcripts.iter().map(|tokens| tokens.len() as i64).collect();
    (Tensor::from_slice(&labels).view([-1, width as i64]), Tensor::from_slice(&lengths))
}

/// Each utterance's negative log-likelihood, from `[batch, time, classes]` logits and [`ctc_targets`]. libtorch
/// reads `frames` and `label_counts` on the host, so leave them there.
///
/// A wildcard scores as each frame's best label and passes no gradient, so an unknown word's frames teach nothing.
/// An utterance that is too short for its labels gives infinity: leave it out beforehand.
pub fn ctc_loss(backend: Backend, logits: &Tensor, frames: &Tensor, labels: &Tensor, label_counts: &Tensor) -> Tensor {
    let log_probs = logits.log_softmax(-1, Kind::Float);
    // libtorch's gradient adds each label's probability, which the softmax's own gradient takes out again. That
    // still holds with a constant column beside the normalised ones.
    let wildcard = log_probs.detach().amax([-1].as_slice(), true) - f64::from(WILDCARD_COST);
    let scores = Tensor::cat(&[log_probs, wildcard], -1);
    if backend.has_kernel_for(&scores) {
        return fused::ctc(&scores, frames, labels, label_counts, BLANK);
    }
    Tensor::ctc_loss_tensor(&scores.transpose(0, 1), labels, frames, label_counts, BLANK as i64, Reduction::None, false)
}
