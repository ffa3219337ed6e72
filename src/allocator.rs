//! The binary's allocator. The system's took a third of a busy ResourceManager's time.

#![allow(unsafe_code, reason = "one function is put among the program's constructors")]

use std::cell::Cell;
use std::ffi::c_long;
use std::hint::black_box;
use std::time::{Duration, Instant};

use mimalloc::sys::{mi_option_allow_thp, mi_option_arena_reserve};
use mimalloc::{MiMalloc, option_get, option_set};

const SMALL_PAGES_KIB: c_long = 64 << 10;
const TIME_BETWEEN_RETURNS: Duration = Duration::from_secs(1);

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// The standard library allocates before `main`, which would be too late.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = begin_with_small_pages;

/// Huge pages would add megabytes to each small process, and save a large ResourceManager a fifth
/// of its time. So the first arena is small and has none. The allocator's own switch would turn
/// them off for the process, and so for every container.
extern "C" fn begin_with_small_pages() {
    let (reserve, huge) = (option_get(mi_option_arena_reserve), option_get(mi_option_allow_thp));
    option_set(mi_option_arena_reserve, SMALL_PAGES_KIB);
    option_set(mi_option_allow_thp, 0);
    drop(black_box(Box::new(0_u8)));
    option_set(mi_option_arena_reserve, reserve);
    // Above 1, it would keep free memory until a whole huge page is free.
    option_set(mi_option_allow_thp, huge.min(1));
}

/// For a thread that is about to sleep. By itself the allocator returns free memory only while it
/// is used, so an idle process would keep what its busiest moment took. It visits all the thread's
/// pages, which is too slow for a large heap.
pub(crate) fn return_free_memory() {
    thread_local!(static LAST: Cell<Instant> = Cell::new(Instant::now()));
    if LAST.get().elapsed() >= TIME_BETWEEN_RETURNS {
        mimalloc::collect(true);
        LAST.set(Instant::now());
    }
}
