//! The innermost part of a matrix product: a few rows times one panel, summed in registers. The compiler does not find
//! this arrangement by itself, so it is spelled out for each instruction set.

/// The columns that a tile covers.
pub const PANEL: usize = 32;
/// The rows that a product takes at a time.
pub const ROWS: usize = 8;

/// One row of a panel.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Line(pub [f32; PANEL]);

/// A tile's left side: row `r` has its value for the panel's line `k` at `starts[r] + k × stride`.
pub struct Rows<'a> {
    pub values: &'a [f32],
    pub starts: [usize; ROWS],
    pub stride: usize,
}

/// What a product is added to.
#[derive(Clone, Copy)]
pub enum Onto<'a> {
    Zero,
    /// This row, for every row.
    Bias(&'a [f32]),
    /// What the output holds.
    Output,
}

/// Where a tile goes: `PANEL` values for each of its rows, which start `stride` apart.
pub struct Target<'a> {
    pub values: &'a mut [f32],
    pub stride: usize,
    /// `ROWS`, or 1 for the first row alone.
    pub height: usize,
    pub onto: Onto<'a>,
}

/// Writes the product of the rows and the panel.
pub type Tile = fn(&mut Target, &Rows, &[Line]);

/// The forms that this processor can run, the fastest last.
pub fn forms() -> impl Iterator<Item = Tile> {
    #[cfg(target_arch = "x86_64")]
    let vectors = x86::forms();
    #[cfg(not(target_arch = "x86_64"))]
    let vectors = [None; 0];
    std::iter::once(plain as Tile).chain(vectors.into_iter().flatten())
}

fn plain(target: &mut Target, rows: &Rows, panel: &[Line]) {
    for (output, start) in target.values.chunks_mut(target.stride).zip(&rows.starts[..target.height]) {
        let mut sums = [0.0; PANEL];
        for (step, Line(line)) in panel.iter().enumerate() {
            let factor = rows.values[start + step * rows.stride];
            sums.iter_mut().zip(line).for_each(|(sum, value)| *sum += factor * value);
        }
        store(&mut output[..PANEL], &sums, target.onto);
    }
}

/// `output = onto + sums`, as far as `output` goes.
#[inline(always)]
pub fn store(output: &mut [f32], sums: &[f32], onto: Onto) {
    let length = output.len();
    let pairs = output.iter_mut().zip(sums);
    match onto {
        Onto::Zero => pairs.for_each(|(output, sum)| *output = *sum),
        Onto::Bias(bias) => pairs.zip(&bias[..length]).for_each(|((output, sum), bias)| *output = sum + bias),
        Onto::Output => pairs.for_each(|(output, sum)| *output += sum),
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Line, Onto, PANEL, ROWS, Rows, Target, Tile};

    /// A form with `HEIGHT` rows by two vectors of `$lanes` in registers at a time.
    macro_rules! form {
        ($name:ident, $features:literal, $lanes:literal, $splat:ident, $load:ident, $fma:ident, $add:ident, $store:ident) => {
            #[target_feature(enable = $features)]
            fn $name<const HEIGHT: usize>(target: &mut Target, rows: &Rows, panel: &[Line]) {
                let reach = (panel.len().max(1) - 1) * rows.stride;
                assert!(rows.starts.iter().all(|start| start + reach < rows.values.len()));
                let output = target.values[..(target.height - 1) * target.stride + PANEL].as_mut_ptr();
                let added = match target.onto {
                    Onto::Zero => None,
                    Onto::Bias(bias) => Some((bias[..PANEL].as_ptr(), 0)),
                    Onto::Output => Some((output.cast_const(), target.stride)),
                };
                for (part, starts) in rows.starts[..target.height].as_chunks::<HEIGHT>().0.iter().enumerate() {
                    for first in (0..PANEL).step_by(2 * $lanes) {
                        let mut held = [[$splat(0.0); 2]; HEIGHT];
                        // SAFETY: the assertion covers every left value, the slices above every output and what is added
                        // to it, and `first + 2 × lanes` is within a `Line`.
                        unsafe {
                            for (step, Line(line)) in panel.iter().enumerate() {
                                let right = [$load(line.as_ptr().add(first)), $load(line.as_ptr().add(first + $lanes))];
                                for (held, start) in held.iter_mut().zip(starts) {
                                    let factor = $splat(*rows.values.get_unchecked(start + step * rows.stride));
                                    *held = [$fma(factor, right[0], held[0]), $fma(factor, right[1], held[1])];
                                }
                            }
                            if let Some((added, stride)) = added {
                                for (held, row) in held.iter_mut().zip(part * HEIGHT..) {
                                    let at = added.add(row * stride + first);
                                    *held = [$add(held[0], $load(at)), $add(held[1], $load(at.add($lanes)))];
                                }
                            }
                            for (held, row) in held.into_iter().zip(part * HEIGHT..) {
                                let at = output.add(row * target.stride + first);
                                $store(at, held[0]);
                                $store(at.add($lanes), held[1]);
                            }
                        }
                    }
                }
            }
        };
    }
    form!(avx2, "avx2,fma", 8, _mm256_set1_ps, _mm256_loadu_ps, _mm256_fmadd_ps, _mm256_add_ps, _mm256_storeu_ps);
    form!(avx512, "avx512f", 16, _mm512_set1_ps, _mm512_loadu_ps, _mm512_fmadd_ps, _mm512_add_ps, _mm512_storeu_ps);

    pub fn forms() -> [Option<Tile>; 2] {
        // SAFETY: it is only handed out where the processor has AVX2 and FMA.
        let narrow: Tile = |target, rows, panel| unsafe {
            (if target.height == ROWS { avx2::<4> } else { avx2::<1> })(target, rows, panel)
        };
        // SAFETY: likewise, with AVX-512.
        let wide: Tile = |target, rows, panel| unsafe {
            (if target.height == ROWS { avx512::<ROWS> } else { avx512::<1> })(target, rows, panel)
        };
        [crate::available().then_some(narrow), is_x86_feature_detected!("avx512f").then_some(wide)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_gives_the_sum() {
        let values: Vec<f32> = (0..100).map(|n| (n * 3 % 7) as f32).collect();
        let panel = [1, 2, 3].map(|salt| Line(std::array::from_fn(|column| (column * salt % 11) as f32)));
        let rows = Rows { values: &values, starts: std::array::from_fn(|row| 9 * row), stride: 4 };
        for (form, height) in forms().flat_map(|form| [(form, 1), (form, ROWS)]) {
            for (onto, added) in [(Onto::Zero, 0.0), (Onto::Bias(&[2.0; PANEL]), 2.0), (Onto::Output, 5.0)] {
                let (stride, mut output) = (PANEL + 3, [5.0; ROWS * (PANEL + 3)]);
                form(&mut Target { values: &mut output, stride, height, onto }, &rows, &panel);
                for (at, found) in output.into_iter().enumerate() {
                    let (row, column) = (at / stride, at % stride);
                    let sum = || (0..3).map(|step| values[9 * row + 4 * step] * panel[step].0[column]).sum::<f32>();
                    assert_eq!(found, if row < height && column < PANEL { added + sum() } else { 5.0 });
                }
            }
        }
    }
}
