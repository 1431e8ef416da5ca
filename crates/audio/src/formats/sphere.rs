//! The header of NIST SPHERE: its own size, then lines of `name -type value`.

use super::pcm::{Coding, Layout};
use crate::Cause;
use crate::input::Input;

const MAX_HEADER_BYTES: usize = 1 << 20;

pub(super) fn layout(input: &mut Input) -> Result<Layout, Cause> {
    let size = String::from_utf8_lossy(input.peek(24)?).split_whitespace().nth(1).and_then(|size| size.parse().ok());
    let size: usize = size.ok_or_else(|| Cause::damaged("its SPHERE header does not give its own size"))?;
    if size > MAX_HEADER_BYTES {
        return Err(Cause::AbsurdHeader(format!("to be {size} bytes long")));
    }
    let bytes = input.peek(size)?;
    if bytes.len() < size {
        return Err(Cause::damaged("it ends inside its header"));
    }
    let header = String::from_utf8_lossy(bytes).to_ascii_lowercase();
    input.skip(size as u64)?;

    let text = |name: &str| {
        let mut lines = header.lines().take_while(|line| !line.starts_with("end_head")).map(str::split_whitespace);
        lines.find_map(|mut words| if words.next() == Some(name) { words.nth(1) } else { None })
    };
    let number = |name: &str| {
        let parse =
            |text: &str| text.parse().ok().filter(|value: &f64| *value >= 0.0).map(|value| value.round() as u64);
        let bad = || Cause::Damaged(format!("its `{name}` is not a number"));
        text(name).map(|text| parse(text).ok_or_else(bad)).transpose()
    };
    let required = |name: &str| number(name)?.ok_or_else(|| Cause::Damaged(format!("its header has no `{name}`")));

    let (coding, order) = (text("sample_coding").unwrap_or("pcm"), text("sample_byte_format"));
    if coding.contains("embedded") || order.is_some_and(|order| order.contains("shortpack")) {
        return Err(Cause::Unsupported("compression in SPHERE".into()));
    }
    let coding = match coding {
        "pcm" if order == Some("mu-law") => Coding::MuLaw,
        "pcm" => Coding::signed(required("sample_n_bytes")?.saturating_mul(8))?,
        "ulaw" | "mu-law" => Coding::MuLaw,
        "alaw" => Coding::ALaw,
        other => return Err(Cause::Unsupported(format!("the coding `{}` in SPHERE", other.escape_debug()))),
    };
    let big_endian = match order {
        _ if coding.bytes() == 1 => false,
        Some("01" | "012" | "0123") => false,
        Some("10" | "210" | "3210") => true,
        _ => return Err(Cause::damaged("its header gives no known byte order")),
    };
    let channels = number("channel_count")?.unwrap_or(1);
    let frames = number("sample_count")?.filter(|&frames| frames > 0);
    let claimed = frames.map(|frames| frames.saturating_mul(channels).saturating_mul(coding.bytes() as u64));
    // Some corpora count the samples of all channels, not frames.
    let data_bytes =
        claimed.map(|bytes| input.left().filter(|left| left.saturating_mul(channels) == bytes).unwrap_or(bytes));
    let rate_hz = u32::try_from(required("sample_rate")?).unwrap_or(u32::MAX);
    Ok(Layout { rate_hz, channels: channels as usize, coding, big_endian, data_bytes, fills_chunk: false })
}
