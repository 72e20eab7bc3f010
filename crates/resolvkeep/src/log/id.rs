//! The values of `MESSAGE_ID`. People filter on them, so they never change.

macro_rules! ids {
    ($(#[doc = $occasion:literal] $name:ident $id:literal,)*) => {
        $(pub const $name: &str = $id;)*

        /// Each `MESSAGE_ID` and its occasion, for generating the man page.
        pub const MESSAGE_IDS: &[(&str, &str)] = &[$(($id, $occasion),)*];
    };
}

ids! {
    /// The daemon has started, and looked at the host once. Fields: `VERSION`, `ROLE`.
    STARTED "5d0c8e1f6b7a4c39a2f14e83b9d07c61",
    /// The role changes. Field: `ROLE`.
    ROLE "a7e3941c20d84f5b8c6e0f92d1b375e4",
    /// A write. Fields: `CAUSE`, `FIRST_BEFORE`, `FIRST_NOW`.
    WROTE "3f96b2d7c4e1480a95d8721e6ac0b43f",
    /// The upstreams change, or a domain's.
    UPSTREAMS "7b2e9f40c5a84d17be63a08d4f1c92e5",
    /// A warning or a failure begins. Fields: `CODE`, `SEVERITY`.
    WARNING "c18a5f30e97b4d62b3a4d95c07e82f16",
    /// A reload.
    RELOADED "84b7d60a1c3f4e95a0e2c8f57d19b6a3",
    /// systemd-resolved is given new settings.
    RESOLVED "61d4a9c07f3e4b28b5907e2c8a6f1d43",
    /// A script prints a line. Field: `SCRIPT`.
    SCRIPT_OUTPUT "b05e7a3d92c64f81ae47d3096c1b58f2",
    /// A script fails. Field: `SCRIPT`.
    SCRIPT_FAILED "2c8f16e4d7b9430ca9e35b70f82d6a19",
    /// The file is given back.
    RELEASED "e92f47b58a0d41c6873b1d6fa4c5e028",
}
