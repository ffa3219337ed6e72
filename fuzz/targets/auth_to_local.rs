#![no_main]

use ironwool_fuzz::{auth_to_local, sow};

libfuzzer_sys::fuzz_target!(init: sow(auth_to_local::seeds), |input: &[u8]| auth_to_local::run(input));
