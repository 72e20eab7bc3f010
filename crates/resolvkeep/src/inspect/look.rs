//! Reading the host's files into an [`Observation`].

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use resolvkeep_core::{
    escape::excerpt,
    finding::{Code, Finding},
    nm_config::NmBuild,
    observed::{
        AtPath, Cause, Causes, LinkEnd, Observation, ObservedLink, RegularFile, Surroundings,
        Target,
    },
    settings::Settings,
    text::{self, Origin},
};
use resolvkeep_host::{
    error::is_failure,
    file::{
        self, Found, Regular,
        link::{End, Link},
        reader::{Reader, read_failed},
        trust,
        writer::{Writer, unusable},
    },
    nm, resolved,
    state::State,
    watch::Interest,
};
use resolvkeep_keeper::Goal;

/// The open files behind an observation.
pub struct Handles {
    /// An error if what is at the path is nothing that we may replace.
    pub found: Result<Found, Finding>,
    pub link: Option<Link>,
    /// If `found` is a link's target: each further link on the way there, and last its own path.
    way_to_target: Vec<PathBuf>,
}

pub fn surroundings(settings: &Settings, nm_build: &NmBuild, reader: &mut Reader) -> Surroundings {
    if !settings.is_system_file() {
        return Surroundings::default();
    }
    Surroundings {
        nm: nm::files::read(nm_build, reader),
        resolved: resolved::read_files(settings, reader),
        skipped: reader.finish_look(),
    }
}

/// The fields that only a daemon can know are left as for a host in good order.
pub fn look(
    settings: &Settings,
    goal: Goal,
    mut surroundings: Arc<Surroundings>,
    writer: &mut Writer,
    state: Option<&State>,
    target_reader: &mut Reader,
) -> (Observation, Handles) {
    let path = &settings.resolv_conf;
    writer.set_target(None);
    let (saved_link, failed_read) = writer.saved_link();
    if let Some(finding) = failed_read {
        Arc::make_mut(&mut surroundings).skipped.push(finding);
    }
    let mut found = writer.find().map_err(|error| cannot_use(path, &error));
    let link = found.as_ref().ok().and_then(|found| {
        Some(Link::follow(
            path,
            found,
            link_target(found, saved_link.as_deref())?,
            state.map(|state| state.directory.as_path()),
        ))
    });
    if let (
        Ok(Found::Link { .. }),
        Some(Link {
            end: End::Unusable(error),
            ..
        }),
    ) = (&found, &link)
    {
        found = Err(cannot_use(path, error));
    }
    let mut observed_link = link.as_ref().map(|link| {
        let mut observed = observed_link(link, &surroundings, target_reader);
        observed.is_mounted_over = found
            .as_ref()
            .is_ok_and(|found| writer.is_link_mounted_over(found, link));
        let failed_reads = target_reader.finish_look();
        // Otherwise the file or the link has its own finding, which says the same.
        if !failed_reads.is_empty() && found.is_ok() && observed.content().is_some() {
            Arc::make_mut(&mut surroundings)
                .skipped
                .extend(failed_reads);
        }
        observed
    });
    let mut handles = Handles {
        found,
        link,
        way_to_target: Vec::new(),
    };
    let mut target = None;
    if let Some(observed) = observed_link.as_mut().filter(|link| !link.is_resolveds) {
        match handles.has_pinnable_target(settings, goal, writer, state) {
            Ok(is_pinnable) => observed.has_pinnable_target = is_pinnable,
            Err(error) => handles.found = Err(read_failed(path, &error)),
        }
        if observed.has_pinnable_target {
            target = handles.go_to_the_target();
        }
    }
    writer.set_target(handles.target());
    let observation = Observation {
        causes: Causes::default(),
        file: handles
            .found
            .as_ref()
            .map(|found| at_path(found, writer, &surroundings))
            .map_err(Finding::clone),
        link: observed_link.filter(|_| target.is_none()),
        target,
        saved_link,
        surroundings,
        own_addresses: Arc::default(),
        state_is_whole: None,
        cpu_time: Duration::ZERO,
        is_watching: true,
        shortcomings: Vec::new(),
    };
    (observation, handles)
}

fn cannot_use(path: &Path, error: &io::Error) -> Finding {
    if is_failure(error) {
        read_failed(path, error)
    } else {
        unusable(path, error)
    }
}

fn link_target(found: &Found, saved_link: Option<&Path>) -> Option<PathBuf> {
    match found {
        Found::Missing => None,
        Found::Link { target, .. } => Some(target.clone()),
        Found::Regular(_) => Origin::read(&found.trusted_text())
            .link
            .or(saved_link.map(Path::to_owned)),
    }
}

fn at_path(found: &Found, writer: &mut Writer, surroundings: &Surroundings) -> AtPath {
    match found {
        Found::Missing => AtPath::Missing,
        Found::Link { metadata, .. } => AtPath::Symlink {
            stamp: file::stamp(metadata),
            changed_at: file::changed_at(metadata),
        },
        Found::Regular(file) => AtPath::Regular(RegularFile {
            content: file.content(),
            has_right_access: writer.has_right_access(file),
            is_trusted: !trust::others_can_write(&file.metadata),
            is_open_for_writing: text::has_only_comments(&file.bytes)
                && writer.stays_open_for_writing(file),
            is_immutable: surroundings.nm.first_write_is_due() && file.is_immutable(),
        }),
    }
}

fn observed_link(link: &Link, surroundings: &Surroundings, reader: &mut Reader) -> ObservedLink {
    let target = shown(&link.target);
    let name = Path::new(&target);
    let end = match &link.end {
        End::File(file) => LinkEnd::Readable(reader.remember(name, file.content())),
        End::Missing => LinkEnd::Missing,
        End::Unusable(error) if is_failure(error) => match reader.after_failure(name, error) {
            Some(last) => LinkEnd::Readable(last),
            None => LinkEnd::Unread(read_failed(name, error)),
        },
        End::Unusable(error) => {
            tracing::debug!("cannot read {target}, so it counts as missing: {error}");
            LinkEnd::Missing
        }
        End::TooLarge => {
            let evidence =
                format!("the symlink's target {target} is over 1 MiB, so we do not read it");
            LinkEnd::Unread(Finding::new(Code::FileSkipped, evidence, "make it smaller"))
        }
        End::Private(part) => {
            let part = shown(part);
            let evidence = format!(
                "the symlink to {target} leads by {part}, which is not open to every user, so we do not read it"
            );
            let cure = "point the symlink at a file that everyone can read, in directories that everyone can enter";
            LinkEnd::Unread(Finding::new(Code::PrivateTarget, evidence, cure))
        }
    };
    let is_resolveds = surroundings.resolved.is_enabled && resolved::is_own_file_among(&link.steps);
    ObservedLink {
        target: link.target.clone(),
        end,
        is_resolveds,
        has_pinnable_target: false,
        is_mounted_over: false,
    }
}

/// Whoever controls a link's target chooses its length too.
pub fn shown(path: &Path) -> String {
    excerpt(path.as_os_str().as_encoded_bytes())
}

impl Handles {
    fn has_pinnable_target(
        &self,
        settings: &Settings,
        goal: Goal,
        writer: &Writer,
        state: Option<&State>,
    ) -> io::Result<bool> {
        let Some((link, end)) = self
            .link
            .as_ref()
            .and_then(|link| Some((link, link.steps.last()?)))
        else {
            return Ok(false);
        };
        // We would undo our own edit of such a file at once, and for ever.
        let is_our_output = state.is_some_and(|state| end.parent() == Some(&state.directory));
        let is_out_of_bounds =
            nm::files::is_runtime_file(end) && !goal.may_write_networkmanagers_files();
        if is_our_output || is_out_of_bounds {
            return Ok(false);
        }
        match self.found {
            Ok(Found::Link { .. }) => link.has_writable_target(&settings.resolv_conf),
            _ => link.has_writable_target(&writer.saved_link_path()),
        }
    }

    /// Makes a real link's target the file that we keep. A stand-in stays as it is.
    fn go_to_the_target(&mut self) -> Option<Target> {
        let Ok(Found::Link { metadata, .. }) = &self.found else {
            return None;
        };
        let linked_at = file::changed_at(metadata);
        let Link {
            end: End::File(file),
            steps,
            ..
        } = self.link.take()?
        else {
            return None;
        };
        self.found = Ok(Found::Regular(*file));
        self.way_to_target = steps;
        let path = self.target()?;
        Some(Target {
            path: path.to_owned(),
            linked_at,
            is_networkmanagers: nm::files::is_runtime_file(path),
        })
    }

    /// Where `found` lies, if that is a link's target.
    pub fn target(&self) -> Option<&Path> {
        self.way_to_target.last().map(PathBuf::as_path)
    }

    /// The file that a resolver would open.
    pub fn file(&self) -> Option<&Regular> {
        match self.found.as_ref().ok()? {
            Found::Link { .. } => self.link.as_ref()?.file(),
            found => found.regular(),
        }
    }

    /// A mount point does not count: it cannot be unmounted while we hold it.
    pub fn is_replaceable_stand_in(&self, path: &Path) -> bool {
        self.link.is_some()
            && matches!(&self.found, Ok(Found::Regular(file)) if !file.is_mount_point(path))
    }

    /// What to watch, to learn of any change to the text that a resolver would read.
    pub fn interests(&self, path: &Path) -> Vec<Interest> {
        let kept = self.target().unwrap_or(path);
        let is_mount_point =
            matches!(&self.found, Ok(Found::Regular(file)) if file.is_mount_point(kept));
        let own = if is_mount_point {
            Interest::inside(kept, Cause::File)
        } else {
            Interest::at(kept, Cause::File)
        };
        let mut interests = vec![own];
        if let Some((_, further_links)) = self.way_to_target.split_last() {
            interests.push(Interest::at(path, Cause::File));
            interests.extend(
                further_links
                    .iter()
                    .map(|link| Interest::at(link, Cause::File)),
            );
        }
        let steps = self.link.iter().flat_map(|link| &link.steps);
        interests.extend(steps.map(|step| Interest::at(step, Cause::LinkTarget)));
        interests
    }
}
