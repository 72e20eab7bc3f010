//! `resolvkeep_openshift::ignition`.

use resolvkeep_openshift::{
    Problem,
    ignition::{self, Config, Contents},
};

const _: u64 = ignition::LARGEST;
const _: usize = ignition::VSPHERE_LIMIT;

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
