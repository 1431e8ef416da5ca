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

/// Writes the product of the rows and the panel, for `ROWS` rows or for the first alone.
pub type Tile = fn(&mut [Line], &Rows, &[Line]);

/// The forms that this processor can run, the fastest last.
pub fn forms() -> impl Iterator<Item = Tile> {
    #[cfg(target_arch = "x86_64")]
    let vectors = x86::forms();
    #[cfg(not(target_arch = "x86_64"))]
    let vectors = [None; 0];
    std::iter::once(plain as Tile).chain(vectors.into_iter().flatten())
}

fn plain(sums: &mut [Line], rows: &Rows, panel: &[Line]) {
    for (Line(sums), start) in sums.iter_mut().zip(rows.starts) {
        sums.fill(0.0);
        for (step, Line(line)) in panel.iter().enumerate() {
            let factor = rows.values[start + step * rows.stride];
            sums.iter_mut().zip(line).for_each(|(sum, value)| *sum += factor * value);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Line, PANEL, ROWS, Rows, Tile};

    /// A form with `HEIGHT` rows by two vectors of `$lanes` in registers at a time.
    macro_rules! form {
        ($name:ident, $features:literal, $lanes:literal, $splat:ident, $load:ident, $fma:ident, $store:ident) => {
            #[target_feature(enable = $features)]
            fn $name<const HEIGHT: usize>(sums: &mut [Line], rows: &Rows, panel: &[Line]) {
                let reach = (panel.len().max(1) - 1) * rows.stride;
                assert!(rows.starts.iter().all(|start| start + reach < rows.values.len()));
                for (sums, starts) in
                    sums.as_chunks_mut::<HEIGHT>().0.iter_mut().zip(rows.starts.as_chunks::<HEIGHT>().0)
                {
                    for first in (0..PANEL).step_by(2 * $lanes) {
                        let mut held = [[$splat(0.0); 2]; HEIGHT];
                        // SAFETY: the assertion covers every left value, and `first + 2 × lanes` is within an aligned `Line`.
                        unsafe {
                            for (step, Line(line)) in panel.iter().enumerate() {
                                let right = [$load(line.as_ptr().add(first)), $load(line.as_ptr().add(first + $lanes))];
                                for (held, start) in held.iter_mut().zip(starts) {
                                    let factor = $splat(*rows.values.get_unchecked(start + step * rows.stride));
                                    *held = [$fma(factor, right[0], held[0]), $fma(factor, right[1], held[1])];
                                }
                            }
                            for (Line(sums), held) in sums.iter_mut().zip(held) {
                                $store(sums.as_mut_ptr().add(first), held[0]);
                                $store(sums.as_mut_ptr().add(first + $lanes), held[1]);
                            }
                        }
                    }
                }
            }
        };
    }
    form!(avx2, "avx2,fma", 8, _mm256_set1_ps, _mm256_load_ps, _mm256_fmadd_ps, _mm256_store_ps);
    form!(avx512, "avx512f", 16, _mm512_set1_ps, _mm512_load_ps, _mm512_fmadd_ps, _mm512_store_ps);

    pub fn forms() -> [Option<Tile>; 2] {
        // SAFETY: it is only handed out where the processor has AVX2 and FMA.
        let narrow: Tile =
            |sums, rows, panel| unsafe { (if sums.len() == ROWS { avx2::<4> } else { avx2::<1> })(sums, rows, panel) };
        // SAFETY: likewise, with AVX-512.
        let wide: Tile = |sums, rows, panel| unsafe {
            (if sums.len() == ROWS { avx512::<ROWS> } else { avx512::<1> })(sums, rows, panel)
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
            let mut sums = vec![Line([5.0; PANEL]); height];
            form(&mut sums, &rows, &panel);
            for (row, column) in (0..height * PANEL).map(|at| (at / PANEL, at % PANEL)) {
                let sum: f32 = (0..3).map(|step| values[9 * row + 4 * step] * panel[step].0[column]).sum();
                assert_eq!(sums[row].0[column], sum);
            }
        }
    }
}
