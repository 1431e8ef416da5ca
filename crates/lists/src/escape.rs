//! Keeping users' text harmless where we write it.

use std::borrow::Cow;
use std::path::PathBuf;

/// File systems allow 255 bytes; the rest is room for an extension and a temporary name.
const MAX_NAME_BYTES: usize = 200;

/// Text for a CSV cell that a spreadsheet will not run: an apostrophe goes before a leading `=`, `+`, `-` or `@`.
/// It is for text, not for numbers, and the CSV writer still has to quote it. [`plain_cell`] undoes it.
pub fn safe_cell(text: &str) -> Cow<'_, str> {
    if looks_like_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// The text that [`safe_cell`] was given.
pub fn plain_cell(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| looks_like_formula(text)).unwrap_or(cell)
}

/// Text that already has the apostrophe gets another, so that the change can be undone.
fn looks_like_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// A relative path for an id, which cannot leave the directory that it is joined to. An ordinary id stays as it is,
/// folders included. A part that is empty, `.`, `..`, too long, or holds control characters or backslashes is
/// replaced, with a hash that keeps different ids apart.
///
/// Ids may hold dots, so use `add_extension` on the result, not `set_extension`.
pub fn safe_path(id: &str) -> PathBuf {
    id.split('/').map(safe_name).collect()
}

fn safe_name(name: &str) -> String {
    let forbidden = |character: char| character.is_control() || character == '\\';
    if !matches!(name, "" | "." | "..") && name.len() <= MAX_NAME_BYTES && !name.contains(forbidden) {
        return name.to_owned();
    }
    // FNV-1a, since the name must be the same in every build.
    let hash = name
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0000_0100_0000_01b3));
    let start = &name[..name.floor_char_boundary(MAX_NAME_BYTES - 17)];
    format!("{}~{hash:016x}", start.replace(|character| forbidden(character) || character == '.', "_"))
}
