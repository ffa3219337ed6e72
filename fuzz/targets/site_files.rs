#![no_main]

use ironwool_fuzz::{site_files, sow};

libfuzzer_sys::fuzz_target!(init: sow(site_files::seeds), |input: &[u8]| site_files::run(input));
