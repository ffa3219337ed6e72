#![no_main]

use ironwool_fuzz::{rpc, sow};

libfuzzer_sys::fuzz_target!(init: sow(rpc::seeds), |input: &[u8]| rpc::run(input));
