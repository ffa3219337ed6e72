//! Version 2 has no files for devices. The kernel asks a BPF program on the cgroup instead.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::Path;

use crate::Device;

// The numbers and layouts of <linux/bpf.h>.
const COMMAND_LOAD: libc::c_int = 5;
const COMMAND_ATTACH: libc::c_int = 8;
const PROGRAM_CGROUP_DEVICE: u32 = 15;
const ATTACH_CGROUP_DEVICE: u32 = 6;
/// Programs on the cgroups above, such as systemd's, keep their say.
const ALLOW_MULTIPLE: u32 = 2;
const CHARACTER_DEVICE: u32 = 2;

const LOAD_WORD: u8 = 0x61;
const AND: u8 = 0x57;
const SKIP_UNLESS_EQUAL: u8 = 0x55;
const SET: u8 = 0xb7;
const EXIT: u8 = 0x95;

#[repr(C)]
struct Instruction {
    code: u8,
    registers: u8,
    offset: i16,
    value: u32,
}

#[repr(C)]
struct Load {
    kind: u32,
    length: u32,
    instructions: u64,
    license: u64,
}

#[repr(C)]
struct Attach {
    cgroup: i32,
    program: i32,
    kind: u32,
    flags: u32,
}

/// Keeps the processes of a cgroup from `hidden`, for as long as it exists.
pub(super) fn attach(folder: &Path, hidden: &[Device]) -> io::Result<()> {
    let (cgroup, instructions) = (File::open(folder)?, program(hidden));
    let load = Load {
        kind: PROGRAM_CGROUP_DEVICE,
        length: instructions.len().try_into().map_err(io::Error::other)?,
        instructions: instructions.as_ptr() as u64,
        license: c"Apache-2.0".as_ptr() as u64,
    };
    // SAFETY: what `load` points to outlives the call, whose result is a new descriptor.
    let program = unsafe { OwnedFd::from_raw_fd(bpf(COMMAND_LOAD, &load)?) };
    let attach = Attach {
        cgroup: cgroup.as_raw_fd(),
        program: program.as_raw_fd(),
        kind: ATTACH_CGROUP_DEVICE,
        flags: ALLOW_MULTIPLE,
    };
    // SAFETY: `attach` holds no pointers.
    unsafe { bpf(COMMAND_ATTACH, &attach) }.map(drop)
}

/// Register 1 points at the kind of access, the major and the minor. The result 0 refuses.
fn program(hidden: &[Device]) -> Vec<Instruction> {
    let step = |code, target: u8, source: u8, offset, value| {
        let (low, high) =
            if cfg!(target_endian = "little") { (target, source) } else { (source, target) };
        Instruction { code, registers: high << 4 | low, offset, value }
    };
    let answer = |value| [step(SET, 0, 0, 0, value), step(EXIT, 0, 0, 0, 0)];
    let mut program = Vec::new();
    for device in hidden {
        // Each rule reads afresh, so the verifier meets no branch that it knows to be dead.
        program.extend([
            step(LOAD_WORD, 2, 1, 0, 0),
            step(AND, 2, 0, 0, 0xffff),
            step(SKIP_UNLESS_EQUAL, 2, 0, 6, CHARACTER_DEVICE),
            step(LOAD_WORD, 2, 1, 4, 0),
            step(SKIP_UNLESS_EQUAL, 2, 0, 4, device.major),
            step(LOAD_WORD, 2, 1, 8, 0),
            step(SKIP_UNLESS_EQUAL, 2, 0, 2, device.minor),
        ]);
        program.extend(answer(0));
    }
    program.extend(answer(1));
    program
}

/// # Safety
///
/// `request` must be the layout of `command`, and any pointers in it valid.
unsafe fn bpf<T>(command: libc::c_int, request: &T) -> io::Result<i32> {
    // SAFETY: the kernel reads only the given size, and takes the rest as zeros.
    let result = unsafe {
        libc::syscall(libc::SYS_bpf, command, std::ptr::from_ref(request), size_of::<T>())
    };
    i32::try_from(result).ok().filter(|result| *result >= 0).ok_or_else(io::Error::last_os_error)
}
