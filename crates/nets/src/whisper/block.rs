//! One block of the encoder: self-attention and a feed-forward layer, each after a norm and around a skip.

use auricle_tensors::{Init, Scope};
use tch::Tensor;

use crate::layers::{Dense, Norm};

pub struct Block {
    heads: i64,
    attention_norm: Norm,
    /// For queries, keys and values.
    projections: [Dense; 3],
    attention_output: Dense,
    feed_norm: Norm,
    widen: Dense,
    narrow: Dense,
}

impl Block {
    pub fn new(mut scope: Scope, width: i64, heads: i64, feed_width: i64) -> Self {
        let init = Init::by_fan_in(width);
        let projections = [("q", Some(init)), ("k", None), ("v", Some(init))].map(|(name, bias)| {
            Dense::with_init(scope.scope(format!("self_attn.{name}_proj")), width, width, init, bias)
        });
        Self {
            heads,
            attention_norm: Norm::new(scope.scope("self_attn_layer_norm"), width),
            projections,
            attention_output: Dense::new(scope.scope("self_attn.out_proj"), width, width),
            feed_norm: Norm::new(scope.scope("final_layer_norm"), width),
            widen: Dense::new(scope.scope("fc1"), width, feed_width),
            narrow: Dense::new(scope.scope("fc2"), feed_width, width),
        }
    }

    /// On `[batch, steps, width]`. `heard` is `[batch, 1, 1, steps]`, and true for the steps that may be attended to.
    pub fn forward(&self, x: &Tensor, heard: &Tensor) -> Tensor {
        let normed = self.attention_norm.by_frame(x);
        let by_head = |dense: &Dense| dense.forward(&normed).unflatten(-1, [self.heads, -1]).transpose(1, 2);
        let [queries, keys, values] = self.projections.each_ref().map(by_head);
        let attended =
            Tensor::scaled_dot_product_attention(&queries, &keys, &values, Some(heard), 0.0, false, None, false);
        let x = x + self.attention_output.forward(&attended.transpose(1, 2).flatten(2, 3));
        &x + self.narrow.forward(&self.widen.forward(&self.feed_norm.by_frame(&x)).gelu("none"))
    }
}
