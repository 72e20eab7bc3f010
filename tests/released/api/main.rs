//! Every released item of the libraries, with its exact type. The compiler is the check: if this
//! does not build, then neither does some user's code. Add to it, and never change what is here.
//!
//! | Item | Held by |
//! |---|---|
//! | Function, method or constant | A `const _` of its type |
//! | Function with `impl Trait` | A function with the same signature that calls it |
//! | Fields and variants | A pattern, with `..` or `_` only where users need one too |
//! | Trait implementations | `implements!` |
//!
//! The two functions of the `resolvkeep` crate are held in xtask, which already depends on it.
#![expect(dead_code, reason = "nothing here has to run")]
#![allow(
    clippy::type_complexity,
    reason = "each type is spelt out as it was released"
)]

/// The type has these traits, and the automatic ones that every released type has.
macro_rules! implements {
    ($type:ty $(: $($bound:path),+)?) => {
        const _: () = {
            use std::panic::{RefUnwindSafe, UnwindSafe};

            const fn holds<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe $($(+ $bound)+)?>() {}
            holds::<$type>();
        };
    };
}

mod core;
mod openshift;
