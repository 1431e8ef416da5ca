//! The denoiser as a LADSPA plug-in for one channel. Hosts start one for each channel.

mod abi;
mod filter;

use std::ffi::c_ulong;
use std::io::Write;
use std::panic::catch_unwind;
use std::ptr;

use crate::abi::*;
use crate::filter::{Filter, NO_LIMIT_DB};

const PORTS: usize = 4;
const NO_HINT: RangeHint = RangeHint { hints: 0, lower_bound: 0.0, upper_bound: 0.0 };

static DESCRIPTOR: Descriptor = Descriptor {
    // "AUR" in ASCII.
    unique_id: 0x41_55_52,
    label: c"auricle_denoise".as_ptr(),
    properties: HARD_RT_CAPABLE,
    name: c"Auricle speech denoiser".as_ptr(),
    maker: c"Auricle".as_ptr(),
    copyright: c"MIT OR Apache-2.0".as_ptr(),
    port_count: PORTS as c_ulong,
    port_descriptors: [
        PORT_INPUT | PORT_AUDIO,
        PORT_OUTPUT | PORT_AUDIO,
        PORT_INPUT | PORT_CONTROL,
        PORT_OUTPUT | PORT_CONTROL,
    ]
    .as_ptr(),
    // Hosts find the delay by the name `latency`.
    port_names: [c"Input".as_ptr(), c"Output".as_ptr(), c"Attenuation limit (dB)".as_ptr(), c"latency".as_ptr()]
        .as_ptr(),
    port_range_hints: [
        NO_HINT,
        NO_HINT,
        RangeHint { hints: HINT_BOUNDED | HINT_DEFAULT_MAXIMUM, lower_bound: 0.0, upper_bound: NO_LIMIT_DB },
        RangeHint { hints: HINT_DEFAULT_0, ..NO_HINT },
    ]
    .as_ptr(),
    implementation_data: ptr::null_mut(),
    instantiate,
    connect_port,
    activate,
    run,
    run_adding: None,
    set_run_adding_gain: None,
    deactivate: None,
    cleanup,
};

/// What a host's handle points to.
struct Instance {
    filter: Filter,
    /// In the descriptor's order, and null until they are connected.
    ports: [*mut f32; PORTS],
}

/// The host's way in.
#[unsafe(no_mangle)]
extern "C" fn ladspa_descriptor(index: c_ulong) -> Option<&'static Descriptor> {
    (index == 0).then_some(&DESCRIPTOR)
}

extern "C" fn instantiate(_: *const Descriptor, rate_hz: c_ulong) -> Handle {
    match catch_unwind(|| Filter::new(rate_hz.try_into().unwrap_or(u32::MAX))) {
        Ok(Ok(filter)) => Box::into_raw(Box::new(Instance { filter, ports: [ptr::null_mut(); PORTS] })).cast(),
        Ok(Err(error)) => {
            // The host learns only that it failed. Unlike `eprintln!`, this cannot panic.
            let _ = writeln!(std::io::stderr(), "auricle_denoise: {error}");
            ptr::null_mut()
        }
        Err(_) => ptr::null_mut(),
    }
}

/// The instance behind a handle, which must be null or from [`instantiate`], and in no other use.
unsafe fn instance<'a>(handle: Handle) -> Option<&'a mut Instance> {
    // SAFETY: that is the caller's promise.
    unsafe { handle.cast::<Instance>().as_mut() }
}

unsafe extern "C" fn connect_port(handle: Handle, port: c_ulong, data: *mut f32) {
    // SAFETY: a host uses its handle on one thread at a time.
    if let Some(place) = unsafe { instance(handle) }.and_then(|instance| instance.ports.get_mut(port as usize)) {
        *place = data;
    }
}

unsafe extern "C" fn activate(handle: Handle) {
    // SAFETY: a host uses its handle on one thread at a time.
    let Some(instance) = (unsafe { instance(handle) }) else { return };
    instance.filter.reset();
}

unsafe extern "C" fn run(handle: Handle, sample_count: c_ulong) {
    // SAFETY: a host uses its handle on one thread at a time.
    let Some(Instance { filter, ports }) = (unsafe { instance(handle) }) else { return };
    let [input, output, limit_db, latency] = *ports;
    // SAFETY: a connected control holds one value, and a connected audio port `sample_count`. The input may be the
    // output's own buffer, so it is copied by pointer, and only the output becomes a slice.
    unsafe {
        if let Some(latency) = latency.as_mut() {
            *latency = filter.latency_samples() as f32;
        }
        if !input.is_null() && !output.is_null() {
            let limit_db = limit_db.as_ref().copied().unwrap_or(NO_LIMIT_DB);
            ptr::copy(input, output, sample_count as usize);
            filter.process(std::slice::from_raw_parts_mut(output, sample_count as usize), limit_db);
        }
    }
}

unsafe extern "C" fn cleanup(handle: Handle) {
    if !handle.is_null() {
        // SAFETY: the handle is `instantiate`'s box, and the host is done with it.
        drop(unsafe { Box::from_raw(handle.cast::<Instance>()) });
    }
}
