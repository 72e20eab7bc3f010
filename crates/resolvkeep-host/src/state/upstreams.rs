//! Publishing the upstream servers, in the format of each local resolver.

use std::{io, path::Path};

use resolvkeep_core::{
    forwarding::{self, Routes, Upstreams},
    local_resolver::{Resolver, zones_of_a_corefile},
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
        for (name, text) in [
            (FOR_DNSMASQ, forwarding::for_dnsmasq(&routes)),
            (
                FOR_COREDNS_ZONES,
                forwarding::for_coredns_zones(&without_coredns_own_zones(&routes)),
            ),
            (FOR_COREDNS, forwarding::for_coredns(&routes)),
            (FOR_UNBOUND, forwarding::for_unbound(&routes)),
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

/// CoreDNS refuses a config with two blocks for one zone, and the network chooses the domains.
fn without_coredns_own_zones(routes: &Routes) -> Routes {
    let mut routes = routes.clone();
    if !routes.domains.is_empty() {
        let config = read_config(&Root::default(), Resolver::CoreDns);
        let corefiles = config.iter().filter(|(path, _)| path.ends_with("Corefile"));
        let own: Vec<_> = corefiles
            .flat_map(|(_, text)| zones_of_a_corefile(text))
            .collect();
        routes
            .domains
            .retain(|(domain, _)| !own.iter().any(|zone| zone == domain.as_str()));
    }
    routes
}
