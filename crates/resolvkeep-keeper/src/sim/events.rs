//! What can happen to a host, and how often it is drawn.

use fastrand::Rng;
use resolvkeep_core::{observed::DropIn, role::RcManager, settings::Mode};

use super::host::{AdminConfig, Entry, Host, Target, server_line};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    // NetworkManager.
    Lease(Option<u8>),
    Connected(bool),
    ReloadDns,
    Sighup,
    RestartNm,
    StopNm,
    Configure(AdminConfig),

    // Other writers.
    Overwrite(u8),
    Rename(u8),
    Append(u8),
    SedInPlace(u8),
    Empty,
    Remove,
    Link(Target),
    EditTarget(Target, u8),
    /// A writer renames a file in, and keeps it open.
    BeginSlowWrite(u8),
    FinishSlowWrite(u8),
    /// A second rename lands between our look and our write.
    RenameTwice(u8),

    // Faults. Those with a `bool` last until they are switched off.
    Stall(bool),
    LoseNextCall,
    EtcFull(bool),
    RunFull(bool),
    RefuseInterface(bool),
    RemoveDropIn,
    RemoveState,
    RemoveNmRuntime,
    UndoResolvedSettings,

    // The daemon.
    ReloadSettings {
        mode: Mode,
        hold_upstreams: bool,
    },
    Kill,
    HandOver,
    Stop,
    /// `resolvkeep release`, while no daemon runs.
    Release,
    Start,
    Reboot {
        is_clean: bool,
        daemon_first: bool,
    },
    WaitAMinute,
}

impl Event {
    pub fn draw(random: &mut Rng) -> Self {
        // NetworkManager's servers and other writers' never coincide.
        let lease = random.u8(1..4);
        let server = random.u8(10..250);
        let way = if random.bool() {
            RcManager::File
        } else {
            RcManager::Symlink
        };
        let begins = random.bool();
        let weighted = [
            (6, Self::Lease(Some(lease))),
            (2, Self::Lease(None)),
            (4, Self::Connected(!begins)),
            (3, Self::ReloadDns),
            (2, Self::Sighup),
            (4, Self::RestartNm),
            (1, Self::StopNm),
            (4, Self::Configure(AdminConfig::None)),
            (2, Self::Configure(AdminConfig::OptOut)),
            (1, Self::Configure(AdminConfig::Way(way))),
            (4, Self::Overwrite(server)),
            (4, Self::Rename(server)),
            (2, Self::Append(server)),
            (2, Self::SedInPlace(server)),
            (1, Self::Empty),
            (1, Self::Remove),
            (3, Self::Link(Target::HandKept)),
            (2, Self::Link(Target::UsersFile)),
            (2, Self::Link(Target::NmRuntime)),
            (1, Self::Link(Target::Nowhere)),
            (2, Self::EditTarget(Target::HandKept, server)),
            (2, Self::EditTarget(Target::UsersFile, server)),
            (2, Self::BeginSlowWrite(server)),
            (2, Self::FinishSlowWrite(server)),
            (1, Self::RenameTwice(server)),
            (2, Self::Stall(true)),
            (2, Self::LoseNextCall),
            (2, Self::EtcFull(true)),
            (2, Self::RunFull(true)),
            (1, Self::RefuseInterface(begins)),
            (2, Self::RemoveDropIn),
            (1, Self::RemoveState),
            (1, Self::RemoveNmRuntime),
            (1, Self::UndoResolvedSettings),
            (
                2,
                Self::ReloadSettings {
                    mode: [Mode::Auto, Mode::Auto, Mode::Follow, Mode::Repair][random.usize(..4)],
                    hold_upstreams: random.u8(..4) > 0,
                },
            ),
            (2, Self::Kill),
            (1, Self::HandOver),
            (2, Self::Stop),
            (1, Self::Release),
            (
                3,
                Self::Reboot {
                    is_clean: random.bool(),
                    daemon_first: random.bool(),
                },
            ),
            (2, Self::WaitAMinute),
        ];
        let mut ticket = random.u32(..weighted.iter().map(|(weight, _)| weight).sum::<u32>());
        for (weight, event) in weighted {
            if ticket < weight {
                return event;
            }
            ticket -= weight;
        }
        unreachable!("the ticket is below the sum of the weights")
    }

    pub fn involves_nm(self) -> bool {
        use Event::{Configure, Connected, Lease, ReloadDns, RestartNm, Sighup, StopNm};
        matches!(
            self,
            Lease(_) | Connected(_) | ReloadDns | Sighup | RestartNm | StopNm | Configure(_)
        )
    }

    /// Another program writes or removes the file, through its name.
    pub fn is_foreign_write(self) -> bool {
        self.is_edit()
            || matches!(
                self,
                Self::Overwrite(_)
                    | Self::Rename(_)
                    | Self::RenameTwice(_)
                    | Self::Empty
                    | Self::Remove
                    | Self::BeginSlowWrite(_)
            )
    }

    /// The line that the event writes, through the file's name or a descriptor.
    pub fn written_line(self) -> Option<String> {
        match self {
            Self::Overwrite(server) | Self::Append(server) | Self::FinishSlowWrite(server) => {
                Some(server_line(server))
            }
            _ => None,
        }
    }

    /// A write that builds on the text that was there.
    pub fn is_edit(self) -> bool {
        matches!(self, Self::Append(_) | Self::SedInPlace(_))
    }

    /// Its part that is the same with and without the daemon.
    pub fn happen_to(self, host: &mut Host) {
        match self {
            Self::Lease(server) => change_dns(host, |host| host.nm.server = server),
            Self::Connected(is_connected) => {
                change_dns(host, |host| host.nm.is_connected = is_connected)
            }
            Self::ReloadDns => host.nm_writes_dns(),
            Self::Sighup => host.nm_reloads_everything(),
            Self::RestartNm => host.start_nm(),
            Self::StopNm => host.nm.owner = None,
            Self::Configure(config) => {
                host.admin_config = config;
                host.nm_reloads_everything();
            }
            Self::Overwrite(server) => host.write_in_place(server_line(server)),
            Self::Rename(server) | Self::RenameTwice(server) => host.rename_in(server_line(server)),
            Self::Append(server) => host.write_in_place(host.text() + &server_line(server)),
            Self::SedInPlace(number) if number % 2 == 0 => {
                host.rename_in(host.text() + &format!("options timeout:{number}\n"))
            }
            Self::SedInPlace(server) => {
                host.rename_in(host.text() + &format!("search d{server}.test\n"))
            }
            Self::Empty => host.write_in_place(""),
            Self::Remove => host.resolv_conf = Entry::Missing,
            Self::Link(target) => host.link_to(target),
            Self::EditTarget(target, server) => host.rename_onto(target, server_line(server)),
            Self::BeginSlowWrite(server) => {
                host.rename_in(server_line(server));
                host.open_inode = host.readable().map(|content| content.stamp.inode);
            }
            Self::FinishSlowWrite(server) => host.finish_slow_write(&server_line(server)),
            Self::RunFull(is_full) => host.run_is_full = is_full,
            Self::RemoveDropIn => host.drop_in = DropIn::Missing,
            Self::RemoveState => host.state = None,
            Self::RemoveNmRuntime => host.nm.runtime = None,
            Self::UndoResolvedSettings => {
                host.resolved_drop_in = None;
                host.pins_interface = None;
            }
            _ => {}
        }
    }
}

/// NetworkManager writes only if its text has changed.
fn change_dns(host: &mut Host, change: impl FnOnce(&mut Host)) {
    let before = host.nm_text();
    change(host);
    if host.nm_text() != before {
        host.nm_writes_dns();
    }
}
