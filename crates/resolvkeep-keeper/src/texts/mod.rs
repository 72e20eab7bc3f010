//! The texts that can go into the file.

pub mod carry;
pub mod compose;
pub mod hold;
pub mod late;
pub mod source;
