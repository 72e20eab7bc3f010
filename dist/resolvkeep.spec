# Packages the tarball of `cargo xtask dist`, which passes the version. The binary is static, so
# one RPM serves every release. There are no systemd macros, since Debian's rpmbuild lacks them.

# CentOS 7 reads no newer compression.
%global _binary_payload w9.gzdio
%global debug_package %{nil}
%global _build_id_links none
%global __os_install_post %{nil}

Name:           resolvkeep
Version:        %{resolvkeep_version}
Release:        1
Summary:        Keeps the local resolver first in /etc/resolv.conf
License:        Apache-2.0
Source0:        %{name}-%{version}-%{_target_cpu}.tar.gz

%description
resolvkeep keeps the local resolver first in /etc/resolv.conf, whoever else
writes that file. The package starts nothing: run "resolvkeep install".

%prep
%setup -q -n %{name}-%{version}-%{_target_cpu}

%install
mkdir -p %{buildroot}/usr/lib/resolvkeep/dispatcher.d
mkdir -p %{buildroot}/etc/resolvkeep/config.d %{buildroot}/etc/resolvkeep/dispatcher.d
cp -R bin lib share %{buildroot}/usr/
cp share/doc/resolvkeep/config.toml %{buildroot}/etc/resolvkeep/

%post
# A hand install's binary and units would stay in front of the package's.
if grep -qs '^ExecStart=/usr/local/bin/resolvkeep' /etc/systemd/system/resolvkeep.service; then
    enabled=$(find /etc/systemd/system -mindepth 2 -type l -name resolvkeep.service)
    /usr/bin/resolvkeep install --root / || :
    if [ -z "$enabled" ]; then
        systemctl --root=/ disable resolvkeep.service || :
    fi
    if [ -d /run/systemd/system ]; then
        systemctl daemon-reload && systemctl try-restart resolvkeep.service resolvkeep-dispatch.service || :
    fi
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
    if [ "$1" != 0 ]; then
        systemctl try-restart resolvkeep.service resolvkeep-dispatch.service || :
    fi
fi

%files
%defattr(-,root,root,-)
/usr/bin/resolvkeep
/usr/lib/resolvkeep
/usr/lib/systemd/system/resolvkeep*.service
/usr/share/bash-completion/completions/resolvkeep
/usr/share/fish/vendor_completions.d/resolvkeep.fish
/usr/share/zsh/site-functions/_resolvkeep
%doc /usr/share/doc/resolvkeep
%doc /usr/share/man/man5/resolvkeep.toml.5
%doc /usr/share/man/man8/resolvkeep.8
%dir /etc/resolvkeep
%dir /etc/resolvkeep/config.d
%dir /etc/resolvkeep/dispatcher.d
%config(noreplace) /etc/resolvkeep/config.toml
