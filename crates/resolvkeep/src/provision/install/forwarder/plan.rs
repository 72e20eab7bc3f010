//! The steps that set a forwarder up, switch to another, or undo it all. Nothing here touches the host.

use std::{collections::BTreeMap, net::IpAddr};

use anyhow::{Context, bail};
use resolvkeep_core::local_resolver::Resolver;

use super::{
    config::{APPARMOR_LOCAL, APPARMOR_PROFILE, Circumstances, Config, files_we_edit},
    record::{self, Before, Record},
};
use crate::provision::{install::step::Step, unit::ETC_DIRECTORY};

pub struct Resolvers {
    pub record: Record,
    pub found: BTreeMap<Resolver, Found>,
    pub has_apparmor: bool,
}

pub struct Found {
    pub config: Config,
    pub unit: Option<Installed>,
    /// The target of the link that enables it, if one does.
    pub link: Option<String>,
    pub activity: Activity,
}

pub struct Installed {
    pub path: String,
    /// With its drop-ins.
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Running,
    Failed,
    Stopped,
    InAnImage,
}

pub fn link_that_enables(resolver: Resolver) -> String {
    format!(
        "{ETC_DIRECTORY}/multi-user.target.wants/{}",
        resolver.unit()
    )
}

fn write_record(record: &Record) -> anyhow::Result<Step> {
    Ok(Step::Write {
        path: record::PATH.into(),
        bytes: format!("{:#}\n", serde_json::to_value(record)?).into(),
        mode: 0o644,
    })
}

impl Resolvers {
    /// Returns true if what listens at the pin may be `wanted`, or a forwarder that we would stop.
    pub fn may_hold_the_pin(&self, wanted: Resolver) -> bool {
        self.found.iter().any(|(&resolver, found)| {
            (resolver == wanted || self.record.forwarder == Some(resolver))
                && matches!(found.activity, Activity::Running | Activity::InAnImage)
        })
    }

    /// `pins` is empty while the node's address is unknown.
    pub fn set_up(&self, wanted: Resolver, pins: &[IpAddr]) -> anyhow::Result<Vec<Step>> {
        let name = wanted.name();
        let Some((found, unit)) = self.installed(wanted) else {
            bail!(
                "{} is missing or masked, so install {name} first",
                wanted.unit()
            );
        };
        let mut record = self.record.clone();
        record.forwarder = Some(wanted);
        let before = record.before.entry(wanted).or_insert(found.as_it_is());
        let are_loopback = !pins.is_empty() && pins.iter().all(IpAddr::is_loopback);
        let config = found.config.with_us(&Circumstances {
            unit_text: &unit.text,
            loopback_pins: are_loopback.then_some(pins),
            was_in_service: before.was_running,
        });
        let config = config.with_context(|| format!("cannot set up {name}"))?;

        let mut steps = Vec::new();
        // First, so that `uninstall` can undo a run that was cut short.
        if record != self.record {
            steps.push(write_record(&record)?);
        }
        for (&other, found) in &self.found {
            if other != wanted && self.record.forwarder == Some(other) {
                steps.extend(found.stop());
                steps.extend(found.disable());
                steps.extend(self.change(&found.config, &found.config.without_us()));
            }
        }
        let changes = self.change(&found.config, &config);
        let has_changed = !changes.is_empty();
        steps.extend(changes);
        steps.extend(found.enable(&unit.path));
        if found.activity != Activity::InAnImage {
            if has_changed || found.activity != Activity::Running {
                steps.push(Step::Systemctl(vec!["daemon-reload"]));
                steps.extend(found.restart());
            }
            steps.push(Step::AwaitAnswer(wanted, pins.into()));
        }
        Ok(steps)
    }

    /// After a failed `install`, which found the record as `earlier`.
    pub fn go_back_to(&self, earlier: &Record, pins: &[IpAddr]) -> anyhow::Result<Vec<Step>> {
        let Some(forwarder) = earlier.forwarder else {
            return Ok(self.undo());
        };
        let mut steps = self.set_up(forwarder, pins)?;
        // The one that failed may have been serving other addresses, beside the forwarder.
        for (resolver, before) in &self.record.before {
            if earlier.before.contains_key(resolver) {
                continue;
            }
            steps.extend(before.link.iter().map(|target| Step::Link {
                path: link_that_enables(*resolver),
                target: target.clone(),
            }));
            let is_live = |found: &Found| found.activity != Activity::InAnImage;
            if before.was_running && self.found.get(resolver).is_some_and(is_live) {
                steps.push(Step::Systemctl(vec!["start", resolver.unit()]).optional());
            }
        }
        steps.push(write_record(earlier)?);
        Ok(steps)
    }

    /// Leaves each resolver as it was before the first `--forwarder`.
    pub fn undo(&self) -> Vec<Step> {
        // The admin has made our recipe their own, so it goes on, and keeps the port.
        let is_adopted = self.found.iter().any(|(&resolver, found)| {
            self.record.forwarder == Some(resolver)
                && found.config.without_us().uses_our_upstreams()
        });
        let (mut steps, mut starts) = (Vec::new(), Vec::new());
        for (&resolver, found) in &self.found {
            let changes = self.change(&found.config, &found.config.without_us());
            let must_read_again = !changes.is_empty() && found.activity != Activity::Stopped;
            steps.extend(changes);
            let is_forwarder = self.record.forwarder == Some(resolver);
            match self.record.before.get(&resolver).filter(|_| !is_adopted) {
                Some(before) if is_forwarder => {
                    if before.link.is_none() {
                        steps.extend(found.disable());
                    }
                    if !before.was_running {
                        steps.extend(found.stop());
                    } else if must_read_again {
                        starts.extend(found.restart());
                    }
                }
                Some(before) => {
                    if let Some(target) = &before.link {
                        steps.extend(found.enable(target));
                    }
                    if before.was_running && found.activity != Activity::Running {
                        starts.extend(found.restart());
                    }
                }
                None if must_read_again => starts.extend(found.restart()),
                None => {}
            }
        }
        // A resolver whose own config is broken must not keep us on the host.
        steps.extend(starts.into_iter().map(Step::optional));
        if self.record != Record::default() {
            steps.push(Step::Remove(record::PATH.into()));
        }
        steps
    }

    fn installed(&self, resolver: Resolver) -> Option<(&Found, &Installed)> {
        let found = self.found.get(&resolver)?;
        Some((found, found.unit.as_ref()?))
    }

    fn change(&self, old: &Config, new: &Config) -> Vec<Step> {
        let mut steps = Vec::new();
        for path in files_we_edit(old.resolver) {
            steps.push(match (old.files.get(path), new.files.get(path)) {
                (old, new) if old == new => continue,
                (_, None) => Step::Remove(path.into()),
                (None, Some(new)) => Step::Write {
                    path: path.into(),
                    bytes: new.clone(),
                    mode: 0o644,
                },
                (Some(_), Some(new)) => Step::Edit {
                    path: path.into(),
                    bytes: new.clone(),
                },
            });
            if path == APPARMOR_LOCAL && self.has_apparmor {
                steps.push(Step::LoadProfile(APPARMOR_PROFILE).optional());
            }
        }
        steps
    }
}

impl Found {
    fn as_it_is(&self) -> Before {
        Before {
            link: self.link.clone(),
            was_running: match self.activity {
                Activity::InAnImage => self.link.is_some(),
                activity => activity == Activity::Running,
            },
        }
    }

    fn enable(&self, target: &str) -> Option<Step> {
        (self.unit.is_some() && self.link.is_none()).then(|| Step::Link {
            path: link_that_enables(self.config.resolver),
            target: target.into(),
        })
    }

    fn disable(&self) -> Option<Step> {
        let link = link_that_enables(self.config.resolver);
        self.link.is_some().then_some(Step::Remove(link))
    }

    fn stop(&self) -> Option<Step> {
        let stop = Step::Systemctl(vec!["stop", self.config.resolver.unit()]);
        matches!(self.activity, Activity::Running | Activity::Failed).then_some(stop)
    }

    /// `reset-failed` keeps a start limit from refusing it, and needs a unit that is loaded.
    fn restart(&self) -> Vec<Step> {
        let on_it = |verb| Step::Systemctl(vec![verb, self.config.resolver.unit()]);
        match self.activity {
            Activity::InAnImage => Vec::new(),
            Activity::Stopped => vec![on_it("start")],
            Activity::Running | Activity::Failed => vec![on_it("reset-failed"), on_it("restart")],
        }
    }
}
