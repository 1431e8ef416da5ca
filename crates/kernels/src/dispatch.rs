//! One body, compiled for each instruction set.

/// Whether this processor runs the kernels at full speed.
pub fn available() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Defines a function whose body runs with the widest vectors at hand.
/// Only what is inlined into the body gets those instructions.
macro_rules! vectorised {
    ($function:item) => {
        #[multiversion::multiversion(targets("x86_64+avx512f+avx2+fma", "x86_64+avx2+fma"))]
        $function
    };
}
pub(crate) use vectorised;
