//! The values of flags that several commands share, and how a flag becomes a setting.

use std::{
    io,
    path::{Path, PathBuf},
};

use clap::ValueEnum;
use resolvkeep_core::settings::{Assignment, Place, Value};
use resolvkeep_host::file::{self, input};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub fn list_flag(flag: &str, key: &str, values: &[String]) -> Option<Assignment> {
    let value = Value::List(values.iter().cloned().map(Value::Text).collect());
    (!values.is_empty()).then(|| Assignment {
        key: key.into(),
        value,
        place: Place(flag.into()),
    })
}

pub fn path_flag(flag: &str, key: &str, path: &Option<PathBuf>) -> io::Result<Option<Assignment>> {
    let Some(path) = path else { return Ok(None) };
    let text = std::path::absolute(path)?.into_os_string().into_string();
    let value = text.map_or(Value::Other("path that is not UTF-8"), Value::Text);
    Ok(Some(Assignment {
        key: key.into(),
        value,
        place: Place(flag.into()),
    }))
}

pub use resolvkeep_core::settings::parse_host_name as host_name;

/// Reads the file that a flag names. `-` is standard input.
pub fn read_input(path: &Path, largest: u64) -> io::Result<Vec<u8>> {
    if path == "-" {
        file::read_input(io::stdin(), largest)
    } else {
        input::read(path, largest)
    }
}
