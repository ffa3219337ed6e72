#![no_main]

use ironwool_fuzz::{sow, tfile};

libfuzzer_sys::fuzz_target!(init: sow(tfile::seeds), |input: &[u8]| tfile::run(input));
