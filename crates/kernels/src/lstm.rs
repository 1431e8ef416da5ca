//! One LSTM layer over `[steps, rows, channels]`, with PyTorch's gates: input, forget, candidate, output.

use crate::dispatch::vectorised;
use crate::linear::{self, Prepared};
use crate::math::{sigmoid, tanh};
use crate::product::{self, BLOCK_ROWS, Matrix, Onto, Packed};

/// A layer, laid out for its forward pass.
pub struct Cell {
    from_input: Prepared,
    from_hidden: Packed,
    width: usize,
}

impl Cell {
    /// Copies the weights, which are as in [`Lstm`].
    pub fn new(input_weight: &[f32], hidden_weight: &[f32], bias: &[f32]) -> Self {
        let (from_input, width) =
            (Prepared::new(input_weight, Some(bias), input_weight.len() / bias.len()), bias.len() / 4);
        Self { from_input, from_hidden: Packed::new(Matrix::new(hidden_weight, width).transposed()), width }
    }

    /// One step. A state is the hidden values and the cells. `gates` is scratch space, four times the size of either.
    pub fn step(&self, after: [&mut [f32]; 2], gates: &mut [f32], x: &[f32], before: [&[f32]; 2]) {
        self.from_input.apply(gates, x);
        self.recur(gates, after, before);
    }

    /// The rest of a step, once `gates` has the input's part.
    fn recur(&self, gates: &mut [f32], [hidden, cells]: [&mut [f32]; 2], before: [&[f32]; 2]) {
        product::multiply(gates, Onto::Output, Matrix::new(before[0], self.width), &self.from_hidden);
        activate(gates, before[1], cells, hidden, self.width);
    }
}

/// A layer and the size of its batch.
pub struct Lstm<'a> {
    /// The sequences that run side by side.
    pub rows: usize,
    /// `[4 × width, inputs]`.
    pub input_weight: &'a [f32],
    /// `[4 × width, width]`.
    pub hidden_weight: &'a [f32],
    /// `[4 × width]`.
    pub bias: &'a [f32],
}

/// What a forward pass leaves for the backward one.
pub struct Trace<T> {
    /// `[1 + steps, rows, width]`: the starting state, which the caller gives, and then the outputs.
    pub hidden: T,
    /// The cells, likewise.
    pub cells: T,
    /// `[steps, rows, 4 × width]`, after their activations.
    pub gates: T,
}

/// Where a backward pass writes. The parameters' gradients are added to.
pub struct Gradients<'a> {
    /// Of the input.
    pub x: &'a mut [f32],
    /// Of the two weights and the bias.
    pub parameters: [&'a mut [f32]; 3],
}

impl Lstm<'_> {
    /// The inputs, the width, and how many steps share one product with the input weight.
    fn sizes(&self) -> [usize; 3] {
        [self.input_weight.len() / self.bias.len(), self.bias.len() / 4, (BLOCK_ROWS / self.rows).max(1)]
    }

    /// Fills `trace` from its starting state on.
    pub fn forward(&self, x: &[f32], trace: Trace<&mut [f32]>) {
        let [inputs, width, block_steps] = self.sizes();
        let cell = Cell::new(self.input_weight, self.hidden_weight, self.bias);
        let (state, mut at) = (self.rows * width, 0);
        for (x, gates) in
            x.chunks(block_steps * self.rows * inputs).zip(trace.gates.chunks_mut(block_steps * 4 * state))
        {
            cell.from_input.apply(gates, x);
            for gates in gates.chunks_exact_mut(4 * state) {
                let (hidden_before, hidden) = trace.hidden[at..at + 2 * state].split_at_mut(state);
                let (cells_before, cells) = trace.cells[at..at + 2 * state].split_at_mut(state);
                cell.recur(gates, [hidden, cells], [hidden_before, cells_before]);
                at += state;
            }
        }
    }

    /// From the outputs' gradient. The starting state gets none.
    pub fn backward(&self, x: &[f32], trace: Trace<&[f32]>, d_y: &[f32], gradients: Gradients) {
        let [inputs, width, block_steps] = self.sizes();
        let to_input = Packed::new(Matrix::new(self.input_weight, inputs));
        let to_hidden = Packed::new(Matrix::new(self.hidden_weight, width));
        let [d_input_weight, d_hidden_weight, d_bias] = gradients.parameters;
        let (state, input_block) = (self.rows * width, block_steps * self.rows * inputs);
        let [mut d_hidden, mut d_cells, mut d_gates] = [state, state, block_steps * 4 * state].map(crate::zeros);
        for (block, (x, d_x)) in x.chunks(input_block).zip(gradients.x.chunks_mut(input_block)).enumerate().rev() {
            let (start, length) = (block * block_steps * state, x.len() / inputs * width);
            let d_gates = &mut d_gates[..4 * length];
            for (index, d_gates) in d_gates.chunks_exact_mut(4 * state).enumerate().rev() {
                let at = start + index * state;
                product::add_rows(&mut d_hidden, &d_y[at..at + state]);
                let (gates, cells) = (&trace.gates[4 * at..4 * (at + state)], &trace.cells[at..at + 2 * state]);
                step_back(d_gates, &mut d_cells, &d_hidden, gates, cells, width);
                product::multiply(&mut d_hidden, Onto::Zero, Matrix::new(d_gates, 4 * width), &to_hidden);
            }
            linear::add_parameter_gradients(d_input_weight, d_bias, d_gates, x);
            let d_gates = Matrix::new(d_gates, 4 * width);
            product::add_outer(d_hidden_weight, d_gates, Matrix::new(&trace.hidden[start..start + length], width));
            product::multiply(d_x, Onto::Zero, d_gates, &to_input);
        }
    }
}

#[inline(always)]
fn quarters(gates: &[f32], width: usize) -> [&[f32]; 4] {
    [&gates[..width], &gates[width..][..width], &gates[2 * width..][..width], &gates[3 * width..][..width]]
}

#[inline(always)]
fn quarters_mut(gates: &mut [f32], width: usize) -> [&mut [f32]; 4] {
    let (input, rest) = gates.split_at_mut(width);
    let (forget, rest) = rest.split_at_mut(width);
    let (candidate, rest) = rest.split_at_mut(width);
    [input, forget, candidate, &mut rest[..width]]
}

vectorised! {
    /// Activates `gates` in place, and makes the next state.
    fn activate(gates: &mut [f32], cells_before: &[f32], cells: &mut [f32], hidden: &mut [f32], width: usize) {
        for row in gates.chunks_exact_mut(4 * width) {
            // tanh x = 2 sigmoid 2x − 1, so one long loop can activate all gates of all rows.
            row[2 * width..3 * width].iter_mut().for_each(|candidate| *candidate *= 2.0);
        }
        for gate in gates.iter_mut() {
            *gate = sigmoid(*gate);
        }
        for (row, gates) in gates.chunks_exact_mut(4 * width).enumerate() {
            let [input, forget, candidate, _] = quarters_mut(gates, width);
            let (before, cells) = (&cells_before[row * width..][..width], &mut cells[row * width..][..width]);
            for unit in 0..width {
                candidate[unit] = candidate[unit].mul_add(2.0, -1.0);
                cells[unit] = forget[unit].mul_add(before[unit], input[unit] * candidate[unit]);
            }
        }
        for (hidden, cell) in hidden.iter_mut().zip(cells) {
            *hidden = tanh(*cell);
        }
        for (hidden, gates) in hidden.chunks_exact_mut(width).zip(gates.chunks_exact(4 * width)) {
            hidden.iter_mut().zip(&gates[3 * width..]).for_each(|(hidden, output)| *hidden *= output);
        }
    }
}

vectorised! {
    /// `cells` is the cells before and after the step, and `d_cells` moves from the second to the first.
    fn step_back(d_gates: &mut [f32], d_cells: &mut [f32], d_hidden: &[f32], gates: &[f32], cells: &[f32], width: usize) {
        let (before, after) = cells.split_at(d_cells.len());
        for (row, (d_gates, gates)) in d_gates.chunks_exact_mut(4 * width).zip(gates.chunks_exact(4 * width)).enumerate() {
            let [input, forget, candidate, output] = quarters(gates, width);
            let [d_input, d_forget, d_candidate, d_output] = quarters_mut(d_gates, width);
            let (before, after) = (&before[row * width..][..width], &after[row * width..][..width]);
            let (d_hidden, d_cells) = (&d_hidden[row * width..][..width], &mut d_cells[row * width..][..width]);
            // Two loops, since the compiler gives up on one with this many slices.
            for unit in 0..width {
                let (squashed, passed) = (tanh(after[unit]), d_hidden[unit] * output[unit]);
                d_output[unit] = passed * squashed * (1.0 - output[unit]);
                d_cells[unit] += passed * (1.0 - squashed * squashed);
            }
            for unit in 0..width {
                let admitted = d_cells[unit] * input[unit];
                d_input[unit] = admitted * candidate[unit] * (1.0 - input[unit]);
                d_candidate[unit] = admitted * (1.0 - candidate[unit] * candidate[unit]);
                d_cells[unit] *= forget[unit];
                d_forget[unit] = d_cells[unit] * before[unit] * (1.0 - forget[unit]);
            }
        }
    }
}
