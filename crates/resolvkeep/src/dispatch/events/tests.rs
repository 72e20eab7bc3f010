//! NetworkManager's signals, and the events that they become.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Event, Mirror, Signal};

const DISCONNECTED: u64 = 30;
const ACTIVATED: u64 = 100;
const DEACTIVATING: u64 = 110;

fn object(interface: &str, properties: Value) -> Value {
    json!({ format!("org.freedesktop.NetworkManager{interface}"): properties })
}

fn ip4_config(address: &str) -> Value {
    let addresses = json!([{ "address": address, "prefix": 24 }]);
    object(".IP4Config", json!({ "AddressData": addresses }))
}

/// One device, eth0, with a connection, an address and a lease.
fn host(state: u64) -> BTreeMap<String, Value> {
    let device = json!({
        "Interface": "eth0",
        "State": state,
        "ActiveConnection": "/active",
        "Ip4Config": "/ip4",
        "Dhcp4Config": "/lease",
    });
    let active = json!({ "Id": "wired", "Devices": ["/eth0"] });
    BTreeMap::from([
        ("/eth0".into(), object(".Device", device)),
        ("/active".into(), object(".Connection.Active", active)),
        ("/ip4".into(), ip4_config("192.0.2.5")),
    ])
}

fn mirror_of(state: u64) -> Mirror {
    let (mirror, _) = Mirror::new(host(state), &BTreeSet::new());
    mirror
}

fn changed(path: &str, interfaces: Value) -> Signal {
    Signal::Changed {
        path: path.into(),
        interfaces,
    }
}

fn removed(path: &str) -> Signal {
    Signal::Removed { path: path.into() }
}

fn device_state(old: u64, new: u64) -> Signal {
    Signal::DeviceState {
        path: "/eth0".into(),
        new,
        old,
    }
}

#[track_caller]
fn only(events: Vec<Event>, interface: &str, action: &str) -> BTreeMap<String, String> {
    let [event] = events.try_into().unwrap();
    assert_eq!((&*event.interface, event.action), (interface, action));
    event.environment
}

#[test]
fn what_is_up_at_the_start_is_announced_once() {
    let (mirror, events) = Mirror::new(host(ACTIVATED), &BTreeSet::new());
    let environment = only(events, "eth0", "up");
    assert_eq!(environment["CONNECTION_ID"], "wired");
    assert_eq!(environment["IP4_ADDRESS_0"], "192.0.2.5/24 0.0.0.0");

    let (mut restarted, events) = Mirror::new(host(ACTIVATED), &mirror.announced());
    assert_eq!(events, []);
    only(
        restarted.apply(device_state(ACTIVATED, DISCONNECTED)),
        "eth0",
        "down",
    );
}

#[test]
fn a_device_that_only_vanishes_is_not_down() {
    let mut mirror = mirror_of(ACTIVATED);
    assert_eq!(mirror.apply(removed("/eth0")), []);
    assert!(mirror.announced().is_empty());
}

#[test]
fn an_up_is_remade_only_while_its_device_is_up() {
    let (mut mirror, events) = Mirror::new(host(ACTIVATED), &BTreeSet::new());
    mirror.apply(changed("/ip4", ip4_config("192.0.2.6")));
    let remade = only(Vec::from_iter(mirror.remake(&events[0])), "eth0", "up");
    assert_eq!(remade["IP4_ADDRESS_0"], "192.0.2.6/24 0.0.0.0");
    mirror.apply(device_state(ACTIVATED, DEACTIVATING));
    assert_eq!(mirror.remake(&events[0]), None);
}

#[test]
fn a_down_names_a_connection_that_has_already_gone() {
    let mut mirror = mirror_of(DISCONNECTED);
    assert!(mirror.announced().is_empty());
    only(
        mirror.apply(device_state(DISCONNECTED, ACTIVATED)),
        "eth0",
        "up",
    );
    assert_eq!(mirror.apply(device_state(ACTIVATED, DEACTIVATING)), []);
    assert_eq!(mirror.apply(removed("/active")), []);

    let events = mirror.apply(device_state(DEACTIVATING, DISCONNECTED));
    let environment = only(events, "eth0", "down");
    assert_eq!(environment["CONNECTION_ID"], "wired");
    assert!(!environment.contains_key("IP4_ADDRESS_0"));
    assert!(mirror.announced().is_empty());
    assert_eq!(mirror.apply(removed("/eth0")), []);
}

#[test]
fn a_lease_is_an_event_when_it_differs_and_is_not_empty() {
    let lease = |options: Value| {
        changed(
            "/lease",
            object(".DHCP4Config", json!({ "Options": options })),
        )
    };
    let options = json!({ "host_name": "a", "not=plain": "b" });
    let mut mirror = mirror_of(ACTIVATED);
    let environment = only(mirror.apply(lease(options.clone())), "eth0", "dhcp4-change");
    let names: Vec<_> = environment
        .keys()
        .filter(|name| name.starts_with("DHCP4_"))
        .collect();
    assert_eq!(names, ["DHCP4_HOST_NAME"]);
    assert_eq!(mirror.apply(lease(options)), []);
    assert_eq!(mirror.apply(lease(json!({}))), []);
}

#[test]
fn a_vpn_goes_by_the_interface_that_has_its_address() {
    let mut mirror = mirror_of(ACTIVATED);
    let tunnel = json!({ "Interface": "tun0", "Ip4Config": "/vpn-ip4" });
    let active = json!({ "SpecificObject": "/active", "Ip4Config": "/vpn-ip4" });
    mirror.apply(changed("/vpn-ip4", ip4_config("198.51.100.2")));
    mirror.apply(changed("/tun0", object(".Device", tunnel)));
    mirror.apply(changed("/vpn", object(".Connection.Active", active)));
    let state = |state: u64| {
        changed(
            "/vpn",
            object(".VPN.Connection", json!({ "VpnState": state })),
        )
    };

    let up = only(mirror.apply(state(5)), "tun0", "vpn-up");
    assert_eq!(up["DEVICE_IFACE"], "eth0");
    assert_eq!(up["VPN_IP4_ADDRESS_0"], "198.51.100.2/24 0.0.0.0");
    let down = only(mirror.apply(state(7)), "tun0", "vpn-down");
    assert!(down.contains_key("IP4_ADDRESS_0") && !down.contains_key("VPN_IP4_ADDRESS_0"));
}

#[test]
fn only_a_known_connectivity_has_a_variable() {
    let mut mirror = Mirror::default();
    for (state, expected) in [(4, Some("FULL")), (0, None), (99, None)] {
        let signal = changed("/", object("", json!({ "Connectivity": state })));
        let environment = only(mirror.apply(signal), "", "connectivity-change");
        let variable = environment.get("CONNECTIVITY_STATE");
        assert_eq!(variable.map(String::as_str), expected);
    }
}

#[test]
fn an_object_of_the_wrong_shape_is_no_event() {
    for odd in [json!(7), json!([]), object(".Device", json!("text"))] {
        let objects = BTreeMap::from([("/eth0".into(), odd.clone())]);
        let (mut mirror, events) = Mirror::new(objects, &BTreeSet::new());
        assert_eq!(events, []);
        assert_eq!(mirror.apply(device_state(DISCONNECTED, ACTIVATED)), []);
        assert_eq!(mirror.apply(changed("/eth0", odd)), []);
    }
}

#[test]
fn objects_of_the_wrong_shape_are_replaced() {
    const DEVICE: &str = "org.freedesktop.NetworkManager.Device";
    for odd in [json!(1), json!([]), json!({ DEVICE: "text" })] {
        let path = || "/a".to_owned();
        for signal in [
            Signal::DeviceState {
                path: path(),
                new: 100,
                old: 90,
            },
            Signal::Changed {
                path: path(),
                interfaces: json!({ DEVICE: { "State": 100 } }),
            },
        ] {
            let (mut mirror, _) = Mirror::new([(path(), odd.clone())].into(), &BTreeSet::new());
            assert_eq!(mirror.apply(signal), []);
        }
    }
}

#[test]
fn a_vpn_may_have_thousands_of_addresses_and_routes() {
    let nm = |name: &str| format!("org.freedesktop.NetworkManager.{name}");
    let entries = |key: &'static str, first: u8, last: u8| {
        (0..10_000_u16).map(move |index| {
            let [high, low] = index.to_be_bytes();
            json!({ key: format!("{first}.{high}.{low}.{last}"), "prefix": 24 })
        })
    };
    let addresses: Vec<_> = entries("address", 10, 1).collect();
    let routes: Vec<_> = entries("dest", 10, 0)
        .chain(entries("dest", 11, 0))
        .collect();
    let active = json!({ "Devices": ["/device"], "Ip4Config": "/ip" });
    let objects = [
        (
            "/vpn",
            json!({ nm("VPN.Connection"): { "VpnState": 5 }, nm("Connection.Active"): active }),
        ),
        (
            "/tunnel",
            json!({ nm("Device"): { "Interface": "tun0", "Ip4Config": "/ip" } }),
        ),
        (
            "/ip",
            json!({ nm("IP4Config"): { "AddressData": addresses, "RouteData": routes } }),
        ),
    ];
    let objects = objects.map(|(path, object)| (path.to_owned(), object));
    let (_, events) = Mirror::new(objects.into(), &BTreeSet::new());
    assert_eq!(events[0].interface, "tun0");
    assert_eq!(events[0].environment["VPN_IP4_NUM_ROUTES"], "10000");
    assert_eq!(
        events[0].environment["VPN_IP4_ROUTE_0"],
        "11.0.0.0/24 0.0.0.0 0"
    );
}

/// A property that is missing from `Mirror::uses` never arrives, and the tests above would not show it.
#[test]
fn every_property_that_is_read_is_kept() {
    let interfaces = [
        "",
        ".Device",
        ".Connection.Active",
        ".VPN.Connection",
        ".Settings.Connection",
        ".IP4Config",
        ".DHCP4Config",
    ]
    .map(|name| format!("org.freedesktop.NetworkManager{name}"));
    let source = concat!(include_str!("mirror.rs"), include_str!("environment.rs"));
    let indexed = source.split("[\"").filter_map(|rest| rest.split_once('"'));
    // NetworkManager's properties are in camel case, unlike its dictionaries' keys and our variables.
    let is_a_property =
        |name: &&str| name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    let properties: Vec<_> = indexed
        .map(|(name, _)| name)
        .filter(is_a_property)
        .collect();
    assert!(properties.contains(&"AddressData"));
    for property in properties {
        let is_kept = |interface: &String| Mirror::uses(interface, property);
        assert!(interfaces.iter().any(is_kept), "{property}");
    }
}
