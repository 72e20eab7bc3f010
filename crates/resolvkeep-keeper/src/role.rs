//! The role, and the facts that decide it, which are built in this one place.

use resolvkeep_core::{
    observed::{NmFiles, Observation, ObservedLink, nm::Presence},
    role::{self, Facts, LinkPolicy, RcManager, Role},
    settings::{Mode, Settings},
    text::{self, Origin},
};

use crate::claim;

/// What a look at the files cannot show.
#[derive(Clone, Copy, Debug)]
pub struct Knowledge<'a> {
    pub nm: &'a Presence,
    /// How NetworkManager wrote the file until our claim. `None` without a claim.
    pub rc_manager_before_claim: Option<RcManager>,
    pub claim_was_refused: bool,
    pub refusal_is_ending: bool,
    pub drop_in_is_unwritable: bool,
    pub awaits_fresh_answer: bool,
    /// The link that the file is, or stands in for.
    pub link: Option<&'a ObservedLink>,
    /// Someone may still add to the text, through a file that we have replaced.
    pub expects_late_write: bool,
    /// False while the only pin is the node's address, and the node has had none.
    pub has_a_pin: bool,
}

/// How we stand to NetworkManager and to a link.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Assessment {
    /// `None` until the first look.
    pub facts: Option<Facts>,
    pub role: Role,
    pub reason: &'static str,
    pub link_policy: LinkPolicy,
    /// See [`unclaimed_rc_manager`].
    pub unclaimed_rc_manager: Option<RcManager>,
}

impl Assessment {
    pub const BEFORE_FIRST_LOOK: Self = Self {
        facts: None,
        role: Role::Repairing,
        reason: "we have yet to look",
        link_policy: LinkPolicy::Wait,
        unclaimed_rc_manager: None,
    };

    pub fn new(
        settings: &Settings,
        observation: &Observation,
        known: Knowledge,
        nm_is_about_to_answer: bool,
    ) -> Self {
        let facts = facts(settings, observation, known);
        let (role, reason) = role::decide(&facts);
        let has_drop_in = observation.nm().drop_in.is_in_place();
        Self {
            facts: Some(facts),
            role,
            reason,
            link_policy: role::link_policy(&facts, role, has_drop_in, nm_is_about_to_answer),
            unclaimed_rc_manager: unclaimed_rc_manager(observation.nm(), known),
        }
    }
}

pub fn facts(settings: &Settings, observation: &Observation, known: Knowledge) -> Facts {
    let files = observation.nm();
    let rc_manager = match known.nm {
        Presence::Present(view) => Some(view.rc_manager),
        _ => None,
    };
    let claim_would_lose = claim::would_lose(&files.config);
    let nm_spares_links = unclaimed_rc_manager(files, known) == Some(RcManager::Symlink);
    // Do not claim by the config alone while NetworkManager's first answer is on its way.
    let is_known = claim_would_lose || *known.nm != Presence::Unasked;
    let mut nms_servers = text::each_server(files.text());
    let pins = settings.rules(None).pins;
    let mode = match settings.mode {
        // Without a pin, following would drop the one that a cluster node's other writer put there.
        Mode::Follow if !known.has_a_pin => Mode::Auto,
        mode => mode,
    };
    Facts {
        mode,
        is_system_file: settings.is_system_file(),
        belongs_to_resolved: known.link.is_some_and(|link| link.is_resolveds),
        is_unowned_text: is_unowned_text(observation, known),
        link_keeps_nm_off: nm_spares_links
            && is_known
            && known.link.is_some()
            && observation.file.is_ok(),
        link_leads_to_a_mount: observation.is_symlink()
            && known.link.is_some_and(|link| link.is_mounted_over),
        claim_cannot_protect_target: claim_cannot_protect_target(
            observation,
            unclaimed_rc_manager(files, known),
        ),
        rc_manager,
        nm_has_upstream: nms_servers.any(|server| !server.is_one_of(&pins)),
        nm_has_written: files.runtime.is_some(),
        can_claim_before_nm: *known.nm == Presence::Absent && suits_an_early_claim(observation),
        opted_out: files.config.opt_out().is_some(),
        claim_is_ours: known.rc_manager_before_claim.is_some(),
        claim_was_refused: known.claim_was_refused,
        refusal_is_ending: known.refusal_is_ending,
        drop_in_is_unwritable: known.drop_in_is_unwritable,
        awaits_fresh_answer: known.awaits_fresh_answer,
        claim_would_lose,
    }
}

fn suits_an_early_claim(observation: &Observation) -> bool {
    let (files, text) = (observation.nm(), observation.resolvers_text());
    let is_immutable = observation
        .regular_file()
        .is_some_and(|file| file.is_immutable);
    let nm_would_write = files.rc_manager_at_start.is_some_and(RcManager::writes)
        && observation.file.is_ok()
        && !is_immutable;
    // The lookup of the host's name may come before our write, and then has only these servers.
    let has_last_boots_servers =
        text::has_networkmanager_header(text) && text::has_own_server(text);
    nm_would_write && (has_last_boots_servers || !files.has_one_try_at_the_hostname)
}

/// Returns true if we pin a link's target that a claim would not protect. A claim only stops the
/// writes that NetworkManager makes through the link, under `rc-manager=file`.
pub fn claim_cannot_protect_target(
    observation: &Observation,
    unclaimed_rc_manager: Option<RcManager>,
) -> bool {
    let target = observation.target.as_ref();
    target.is_some_and(|target| {
        target.is_networkmanagers || unclaimed_rc_manager != Some(RcManager::File)
    })
}

/// How NetworkManager would write the file if we were not here.
///
/// `None` if it would not write, or if that depends on a compiled-in default that we cannot see.
/// There is no need to guess: a link has its saved copy, and so survives an unexpected write.
pub fn unclaimed_rc_manager(files: &NmFiles, known: Knowledge) -> Option<RcManager> {
    let rc_manager = match known.nm {
        Presence::Present(view) if view.rc_manager != RcManager::Unmanaged => view.rc_manager,
        Presence::Present(_) if known.rc_manager_before_claim.is_none() => return None,
        Presence::Unasked | Presence::Absent if !files.is_installed => return None,
        _ => match &files.config.rc_manager {
            Some(setting) if setting.value != "auto" => RcManager::parse(&setting.value),
            _ => last_rc_manager(known).or(files.rc_manager_at_start)?,
        },
    };
    if rc_manager.writes() {
        Some(rc_manager)
    } else {
        None
    }
}

fn last_rc_manager(known: Knowledge) -> Option<RcManager> {
    match known.nm {
        Presence::Unresponsive {
            last_rc_manager: Some(rc_manager),
        } if rc_manager.writes() => Some(*rc_manager),
        _ => known.rc_manager_before_claim,
    }
}

/// Returns true if replacing the text would lose nobody's work.
fn is_unowned_text(observation: &Observation, known: Knowledge) -> bool {
    if observation.target.is_some() {
        return false;
    }
    if Origin::read(observation.bytes()).following {
        return true;
    }
    // A file that is still being written looks unowned, but is not.
    let is_being_written = known.expects_late_write
        || observation
            .regular_file()
            .is_some_and(|file| file.is_open_for_writing);
    observation.file.is_ok()
        && known.link.is_none()
        && !is_being_written
        && text::has_only_comments(observation.bytes())
}
