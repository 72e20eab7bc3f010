//! What Red Hat's hosts have that Debian lacks, as far as the lab can imitate it.

use resolvkeep_lab::{machine::ROOT, *};

use crate::units::holds_the_claim;

#[test]
fn a_hand_install_on_rhcos_starts_at_boot_and_lets_go_of_var_at_shutdown() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare_rhcos(host);
        machine.boot();
        machine.run("touch /usr/a").exits(1, "Read-only");
        machine.sh("./resolvkeep install");
        machine.power_off();
        ostree::has_unmounted_var();
        let kept = file::read(format!("{ROOT}{}", file::PATH));
        assert_eq!(file::servers_in(&kept)[0], PIN);

        machine.boot();
        holds_the_claim(&machine);
        machine.sh("resolvkeep uninstall");
        assert_eq!(
            machine.sh("find /etc /var/usrlocal -name '*resolvkeep*'"),
            ""
        );
        assert!(file::is_networkmanagers());
    });
}
