//! The steps that are no more than a shell command.

use resolvkeep_lab::{
    PIN,
    file::{self, DROP_IN, NM_RUNTIME, PATH},
};

use super::{snapshot::HAND_KEPT, step::Step};

/// The server in a text tells which step wrote it.
pub fn script(step: Step, number: usize) -> Option<String> {
    let line = format!("nameserver 198.51.100.{}", number % 256);
    let rename_onto = |path: &str| format!("echo {line} >/etc/new; mv /etc/new {path}");
    let link_to = |target: &str| format!("ln -s {target} /etc/new; mv -T /etc/new {PATH}");
    let script = match step {
        Step::Write => format!("echo {line} >{PATH}"),
        Step::WriteComment => format!("echo '# Step {number}' >{PATH}"),
        Step::Rename => rename_onto(PATH),
        Step::Append => format!("echo {line} >>{PATH}"),
        // sed adds nothing to an empty file, and ours has the pin where the twin's is empty.
        Step::Sed => format!(
            "if [ -s {PATH} ]; then sed -i '$a {line}' {PATH}; else {}; fi",
            rename_onto(PATH)
        ),
        // Like sed, vim would treat the twin's empty file otherwise than ours.
        Step::Vim => format!(
            "if [ -s {PATH} ]; then {}; else echo {line} >>{PATH}; fi",
            file::vim_command_to_add(PATH, &line)
        ),
        Step::SedUnpin => format!("if [ -e {PATH} ]; then sed -i '/{PIN}/d' {PATH}; fi"),
        Step::Rm => format!("rm -f {PATH}"),
        Step::Empty => format!(": >{PATH}"),
        Step::Link => link_to(HAND_KEPT),
        Step::LinkUsers => format!(
            "echo {line} >/etc/new; chown 65534 /etc/new; mv /etc/new {HAND_KEPT}; {}",
            link_to(HAND_KEPT)
        ),
        Step::LinkNm => link_to(NM_RUNTIME),
        Step::LinkDangling => format!("rm -f {HAND_KEPT}; {}", link_to(HAND_KEPT)),
        Step::TargetWrite => format!("echo {line} >{HAND_KEPT}"),
        Step::TargetRename => rename_onto(HAND_KEPT),
        Step::TargetRm => format!("rm -f {HAND_KEPT}"),
        Step::RmDropIn => format!("rm -f {DROP_IN}"),
        // The daemon may write a new file there while rm is at work.
        Step::RmState => "if [ -e /run/resolvkeep ]; then mv /run/resolvkeep /run/removed; fi
                          rm -rf /run/removed"
            .to_owned(),
        _ => return None,
    };
    Some(script)
}
