//! What the steps so far have set up. It follows from the steps alone, never from a host.

use super::step::Step;

/// The admin's setting for NetworkManager under `/etc`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Admin {
    #[default]
    Nothing,
    OptedOut,
    File,
    Symlink,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DaemonState {
    #[default]
    Stopped,
    Running,
    /// Its pin, marks and claim are still there, and nobody looks after them.
    Killed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Auto,
    Follow,
    Repair,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct World {
    pub mode: Mode,
    pub daemon: DaemonState,
    pub keeps_on_exit: bool,
    pub admin: Admin,
    pub default_is_file: bool,
    pub dhcp_is_down: bool,
    pub static_is_down: bool,
    dhcp_changes: usize,
    static_changes: usize,
}

impl World {
    /// Returns false for a step that cannot happen now, or would change nothing.
    pub fn allows(&self, step: Step) -> bool {
        let is_running = self.daemon == DaemonState::Running;
        match step.without_stall() {
            Step::DhcpDns | Step::DhcpDown => !self.dhcp_is_down,
            Step::DhcpUp => self.dhcp_is_down,
            Step::StaticDns | Step::StaticDown => !self.static_is_down,
            Step::StaticUp => self.static_is_down,
            Step::OptIn => self.admin != Admin::Nothing,
            Step::ModeAuto => self.mode != Mode::Auto,
            Step::ModeFollow => self.mode != Mode::Follow,
            Step::ModeRepair => self.mode != Mode::Repair,
            Step::DefaultFile => !self.default_is_file,
            Step::DefaultSymlink => self.default_is_file,
            Step::Start | Step::StartKeeping => !is_running,
            Step::Reload | Step::Kill => is_running,
            Step::Restart => is_running && self.keeps_on_exit,
            Step::Stop | Step::RmDropInStop | Step::RmDropIn => self.daemon != DaemonState::Stopped,
            _ => true,
        }
    }

    pub fn apply(&mut self, step: Step) {
        match step.without_stall() {
            Step::DhcpDns => self.dhcp_changes += 1,
            Step::StaticDns => self.static_changes += 1,
            Step::DhcpDown => self.dhcp_is_down = true,
            Step::DhcpUp => self.dhcp_is_down = false,
            Step::StaticDown => self.static_is_down = true,
            Step::StaticUp => self.static_is_down = false,
            Step::OptOut | Step::DnsNone => self.admin = Admin::OptedOut,
            Step::EtcFile => self.admin = Admin::File,
            Step::EtcSymlink => self.admin = Admin::Symlink,
            Step::OptIn => self.admin = Admin::Nothing,
            Step::ModeAuto => self.mode = Mode::Auto,
            Step::ModeFollow => self.mode = Mode::Follow,
            Step::ModeRepair => self.mode = Mode::Repair,
            Step::DefaultFile => self.default_is_file = true,
            Step::DefaultSymlink => self.default_is_file = false,
            Step::Start | Step::StartKeeping => {
                self.daemon = DaemonState::Running;
                self.keeps_on_exit = step == Step::StartKeeping;
            }
            Step::Kill => self.daemon = DaemonState::Killed,
            _ if step.is_stop() => self.daemon = DaemonState::Stopped,
            _ if step.is_reboot() => self.daemon = DaemonState::Running,
            _ => {}
        }
    }

    /// Three servers take turns, so that NetworkManager also returns to an earlier text.
    pub fn dhcp_server(&self) -> String {
        format!("192.0.2.{}", 1 + self.dhcp_changes % 3)
    }

    pub fn static_server(&self) -> String {
        format!("203.0.113.{}", 1 + self.static_changes % 3)
    }

    /// The servers that NetworkManager has once it is idle.
    pub fn nm_servers(&self) -> Vec<String> {
        let mut servers = Vec::new();
        if !self.dhcp_is_down {
            servers.push(self.dhcp_server());
        }
        if !self.static_is_down {
            servers.push(self.static_server());
        }
        servers
    }

    /// Returns true if, without us, NetworkManager has `rc-manager=file`.
    pub fn nm_writes_through_links(&self) -> bool {
        match self.admin {
            Admin::Nothing => self.default_is_file,
            Admin::File => true,
            Admin::OptedOut | Admin::Symlink => false,
        }
    }
}

/// Leaves out the steps that cannot happen, so that any part of a sequence can be played.
pub fn playable(steps: &[Step]) -> Vec<Step> {
    let mut world = World::default();
    let mut kept = Vec::new();
    for &step in steps {
        if world.allows(step) {
            world.apply(step);
            kept.push(step);
        }
    }
    kept
}
