//! Keeps the process alive when a mapped file is cut short under it.
//!
//! Reading a page past the new end raises SIGBUS. The handler puts zeros in place of that mapping and
//! marks it, so that its owner can fail with a message. Any other SIGBUS goes to the earlier handler.

#[cfg(unix)]
pub(super) use unix::Shield;

/// Windows lets nobody shorten a file that is mapped.
#[cfg(not(unix))]
pub(super) struct Shield;

#[cfg(not(unix))]
impl Shield {
    pub fn new(_mapping: &[u8]) -> Self {
        Self
    }

    pub fn was_hit(&self) -> bool {
        false
    }
}

#[cfg(unix)]
mod unix {
    use std::ffi::{c_int, c_void};
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::atomic::{AtomicBool, AtomicUsize};
    use std::sync::{Once, OnceLock};

    /// The addresses of one mapping. Slots form a list that only grows, since a handler cannot lock.
    #[derive(Default)]
    struct Slot {
        is_taken: AtomicBool,
        start: AtomicUsize,
        /// 0 while the slot holds no mapping.
        end: AtomicUsize,
        was_hit: AtomicBool,
        next: OnceLock<Box<Slot>>,
    }

    static FIRST_SLOT: OnceLock<Box<Slot>> = OnceLock::new();
    static EARLIER_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

    /// Covers a mapping. It must be dropped before that is unmapped.
    pub(in crate::store) struct Shield(&'static Slot);

    impl Shield {
        pub fn new(mapping: &memmap2::Mmap) -> Self {
            static INSTALLATION: Once = Once::new();
            INSTALLATION.call_once(install_handler);

            let mut slot: &Slot = FIRST_SLOT.get_or_init(Box::default);
            while slot.is_taken.swap(true, SeqCst) {
                slot = slot.next.get_or_init(Box::default);
            }
            let addresses = mapping.as_ptr_range();
            slot.was_hit.store(false, SeqCst);
            slot.start.store(addresses.start as usize, SeqCst);
            slot.end.store(addresses.end as usize, SeqCst);
            Self(slot)
        }

        /// Whether the mapping has been replaced by zeros.
        pub fn was_hit(&self) -> bool {
            self.0.was_hit.load(SeqCst)
        }
    }

    impl Drop for Shield {
        fn drop(&mut self) {
            self.0.end.store(0, SeqCst);
            self.0.is_taken.store(false, SeqCst);
        }
    }

    fn install_handler() {
        // SAFETY: an action is plain data, for which all zeros are valid.
        let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
        let mut earlier = action;
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        // SAFETY: both pointers are live, and the handler has the signature that SA_SIGINFO asks for.
        unsafe { libc::sigaction(libc::SIGBUS, &action, &mut earlier) };
        EARLIER_ACTION.get_or_init(|| earlier);
    }

    extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
        // SAFETY: the system gives a handler valid information, which for SIGBUS has an address.
        let address = unsafe { (*info).si_addr() } as usize;
        if !replace_by_zeros(address)
            && let Some(earlier) = EARLIER_ACTION.get()
        {
            // SAFETY: the action is the one that the system gave us, and a handler may make both calls.
            unsafe {
                libc::sigaction(signal, earlier, std::ptr::null_mut());
                libc::raise(signal);
            }
        }
    }

    /// Returns whether `address` lay in a shielded mapping, and can now be read.
    fn replace_by_zeros(address: usize) -> bool {
        for slot in std::iter::successors(FIRST_SLOT.get(), |slot| slot.next.get()) {
            let end = slot.end.load(SeqCst);
            let start = slot.start.load(SeqCst);
            // Another thread may have given the slot to another mapping between the two loads.
            if (start..end).contains(&address) && slot.end.load(SeqCst) == end {
                slot.was_hit.store(true, SeqCst);
                let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
                // SAFETY: the range is one read-only mapping, which the faulting thread is keeping alive.
                let zeros = unsafe { libc::mmap(start as *mut c_void, end - start, libc::PROT_READ, flags, -1, 0) };
                return zeros != libc::MAP_FAILED;
            }
        }
        false
    }
}
