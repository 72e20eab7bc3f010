//! A throwaway host with real systemd as its first process.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use nix::{
    mount::MsFlags,
    sched::{CloneFlags, setns, unshare},
};

use crate::{
    Host, Process, eventually,
    file::{self, put, put_with_mode},
    host::{DHCP, NM_CONFIG, profile},
    ostree, packages,
    process::{Ran, check},
    release::Release,
    sandbox, sh,
};

const DEBIAN: &str = "systemd,systemd-sysv,dbus,network-manager,udev,iproute2,procps,\
                      systemd-resolved,libnss-resolve,rpm,ignition,policycoreutils,\
                      network-manager-openvpn,shellcheck,dnsmasq-base";
const FEDORA: &str = "systemd systemd-resolved dbus NetworkManager iproute procps-ng util-linux \
                      rpm ignition ignition-validate policycoreutils diffutils findutils NetworkManager-openvpn \
                      ShellCheck dnsmasq";

/// Where the machine's files are, seen from outside it.
pub const ROOT: &str = "/run/machine/root";
/// The binary under test, as someone would have downloaded it.
pub const DOWNLOAD: &str = "/root/resolvkeep";

const BOOT: &str = "
    mount -t proc proc proc
    mount --bind -o ro proc/sys proc/sys
    mount -t sysfs -o ro sysfs sys
    mount -t cgroup2 cgroup2 sys/fs/cgroup
    mount -t tmpfs -o mode=755,size=4m tmpfs dev
    for node in null zero full random urandom tty; do cp -a /dev/$node dev; done
    mkdir dev/pts dev/shm dev/net
    # Left to systemd, each of these could take up to half of the memory.
    mount -t tmpfs -o mode=755,size=256m,nosuid,nodev tmpfs run
    mount -t tmpfs -o size=64m,nosuid,nodev tmpfs dev/shm
    mount -t tmpfs -o size=256m,nosuid,nodev tmpfs tmp
    mknod dev/net/tun c 10 200
    mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
    ln -s pts/ptmx dev/ptmx
    pivot_root . mnt
    umount -l /mnt
    mount --make-rshared /
    exec env -i container=other /lib/systemd/systemd";

/// The root that a [`Machine`] boots.
pub fn base_root() -> anyhow::Result<PathBuf> {
    match Release::chosen() {
        Some(release) => release.root(),
        None => own_root(),
    }
}

/// A root of this machine's own release.
pub fn own_root() -> anyhow::Result<PathBuf> {
    if packages::has_program("apt-get") {
        return build_root("systemd", None, DEBIAN);
    }
    packages::cached("systemd", FEDORA, |root| {
        let dnf = format!(
            ". /etc/os-release; dnf -qy --installroot \"$0\" --releasever ${{VERSION_ID%.*}} \
             --setopt reposdir=/etc/yum.repos.d --setopt varsdir=/etc/dnf/vars install {FEDORA}"
        );
        check(sandbox::as_root("sh")?.args(["-ec", &dnf]).arg(root))
    })
}

/// A root of Debian's `suite`, or of this machine's own release.
pub fn build_root(name: &str, suite: Option<&str>, include: &str) -> anyhow::Result<PathBuf> {
    packages::cached(name, include, |root| {
        packages::install_tool("mmdebstrap", "", "mmdebstrap")?;
        let choose = match suite {
            Some(suite) => format!("suite={suite}"),
            None => {
                ". /etc/os-release; suite=$VERSION_CODENAME; test $ID = ubuntu && more=,universe"
                    .into()
            }
        };
        // Debian 11 must hold /bin and /lib in its /usr too, which goes over this machine's. Its
        // security archive lists packages that are gone.
        let setup = match suite {
            Some("bullseye") => {
                r#"cd "$1"; sed -i /-security/d etc/apt/sources.list
                   for to in bin sbin lib lib64; do mkdir -p usr/$to; ln -s usr/$to .; done"#
            }
            _ => "true",
        };
        let build = format!(
            "{choose}
             mmdebstrap --quiet --variant=apt --components=main$more --include={include} \
               --setup-hook=\"$1\" --dpkgopt=force-unsafe-io --aptopt='Acquire::Retries \"3\"' $suite \"$0\""
        );
        check(
            sandbox::as_root("unshare")?
                .args(["--mount", "sh", "-c", &build])
                .arg(root)
                .arg(setup),
        )
    })
}

pub struct Machine {
    systemd: Option<Process>,
    cgroup: PathBuf,
    outside: File,
}

impl Machine {
    /// Lays out a machine with NetworkManager and a cable. Until it boots, its files are in [`ROOT`].
    pub fn prepare(host: &mut Host) -> Self {
        Self::prepare_with(host, || {})
    }

    /// The same, with the file systems of RHCOS.
    pub fn prepare_rhcos(host: &mut Host) -> Self {
        Self::prepare_with(host, ostree::lay_out)
    }

    fn prepare_with(host: &mut Host, lay_out: fn()) -> Self {
        host.plug_in();
        host.start_resolver();
        let (base, scratch) = (base_root().unwrap(), sandbox::scratch());
        sh("cd /run; mkdir -p cgroup machine/root machine/upper machine/work");
        let layers = format!(
            "lowerdir={},upperdir=/run/machine/upper,workdir=/run/machine/work",
            base.display()
        );
        sandbox::mount_new("overlay", ROOT, MsFlags::empty(), &layers);
        sandbox::mount_new("cgroup2", "/run/cgroup", MsFlags::empty(), "");

        lay_out();
        let inside = |path: &str| format!("{ROOT}{path}");
        let nm_config = if file::exists(inside("/usr/bin/pkaction")) {
            NM_CONFIG.replace("auth-polkit=false\n", "")
        } else {
            NM_CONFIG.into()
        };
        put(inside("/etc/NetworkManager/NetworkManager.conf"), nm_config);
        put(
            inside("/usr/lib/NetworkManager/conf.d/10-distribution.conf"),
            "[main]\nrc-manager=symlink\n",
        );
        put(
            inside("/etc/NetworkManager/conf.d/10-globally-managed-devices.conf"),
            "",
        );
        put_with_mode(
            inside("/etc/NetworkManager/system-connections/eth0"),
            profile("eth0", DHCP),
            0o600,
        );
        put(
            inside("/etc/nsswitch.conf"),
            file::read("/etc/nsswitch.conf"),
        );
        // Otherwise a missing file becomes a link to systemd-resolved at boot.
        put(inside("/etc/tmpfiles.d/systemd-resolve.conf"), "");
        // The matrix's roots have unbound, which a first boot would enable. It binds the lab
        // resolver's UDP port, and the queries that arrive before it gives up are lost.
        put(
            inside("/usr/lib/systemd/system-preset/00-unbound.preset"),
            "disable unbound*\n",
        );
        put(inside("/etc/hostname"), "lab-machine\n");
        put(inside("/etc/machine-id"), file::read("/etc/machine-id"));
        fs::copy(crate::binary(), inside(DOWNLOAD)).unwrap();
        sh(&format!(
            "cd {ROOT}; rm -f etc/resolv.conf; chroot . systemctl -q disable systemd-resolved
             rm -f etc/systemd/system/*.wants/unbound*
             chroot . systemctl -q add-wants multi-user.target network-online.target
             mkdir -p .{0}; mount --bind {0} .{0}",
            scratch.display()
        ));
        let cgroup = Path::new("/run/cgroup").join(scratch.file_name().unwrap());
        fs::create_dir(&cgroup).unwrap();
        Self {
            systemd: None,
            cgroup,
            outside: File::open("/proc/thread-self/ns/mnt").unwrap(),
        }
    }

    /// Boots it up to a DHCP lease. From then on, this thread's files are the machine's.
    pub fn boot(&mut self) {
        self.power_on();
        self.settles();
    }

    pub fn power_on(&mut self) {
        let boot = format!("cd {ROOT}{}{BOOT}", ostree::AT_POWER_ON);
        put("/run/machine/boot", boot);
        let systemd = self.systemd.insert(Process::start(&format!(
            "sh -c 'echo $$ > {}/cgroup.procs && exec unshare --mount --cgroup --pid --uts --ipc \
             --fork --kill-child sh -e /run/machine/boot'",
            self.cgroup.display()
        )));
        let first_process = || {
            crate::run(&format!("pgrep -P {}", systemd.pid()))
                .stdout
                .trim()
                .to_owned()
        };
        eventually("systemd listens", || {
            let pid = first_process();
            file::read(format!("/proc/{pid}/comm")) == "systemd\n"
                && file::exists(format!("/proc/{pid}/root/run/systemd/private"))
        });
        let mounts = File::open(format!("/proc/{}/ns/mnt", first_process())).unwrap();
        unshare(CloneFlags::CLONE_FS).unwrap();
        setns(mounts, CloneFlags::CLONE_NEWNS).unwrap();
        eventually("/var is mounted", || file::exists(sandbox::scratch()));
    }

    #[track_caller]
    pub fn settles(&self) {
        eventually("the boot ends", || {
            matches!(
                self.run("systemctl is-system-running").stdout.trim(),
                "running" | "degraded"
            )
        });
        eventually("there is a lease", || {
            file::read("/run/NetworkManager/no-stub-resolv.conf").contains("nameserver")
        });
    }

    /// Shuts it down cleanly. From then on, its files are in [`ROOT`] again.
    pub fn power_off(&mut self) {
        self.run("systemctl poweroff");
        setns(&self.outside, CloneFlags::CLONE_NEWNS).unwrap();
        self.systemd.take().unwrap().ends();
        sh("ip address flush dev eth0");
    }

    /// Runs `act` among the lab's own files, as the router needs, while the machine is up.
    pub fn outside(&self, act: impl FnOnce() + Send) {
        let leave_and_act = || {
            unshare(CloneFlags::CLONE_FS).unwrap();
            setns(&self.outside, CloneFlags::CLONE_NEWNS).unwrap();
            act();
        };
        std::thread::scope(|scope| scope.spawn(leave_and_act).join().unwrap());
    }

    pub fn run(&self, script: &str) -> Ran {
        let mut command = Command::new("/usr/bin/nsenter");
        // From util-linux 2.41, `--target=1` would mean the lab's first process, not the machine's.
        for kind in ["pid", "uts", "ipc", "cgroup"] {
            command.arg(format!("--{kind}=/proc/1/ns/{kind}"));
        }
        command.args(["/bin/sh", "-ec", script]);
        Ran::of(
            command
                .env("PATH", "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
                .current_dir("/root"),
        )
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run(script).output()
    }

    /// From now on, this is NetworkManager's only DNS server.
    pub fn give_networkmanager(&self, server: &str) {
        let config = format!("[global-dns]\n[global-dns-domain-*]\nservers={server}\n");
        put("/run/NetworkManager/conf.d/50-global-dns.conf", config);
        self.sh("nmcli general reload");
        eventually("NetworkManager has the server", || {
            file::servers_in(&file::read(file::NM_RUNTIME)) == [server]
        });
    }

    pub fn property(&self, unit: &str, name: &str) -> String {
        self.sh(&format!("systemctl show --value -p {name} {unit}"))
    }

    #[track_caller]
    pub fn unit_becomes(&self, unit: &str, state: &str) {
        eventually(&format!("{unit} is {state}"), || {
            self.property(unit, "ActiveState") == state
        });
    }

    #[track_caller]
    pub fn journal_says(&self, filter: &str, words: &str) {
        let says = || {
            self.sh(&format!("journalctl -b -o cat {filter}"))
                .contains(words)
        };
        eventually(&format!("the journal says {words:?}"), says);
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        if std::thread::panicking() && self.systemd.is_some() && !file::exists(ROOT) {
            let journal =
                self.run("journalctl -b -n 25 -o cat -u 'resolvkeep*' -u bootkube -u kubelet");
            eprintln!("--- jobs\n{}", self.run("systemctl list-jobs 2>&1").stdout);
            eprintln!("--- journal\n{}", journal.stdout);
        }
        // A thread that the scenario started may share our root, which would forbid the move.
        let _ = unshare(CloneFlags::CLONE_FS)
            .and_then(|()| setns(&self.outside, CloneFlags::CLONE_NEWNS));
        self.systemd = None;
        // A cgroup outlives its namespaces, and can go only once its processes have.
        let remove = format!("find {} -depth -type d -delete", self.cgroup.display());
        for _ in 0..500 {
            if crate::run(&remove).code == 0 {
                break;
            }
        }
    }
}
