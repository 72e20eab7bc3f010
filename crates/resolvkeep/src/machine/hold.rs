//! Holding the last upstreams while the text has none, and letting go of NetworkManager's.

use std::time::Instant;

use resolvkeep_core::text::{self, Memory, Rules, Server};

use super::{NmFiles, timing::HELD_SERVERS_TIMEOUT};

/// The last text that had upstreams.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LastSeen {
    pub memory: Memory,
    /// Those of its servers that NetworkManager gave. `None` if we do not know, as after a reboot.
    pub nms_servers: Option<Vec<Server>>,
}

/// For how long NetworkManager has been connected without servers that we still hand out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lack {
    #[default]
    None,
    Waiting {
        until: Instant,
    },
    Lasting,
}

impl Lack {
    pub fn after(self, now: Instant, is_lacking: bool) -> Self {
        match self {
            _ if !is_lacking => Self::None,
            Self::None => Self::Waiting {
                until: now + HELD_SERVERS_TIMEOUT,
            },
            Self::Waiting { until } if now < until => self,
            Self::Waiting { .. } | Self::Lasting => Self::Lasting,
        }
    }

    pub fn deadline(self) -> Option<Instant> {
        match self {
            Self::Waiting { until } => Some(until),
            Self::None | Self::Lasting => None,
        }
    }
}

impl LastSeen {
    /// Learns from the first of the texts that has upstreams. With none, all stays as it is.
    pub fn learn(&self, texts: [&[u8]; 2], nm: &NmFiles, rules: &Rules) -> Self {
        let teaches = |&text| Some((text, Memory::learn(text, rules)?));
        let Some((text, memory)) = texts.iter().find_map(teaches) else {
            // The pins may have changed since.
            let memory = Memory::learn(self.memory.as_bytes(), rules).unwrap_or_default();
            return Self {
                memory,
                nms_servers: self.nms_servers.clone(),
            };
        };
        let mut nms_servers = text::servers(memory.as_bytes());
        // After a crash, the file may hold servers from a text that we never got to record.
        let remembered = text::servers(self.memory.as_bytes());
        let holds_unrecorded = !text::has_own_server(text)
            && !nms_servers.iter().any(|server| remembered.contains(server));
        match self.nms_servers.as_ref().filter(|_| !holds_unrecorded) {
            Some(known) if !text::has_own_server(text) => {
                nms_servers.retain(|server| known.contains(server))
            }
            _ if !text::has_networkmanager_header(text) => nms_servers.clear(),
            // Another writer may have added a line to NetworkManager's text.
            Some(known) if nm.runtime.is_some() => {
                let mut unknown = nms_servers.clone();
                unknown.retain(|server| !known.contains(server));
                let others = not_listed_by(nm, unknown);
                nms_servers.retain(|server| !others.contains(server));
            }
            _ => {}
        }
        Self {
            memory,
            nms_servers: Some(nms_servers),
        }
    }

    /// The servers that NetworkManager gave, and has no more.
    pub fn given_up_by(&self, nm: &NmFiles) -> Vec<Server> {
        not_listed_by(nm, self.nms_servers.clone().unwrap_or_default())
    }

    pub fn without(&self, servers: &[Server], rules: &Rules) -> Self {
        let is_kept =
            |line: &&[u8]| !text::each_server(line).any(|server| servers.contains(&server));
        let lines = self
            .memory
            .as_bytes()
            .split_inclusive(|&byte| byte == b'\n');
        let kept: Vec<u8> = lines.filter(is_kept).flatten().copied().collect();
        let mut nms_servers = self.nms_servers.clone().unwrap_or_default();
        nms_servers.retain(|server| !servers.contains(server));
        Self {
            memory: Memory::learn(&kept, rules).unwrap_or_default(),
            nms_servers: Some(nms_servers),
        }
    }
}

/// It reads NetworkManager's text once, and no further than it must.
fn not_listed_by(nm: &NmFiles, mut servers: Vec<Server>) -> Vec<Server> {
    for listed in text::each_server(nm.text()) {
        if servers.is_empty() {
            break;
        }
        servers.retain(|server| *server != listed);
    }
    servers
}
