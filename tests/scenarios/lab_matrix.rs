//! The lab can tell which scenarios depend on the distribution's release.

use resolvkeep_lab::{programs_run::Watch, *};

#[test]
fn any_program_but_the_common_tools_makes_a_scenario_depend_on_the_release() {
    systemd_scenario(|host| {
        let watch = Watch::start();
        sh("echo nameserver 192.0.2.1 | sed s/1$/2/ > /etc/resolv.conf; resolvkeep apply");
        assert!(watch.saw_only_common_tools());

        let watch = Watch::start();
        sh("sh -c 'env getent hosts localhost'");
        assert!(!watch.saw_only_common_tools());

        let watch = Watch::start();
        let _machine = Machine::prepare(host);
        assert!(!watch.saw_only_common_tools());
    });
}
