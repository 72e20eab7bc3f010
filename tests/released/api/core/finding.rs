//! `resolvkeep_core::finding`.

use std::{
    error::Error,
    fmt::{Debug, Display},
    hash::Hash,
};

use resolvkeep_core::finding::{Code, Finding, Severity};
use serde::{Serialize, de::DeserializeOwned};

implements!(Severity: Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Serialize);

fn severity_variants(value: Severity) {
    match value {
        Severity::Warning => {}
        Severity::Failure => {}
    }
}

implements!(Code: Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Serialize);
implements!(Code: Hash);

fn code_variants(value: Code) {
    match value {
        Code::PinNotFirst => {}
        Code::EditsPending => {}
        Code::Rotate => {}
        Code::FileMissing => {}
        Code::FileUnusable => {}
        Code::WrongMode => {}
        Code::WrongOwner => {}
        Code::WrongLabel => {}
        Code::DanglingLink => {}
        Code::LinkLeftAlone => {}
        Code::Immutable => {}
        Code::MountPoint => {}
        Code::LineSkipped => {}
        Code::NoReload => {}
        Code::RotateKept => {}
        Code::ServerIgnored => {}
        Code::NoUpstream => {}
        Code::UpstreamsHeld => {}
        Code::NoNodeIp => {}
        Code::DaemonNotRunning => {}
        Code::ClaimOrphaned => {}
        Code::ClaimFailed => {}
        Code::NmUnresponsive => {}
        Code::DiskFull => {}
        Code::ReadOnly => {}
        Code::WriteFailed => {}
        Code::StateUnwritable => {}
        Code::ConfigRejected => {}
        Code::WriterStuck => {}
        Code::Fight => {}
        Code::NoExchange => {}
        Code::NoLeases => {}
        Code::NoInotify => {}
        Code::EventsLost => {}
        Code::ResolvedNotConfigured => {}
        Code::ResolvedNoDomain => {}
        Code::ResolverDown => {}
        Code::NmDnsmasq => {}
        Code::NsswitchAhead => {}
        Code::NsswitchNoDns => {}
        Code::HostsEntry => {}
        Code::OldScript => {}
        Code::StaleContainer => {}
        Code::NameShadowed => {}
        Code::NameUnresolved => {}
        Code::ServerSilent => {}
        Code::SystemLookupFailed => {}
        Code::PrivateTarget => {}
        Code::LabelFailed => {}
        Code::NodeScriptEmpty => {}
        Code::FileSkipped => {}
        Code::RunFull => {}
        Code::ResolvedStrays => {}
        Code::ConfigInvalid => {}
        Code::StillInUse => {}
        Code::SyncFailed => {}
        Code::NodeScriptCompetes => {}
        Code::SearchFaulty => {}
        Code::ServerUnusable => {}
        Code::ResolvedBypassesPin => {}
        Code::ResolvedValidates => {}
        Code::PinCannotForward => {}
        Code::OnlyResolverDown => {}
        Code::ServerFailing => {}
        Code::LookupSlow => {}
        Code::WrongAddress => {}
        Code::NameHijacked => {}
        Code::SearchWildcard => {}
        Code::OptionHarmful => {}
        Code::HalfAnswered => {}
        Code::SearchBlocked => {}
        Code::ResolvedConfigBroken => {}
        Code::RootOnlyFile => {}
        Code::ReloadNeeded => {}
        _ => {}
    }
}

const _: &[Code] = Code::ALL;
const _: fn(Code) -> &'static str = Code::name;
const _: fn(Code) -> Severity = Code::severity;

implements!(Finding: Clone, Debug, DeserializeOwned, Display, Eq, Error, PartialEq, Serialize);

fn finding_fields(value: Finding) {
    let Finding {
        code,
        severity,
        message,
        cure,
    } = value;
    let _: Code = code;
    let _: Severity = severity;
    let _: String = message;
    let _: String = cure;
}

fn finding_new(code: Code, evidence: impl AsRef<str>, cure: impl AsRef<str>) -> Finding {
    Finding::new(code, evidence, cure)
}

const _: fn(&Finding) -> bool = Finding::is_failure;
