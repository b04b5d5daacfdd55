//! A clean exit while a daemon thread is inside rmax.
//!
//! Once Python exits, a version before 3.14 ends any other thread that asks for the GIL, with `pthread_exit`. glibc then
//! unwinds that thread's stack. If it holds Rust's or HiGHS's frames, as under any callback down to a label's
//! `__hash__`, the process aborts. So such a thread is put to sleep for good instead, as Python 3.14 itself does.

/// From now on, the calling thread is safe in this way. It is cheap enough to call in each step.
#[inline(always)]
pub fn protect_thread() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::IS_PROTECTED.with(|()| ());
}

/// Other C libraries end a thread without unwinding it.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "no safe API runs code ahead of pthread_exit's unwinding")]
mod glibc {
    use std::ffi::c_void;
    use std::time::Duration;

    /// Room for a `struct _pthread_cleanup_buffer`: three pointers and an `int`.
    type CleanupBuffer = [usize; 4];

    unsafe extern "C" {
        fn _pthread_cleanup_push(buffer: *mut CleanupBuffer, handler: extern "C" fn(*mut c_void), data: *mut c_void);
    }

    thread_local! {
        pub static IS_PROTECTED: () = {
            // glibc runs a handler as it unwinds past the buffer, and so before any frame if that is off the stack.
            let buffer = Box::into_raw(Box::default());
            // SAFETY: the buffer is large enough, and is never freed or touched again.
            unsafe { _pthread_cleanup_push(buffer, sleep_if_python_exits, std::ptr::null_mut()) }
        };
    }

    extern "C" fn sleep_if_python_exits(_: *mut c_void) {
        // SAFETY: this may be called at any time, without the GIL.
        if unsafe { pyo3::ffi::Py_IsInitialized() } == 0 {
            loop {
                std::thread::sleep(Duration::from_secs(3600));
            }
        }
    }
}
