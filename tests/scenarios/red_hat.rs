//! What Red Hat's hosts have that Debian lacks, as far as the lab can imitate it.

use resolvkeep_lab::{machine::ROOT, *};

use crate::units::{boot_with_resolvkeep, holds_the_claim};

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

/// Their journals find a sender's unit only while that process lives, and so does a stopped one.
#[test]
fn a_fatal_error_is_in_the_units_journal_although_the_process_is_gone() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        machine.sh("systemctl stop resolvkeep
             mkdir -p /etc/resolvkeep; echo 'namesevers = []' > /etc/resolvkeep/config.toml");
        let journald = machine.property("systemd-journald", "MainPID");
        machine.sh(&format!(
            "kill -STOP {journald}; systemctl start resolvkeep || true; kill -CONT {journald}"
        ));
        let of_the_daemon = machine.property("resolvkeep", "ExecMainPID");
        let filter = format!("_SYSTEMD_UNIT=resolvkeep.service _PID={of_the_daemon} -p err");
        machine.journal_says(&filter, "namesevers");
    });
}

#[test]
fn with_a_read_only_usr_local_install_says_to_put_the_rpm_in_the_image() {
    scenario(|_| {
        sh("mkdir -p image/etc image/usr/local; mount --bind -o ro image/usr image/usr");
        for flags in ["--dry-run", "--nameserver 127.0.0.2"] {
            run(&format!("resolvkeep install --root image {flags}"))
                .exits(1, "/usr/local/bin is read-only")
                .exits(1, "put the RPM in the image");
        }
        assert_eq!(sh("find image/etc -mindepth 1"), "");
    });
}

#[test]
fn a_hand_install_is_refused_where_its_binary_would_need_the_network() {
    scenario(|_| {
        sh("mkdir -p image/etc image/usr/local");
        for (fstab, code) in [
            ("server:/a /usr/local nfs4 defaults", 1),
            ("/dev/b /usr/local/bin/ xfs noatime,_netdev 0 0", 1),
            ("/dev/b / xfs _netdev\nserver:/a /home nfs defaults", 0),
        ] {
            assert!(!file::exists(
                sandbox::scratch().join("image/usr/local/bin")
            ));
            file::put(sandbox::scratch().join("image/etc/fstab"), fstab);
            let saying = if code == 1 { "install the RPM" } else { "" };
            run("resolvkeep install --root image").exits(code, saying);
        }

        sh(
            r"mkdir -p linked/etc linked/usr 'linked/my disk'; ln -s '../my disk' linked/usr/local
             printf '%s\n' 'server:/a /my\040disk nfs defaults' > linked/etc/fstab",
        );
        run("resolvkeep install --root linked").exits(1, "install the RPM");
    });
}
