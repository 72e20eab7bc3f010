use super::*;

#[test]
fn a_change_while_we_await_an_answer_is_asked_about() {
    #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
    let now = Instant::now();
    let files = ResolvedFiles::default();
    let asks = |resolved: &mut Resolved| {
        matches!(resolved.advance(now, &files), Some(Action::AskResolved))
    };
    let mut resolved = Resolved::default();
    resolved.want(None);
    resolved.ask_about(Some(&[]));
    assert!(asks(&mut resolved));
    resolved.invalidate();
    resolved.answered(None);
    assert!(asks(&mut resolved));
    resolved.answered(None);
    assert!(!asks(&mut resolved));
}

#[test]
fn one_that_joins_the_bus_late_with_its_old_config_is_restarted_once() {
    #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
    let now = Instant::now();
    let with_pin = |pin: [u8; 4]| Global::wanted(&[pin.into()], &[], &[], || None);
    let (wanted, old) = (with_pin([127, 0, 0, 1]), with_pin([192, 0, 2, 1]));
    let mut resolved = Resolved::default();
    resolved.want(Some(wanted.clone()));
    resolved.loaded = Loaded::Text(None);
    let files = ResolvedFiles {
        drop_in: Some(wanted.drop_in(&[])),
        ..ResolvedFiles::default()
    };
    for (answer, is_refreshed) in [(None, true), (Some(old.clone()), true), (Some(old), false)] {
        resolved.answered(answer);
        let action = resolved.advance(now, &files);
        assert_eq!(
            matches!(action, Some(Action::RefreshResolved)),
            is_refreshed
        );
        resolved.refreshed(now, Ok(()));
    }
}
