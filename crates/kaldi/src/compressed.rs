//! Kaldi's three compressed forms of a matrix.

use std::io::Read;

use anyhow::Result;

use crate::value;

pub enum Method {
    /// `CM`: each column has four quantiles, and then a byte for each value, between them.
    ByColumn,
    /// `CM2`: two bytes for each value, within the matrix's range.
    TwoBytes,
    /// `CM3`: one byte, likewise.
    OneByte,
}

/// The bytes that stand for a column's quantiles.
const KNOTS: [f32; 4] = [0.0, 64.0, 192.0, 255.0];

/// The number of columns, and the values row after row.
pub fn read(input: &mut impl Read, method: Method) -> Result<(usize, Vec<f32>)> {
    let (lowest, range) = (f32::from_le_bytes(value::word(input)?), f32::from_le_bytes(value::word(input)?));
    let (rows, columns) = (value::bare_size(input)?, value::bare_size(input)?);
    let count = rows.saturating_mul(columns);
    let wide = |bytes: Vec<u8>| -> Vec<f32> {
        let numbers = bytes.as_chunks().0.iter().map(|&pair| f32::from(u16::from_le_bytes(pair)));
        numbers.map(|number| lowest + range * (number / 65535.0)).collect()
    };
    let values = match method {
        Method::TwoBytes => wide(value::bytes(input, count.saturating_mul(2))?),
        Method::OneByte => {
            value::bytes(input, count)?.into_iter().map(|byte| lowest + range * (f32::from(byte) / 255.0)).collect()
        }
        Method::ByColumn => {
            let (quantiles, bytes) = (wide(value::bytes(input, 8 * columns)?), value::bytes(input, count)?);
            let at = |(row, column): (usize, usize)| {
                let (byte, own) = (bytes[column * rows + row], &quantiles[4 * column..]);
                let piece = usize::from(byte > 64) + usize::from(byte > 192);
                let share = (f32::from(byte) - KNOTS[piece]) / (KNOTS[piece + 1] - KNOTS[piece]);
                own[piece] + (own[piece + 1] - own[piece]) * share
            };
            (0..count).map(|index| at((index / columns, index % columns))).collect()
        }
    };
    Ok((columns, values))
}
