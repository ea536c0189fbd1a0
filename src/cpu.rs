//! What hot loops ask of the processor: memory ahead of its use, wide vectors, and tests on many bytes.

use wide::u8x16;

/// Starts loading `items[index]` into the cache. Any index is allowed.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch reads nothing and cannot fault, and every AArch64 processor has it.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = address;
}

/// Runs `work` with AVX2 and the bit instructions of the same age if the processor has them, as far as it is inlined.
/// No result changes.
#[inline(always)]
pub(crate) fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
    {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has the features that the function asks for.
        return unsafe { run(work) };
    }
    work()
}

/// One bit for each byte of a block. `test` sets all bits of the bytes that pass.
#[inline(always)]
pub(crate) fn bits_where(block: &[u8; 64], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let mut bits = 0;
    for (quarter, &bytes) in block.as_chunks::<16>().0.iter().enumerate() {
        bits |= u64::from(test(u8x16::from_array(bytes)).to_bitmask()) << (16 * quarter);
    }
    bits
}
