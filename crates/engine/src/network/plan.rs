//! A graph as a list of steps on one block of memory.
//!
//! On one frame, tract's own plan spends as long on allocating and dispatching as on arithmetic, and an audio thread may
//! not allocate at all. So tract reads and checks the graph, and each value gets a fixed place here.
//!
//! While planning, a value is a tensor of addresses in that memory. An operator that only moves values is applied to their
//! addresses, once, and costs nothing afterwards. Every other writes to new memory, after all that it reads.

use std::collections::HashMap;
use std::ops::Range;

use tract_onnx::tract_core::internal::*;
use tract_onnx::tract_core::ops::array::{Gather, MultiBroadcastTo, Slice, StridedSlice, Tile, TypedConcat};
use tract_onnx::tract_core::ops::binary::TypedBinOp;
use tract_onnx::tract_core::ops::downsample::Downsample;
use tract_onnx::tract_core::ops::element_wise::ElementWiseOp;
use tract_onnx::tract_core::ops::identity::Identity;
use tract_onnx::tract_core::ops::nn::LeakyRelu;

use super::elementwise::{self, Function, Stretch};
use super::operators::{Kernel, values};

/// Far more than any frame needs. A damaged shape must not exhaust the machine.
const MOST_VALUES: usize = 1 << 24;

/// Writes the second slice from the first, which is all the memory before it.
type Work = Box<dyn Fn(&[f32], &mut [f32]) -> TractResult<()> + Send + Sync>;

/// One frame's computation.
#[derive(Default)]
pub struct Plan {
    /// The memory at a stream's start: constants, and otherwise zeros.
    pub memory: Vec<f32>,
    pub input: Range<usize>,
    pub output: Range<usize>,
    steps: Vec<(Range<usize>, Work)>,
    /// Each next state, and where the next frame reads it.
    states: Vec<(Range<usize>, usize)>,
}

impl Plan {
    pub fn new(model: &TypedModel) -> TractResult<Self> {
        let mut planner = Planner { model, plan: Self::default(), addresses: HashMap::new() };
        let (inputs, outputs) = (model.input_outlets()?, model.output_outlets()?);
        let state_shapes = |outlets: &[OutletId]| {
            outlets.iter().skip(1).map(|state| shape(model, *state)).collect::<TractResult<Vec<_>>>()
        };
        ensure!(!inputs.is_empty() && !outputs.is_empty(), "it has no input or no output");
        ensure!(state_shapes(inputs)? == state_shapes(outputs)?, "its states in and out differ");

        let inputs = inputs.iter().map(|input| planner.place(*input)).collect::<TractResult<Vec<_>>>()?;
        let inputs_end = planner.plan.memory.len();
        for node in model.eval_order()? {
            planner.add(model.node(node))?;
        }
        let mut results = Vec::new();
        for &output in outputs {
            let range = planner.contiguous(output)?;
            // A result that is itself a state could be overwritten before it is read.
            results.push(if range.start < inputs_end { planner.copy(output)? } else { range });
        }
        let states = results.iter().zip(&inputs).skip(1).map(|(next, state)| (next.clone(), state.start)).collect();
        Ok(Self { input: inputs[0].clone(), output: results[0].clone(), states, ..planner.plan })
    }

    /// Computes the output from the input, and leaves the states for the next frame.
    pub fn run(&self, memory: &mut [f32]) -> TractResult<()> {
        for (range, work) in &self.steps {
            let (before, written) = memory[..range.end].split_at_mut(range.start);
            work(before, written)?;
        }
        for (next, state) in &self.states {
            memory.copy_within(next.clone(), *state);
        }
        Ok(())
    }
}

fn shape(model: &TypedModel, value: OutletId) -> TractResult<&[usize]> {
    model.outlet_fact(value)?.shape.as_concrete().context("a shape is not fixed")
}

fn only_moves_values(node: &TypedNode) -> bool {
    node.op_is::<AxisOp>()
        || node.op_is::<Downsample>()
        || node.op_is::<Gather>()
        || node.op_is::<Identity>()
        || node.op_is::<MultiBroadcastTo>()
        || node.op_is::<Slice>()
        || node.op_is::<StridedSlice>()
        || node.op_is::<Tile>()
        || node.op_is::<TypedConcat>()
}

fn evaluate(operator: &dyn TypedOp, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
    operator.eval_out_of_plan(inputs)?.with_context(|| format!("{} has a state of its own", operator.name()))
}

struct Planner<'a> {
    model: &'a TypedModel,
    plan: Plan,
    addresses: HashMap<OutletId, TValue>,
}

impl Planner<'_> {
    fn add(&mut self, node: &TypedNode) -> TractResult<()> {
        let output = OutletId::new(node.id, 0);
        if self.addresses.contains_key(&output) || node.outputs.iter().all(|output| output.fact.konst.is_some()) {
            return Ok(());
        }
        let is_elementwise = node.op_is::<TypedBinOp>() || node.op_is::<ElementWiseOp>();
        if only_moves_values(node) {
            self.add_move(node)
        } else if let Some(kernel) = node.op_as::<Kernel>() {
            self.add_kernel(node, kernel.clone())
        } else if let Some(function) = elementwise::named(&node.op.name()).filter(|_| is_elementwise) {
            let operands = [self.addresses_of(node.inputs[0])?, self.addresses_of(node.inputs[node.inputs.len() - 1])?];
            self.add_function(function, operands, output).map(drop)
        } else if let Some(leaky) = node.op_as::<ElementWiseOp>().and_then(|op| op.0.downcast_ref::<LeakyRelu>()) {
            let operands = [self.addresses_of(node.inputs[0])?, self.place_number(leaky.alpha)?];
            self.add_function(elementwise::LEAKY_RELU, operands, output).map(drop)
        } else {
            self.add_general(node)
        }
    }

    fn add_move(&mut self, node: &TypedNode) -> TractResult<()> {
        let mut inputs = TVec::new();
        for &input in &node.inputs {
            inputs.push(match &self.model.outlet_fact(input)?.konst {
                Some(indices) if indices.datum_type() != f32::datum_type() => indices.clone().into_tvalue(),
                _ => self.addresses_of(input)?,
            });
        }
        let output = OutletId::new(node.id, 0);
        self.size(output)?;
        self.addresses.insert(output, evaluate(&*node.op, inputs)?.remove(0));
        Ok(())
    }

    fn add_kernel(&mut self, node: &TypedNode, kernel: Kernel) -> TractResult<()> {
        let mut inputs: [Range<usize>; 3] = Default::default();
        for (range, &input) in inputs.iter_mut().zip(&node.inputs) {
            *range = self.contiguous(input)?;
        }
        let written = self.place_outputs(node)?.start..self.reserve(kernel.scratch_values)?.end;
        let work = move |before: &[f32], written: &mut [f32]| {
            (kernel.work)(written, inputs.clone().map(|range| &before[range]));
            Ok(())
        };
        self.plan.steps.push((written, Box::new(work)));
        Ok(())
    }

    fn add_function(
        &mut self,
        function: Function,
        operands: [TValue; 2],
        output: OutletId,
    ) -> TractResult<Range<usize>> {
        let written = self.place(output)?;
        let [left, right] = operands.map(|operand| operand.broadcast_to_shape(shape(self.model, output)?));
        let stretches = Stretch::cover([values(&left?)?, values(&right?)?]);
        let work = move |before: &[f32], written: &mut [f32]| {
            function(&stretches, before, written);
            Ok(())
        };
        self.plan.steps.push((written.clone(), Box::new(work)));
        Ok(written)
    }

    /// An operator that Auricle's exports don't have is left to tract, which allocates for it on every frame.
    fn add_general(&mut self, node: &TypedNode) -> TractResult<()> {
        let mut inputs = Vec::new();
        for &input in &node.inputs {
            let constant = self.model.outlet_fact(input)?.konst.clone();
            let range = if constant.is_some() { 0..0 } else { self.contiguous(input)? };
            inputs.push((constant, shape(self.model, input)?.to_vec(), range));
        }
        let operator = node.op.clone();
        let work = move |before: &[f32], mut written: &mut [f32]| {
            let tensors = inputs.iter().map(|(constant, shape, range)| match constant {
                Some(constant) => Ok(constant.clone().into_tvalue()),
                None => Ok(Tensor::from_shape(shape, &before[range.clone()])?.into_tvalue()),
            });
            for output in evaluate(&*operator, tensors.collect::<TractResult<_>>()?)? {
                let place = written.split_off_mut(..output.len()).context("an output is larger than its shape")?;
                place.copy_from_slice(values(&output)?);
            }
            Ok(())
        };
        let written = self.place_outputs(node)?;
        self.plan.steps.push((written, Box::new(work)));
        Ok(())
    }

    /// A constant gets its place when it is first used, so a kernel's weights get none.
    fn addresses_of(&mut self, value: OutletId) -> TractResult<TValue> {
        if !self.addresses.contains_key(&value) {
            let constant = self.model.outlet_fact(value)?.konst.as_ref().context("a value has no source")?;
            let range = self.place(value)?;
            self.plan.memory[range].copy_from_slice(values(constant)?);
        }
        Ok(self.addresses[&value].clone())
    }

    /// Where the value lies in one piece, after a copy if it is scattered.
    fn contiguous(&mut self, value: OutletId) -> TractResult<Range<usize>> {
        let addresses = self.addresses_of(value)?;
        match values::<u32>(&addresses)? {
            all @ [first, ..] if all.is_sorted_by(|a, b| a + 1 == *b) => {
                Ok(*first as usize..*first as usize + all.len())
            }
            _ => self.copy(value),
        }
    }

    fn copy(&mut self, value: OutletId) -> TractResult<Range<usize>> {
        let addresses = self.addresses_of(value)?;
        self.add_function(elementwise::COPY, [addresses.clone(), addresses], value)
    }

    /// The address of an operator's own setting.
    fn place_number(&mut self, number: f32) -> TractResult<TValue> {
        let address = self.reserve(1)?.start;
        self.plan.memory[address] = number;
        Ok(tensor0(address as u32).into_tvalue())
    }

    fn place_outputs(&mut self, node: &TypedNode) -> TractResult<Range<usize>> {
        let start = self.plan.memory.len();
        for slot in 0..node.outputs.len() {
            self.place(OutletId::new(node.id, slot))?;
        }
        Ok(start..self.plan.memory.len())
    }

    /// Gives the value new memory.
    fn place(&mut self, value: OutletId) -> TractResult<Range<usize>> {
        let range = self.reserve(self.size(value)?)?;
        let addresses: Vec<_> = range.clone().map(|address| address as u32).collect();
        self.addresses.insert(value, Tensor::from_shape(shape(self.model, value)?, &addresses)?.into_tvalue());
        Ok(range)
    }

    fn size(&self, value: OutletId) -> TractResult<usize> {
        ensure!(self.model.outlet_fact(value)?.datum_type == f32::datum_type(), "a value is not a 32-bit float");
        let size = shape(self.model, value)?.iter().fold(1, |size: usize, length| size.saturating_mul(*length));
        ensure!(size <= MOST_VALUES, "a value is too large");
        Ok(size)
    }

    fn reserve(&mut self, size: usize) -> TractResult<Range<usize>> {
        let start = self.plan.memory.len();
        ensure!(start + size <= MOST_VALUES, "a frame takes too much memory");
        self.plan.memory.resize(start + size, 0.0);
        Ok(start..start + size)
    }
}

#[cfg(test)]
mod tests {
    use tract_onnx::tract_core::ops::{math, nn};

    use super::*;

    /// Every way of planning an operator, and two states that swap, against tract's own plan.
    #[test]
    fn a_plan_gives_what_tract_gives() -> TractResult<()> {
        let mut model = TypedModel::default();
        let [x, first, second] =
            ["x", "first", "second"].map(|name| model.add_source(name, f32::fact([3, 4])).unwrap());
        let column = model.add_const("column", tensor2(&[[0.5f32], [1.5], [2.5]]))?;
        let picks = model.add_const("picks", tensor1(&[3i64, 0, 0, 2]))?;
        let mut wire = |operator: Box<dyn TypedOp>, inputs: &[OutletId]| {
            model.wire_node(model.nodes().len().to_string(), operator, inputs).unwrap()[0]
        };
        let picked = wire(Gather::new(1).into(), &[x, picks]);
        let sum = wire(math::add().into(), &[picked, second]);
        let mut parts = vec![first, wire(math::cos().into(), &[picked]), wire(Slice::new(1, 1, 3).into(), &[sum])];
        for operator in [math::sub(), math::mul(), math::div(), math::min(), math::max(), math::pow()] {
            parts.extend([[sum, column], [column, sum]].map(|inputs| wire(operator.clone().into(), &inputs)));
        }
        for operator in [math::ln(), math::exp(), math::sqrt(), math::tanh(), math::neg(), math::abs(), math::recip()] {
            parts.push(wire(operator.into(), &[sum]));
        }
        let signed = wire(math::sub().into(), &[sum, column]);
        parts.extend([nn::sigmoid(), nn::leaky_relu(0.2)].map(|operator| wire(operator.into(), &[signed])));
        let joined = wire(TypedConcat::new(1).into(), &parts);
        let output = wire(AxisOp::Move(0, 1).into(), &[joined]);
        model.select_output_outlets(&[output, sum, first])?;

        let plan = Plan::new(&model)?;
        let mut memory = plan.memory.clone();
        let reference = model.into_runnable()?;
        let mut expected = tvec![Tensor::zero::<f32>(&[3, 4])?.into_tvalue(); 3];
        for frame in 1..5 {
            let input: Vec<_> = (1..=12).map(|n| 0.03 * (n * frame) as f32).collect();
            expected[0] = Tensor::from_shape(&[3, 4], &input)?.into_tvalue();
            expected = reference.run(expected)?;
            memory[plan.input.clone()].copy_from_slice(&input);
            plan.run(&mut memory)?;
            assert_eq!(plan.output.len(), expected[0].len());
            for (found, expected) in memory[plan.output.clone()].iter().zip(values::<f32>(&expected[0])?) {
                assert!((found - expected).abs() < 1e-5 * expected.abs().max(1.0), "{found} for {expected}");
            }
        }
        Ok(())
    }
}
