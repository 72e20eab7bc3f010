//! `resolvkeep_core::dispatch`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Debug,
};

use resolvkeep_core::dispatch::{self, Event, Mirror, ScriptFile, Signal};

const _: fn(&str) -> bool = dispatch::is_ignored_name;

implements!(Signal: Clone, Debug);

fn signal_variants(value: Signal) {
    match value {
        Signal::Changed { path, interfaces } => {
            let _: String = path;
            let _: serde_json::Value = interfaces;
        }
        Signal::Removed { path } => {
            let _: String = path;
        }
        Signal::DeviceState { path, new, old } => {
            let _: String = path;
            let _: u64 = new;
            let _: u64 = old;
        }
    }
}

implements!(Mirror: Debug, Default);

const _: fn(BTreeMap<String, serde_json::Value>, &BTreeSet<String>) -> (Mirror, Vec<Event>) =
    Mirror::new;
const _: fn(&Mirror) -> BTreeSet<String> = Mirror::announced;
const _: fn(&mut Mirror, Signal) -> Vec<Event> = Mirror::apply;
const _: fn(&str, &str) -> bool = Mirror::uses;
const _: fn(&Mirror) -> usize = Mirror::connections_up;
const _: fn(&Mirror) -> Option<Event> = Mirror::first_connectivity;
const _: fn(&Mirror, &Event) -> bool = Mirror::may_have_more_on;
const _: fn(&mut Mirror, &Event) -> Option<Event> = Mirror::remake;

implements!(Event: Clone, Debug, Eq, PartialEq);

fn event_fields(value: Event) {
    let Event {
        interface,
        action,
        environment,
    } = value;
    let _: String = interface;
    let _: &'static str = action;
    let _: BTreeMap<String, String> = environment;
}

const _: fn() -> Event = Event::hostname;
const _: fn() -> Event = Event::dns_change;
const _: fn(&Event, &Event) -> bool = Event::is_about_same_connection_as;

implements!(ScriptFile: Clone, Copy, Debug);

fn script_file_fields(value: ScriptFile) {
    let ScriptFile {
        is_regular,
        size,
        owner,
        mode,
    } = value;
    let _: bool = is_regular;
    let _: u64 = size;
    let _: u32 = owner;
    let _: u32 = mode;
}

const _: fn(ScriptFile) -> bool = ScriptFile::is_mask;
const _: fn(ScriptFile) -> Option<&'static str> = ScriptFile::objection;
