//! The style rules that give each system a colour of its own, however many there are.

use std::fmt::Write;

/// The style sheet picks this many by hand.
const CHOSEN: usize = 8;
/// Further hues step round the circle by the golden angle, which never comes back to one.
const HUE_STEP_DEGREES: f64 = 137.508;

pub fn rules(systems: usize) -> String {
    let mut rules = String::new();
    // A chart names a colour by one byte.
    for index in 0..systems.clamp(CHOSEN, 256) {
        let (hue, lightness) = (index as f64 * HUE_STEP_DEGREES % 360.0, [0.5, 0.62, 0.74][index % 3]);
        let colour =
            if index < CHOSEN { format!("var(--c{index})") } else { format!("oklch({lightness} 0.13 {hue:.0})") };
        let label = format!("#0000{index:02X}");
        let _ = writeln!(rules, r#".c{index}, [stroke="{label}"], circle[fill="{label}"] {{ --series: {colour}; }}"#);
    }
    rules
}
