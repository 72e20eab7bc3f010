//! How long recovery takes. The scenarios show that it happens; only this part times it.

use std::{
    fs::File,
    io::Write,
    thread::sleep,
    time::{Duration, Instant},
};

use resolvkeep_lab::{Daemon, Host, PIN, ROUTER, file, process::Signal, sh};

use super::{
    clobber::{CLOBBER, Clobberer},
    peer::Usage,
};

pub fn recovery(host: &mut Host) -> anyhow::Result<()> {
    println!("Recovery from faults, claimed");
    let daemon = Daemon::claiming();
    let mut writer = File::create(file::PATH)?;
    writer.write_all(CLOBBER.as_bytes())?;
    println!(
        "  a writer never closes: repaired after {:.2?}",
        time_to_repair()
    );
    drop(writer);

    daemon.signal(Signal::SIGSTOP);
    file::rename_in(CLOBBER);
    sh("mount -o remount,bind,ro /etc");
    daemon.signal(Signal::SIGCONT);
    daemon.warns("read-only");
    sh("mount -o remount,bind,rw /etc");
    println!(
        "  /etc is writable again: repaired after {:.2?}",
        time_to_repair()
    );

    let when_wrong = || {
        if file::servers() != [ROUTER] {
            file::rename_in(CLOBBER);
        }
    };
    let fighters: [(&str, &dyn Fn()); 3] = [
        ("undoes each repair", &when_wrong),
        ("renames without pause", &|| file::rename_in(CLOBBER)),
        ("overwrites without pause", &|| {
            file::put(file::PATH, CLOBBER)
        }),
    ];
    for (manner, strike) in fighters {
        let (before, lines) = (Usage::of(Some(&daemon))?.cpu, daemon.log().lines().count());
        let started = Instant::now();
        while started.elapsed() < Duration::from_secs(20) {
            strike();
        }
        strike();
        let share = (Usage::of(Some(&daemon))?.cpu - before).div_duration_f64(started.elapsed());
        println!(
            "  for 20 s a program {manner}: {:.2}% of a core, {} log lines, won after {:.0?}",
            100.0 * share,
            daemon.log().lines().count() - lines,
            time_to_repair(),
        );
        daemon.stops_warning("fight");
    }

    host.signal_nm(Signal::SIGSTOP);
    sleep(Duration::from_millis(100));
    let repair = Clobberer::new()?.clobber(CLOBBER)?.unwrap_or(Duration::MAX);
    let started = Instant::now();
    daemon.stop();
    println!(
        "  NetworkManager hangs: a repair takes {repair:.1?}, a stop {:.2?}",
        started.elapsed()
    );
    host.signal_nm(Signal::SIGCONT);

    let servers = ["127.0.0.2", "127.0.0.3", "127.0.0.4"];
    let _silent = servers.map(|address| std::net::UdpSocket::bind((address, 53)));
    host.gets_servers(&[ROUTER]);
    sh("nmcli general reload dns-rc");
    file::rename_in(
        servers
            .map(|address| format!("nameserver {address}\n"))
            .concat(),
    );
    let started = Instant::now();
    resolvkeep_lab::run("resolvkeep doctor --nameserver 127.0.0.2 a.test b").exits(1, "silent");
    println!(
        "  every server is silent: doctor takes {:.2?}",
        started.elapsed()
    );
    sh("nmcli general reload dns-rc");
    Ok(())
}

fn time_to_repair() -> Duration {
    let started = Instant::now();
    file::becomes(&[PIN, ROUTER]);
    started.elapsed()
}
