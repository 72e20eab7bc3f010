//! Taking our lines out of a text. This reads the marks by itself, and shares no code.

use super::host::{Host, Target};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WithoutUs {
    pub link: Option<Target>,
    pub text: String,
    pub held: Vec<String>,
}

/// The link is the real one, or the one that the file stands in for.
pub fn without_us(host: &Host) -> WithoutUs {
    let mut file = without_our_lines(&host.text());
    file.link = host.link().or(file.link);
    file
}

pub fn without_our_lines(text: &str) -> WithoutUs {
    let mut rest = WithoutUs::default();
    let mut ours = Vec::new();
    for line in text.lines() {
        let mark = line.strip_prefix("# resolvkeep: ");
        match mark.and_then(|mark| mark.split_once(' ')) {
            Some(("link", path)) => rest.link = rest.link.or(Some(Target::of(path.as_ref()))),
            Some(("off", theirs)) => rest.text += &format!("{theirs}\n"),
            Some((verb @ ("pinned" | "held" | "added"), value)) => {
                if verb == "held" {
                    rest.held.push(value.to_owned());
                }
                ours.push(if value.contains(' ') {
                    value.into()
                } else {
                    format!("nameserver {value}")
                });
            }
            Some(_) => {}
            None => match ours.iter().position(|our_line| our_line == line) {
                Some(index) => drop(ours.remove(index)),
                None => rest.text += &format!("{line}\n"),
            },
        }
    }
    rest
}
