//! Black-box tests of the binary, a module for each area.

mod conf;
