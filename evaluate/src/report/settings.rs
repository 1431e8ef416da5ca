//! Settings as the page lists them.

/// By their dotted keys.
pub fn listed(tree: &serde_json::Value) -> Vec<(String, String)> {
    auricle_stage::settings::leaves(tree).into_iter().map(|(key, value)| (key, value.to_string())).collect()
}
