//! `Gemm`, `LayerNormalization` and `LSTM` on Auricle's own kernels, in the forms that its exports have.
//!
//! On one frame, tract's general forms spend several times longer on tiling and on their many small steps than on
//! arithmetic. Here each is one step, with its weights laid out at load time.

use std::fmt;

use auricle_kernels::linear::Prepared;
use auricle_kernels::lstm::Cell;
use auricle_kernels::norm;
use tract_onnx::Onnx;
use tract_onnx::pb::NodeProto;
use tract_onnx::tract_core::{as_op, not_out_of_plan, op_as_typed_op};
use tract_onnx::tract_hir::internal::*;

use super::banded::Banded;

/// Has `onnx` read the three operators as kernels.
pub fn register(onnx: &mut Onnx) {
    onnx.op_register.insert("Gemm", |_, node| Operator::Gemm.read(node, "transB"));
    onnx.op_register.insert("LSTM", |_, node| Operator::Lstm.read(node, "hidden_size"));
    onnx.op_register.insert("LayerNormalization", |_, node| {
        Operator::Norm { epsilon: node.get_attr("epsilon")? }.read(node, "epsilon")
    });
}

#[derive(Clone, Debug)]
enum Operator {
    /// Takes rows, a transposed weight and perhaps a bias.
    Gemm,
    /// Takes rows, a weight and a bias.
    Norm { epsilon: f32 },
    /// Takes one step, two weights, the biases and two states, and gives the states.
    Lstm,
}

impl Operator {
    fn read(self, node: &NodeProto, only_attribute: &str) -> TractResult<(Box<dyn InferenceOp>, Vec<String>)> {
        let as_exported = matches!(&node.attribute[..], [one] if one.name == only_attribute)
            && node.get_attr_opt::<i64>("transB")?.unwrap_or(1) == 1;
        ensure!(as_exported, "this {} is not as Auricle exports it", node.op_type);
        Ok((expand(self), Vec::new()))
    }

    /// The outputs' shapes. It fails unless the inputs' shapes fit each other, so the kernels can rely on them.
    fn output_shapes(&self, inputs: &[&[usize]]) -> TractResult<Vec<Vec<usize>>> {
        ensure!(!inputs.concat().contains(&0), "{self:?} has an empty input");
        Ok(match (self, inputs) {
            (Self::Gemm, &[&[rows, x], &[outputs, inputs], ref bias @ ..])
                if x == inputs && bias.iter().all(|bias| *bias == [outputs]) =>
            {
                vec![vec![rows, outputs]]
            }
            (Self::Norm { .. }, &[&[rows, x], weight, bias]) if [weight, bias] == [[x]; 2] => vec![vec![rows, x]],
            (Self::Lstm, &[&[1, rows, x], input_weight, hidden_weight, biases, hidden @ &[1, _, width], cells])
                if [input_weight, hidden_weight, hidden, cells]
                    == [[1, 4 * width, x], [1, 4 * width, width], [1, rows, width], [1, rows, width]]
                    && biases == [1, 8 * width] =>
            {
                vec![hidden.to_vec(); 2]
            }
            _ => bail!("{self:?} cannot take the shapes {inputs:?}"),
        })
    }

    /// The work for these weights, on `rows` rows of `inputs` values, and how much scratch space it needs.
    fn prepare(&self, weights: &[&[f32]], rows: usize, inputs: usize) -> (Arc<Work>, usize) {
        match *self {
            Self::Gemm => {
                let (weight, bias) = (weights[0], weights.get(1).copied());
                if let Some(layer) = Banded::new(weight, bias, inputs) {
                    return (Arc::new(move |y, [x, ..]| layer.apply(y, x)), 0);
                }
                let layer = Prepared::new(weight, bias, inputs);
                (Arc::new(move |y, [x, ..]| layer.apply(y, x)), 0)
            }
            Self::Norm { epsilon } => {
                let [weight, bias] = [weights[0], weights[1]].map(<[f32]>::to_vec);
                let work: Arc<Work> = Arc::new(move |written, [x, ..]| {
                    let (y, moments) = written.split_at_mut(x.len());
                    norm::forward(y, moments.as_chunks_mut().0, x, &weight, &bias, epsilon);
                });
                (work, 2 * rows)
            }
            Self::Lstm => {
                // ONNX has the gates as input, output, forget, candidate.
                let reordered = |values: &[f32]| {
                    [0, 2, 3, 1].map(|gate| &values[gate * values.len() / 4..][..values.len() / 4]).concat()
                };
                let (first, second) = weights[2].split_at(weights[2].len() / 2);
                let bias: Vec<_> = first.iter().zip(second).map(|(first, second)| first + second).collect();
                let cell = Cell::new(&reordered(weights[0]), &reordered(weights[1]), &reordered(&bias));
                let work: Arc<Work> = Arc::new(move |written, [x, hidden_before, cells_before]| {
                    let (hidden, rest) = written.split_at_mut(hidden_before.len());
                    let (cells, gates) = rest.split_at_mut(cells_before.len());
                    cell.step([hidden, cells], gates, x, [hidden_before, cells_before]);
                });
                (work, rows * bias.len())
            }
        }
    }
}

impl Expansion for Operator {
    fn name(&self) -> StaticName {
        format!("{self:?}").into()
    }

    fn nboutputs(&self) -> TractResult<usize> {
        Ok(if matches!(self, Self::Lstm) { 2 } else { 1 })
    }

    fn rules<'r, 'p: 'r, 's: 'r>(
        &'s self,
        solver: &mut Solver<'r>,
        inputs: &'p [TensorProxy],
        outputs: &'p [TensorProxy],
    ) -> InferenceResult {
        check_output_arity(outputs, self.nboutputs()?)?;
        inputs.iter().chain(outputs).try_for_each(|value| solver.equals(&value.datum_type, f32::datum_type()))?;
        solver.given_all(inputs.iter().map(|input| &input.shape), move |solver, shapes: Vec<TVec<TDim>>| {
            let lengths = |shape: &TVec<TDim>| shape.iter().map(TDim::to_usize).collect::<Result<Vec<_>, _>>();
            let shapes = shapes.iter().map(lengths).collect::<Result<Vec<_>, _>>()?;
            let shapes = self.output_shapes(&shapes.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
            outputs
                .iter()
                .zip(shapes)
                .try_for_each(|(output, shape)| solver.equals(&output.shape, ShapeFactoid::from(shape)))
        })
    }

    fn wire(&self, name: &str, model: &mut TypedModel, inputs: &[OutletId]) -> TractResult<TVec<OutletId>> {
        let facts = inputs.iter().map(|input| model.outlet_fact(*input)).collect::<TractResult<Vec<_>>>()?;
        let shapes: Vec<_> = facts.iter().map(|fact| fact.shape.as_concrete().unwrap_or_default()).collect();
        let (output_shapes, states) = (self.output_shapes(&shapes)?, inputs.len().min(4));
        let weights =
            facts[1..states].iter().map(|fact| values(fact.konst.as_ref().context("a weight is not constant")?));
        let &[.., rows, width] = shapes[0] else { bail!("{self:?} takes rows") };
        let (work, scratch_values) = self.prepare(&weights.collect::<TractResult<Vec<_>>>()?, rows, width);
        let kernel = Kernel { work, scratch_values, output_shapes };
        model.wire_node(name, kernel, &[&inputs[..1], &inputs[states..]].concat())
    }
}

/// A tensor as a slice.
pub fn values<T: Datum>(tensor: &Tensor) -> TractResult<&[T]> {
    tensor.try_as_plain_ram()?.as_slice()
}

/// Writes the outputs, which lie end to end before the scratch space, from the rows and from any states.
type Work = dyn Fn(&mut [f32], [&[f32]; 3]) + Send + Sync;

/// An operator with its weights, as a node of tract's graph. Only a [`Plan`](super::Plan) runs it.
#[derive(Clone)]
pub struct Kernel {
    pub work: Arc<Work>,
    pub scratch_values: usize,
    output_shapes: Vec<Vec<usize>>,
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a kernel that gives {:?}", self.output_shapes)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.work, &other.work)
    }
}

impl Eq for Kernel {}

impl Op for Kernel {
    fn name(&self) -> StaticName {
        "Kernel".into()
    }

    op_as_typed_op!();
}

impl EvalOp for Kernel {
    not_out_of_plan!();
}

impl TypedOp for Kernel {
    as_op!();

    fn output_facts(&self, _: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        Ok(self.output_shapes.iter().map(f32::fact).collect())
    }
}
