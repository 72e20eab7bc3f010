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
    resolved.want(None, &OwnAddresses::default());
    resolved.ask_about(Some(&[]));
    assert!(asks(&mut resolved));
    resolved.invalidate();
    resolved.answered(None);
    assert!(asks(&mut resolved));
    resolved.answered(None);
    assert!(!asks(&mut resolved));
}
