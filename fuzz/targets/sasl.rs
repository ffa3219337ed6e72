#![no_main]

use ironwool_fuzz::{sasl, sow};

libfuzzer_sys::fuzz_target!(init: sow(sasl::seeds), |input: &[u8]| sasl::run(input));
