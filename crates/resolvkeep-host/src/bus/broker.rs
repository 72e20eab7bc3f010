//! The bus's own service, which knows who owns each name.

pub const DBUS: &str = "org.freedesktop.DBus";
pub const DBUS_PATH: &str = "/org/freedesktop/DBus";

#[zbus::proxy(
    interface = "org.freedesktop.DBus",
    default_path = "/org/freedesktop/DBus"
)]
pub trait Broker {
    fn add_match(&self, rule: &str) -> zbus::Result<()>;

    fn get_name_owner(&self, name: &str) -> zbus::Result<String>;
}
