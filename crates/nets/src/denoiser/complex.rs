//! Complex arithmetic in an exported graph, where a spectrum is a row of real and a row of imaginary parts.

use crate::onnx::{Graph, Value};

impl Graph {
    /// The two rows apart.
    pub(super) fn parts(&mut self, spectrum: &Value) -> [Value; 2] {
        [0, 1].map(|row| self.narrow(spectrum, 0, row, 1))
    }

    /// The squared magnitudes, in one row.
    pub(super) fn power(&mut self, spectrum: &Value) -> Value {
        let squares = self.apply("Mul", &[spectrum, spectrum]);
        let [re, im] = self.parts(&squares);
        self.apply("Add", &[&re, &im])
    }

    pub(super) fn complex_product(&mut self, [a, b]: &[Value; 2], [c, d]: &[Value; 2]) -> [Value; 2] {
        let [ac, bd, ad, bc] = [[a, c], [b, d], [a, d], [b, c]].map(|factors| self.apply("Mul", &factors));
        [self.apply("Sub", &[&ac, &bd]), self.apply("Add", &[&ad, &bc])]
    }
}
