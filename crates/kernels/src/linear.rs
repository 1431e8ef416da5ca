//! A dense layer on rows of `inputs` values. Its weight is `[outputs, inputs]`.

use crate::product::{self, BLOCK_ROWS, Matrix, Onto, Packed};

/// The layer, laid out for its forward pass.
pub struct Prepared {
    weight: Packed,
    bias: Option<Vec<f32>>,
    inputs: usize,
}

impl Prepared {
    /// Copies the weights.
    pub fn new(weight: &[f32], bias: Option<&[f32]>, inputs: usize) -> Self {
        Self { weight: Packed::new(Matrix::new(weight, inputs).transposed()), bias: bias.map(<[f32]>::to_vec), inputs }
    }

    /// The layer that gives the gradient of this weight's input from that of its output.
    pub fn backwards(weight: &[f32], inputs: usize) -> Self {
        Self { weight: Packed::new(Matrix::new(weight, inputs)), bias: None, inputs: weight.len() / inputs }
    }

    /// `y = x × weightᵀ + bias`.
    pub fn apply(&self, y: &mut [f32], x: &[f32]) {
        product::multiply(
            y,
            self.bias.as_deref().map_or(Onto::Zero, Onto::Bias),
            Matrix::new(x, self.inputs),
            &self.weight,
        );
    }
}

/// Adds `xᵀ × x` to `output`, for rows of `inputs` values.
pub fn add_gram(output: &mut [f32], x: &[f32], inputs: usize) {
    product::add_outer(output, Matrix::new(x, inputs), Matrix::new(x, inputs));
}

/// Adds to the gradients of the weight and the bias.
pub fn add_parameter_gradients(d_weight: &mut [f32], d_bias: &mut [f32], d_y: &[f32], x: &[f32]) {
    let (outputs, inputs) = (d_bias.len(), d_weight.len() / d_bias.len());
    let mut block_sum = crate::zeros(outputs);
    for (d_y, x) in d_y.chunks(BLOCK_ROWS * outputs).zip(x.chunks(BLOCK_ROWS * inputs)) {
        // Summed by blocks, so that rounding doesn't grow with the rows.
        block_sum.fill(0.0);
        product::add_rows(&mut block_sum, d_y);
        product::add_rows(d_bias, &block_sum);
        product::add_outer(d_weight, Matrix::new(d_y, outputs), Matrix::new(x, inputs));
    }
}
