//! Our reader of nsswitch.conf, held to this release's glibc.

use resolvkeep_lab::*;

use super::{hosts::Patient, *};

const FILES: &[&str] = &[
    "",
    "hosts: files dns",
    "hosts: files\n",
    "hosts: files",
    "hosts:\n",
    "hosts\n",
    "hosts files\n",
    "  hosts :\tfiles\r\n",
    "hosts::: files\n",
    "hosts: files dns\r\n",
    "Hosts: files\n",
    "hosts: files DNS\n",
    "hosts: files,dns\n",
    "\u{feff}hosts: files\n",
    "#hosts: files\n",
    "hosts: files # dns\n",
    "hosts: files #dns\n",
    "hosts: files dns# the usual\n",
    "hosts: files \\\n dns\n",
    "hosts: files\nhosts: dns\n",
    "hosts: dns\nhosts: files\n",
    "hosts: files [!SUCCESS=return] dns\n",
    "hosts: files [NOTFOUND=return] dns\n",
    "hosts: files[ notfound = RETURN ]dns\n",
    "hosts: files [UNAVAIL=return] dns\n",
    "hosts: files [!UNAVAIL=return] dns\n",
    "hosts: files [!NOTFOUND=return] dns\n",
    "hosts: files [UNAVAIL=continue NOTFOUND=return] dns\n",
    "hosts: files [NOTFOUND=return NOTFOUND=continue] dns\n",
    "hosts: files [NOTFOUND=return !SUCCESS=continue] dns\n",
    "hosts: files [UNAVAIL=return] [NOTFOUND=continue] dns\n",
    "hosts: files [SUCCESS=merge] dns\n",
    "hosts: [NOTFOUND=return] dns\n",
    "hosts: files [NOTFOUND=retrun] dns\n",
    "hosts: files [NOTFOUND] dns\n",
    "hosts: files [NOTFOUND=continue dns\n",
    "hosts: dns files [BAD=return]\n",
    "hosts: dns [BAD=return] files\n",
    "passwd: files [BAD=return]\nhosts: dns\n",
    "sudoers: files [BAD=return]\nhosts: dns\n",
    "hosts: dns [SUCCESS=continue] files\n",
    "hosts: files dns [SUCCESS=continue]\n",
    "hosts: dns [!UNAVAIL=return] files\n",
    "hosts: absent\n",
    "hosts: absent dns\n",
    "hosts: absent [NOTFOUND=return] dns\n",
    "hosts: absent [!UNAVAIL=return] dns\n",
    "hosts: absent [UNAVAIL=return] dns\n",
    "hosts: absent [!SUCCESS=return] dns\n",
    "hosts: files absent [NOTFOUND=return] dns\n",
    "hosts: files absent [UNAVAIL=return] dns\n",
    "hosts: files compat [UNAVAIL=return] dns\n",
    "hosts: files compat [NOTFOUND=return] dns\n",
    "hosts: files mdns4_minimal [NOTFOUND=return] dns myhostname\n",
    "hosts: files resolve [!UNAVAIL=return] dns\n",
    "hosts: files resolve\n",
];

#[test]
fn we_say_that_dns_is_never_reached_exactly_when_glibc_does_not_get_its_answer() {
    scenario(|host| {
        let _patient = Patient::sound(host);

        for text in FILES {
            file::put("/etc/nsswitch.conf", text);
            let is_found = glibc_gets(&run, API_INT, API_ADDRESS);
            eventually(
                &format!("`doctor` agrees that {text:?} finds it: {is_found}"),
                || {
                    let findings = report(&run, "")["findings"].clone();
                    if is_found {
                        findings == serde_json::json!([])
                    } else {
                        findings.to_string().contains("nsswitch-no-dns")
                    }
                },
            );
        }

        file::put("/etc/nsswitch.conf", "hosts: files [!SUCCESS=return] dns\n");
        let case = Case {
            name: API_INT,
            address: API_ADDRESS,
            code: "name-unresolved",
            words: "nsswitch.conf",
        };
        is_diagnosed_and_cured(&run, &case, |cure| {
            file::put(
                "/etc/nsswitch.conf",
                format!("{}\n", cure.split('`').nth(1).unwrap()),
            );
        });
    });
}
