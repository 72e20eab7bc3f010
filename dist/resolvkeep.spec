# By default this builds from the vendored source tarball, offline, with the packager's own flags:
#
#   rpmbuild -ta resolvkeep-VERSION-vendored.tar.gz
#
# `cargo xtask dist` gives `--with static`, which packages its static binary instead. That RPM
# serves every release. There are no systemd macros, since Debian's rpmbuild lacks them.
%bcond_with static
%bcond_without check

# Our own licence, and those of Rust's library and the crates. A test holds it to Cargo.lock.
%global rust_licenses Apache-2.0 AND ((Apache-2.0 OR MIT) AND BSD-3-Clause) AND (0BSD OR Apache-2.0 OR MIT) AND (Apache-2.0 OR Apache-2.0 WITH LLVM-exception OR MIT) AND (Apache-2.0 OR BSD-2-Clause OR MIT) AND (Apache-2.0 OR MIT) AND (Apache-2.0 OR MIT OR Zlib) AND BSL-1.0 AND CC0-1.0 AND ISC AND MIT AND (MIT OR Unlicense) AND Unicode-3.0 AND Zlib
# glibc with the parts of it that have licences of their own, and GCC's runtime.
%global static_licenses LGPL-2.1-or-later AND BSD-3-Clause AND HPND AND Inner-Net-2.0 AND ISC AND SunPro AND GPL-3.0-or-later WITH GCC-exception-3.1

# While the units have this drop-in, systemd refuses to restart them.
%global no_restart /run/systemd/system/$unit.d/no-restart.conf

%if %{with static}
# CentOS 7 reads no newer compression.
%global _binary_payload w9.gzdio
# The binary is finished, and its debug symbols have a tarball of their own.
%global debug_package %{nil}
%global _build_id_links none
%global __os_install_post %{nil}
# The same input gives the same RPM.
%global _buildhost localhost
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1
%define tarball %{name}-%{version}-%{_target_cpu}
%else
%define tarball %{name}-%{version}-vendored
%endif

Name:           resolvkeep
Version:        0.3.0
Summary:        Keeps the local resolver first in /etc/resolv.conf
%if %{with static}
Release:        1
License:        %{rust_licenses} AND %{static_licenses}
%else
Release:        1%{?dist}
License:        %{rust_licenses}
BuildRequires:  cargo
BuildRequires:  gcc
BuildRequires:  rust >= 1.91
%if 0%{?rhel}
# It has the macro with the build flags.
BuildRequires:  rust-toolset
%endif
Requires(post): grep
%endif
Source0:        %{tarball}.tar.gz

%description
resolvkeep keeps the local resolver first in /etc/resolv.conf, whoever else
writes that file. The package starts nothing: run "resolvkeep install".

%prep
%setup -q -n %{tarball}

%build
%if %{without static}
export RUSTFLAGS="${RUSTFLAGS-%{?build_rustflags}}"
# rpmbuild does the stripping, and fails if it finds nothing for the debug packages.
export CARGO_PROFILE_RELEASE_DEBUG=true CARGO_PROFILE_RELEASE_STRIP=none
cargo build --frozen --release --package resolvkeep --target-dir target %{?_smp_mflags}
%endif

%install
mkdir -p %{buildroot}/usr/lib/resolvkeep/dispatcher.d
mkdir -p %{buildroot}/etc/resolvkeep/config.d %{buildroot}/etc/resolvkeep/dispatcher.d
%if %{with static}
cp -R bin lib share %{buildroot}/usr/
%else
sh dist/lay-out.sh %{buildroot}/usr target/release/resolvkeep notices/*
%endif
cp %{buildroot}/usr/share/doc/resolvkeep/dist/config.toml %{buildroot}/etc/resolvkeep/

%check
%if %{without static} && %{with check}
# The tests that need neither root nor a network.
cargo test --frozen --target-dir target %{?_smp_mflags}
%endif

%post
# A restart on a bad config would leave the host with no daemon. That restart is in the script of the
# package that goes, which may be an earlier release's, so only systemd can hold it off.
if [ -d /run/systemd/system ]; then
    verdict=0
    error=$(/usr/bin/resolvkeep install --dry-run 2>&1 >/dev/null) || verdict=$?
    if [ "$verdict" = 78 ]; then
        echo "$error" >&2
        echo "resolvkeep was not restarted. Mend the config, then run: /usr/bin/resolvkeep install" >&2
        for unit in resolvkeep.service resolvkeep-dispatch.service; do
            mkdir -p "$(dirname "%{no_restart}")"
            printf '[Unit]\nRefuseManualStart=yes\n' >"%{no_restart}"
        done
        systemctl daemon-reload || :
        exit 0
    fi
fi
is_upgrade=
if [ "$1" != 1 ]; then is_upgrade=yes; fi
# A hand install's binary and units would stay in front of the package's.
if grep -qs '^ExecStart=/usr/local/bin/resolvkeep' \
    /etc/systemd/system/resolvkeep.service /usr/local/lib/systemd/system/resolvkeep.service; then
    is_upgrade=yes
    enabled=
    for link in /etc/systemd/system/*/resolvkeep.service; do
        if [ -L "$link" ]; then enabled=yes; fi
    done
    /usr/bin/resolvkeep install --root / || :
    if [ -z "$enabled" ]; then
        systemctl --root=/ disable resolvkeep.service || :
    fi
    if [ -d /run/systemd/system ]; then
        systemctl daemon-reload && systemctl try-restart resolvkeep.service resolvkeep-dispatch.service || :
    fi
fi
# A resolver that is running would pull this in only at its next start.
if [ -n "$is_upgrade" ] && [ -d /run/systemd/system ]; then
    for resolver in coredns dnsmasq unbound; do
        if systemctl -q is-active $resolver.service; then
            systemctl daemon-reload && systemctl start resolvkeep-standby.service || :
            break
        fi
    done
fi

%preun
if [ "$1" = 0 ]; then
    if [ -d /run/systemd/system ]; then
        /usr/bin/resolvkeep uninstall || :
    else
        /usr/bin/resolvkeep uninstall --root / || :
    fi
fi

%postun
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    for unit in resolvkeep.service resolvkeep-dispatch.service; do
        if [ "$1" != 0 ] && [ ! -e "%{no_restart}" ]; then
            systemctl try-restart "$unit" || :
        fi
    done
fi

%posttrans
for unit in resolvkeep.service resolvkeep-dispatch.service; do
    if [ -e "%{no_restart}" ]; then
        rm "%{no_restart}"
        rmdir --ignore-fail-on-non-empty "$(dirname "%{no_restart}")"
        systemctl daemon-reload || :
    fi
done

%files
%defattr(-,root,root,-)
/usr/bin/resolvkeep
/usr/lib/resolvkeep
/usr/lib/systemd/system/resolvkeep*
/usr/lib/systemd/system/*.wants
/usr/share/bash-completion/completions/resolvkeep
/usr/share/fish/vendor_completions.d/resolvkeep.fish
/usr/share/zsh/site-functions/_resolvkeep
%doc /usr/share/doc/resolvkeep
%doc /usr/share/man/man5/resolvkeep*
%doc /usr/share/man/man8/resolvkeep*
%license /usr/share/licenses/resolvkeep
%dir /etc/resolvkeep
%dir /etc/resolvkeep/config.d
%dir /etc/resolvkeep/dispatcher.d
%config(noreplace) /etc/resolvkeep/config.toml
