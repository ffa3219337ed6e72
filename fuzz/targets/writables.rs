#![no_main]

use ironwool_fuzz::{sow, writables};

libfuzzer_sys::fuzz_target!(init: sow(writables::seeds), |input: &[u8]| writables::run(input));
