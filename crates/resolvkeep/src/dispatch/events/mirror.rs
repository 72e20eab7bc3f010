//! A copy of NetworkManager's objects, kept by its signals, from which events are made.
//!
//! Asking after the fact would not do: by then a quick `up` has become a `down`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::{
    Event,
    environment::{self, Generation, Variables, list, text},
};

const MANAGER: &str = "org.freedesktop.NetworkManager";
const MANAGER_PATH: &str = "/org/freedesktop/NetworkManager";
const DEVICE: &str = "org.freedesktop.NetworkManager.Device";
const ACTIVE: &str = "org.freedesktop.NetworkManager.Connection.Active";
const VPN: &str = "org.freedesktop.NetworkManager.VPN.Connection";
const PROFILE: &str = "org.freedesktop.NetworkManager.Settings.Connection";
const DEVICE_ACTIVATED: u64 = 100;
const DEVICE_DEACTIVATING: u64 = 110;
const VPN_ACTIVATED: u64 = 5;
const EXTERNAL_FLAG: u64 = 0x80;
const FAMILIES: [char; 2] = ['4', '6'];
const CONNECTIVITY: [&str; 5] = ["UNKNOWN", "NONE", "PORTAL", "LIMITED", "FULL"];

/// A signal of NetworkManager's, decoded.
#[derive(Clone, Debug)]
pub enum Signal {
    /// `interfaces` maps each interface to its new or changed properties.
    Changed {
        /// The object's path.
        path: String,
        /// Properties by name, under their interface's name.
        interfaces: Value,
    },
    /// An object has gone.
    Removed {
        /// The object's path.
        path: String,
    },
    /// A device has changed its state.
    DeviceState {
        /// The device's path.
        path: String,
        /// Its `NMDeviceState` now.
        new: u64,
        /// Its `NMDeviceState` before.
        old: u64,
    },
}

/// NetworkManager's objects, as of the last signal that was applied.
#[derive(Debug, Default)]
pub struct Mirror {
    objects: BTreeMap<String, Value>,
    /// The `down` event of each device and VPN that is up, made while its connection still exists.
    pending_downs: BTreeMap<String, PendingDown>,
}

#[derive(Debug)]
struct PendingDown {
    active_connection: String,
    event: Event,
}

/// Where a device or a VPN stands once an event has happened.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Up,
    Down,
}

impl Mirror {
    /// Starts from all of NetworkManager's objects. Whatever is up gets its `up`, unless its
    /// active connection is in `announced`.
    pub fn new(
        objects: BTreeMap<String, Value>,
        announced: &BTreeSet<String>,
    ) -> (Self, Vec<Event>) {
        let mut mirror = Self {
            objects,
            pending_downs: BTreeMap::new(),
        };
        let paths_with = |interface: &str, key: &str, state: u64| -> Vec<_> {
            let matching = mirror
                .objects
                .iter()
                .filter(|(_, object)| object[interface][key] == state);
            matching.map(|(path, _)| path.clone()).collect()
        };
        let (devices, vpns) = (
            paths_with(DEVICE, "State", DEVICE_ACTIVATED),
            paths_with(VPN, "VpnState", VPN_ACTIVATED),
        );
        let mut events = Vec::new();
        for path in devices.iter().chain(&vpns) {
            let up = mirror.comes_up(path);
            let pending = mirror.pending_downs.get(path);
            if pending.is_some_and(|down| !announced.contains(&down.active_connection)) {
                events.extend(up);
            }
        }
        (mirror, events)
    }

    /// Returns true if events are made from this property. The others need not be passed in, and
    /// nor need an empty text or list of a new object.
    pub fn uses(interface: &str, property: &str) -> bool {
        let used: &[&str] = match interface.strip_prefix(MANAGER) {
            Some("") => &["Connectivity", "Version"],
            Some(".Device") => &[
                "Interface",
                "IpInterface",
                "State",
                "ActiveConnection",
                "Ip4Config",
                "Ip6Config",
                "Dhcp4Config",
                "Dhcp6Config",
            ],
            Some(".Connection.Active") => &[
                "Connection",
                "Id",
                "Uuid",
                "StateFlags",
                "SpecificObject",
                "Devices",
                "Ip4Config",
                "Ip6Config",
            ],
            Some(".VPN.Connection") => &["VpnState"],
            Some(".Settings.Connection") => &["Filename"],
            Some(".IP4Config" | ".IP6Config") => &[
                "AddressData",
                "RouteData",
                "Gateway",
                "Nameservers",
                "WinsServers",
                "Domains",
            ],
            Some(".DHCP4Config" | ".DHCP6Config") => &["Options"],
            _ => &[],
        };
        used.contains(&property)
    }

    /// The active connections that are up.
    pub fn announced(&self) -> BTreeSet<String> {
        self.pending_downs
            .values()
            .map(|down| down.active_connection.clone())
            .collect()
    }

    /// The `up` or `vpn-up` of each device and VPN that is up, as it would be made now.
    pub fn ups(&self) -> Vec<Event> {
        let paths = self.pending_downs.keys();
        paths.filter_map(|path| self.up_event(path)).collect()
    }

    /// How many devices and VPNs are up.
    pub fn connections_up(&self) -> usize {
        self.pending_downs.len()
    }

    /// Updates the copy, and returns the events that the signal stands for.
    pub fn apply(&mut self, signal: Signal) -> Vec<Event> {
        match signal {
            Signal::Changed { path, interfaces } => {
                let mut events = Vec::new();
                for (interface, properties) in interfaces.as_object().into_iter().flatten() {
                    let known = self.properties_mut(&path, interface);
                    if known.is_null() {
                        *known = Value::Object(Map::with_capacity(
                            properties.as_object().map_or(0, Map::len),
                        ));
                    }
                    let mut changed = Vec::new();
                    for (key, value) in properties.as_object().into_iter().flatten() {
                        if known[key] != *value {
                            known[key] = value.clone();
                            changed.push((key, value));
                        }
                    }
                    for (key, value) in changed {
                        events.extend(self.property_changed(&path, interface, key, value));
                    }
                }
                events
            }
            Signal::Removed { path } => {
                // A device that goes down says so first. One that only vanishes has been left
                // up by a NetworkManager that is stopping.
                let is_vpn = self.is_vpn(&path);
                self.objects.remove(&path);
                let down = self.goes_down(&path);
                down.into_iter().filter(|_| is_vpn).collect()
            }
            Signal::DeviceState { path, new, old } => {
                self.properties_mut(&path, DEVICE)["State"] = new.into();
                let event = match (old, new) {
                    (_, DEVICE_ACTIVATED) => self.comes_up(&path),
                    (_, DEVICE_DEACTIVATING) => {
                        self.prepare_down(&path);
                        None
                    }
                    (DEVICE_ACTIVATED | DEVICE_DEACTIVATING, _) => self.goes_down(&path),
                    _ => None,
                };
                event.into_iter().collect()
            }
        }
    }

    /// The `connectivity-change` that we have missed, if the state was known before we first looked.
    pub fn first_connectivity(&self) -> Option<Event> {
        let state = &self.get(MANAGER_PATH, MANAGER)["Connectivity"];
        connectivity_change(state).filter(|_| *state != 0)
    }

    /// Returns true if nm-dispatcher's form of the event may hold what has yet to be published.
    pub fn may_have_more_on(&self, event: &Event) -> bool {
        match event.action {
            "up" | "vpn-up" => true,
            "dhcp4-change" | "dhcp6-change" => {
                // A device that is still coming up has no addresses to tell of.
                let is_renewal = event
                    .environment
                    .keys()
                    .any(|name| name.starts_with("DHCP"));
                is_renewal && self.generation() == Generation::Before136
            }
            _ => false,
        }
    }

    /// The event as it would be made now. `None` if its connection is no longer up.
    pub fn remake(&mut self, event: &Event) -> Option<Event> {
        let mut downs = self.pending_downs.iter();
        let (path, _) = downs.find(|(_, down)| down.event.is_about_same_connection_as(event))?;
        let path = path.clone();
        if !self.is_vpn(&path) && self.get(&path, DEVICE)["State"] != DEVICE_ACTIVATED {
            return None;
        }
        self.prepare_down(&path);
        self.event(&path, event.action, Status::Up)
    }

    fn generation(&self) -> Generation {
        Generation::of(text(&self.get(MANAGER_PATH, MANAGER)["Version"]))
    }

    /// Null or an object, since assigning to a field of any other value panics.
    fn properties_mut(&mut self, path: &str, interface: &str) -> &mut Value {
        let object = self.objects.entry(path.to_owned()).or_default();
        if !object.is_object() {
            *object = Value::Null;
        }
        let properties = &mut object[interface];
        if !properties.is_object() {
            *properties = Value::Null;
        }
        properties
    }

    fn property_changed(
        &mut self,
        path: &str,
        interface: &str,
        key: &str,
        value: &Value,
    ) -> Option<Event> {
        let lease = |family, action| {
            // A lease object also announces that it has been emptied.
            value.as_object().filter(|options| !options.is_empty())?;
            let property = format!("Dhcp{family}Config");
            let mut devices = self.objects.iter();
            let (device, _) = devices.find(|(_, object)| object[DEVICE][&property] == path)?;
            self.event(device, action, Status::Up)
        };
        match (interface.strip_prefix(MANAGER)?, key) {
            (".DHCP4Config", "Options") => lease('4', "dhcp4-change"),
            (".DHCP6Config", "Options") => lease('6', "dhcp6-change"),
            // Such a NetworkManager says whose a first lease is only after it has published it.
            (".Device", "Dhcp6Config") if self.generation() == Generation::Before136 => {
                let device = self.get(path, DEVICE);
                let options = self.config(device, "Dhcp", '6')["Options"].as_object()?;
                if options.is_empty() || device["State"] == DEVICE_ACTIVATED {
                    return None;
                }
                self.event(path, "dhcp6-change", Status::Up)
            }
            (".VPN.Connection", "VpnState") if *value == VPN_ACTIVATED => self.comes_up(path),
            (".VPN.Connection", "VpnState") => self.goes_down(path),
            ("", "Connectivity") => connectivity_change(value),
            _ => None,
        }
    }

    fn comes_up(&mut self, path: &str) -> Option<Event> {
        self.prepare_down(path);
        self.up_event(path)
    }

    fn up_event(&self, path: &str) -> Option<Event> {
        let action = if self.is_vpn(path) { "vpn-up" } else { "up" };
        self.event(path, action, Status::Up)
    }

    fn prepare_down(&mut self, path: &str) {
        let action = if self.is_vpn(path) {
            "vpn-down"
        } else {
            "down"
        };
        if let Some(event) = self.event(path, action, Status::Down) {
            let down = PendingDown {
                active_connection: self.active_path(path).to_owned(),
                event,
            };
            self.pending_downs.insert(path.to_owned(), down);
        }
    }

    fn goes_down(&mut self, path: &str) -> Option<Event> {
        self.pending_downs.remove(path).map(|down| down.event)
    }

    /// `path` is a device's or a VPN's. A device that is going down has no addresses to tell of.
    fn event(&self, path: &str, action: &'static str, status: Status) -> Option<Event> {
        let is_up = status == Status::Up;
        let active =
            Some(self.get(self.active_path(path), ACTIVE)).filter(|active| !active.is_null())?;
        let is_vpn = self.is_vpn(path);
        let device_path = if is_vpn {
            self.base_device_of(active)?
        } else {
            path
        };
        let device = self.get(device_path, DEVICE);
        let name = text(&device["Interface"]);
        let ip_name = Some(text(&device["IpInterface"]))
            .filter(|name| !name.is_empty())
            .unwrap_or(name);
        let profile = text(&active["Connection"]);
        let is_external = active["StateFlags"]
            .as_u64()
            .is_some_and(|flags| flags & EXTERNAL_FLAG != 0);
        let vpn_name = is_vpn.then(|| self.tunnel_of(active).unwrap_or(ip_name));
        let plain = [
            ("CONNECTION_UUID", text(&active["Uuid"])),
            ("CONNECTION_ID", text(&active["Id"])),
            ("CONNECTION_DBUS_PATH", profile),
            (
                "CONNECTION_FILENAME",
                text(&self.get(profile, PROFILE)["Filename"]),
            ),
            ("CONNECTION_EXTERNAL", if is_external { "1" } else { "" }),
            ("DEVICE_IFACE", name),
            ("DEVICE_IP_IFACE", ip_name),
            ("VPN_IP_IFACE", vpn_name.unwrap_or_default()),
        ];
        let mut event = Event::new(vpn_name.unwrap_or(ip_name), action);
        let variables = &mut event.environment;
        for (name, value) in plain {
            if !value.is_empty() {
                variables.insert(name.into(), value.into());
            }
        }
        if device["State"] == DEVICE_ACTIVATED && (is_up || is_vpn) {
            // nm-dispatcher tells only of what NetworkManager itself has configured.
            if is_external {
                variables.insert("IP4_NUM_ROUTES".into(), "0".into());
            } else {
                variables.extend(self.ip_variables(device));
            }
        }
        if is_vpn && is_up {
            let own = |family| {
                environment::of_vpn(family, self.config(active, "Ip", family), self.generation())
            };
            variables.extend(FAMILIES.map(own).concat());
        } else if is_vpn {
            variables.insert("VPN_IP4_NUM_ROUTES".into(), "0".into());
        }
        Some(event)
    }

    fn ip_variables(&self, owner: &Value) -> Variables {
        let ip = |family| {
            environment::of_ip_config(family, self.config(owner, "Ip", family), self.generation())
        };
        let lease = |family| environment::of_lease(family, self.config(owner, "Dhcp", family));
        [FAMILIES.map(ip), FAMILIES.map(lease)].concat().concat()
    }

    /// The object behind a property such as `Ip4Config` or `Dhcp6Config`.
    fn config(&self, owner: &Value, kind: &str, family: char) -> &Value {
        let path = text(&owner[format!("{kind}{family}Config")]);
        self.get(
            path,
            &format!("{MANAGER}.{}{family}Config", kind.to_uppercase()),
        )
    }

    /// The device that a VPN runs over.
    fn base_device_of<'a>(&'a self, vpn: &'a Value) -> Option<&'a str> {
        let base = self.get(text(&vpn["SpecificObject"]), ACTIVE);
        list(&base["Devices"])
            .first()
            .or(list(&vpn["Devices"]).first())?
            .as_str()
    }

    /// NetworkManager does not publish a VPN's interface, so we look for the one with its address.
    fn tunnel_of(&self, vpn: &Value) -> Option<&str> {
        let first_address = |owner: &Value| {
            let of_family = |family| environment::first_address(self.config(owner, "Ip", family));
            FAMILIES.into_iter().find_map(of_family)
        };
        let address = first_address(vpn)?;
        let mut devices = self
            .objects
            .values()
            .filter_map(|object| object.get(DEVICE));
        devices.find(|device| first_address(device) == Some(address))?["Interface"].as_str()
    }

    fn active_path<'a>(&'a self, path: &'a str) -> &'a str {
        if self.is_vpn(path) {
            path
        } else {
            text(&self.get(path, DEVICE)["ActiveConnection"])
        }
    }

    fn is_vpn(&self, path: &str) -> bool {
        !self.get(path, VPN).is_null()
    }

    fn get(&self, path: &str, interface: &str) -> &Value {
        self.objects
            .get(path)
            .map_or(&Value::Null, |object| &object[interface])
    }
}

fn connectivity_change(state: &Value) -> Option<Event> {
    let mut event = Event::new("", "connectivity-change");
    if let Some(&state) = CONNECTIVITY.get(state.as_u64()? as usize)
        && state != "UNKNOWN"
    {
        event
            .environment
            .insert("CONNECTIVITY_STATE".into(), state.into());
    }
    Some(event)
}
