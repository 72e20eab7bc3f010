//! A model of the file system, NetworkManager and systemd-resolved, with no daemon in it.

use std::{collections::BTreeMap, path::PathBuf};

use resolvkeep_core::{
    forwarding::{NmDns, NmEntry},
    nm_config::{NmBuild, NmConfig, NmSetting},
    observed::{Content, DropIn, Stamp, nm::View},
    resolved::PinInterface,
    role::RcManager,
    saved::Saved,
};

const NM_VERSION: &str = "1.42.4";
/// The model's NetworkManager passes over this snippet.
const OPT_OUT_FOR_OLD_VERSIONS: &str = "[.config]\nenable=nm-version-max:1.20\n[main]\ndns=none\n";

/// Where a link can point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Only root can change it.
    HandKept,
    /// A user's, so that we may not write it.
    UsersFile,
    NmRuntime,
    Nowhere,
}

impl Target {
    pub const ALL: [Self; 4] = [
        Self::HandKept,
        Self::UsersFile,
        Self::NmRuntime,
        Self::Nowhere,
    ];

    pub fn path(self) -> PathBuf {
        match self {
            Self::HandKept => "/etc/mine.conf".into(),
            Self::UsersFile => "/run/vpn/resolv.conf".into(),
            Self::NmRuntime => "/run/NetworkManager/resolv.conf".into(),
            Self::Nowhere => "/nowhere/resolv.conf".into(),
        }
    }

    pub fn of(path: &std::path::Path) -> Self {
        Self::ALL
            .into_iter()
            .find(|target| target.path() == path)
            .unwrap()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    Missing,
    File(Content),
    Link(Target, Stamp),
}

/// What the admin has put under `/etc/NetworkManager`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdminConfig {
    None,
    OptOut,
    Way(RcManager),
}

#[derive(Clone, Debug)]
pub struct NetworkManager {
    /// Its number on the bus, while it runs.
    pub owner: Option<u32>,
    pub starts: u32,
    /// As it last read its config.
    pub rc_manager: RcManager,
    pub is_connected: bool,
    /// The server that the network gives, if any.
    pub server: Option<u8>,
    pub runtime: Option<Content>,
    /// What it last put there.
    pub last_text: String,
    /// It has announced a change of DNS since the daemon last heard.
    pub has_signalled: bool,
}

#[derive(Clone, Debug)]
pub struct Host {
    /// Rises with every write.
    clock: i64,
    pub resolv_conf: Entry,
    pub hand_kept: Content,
    pub users_file: Content,
    /// The inode that a slow writer holds open.
    pub open_inode: Option<u64>,
    /// Files that have left the path, and that the daemon holds open.
    pub unlinked: BTreeMap<u64, Content>,

    pub nm: NetworkManager,
    pub default_way: RcManager,
    /// False if only NetworkManager's build says what its default is.
    pub default_is_configured: bool,
    pub admin_config: AdminConfig,
    pub run_is_full: bool,

    // What only the daemon makes.
    pub drop_in: DropIn,
    pub saved_link: Option<PathBuf>,
    pub state: Option<Saved>,
    pub resolved_drop_in: Option<String>,
    pub resolved_is_withdrawn: bool,
    /// The drop-in as resolved last read it.
    pub resolved_has: Option<String>,
    pub pins_interface: Option<PinInterface>,
}

pub fn server_line(server: u8) -> String {
    format!("nameserver 192.0.2.{server}\n")
}

impl Host {
    pub fn new(default_way: RcManager, default_is_configured: bool) -> Self {
        let nm = NetworkManager {
            owner: None,
            starts: 0,
            rc_manager: default_way,
            is_connected: true,
            server: Some(1),
            runtime: None,
            last_text: String::new(),
            has_signalled: false,
        };
        let old_file = |server| Content {
            bytes: server_line(server).into(),
            stamp: Stamp {
                inode: u64::MAX - u64::from(server),
                ..Stamp::default()
            },
            changed_at: 0,
        };
        Self {
            clock: 1,
            resolv_conf: Entry::Missing,
            hand_kept: old_file(77),
            users_file: old_file(78),
            open_inode: None,
            unlinked: BTreeMap::new(),
            nm,
            default_way,
            default_is_configured,
            admin_config: AdminConfig::None,
            run_is_full: false,
            drop_in: DropIn::Missing,
            saved_link: None,
            state: None,
            resolved_drop_in: None,
            resolved_is_withdrawn: false,
            resolved_has: None,
            pins_interface: None,
        }
    }

    pub fn new_content(&mut self, bytes: impl Into<Vec<u8>>) -> Content {
        self.clock += 1;
        let bytes = bytes.into();
        let now = self.clock;
        let stamp = Stamp {
            inode: now as u64,
            born_at: Some(now),
            size: bytes.len() as u64,
            modified_at: now,
        };
        Content {
            bytes,
            stamp,
            changed_at: now,
        }
    }

    pub fn target(&self, target: Target) -> Option<&Content> {
        match target {
            Target::HandKept => Some(&self.hand_kept),
            Target::UsersFile => Some(&self.users_file),
            Target::NmRuntime => self.nm.runtime.as_ref(),
            Target::Nowhere => None,
        }
    }

    pub fn rename_onto(&mut self, target: Target, bytes: impl Into<Vec<u8>>) {
        let content = self.new_content(bytes);
        match target {
            Target::HandKept => self.hand_kept = content,
            Target::UsersFile => self.users_file = content,
            Target::NmRuntime => self.nm.runtime = Some(content),
            Target::Nowhere => {}
        }
    }

    /// Where the path links to, if it is a real link.
    pub fn link(&self) -> Option<Target> {
        match self.resolv_conf {
            Entry::Link(target, _) => Some(target),
            Entry::Missing | Entry::File(_) => None,
        }
    }

    /// What a resolver would read.
    pub fn readable(&self) -> Option<&Content> {
        match &self.resolv_conf {
            Entry::Missing => None,
            Entry::File(content) => Some(content),
            Entry::Link(target, _) => self.target(*target),
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.readable().map_or(&[], |content| &content.bytes)).into_owned()
    }

    pub fn rename_in(&mut self, bytes: impl Into<Vec<u8>>) {
        self.resolv_conf = Entry::File(self.new_content(bytes));
    }

    pub fn link_to(&mut self, target: Target) {
        self.resolv_conf = Entry::Link(target, self.new_content("").stamp);
    }

    /// As `>` does: through a link, and into the same inode.
    pub fn write_in_place(&mut self, bytes: impl Into<Vec<u8>>) {
        let mut new = self.new_content(bytes);
        let old = match &mut self.resolv_conf {
            Entry::File(content) => content,
            Entry::Link(Target::HandKept, _) => &mut self.hand_kept,
            Entry::Link(Target::UsersFile, _) => &mut self.users_file,
            Entry::Link(Target::NmRuntime, _) if self.nm.runtime.is_some() => {
                self.nm.runtime.as_mut().unwrap()
            }
            Entry::Link(..) => return,
            Entry::Missing => return self.resolv_conf = Entry::File(new),
        };
        new.stamp.inode = old.stamp.inode;
        new.stamp.born_at = old.stamp.born_at;
        *old = new;
    }

    /// The slow writer adds a line to whatever it has open, and closes it.
    pub fn finish_slow_write(&mut self, line: &str) {
        let Some(inode) = self.open_inode.take() else {
            return;
        };
        if matches!(&self.resolv_conf, Entry::File(content) if content.stamp.inode == inode) {
            self.write_in_place(self.text() + line);
        } else if let Some(content) = self.unlinked.get_mut(&inode) {
            content.bytes.extend(line.bytes());
        }
    }

    pub fn nm_text(&self) -> String {
        let server = self.nm.server.filter(|_| self.nm.is_connected);
        format!(
            "# Generated by NetworkManager\n{}",
            server.map(server_line).unwrap_or_default()
        )
    }

    /// Empty while there is no such file.
    pub fn text_of(&self, target: Target) -> String {
        let bytes = self.target(target).map_or(&[][..], |file| &file.bytes);
        String::from_utf8_lossy(bytes).into_owned()
    }

    /// `/run` was full when NetworkManager last wrote.
    pub fn has_stale_runtime_file(&self) -> bool {
        self.nm.owner.is_some() && self.nm.last_text != self.nm_text()
    }

    pub fn nm_writes_dns(&mut self) {
        if self.nm.owner.is_none() {
            return;
        }
        let text = self.nm_text();
        match (self.nm.rc_manager, &self.resolv_conf) {
            (RcManager::File, &Entry::Link(target @ (Target::HandKept | Target::UsersFile), _)) => {
                self.rename_onto(target, text.clone())
            }
            (RcManager::File | RcManager::Symlink, Entry::Missing | Entry::File(_)) => {
                self.rename_in(text.clone())
            }
            _ => {}
        }
        if !self.run_is_full {
            self.nm.runtime = Some(self.new_content(text.clone()));
            self.nm.last_text = text;
        }
        self.nm.has_signalled = true;
    }

    fn configured_way(&self) -> RcManager {
        match self.admin_config {
            AdminConfig::OptOut => RcManager::Unmanaged,
            AdminConfig::Way(way) => way,
            AdminConfig::None if self.drop_in.is_in_place() => RcManager::Unmanaged,
            AdminConfig::None => self.default_way,
        }
    }

    pub fn rc_manager_at_start(&self) -> Option<RcManager> {
        let is_asked = self.nm.runtime.is_none() && self.drop_in == DropIn::Missing;
        is_asked.then(|| self.configured_way())
    }

    pub fn nm_reloads_config(&mut self) {
        let way = self.configured_way();
        if self.nm.rc_manager != way {
            self.nm.rc_manager = way;
            self.nm_writes_dns();
        }
    }

    /// What SIGHUP does too.
    pub fn nm_reloads_everything(&mut self) {
        self.nm.rc_manager = self.configured_way();
        self.nm_writes_dns();
    }

    pub fn start_nm(&mut self) {
        self.nm.starts += 1;
        self.nm.owner = Some(self.nm.starts);
        self.nm_reloads_everything();
    }

    pub fn nm_view(&self) -> Option<View> {
        Some(View {
            owner: format!(":1.{}", self.nm.owner?),
            version: NM_VERSION.into(),
            rc_manager: self.nm.rc_manager,
            dns: self.nm_dns(),
            is_connecting: false,
            is_connected: self.nm.is_connected,
        })
    }

    fn nm_dns(&self) -> NmDns {
        let entry = |server| NmEntry {
            interface: "eth0".into(),
            nameservers: vec![format!("192.0.2.{server}")],
            ..NmEntry::default()
        };
        let server = self.nm.server.filter(|_| self.nm.is_connected);
        NmDns::new(Vec::from_iter(server.map(entry)), false)
    }

    pub fn nm_config(&self) -> NmConfig {
        let name = |way| {
            if way == RcManager::File {
                "file"
            } else {
                "symlink"
            }
        };
        let setting = |value: &str, file: &str| {
            Some(NmSetting {
                value: value.into(),
                file: file.into(),
            })
        };
        let admins_file = "/etc/NetworkManager/conf.d/admin.conf";
        let rc_manager = match self.admin_config {
            AdminConfig::OptOut => setting("unmanaged", admins_file),
            AdminConfig::Way(way) => setting(name(way), admins_file),
            AdminConfig::None if self.default_is_configured => setting(
                name(self.default_way),
                "/usr/lib/NetworkManager/conf.d/vendor.conf",
            ),
            AdminConfig::None => None,
        };
        let mut config = NmConfig {
            rc_manager,
            ..NmConfig::default()
        };
        if self.default_is_configured {
            let build = NmBuild {
                version: Some(NM_VERSION.into()),
                enable_tag: None,
            };
            config.read_snippet(
                "/usr/lib/NetworkManager/conf.d/old.conf".as_ref(),
                OPT_OUT_FOR_OLD_VERSIONS,
                &build,
            );
        }
        config
    }

    /// Everything that runs ends, and `/run` is empty.
    pub fn power_off(&mut self) {
        self.nm.owner = None;
        self.nm.runtime = None;
        self.run_is_full = false;
        self.open_inode = None;
        self.drop_in = DropIn::Missing;
        self.state = None;
        self.resolved_drop_in = None;
        self.resolved_is_withdrawn = false;
        self.resolved_has = None;
        self.pins_interface = None;
    }
}
