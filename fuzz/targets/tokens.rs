#![no_main]

use ironwool_fuzz::{sow, tokens};

libfuzzer_sys::fuzz_target!(init: sow(tokens::seeds), |input: &[u8]| tokens::run(input));
