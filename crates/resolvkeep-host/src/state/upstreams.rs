//! Publishing the upstream servers, in the format of each local resolver.

use std::{collections::HashSet, io, path::Path};

use resolvkeep_core::{
    forwarding::{self, Routes, Upstreams},
    local_resolver::Resolver,
};

use super::{
    directory::State,
    names::{
        FOR_COREDNS, FOR_COREDNS_ZONES, FOR_DNSMASQ, FOR_RESOLVERS, FOR_UNBOUND, STATE_DIRECTORY,
        UPSTREAMS,
    },
};
use crate::{
    file::{label, root::Root, writer},
    local_resolver::read_config,
};

impl State {
    /// `upstream.conf` goes last, so that after a crash the next daemon sees the change again.
    pub(super) fn save_upstreams(&self, upstreams: &Upstreams) -> io::Result<()> {
        self.make_directory()?;
        let upstream_conf = forwarding::as_resolv_conf(upstreams);
        let routes = Routes::of(upstreams);
        let [of_dnsmasq, of_coredns, of_unbound] =
            [Resolver::Dnsmasq, Resolver::CoreDns, Resolver::Unbound]
                .map(|resolver| routes.outside(&own_zones(resolver)));
        for (name, text) in [
            (FOR_DNSMASQ, forwarding::for_dnsmasq(&of_dnsmasq)),
            (
                FOR_COREDNS_ZONES,
                forwarding::for_coredns_zones(&of_coredns),
            ),
            (FOR_COREDNS, forwarding::for_coredns(&of_coredns)),
            (FOR_UNBOUND, forwarding::for_unbound(&of_unbound)),
        ] {
            self.save_for_a_resolver(name, text.as_bytes())?;
        }
        self.save_for_a_resolver(UPSTREAMS, &upstream_conf)
    }

    /// A resolver that is not confined needs the file even without its label.
    /// [`Self::correct_labels`] reports that failure.
    pub(super) fn save_for_a_resolver(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        writer::publish_labelled(&self.path(name), bytes, label::Type::ResolverConfig)
            .or_else(|_| self.save(name, Some(bytes)))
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
