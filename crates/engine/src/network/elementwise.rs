//! Functions of one or two values, applied to operands that lie anywhere in a plan's memory.

/// Outputs in a row, for which each operand's addresses are evenly spaced.
pub struct Stretch {
    length: usize,
    starts: [usize; 2],
    strides: [isize; 2],
}

impl Stretch {
    /// The stretches that give each output the two addresses at its index.
    pub fn cover(addresses: [&[u32]; 2]) -> Vec<Self> {
        let mut stretches: Vec<Self> = Vec::new();
        for index in 0..addresses[0].len() {
            let strides = addresses.map(|all| all[index] as isize - all[index.saturating_sub(1)] as isize);
            match stretches.last_mut() {
                Some(last) if last.length == 1 || last.strides == strides => {
                    last.strides = strides;
                    last.length += 1;
                }
                _ => stretches.push(Self {
                    length: 1,
                    starts: addresses.map(|all| all[index] as usize),
                    strides: [0; 2],
                }),
            }
        }
        stretches
    }
}

/// Writes the output from the memory. A function of one value ignores its second operand.
pub type Function = fn(&[Stretch], &[f32], &mut [f32]);

/// A loop of its own for each formula, so that the compiler can vectorise it.
macro_rules! function {
    ($formula:expr) => {
        |stretches, memory, output| apply(stretches, memory, output, $formula)
    };
}

pub const COPY: Function = function!(|x, _| x);
/// The second operand is the slope below zero.
pub const LEAKY_RELU: Function = function!(|x, slope| if x < 0.0 { slope * x } else { x });

/// By tract's name for the operator.
pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "Add" => function!(|x, y| x + y),
        "Sub" => function!(|x, y| x - y),
        "Mul" => function!(|x, y| x * y),
        "Div" => function!(|x, y| x / y),
        // Unlike `f32::max`, these pass on a NaN in `x`, so damaged weights show in the output.
        "Max" => function!(|x, y| if x < y { y } else { x }),
        "Min" => function!(|x, y| if x > y { y } else { x }),
        "Pow" => function!(f32::powf),
        "Abs" => function!(|x, _| x.abs()),
        "Exp" => function!(|x, _| x.exp()),
        "Ln" => function!(|x, _| x.ln()),
        "Neg" => function!(|x, _| -x),
        "Recip" => function!(|x, _| x.recip()),
        "Sigmoid" => function!(|x, _| sigmoid(x)),
        "Sqrt" => function!(|x, _| x.sqrt()),
        "Tanh" => function!(|x, _| 2.0 * sigmoid(2.0 * x) - 1.0),
        _ => return None,
    })
}

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

fn apply(stretches: &[Stretch], memory: &[f32], mut output: &mut [f32], formula: impl Fn(f32, f32) -> f32) {
    for &Stretch { length, starts, strides } in stretches {
        let outputs = output.split_off_mut(..length).expect("the stretches cover the output").iter_mut();
        let [left, right] = starts.map(|start| &memory[start..]);
        match strides {
            [1, 1] => outputs.zip(left).zip(right).for_each(|((output, x), y)| *output = formula(*x, *y)),
            [1, 0] => outputs.zip(left).for_each(|(output, x)| *output = formula(*x, right[0])),
            [0, 1] => outputs.zip(right).for_each(|(output, y)| *output = formula(left[0], *y)),
            _ => {
                for (index, output) in (0..).zip(outputs) {
                    let [x, y] = [0, 1].map(|side| memory[starts[side].wrapping_add_signed(index * strides[side])]);
                    *output = formula(x, y);
                }
            }
        }
    }
}
