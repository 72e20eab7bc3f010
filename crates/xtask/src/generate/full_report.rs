//! A report of `status` with one of everything, so that it shows each metric, label and JSON field.

use resolvkeep_core::{
    finding::{Code, Finding},
    role::Role,
    status::{NameCheck, Report, ServerCheck},
};

pub fn full_report() -> Report {
    let (pin, upstream) = (String::from("127.0.0.1"), String::from("192.0.2.1"));
    Report {
        ok: true,
        running: true,
        pid: Some(1),
        version: Some("1".into()),
        role: Some(Role::Claimed),
        reason: Some("a reason".into()),
        resolv_conf: "/etc/resolv.conf".into(),
        in_order: true,
        pins: vec![pin.clone()],
        nameservers: vec![pin.clone(), upstream.clone()],
        upstreams: vec![upstream],
        writes: 1,
        repairs: 1,
        wrong_ratio: Some(0.0),
        servers: vec![ServerCheck {
            address: pin,
            kind: "pin",
            up: true,
            result: "nxdomain",
            milliseconds: 1.0,
        }],
        names: vec![NameCheck {
            name: "a.test".into(),
            result: "answer",
            addresses: vec![[192, 0, 2, 5].into()],
            milliseconds: 1.0,
        }],
        warnings: vec![Finding::new(Code::Fight, "evidence", "a cure")],
    }
}
