//! Users' text stays text.

use std::path::{Component, Path};

use auricle_lists::{plain_cell, safe_cell, safe_path};
use proptest::prelude::*;

use crate::corpus::seeded;

#[test]
fn ordinary_text_is_left_alone() {
    assert_eq!(["a-1", "'tis", "=1+1", "'=1"].map(safe_cell), ["a-1", "'tis", "'=1+1", "''=1"]);
    assert_eq!(safe_path("анна/take 1.v2 $<\"x\">"), Path::new("анна/take 1.v2 $<\"x\">"));
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn no_cell_is_a_formula_and_each_comes_back(text in "[-=+@' \ta]{0,5}") {
        let cell = safe_cell(&text);
        prop_assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']));
        prop_assert_eq!(plain_cell(&cell), &text);
    }

    #[test]
    fn no_id_leaves_its_directory_or_shares_a_path(a in "([./\\\\\0_]|é{150}){0,6}", b in "([./\\\\\0_]|é{150}){0,6}") {
        let path = safe_path(&a);
        let is_plain = |part| matches!(part, Component::Normal(name) if name.len() <= 200 && !name.as_encoded_bytes().contains(&0));
        prop_assert!(path.file_name().is_some() && path.components().all(is_plain));
        prop_assert_eq!(path == safe_path(&b), a == b);
    }
}
