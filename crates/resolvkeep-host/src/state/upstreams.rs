//! Publishing the upstream servers, in the format of each local resolver.

use std::{collections::HashSet, io, path::Path};

use resolvkeep_core::{
    finding::{Code, Finding},
    forwarding::{self, Routes},
    local_resolver::Resolver,
    saved::Saved,
};

use super::{
    directory::State,
    names::{
        FOR_CONTAINERS, FOR_COREDNS, FOR_COREDNS_ZONES, FOR_DNSMASQ, FOR_RESOLVERS, FOR_UNBOUND,
        STATE_DIRECTORY, UPSTREAMS,
    },
};
use crate::{
    file::{label, root::Root, writer},
    local_resolver::read_config,
};

impl State {
    /// Writes each list that can be written, whatever becomes of the others.
    pub fn store_lists(&self, saved: &Saved) -> Result<(), Finding> {
        self.note_former_upstreams(&saved.upstreams);
        let mut failures = Vec::new();
        for (name, text) in Self::lists(saved) {
            if let Err(error) = self.save_for_a_resolver(name, &text) {
                failures.push((name, error));
            }
        }
        let Some((_, error)) = failures.first() else {
            return Ok(());
        };
        let names: Vec<_> = failures.iter().map(|(name, _)| *name).collect();
        let (names, directory) = (names.join(", "), self.directory.display());
        let evidence = format!("cannot bring {names} in {directory} up to date: {error}");
        let cure = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                format!("free space and inodes in {directory}")
            }
            io::ErrorKind::ReadOnlyFilesystem => format!("mount {directory} read-write"),
            _ => {
                format!("make {directory} and its files writable; `lsattr -a` shows immutable ones")
            }
        };
        Err(Finding::new(Code::StateUnwritable, evidence, cure).into_failure())
    }

    /// `upstream.conf` goes last, so that after a crash the next daemon sees the change again.
    fn lists(saved: &Saved) -> [(&'static str, Vec<u8>); FOR_RESOLVERS.len()] {
        let upstreams = &saved.upstreams;
        let routes = Routes::of(upstreams);
        let [of_dnsmasq, of_coredns, of_unbound] =
            [Resolver::Dnsmasq, Resolver::CoreDns, Resolver::Unbound]
                .map(|resolver| routes.outside(&own_zones(resolver)));
        [
            (FOR_DNSMASQ, forwarding::for_dnsmasq(&of_dnsmasq).into()),
            (
                FOR_COREDNS_ZONES,
                forwarding::for_coredns_zones(&of_coredns).into(),
            ),
            (FOR_COREDNS, forwarding::for_coredns(&of_coredns).into()),
            (FOR_UNBOUND, forwarding::for_unbound(&of_unbound).into()),
            (FOR_CONTAINERS, saved.for_containers.clone()),
            (UPSTREAMS, forwarding::as_resolv_conf(upstreams)),
        ]
    }

    /// A resolver that is not confined needs the file even without its label.
    /// [`Self::correct_labels`] reports that failure.
    fn save_for_a_resolver(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let path = self.path(name);
        writer::publish_labelled(&path, bytes, label::Type::ResolverConfig)
            .or_else(|_| self.save(name, Some(bytes)))
            .or_else(|cause| writer::overwrite(&path, bytes).map_err(|_| cause))
    }

    /// dnsmasq does not start unless it may both read `upstream.conf` and watch its directory.
    pub fn correct_labels(&self) -> io::Result<()> {
        // Any other directory that already exists is the admin's.
        if self.directory == Path::new(STATE_DIRECTORY) {
            label::replace_generic(&self.directory, label::Type::NetworkManagerRuntime)?;
        }
        for name in FOR_RESOLVERS {
            label::set(&self.path(name), label::Type::ResolverConfig)?;
        }
        Ok(())
    }
}

fn own_zones(resolver: Resolver) -> HashSet<String> {
    let config = read_config(&Root::default(), resolver);
    let files = config.iter();
    files
        .flat_map(|(path, text)| resolver.own_zones(path, text))
        .collect()
}
