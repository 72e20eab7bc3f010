//! `resolvkeep_openshift::ignition`.

use std::{
    fmt::{Debug, Display},
    str::FromStr,
};

use resolvkeep_openshift::{
    Problem,
    ignition::{self, Changes, Config, Contents, Inventory, Spec},
};

const _: u64 = ignition::LARGEST;
const _: usize = ignition::VSPHERE_LIMIT;
const _: fn(&str) -> Result<(), Problem> = ignition::check_url;

implements!(Contents<'static>);

fn contents_variants<'a>(value: Contents<'a>) {
    match value {
        Contents::Plain(inner) => {
            let _: &'a [u8] = inner;
        }
        Contents::Gzipped(inner) => {
            let _: &'a [u8] = inner;
        }
        Contents::Fetched { url, bytes } => {
            let _: &'a str = url;
            let _: &'a [u8] = bytes;
        }
    }
}

implements!(Config: Default);

const _: fn(&[u8]) -> Result<Config, Problem> = Config::parse;
const _: fn(&Config) -> Vec<u8> = Config::to_bytes;
const _: fn(&Config, &str) -> Result<Option<Vec<u8>>, Problem> = Config::file;
const _: fn(&mut Config, &str, u32, &Contents<'_>) = Config::put_file;
const _: fn(&mut Config, &str, &[u8]) = Config::change_file;
const _: fn(&mut Config, &str) = Config::remove_file;
const _: fn(&mut Config, &str, &str, bool) = Config::put_unit;
const _: fn(&mut Config, &str) = Config::remove_unit;
const _: fn(&mut Config, &str, &str, &str) = Config::put_drop_in;
const _: fn(Spec) -> Config = Config::empty;
const _: fn(&Config) -> Spec = Config::spec;
const _: fn(&Config) -> bool = Config::points_to_a_machine_config_server;
const _: for<'a> fn(&'a Config, &str) -> Option<&'a str> = Config::unit;

implements!(Changes: Debug, Default);

fn changes_fields(value: Changes) {
    let Changes {
        dropped,
        added,
        changed,
        ..
    } = value;
    let _: Vec<String> = dropped;
    let _: Vec<String> = added;
    let _: Vec<String> = changed;
}

implements!(Inventory);

const _: fn(&Config) -> Inventory = Inventory::of;
const _: fn(&Inventory, &Inventory) -> Changes = Inventory::changes_to;

implements!(Spec: Clone, Copy, Debug, Default, Display, Eq, FromStr<Err = Problem>, PartialEq);

const _: fn(Spec, &str) -> Result<(), Problem> = Spec::check_can_fetch;
