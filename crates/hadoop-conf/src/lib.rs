//! Hadoop's site files, read as Hadoop reads them, into values that remember their file and line.
//!
//! ```
//! use ironwool_hadoop_conf::{Configuration, Variables, write_site};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let file = folder.path().join("core-site.xml");
//! write_site(&file, [("base", "0x10"), ("size", " ${base} ")])?;
//!
//! let mut configuration = Configuration::new(Variables::of_this_process(), &[]);
//! configuration.load(&file)?;
//! let size = configuration.get("size")?.ok_or("size is not set")?;
//! assert_eq!(size.integer()?, 16);
//! assert!(size.origin().to_string().ends_with("core-site.xml:4"));
//! # Ok(())
//! # }
//! ```

mod configuration;
mod element;
mod encoding;
mod entities;
mod error;
mod reader;
mod source;
mod value;
mod variables;
mod writer;
mod xml;

pub use configuration::Configuration;
pub use element::Element;
pub use error::{Error, Origin};
pub use source::read_text;
pub use value::Value;
pub use variables::Variables;
pub use writer::{site_text, write_site};
