use std::{path::Path, sync::Arc};

use super::*;
use resolvkeep_core::observed::{AtPath, Causes, Surroundings, nm::View};

fn with_admins_config(text: &str) -> Observation {
    let mut surroundings = Surroundings::default();
    let file = Path::new("/etc/NetworkManager/conf.d/admin.conf");
    surroundings.nm.config.read_main(file, text);
    Observation {
        own_addresses: Arc::default(),
        causes: Causes::default(),
        file: Ok(AtPath::Missing),
        target: None,
        link: None,
        saved_link: None,
        surroundings: Arc::new(surroundings),
        state_is_whole: None,
        cpu_time: std::time::Duration::ZERO,
        is_watching: true,
        shortcomings: Vec::new(),
    }
}

fn with_our_drop_in() -> Observation {
    let mut surroundings = Surroundings::default();
    surroundings.nm.drop_in = DropIn::InPlace {
        nm_wrote_through_links: false,
    };
    Observation {
        surroundings: Arc::new(surroundings),
        ..with_admins_config("")
    }
}

/// Has NetworkManager answer our next question, and gives the reload that came with it.
fn answer(nm: &mut Nm, now: Instant, rc_manager: RcManager) -> Option<Reload> {
    let question = nm.ask_if_due(now);
    let view = View {
        owner: ":1.1".into(),
        version: "1.42.4".into(),
        rc_manager,
        is_connecting: false,
        is_connected: true,
        dns: Default::default(),
    };
    nm.answered(now, Ok(Some(view)));
    match question {
        Some(Action::AskNm(reload)) => reload,
        _ => None,
    }
}

/// A claim whose drop-in is written, and that NetworkManager has answered in this way.
fn claim_answered_with(rc_manager: RcManager, now: Instant) -> (Claim, Nm) {
    let (mut claim, mut nm) = (Claim::none(), Nm::unasked());
    let observation = with_our_drop_in();
    nm.request_if_any(claim.pursue(now, &with_admins_config("").nm().config, &nm, None));
    assert_eq!(*claim.stage(), Stage::Wanted);
    nm.request_if_any(claim.drop_in_changed(now, Ok(())));

    // A NetworkManager that is not running reads the drop-in when it starts.
    nm.request_if_any(claim.pursue(now, &observation.nm().config, &nm, None));
    assert_eq!(*claim.stage(), Stage::Written);

    assert_eq!(answer(&mut nm, now, RcManager::File), None);
    for _ in 0..2 {
        nm.request_if_any(claim.observed(now, &observation, &nm));
        nm.request_if_any(claim.pursue(now, &observation.nm().config, &nm, None));
        assert!(!claim.was_refused());
    }
    assert_eq!(answer(&mut nm, now, rc_manager), Some(Reload::Config));
    nm.request_if_any(claim.observed(now, &observation, &nm));
    nm.request_if_any(claim.pursue(now, &observation.nm().config, &nm, None));
    assert!(!nm.is_reloading());
    (claim, nm)
}

#[test]
fn a_claim_is_asked_for_once_and_read_back() {
    #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
    let now = Instant::now();
    let (refused, _) = claim_answered_with(RcManager::File, now);
    assert!(refused.was_refused());

    let (mut claim, mut nm) = claim_answered_with(RcManager::Unmanaged, now);
    assert_eq!(*claim.stage(), Stage::Held);
    nm.request_if_any(claim.observed(now, &with_admins_config(""), &nm));
    assert!(matches!(claim.stage(), Stage::Restoring { .. }));
}

#[test]
fn a_claim_is_forgotten_only_once_networkmanager_has_reloaded() {
    #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
    let now = Instant::now();
    let (mut claim, mut nm) = claim_answered_with(RcManager::Unmanaged, now);
    claim.abandon(now);
    assert_eq!(
        *claim.stage(),
        Stage::Withdrawing(Withdrawal::Renaming { at: now })
    );
    nm.request_if_any(claim.drop_in_changed(now, Ok(())));

    let without_the_drop_in = with_admins_config("");
    nm.request_if_any(claim.observed(now, &without_the_drop_in, &nm));
    assert_eq!(*claim.stage(), Stage::Withdrawing(Withdrawal::Reloading));
    assert_eq!(answer(&mut nm, now, RcManager::File), Some(Reload::Config));
    nm.request_if_any(claim.observed(now, &without_the_drop_in, &nm));
    assert_eq!(
        *claim.stage(),
        Stage::Withdrawing(Withdrawal::Forgetting { at: now })
    );
}

#[test]
fn an_admin_who_makes_way_for_a_claim_gets_to_reload_first() {
    #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
    let now = Instant::now();
    let (mut claim, mut nm) = (Claim::none(), Nm::ignored());
    nm.request_if_any(claim.observed(now, &with_admins_config("[main]\nrc-manager=symlink"), &nm));

    let edited = with_admins_config("");
    for (moment, stage) in [
        (now, Stage::None),
        (now + ADMINS_RELOAD_WAIT, Stage::Wanted),
    ] {
        nm.request_if_any(claim.observed(moment, &edited, &nm));
        nm.request_if_any(claim.pursue(moment, &edited.nm().config, &nm, None));
        assert_eq!(*claim.stage(), stage);
        assert_eq!(claim.deadline().is_some(), stage == Stage::None);
    }
}

#[test]
fn a_retry_that_falls_in_the_admins_turn_waits_for_its_end() {
    #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
    let now = Instant::now();
    let (mut claim, mut nm) = (Claim::none(), Nm::ignored());
    let overriding = with_admins_config("[main]\nrc-manager=symlink");
    nm.request_if_any(claim.observed(now, &overriding, &nm));
    nm.request_if_any(claim.pursue(now, &overriding.nm().config, &nm, None));
    nm.request_if_any(claim.drop_in_changed(now, Err("read-only".into())));

    let edited_at = now + FAILURE_RETRY / 2;
    nm.request_if_any(claim.observed(edited_at, &with_admins_config(""), &nm));
    assert_eq!(claim.deadline(), Some(edited_at + ADMINS_RELOAD_WAIT));
}
