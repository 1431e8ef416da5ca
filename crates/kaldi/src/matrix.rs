//! Matrices of features: binary in single or double precision, compressed, or text.

use std::io::BufRead;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use crate::compressed::{self, Method};
use crate::value::{self, Value, quoted};

/// A row for each frame. Every value is finite.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    /// The values in a row.
    pub columns: usize,
    /// Row after row.
    pub values: Vec<f32>,
}

impl Matrix {
    fn checked(self) -> Result<Self> {
        match self.values.iter().position(|value| !value.is_finite()) {
            Some(at) => bail!("frame {} holds a value that is not finite", at / self.columns),
            None => Ok(self),
        }
    }
}

fn unpacked(input: &mut impl BufRead, method: Method) -> Result<Matrix> {
    compressed::read(input, method).map(|(columns, values)| Matrix { columns, values })
}

fn plain<const N: usize>(input: &mut impl BufRead, decode: impl Fn([u8; N]) -> f32) -> Result<Matrix> {
    let (rows, columns) = (value::size(input)?, value::size(input)?);
    let bytes = value::bytes(input, rows.saturating_mul(columns).saturating_mul(N))?;
    Ok(Matrix { columns, values: bytes.as_chunks().0.iter().copied().map(decode).collect() })
}

impl Value for Matrix {
    fn read_binary(input: &mut impl BufRead) -> Result<Self> {
        ensure!(input.fill_buf()?.first() != Some(&4), "it holds integers, such as an alignment, and not a matrix");
        match &*value::token(input)?.context("it is cut off")? {
            "FM" => plain(input, f32::from_le_bytes),
            "DM" => plain(input, |bytes| f64::from_le_bytes(bytes) as f32),
            "CM" => unpacked(input, Method::ByColumn),
            "CM2" => unpacked(input, Method::TwoBytes),
            "CM3" => unpacked(input, Method::OneByte),
            "FV" | "DV" => bail!("it is a vector, and not a matrix"),
            other => bail!("its type {} is not that of a matrix", quoted(other)),
        }?
        .checked()
    }

    fn read_text(input: &mut impl BufRead) -> Result<Self> {
        let first = value::line(input)?;
        let first = first.trim_start().strip_prefix('[').context("it is not a matrix, which starts with `[`")?;
        let (mut matrix, mut line) = (Self { columns: 0, values: Vec::new() }, first.to_owned());
        loop {
            let (row, rest) = line.split_once(']').map_or((&*line, None), |(row, rest)| (row, Some(rest)));
            let before = matrix.values.len();
            for word in row.split_whitespace() {
                matrix.values.push(word.parse().ok().with_context(|| format!("{} is not a number", quoted(word)))?);
            }
            let columns = matrix.values.len() - before;
            if before == 0 {
                matrix.columns = columns;
            }
            ensure!([0, matrix.columns].contains(&columns), "it has rows of {} and of {columns}", matrix.columns);
            if let Some(rest) = rest {
                ensure!(rest.trim().is_empty(), "{} follows its `]`", quoted(rest.trim()));
                return matrix.checked();
            }
            line = value::line(input)?;
            ensure!(!line.is_empty(), "it is cut off");
        }
    }

    fn shape(&self) -> [usize; 2] {
        [self.values.len().checked_div(self.columns).unwrap_or(0), self.columns]
    }

    fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let values = rows.flat_map(|row| &self.values[row * self.columns..][columns.clone()]).copied().collect();
        Self { columns: columns.len(), values }
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.values.iter().flat_map(|value| value.to_le_bytes()).collect()
    }
}
