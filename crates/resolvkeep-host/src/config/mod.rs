//! Finding and reading the config files.

pub mod install_fragment;

use std::{
    io,
    path::{Path, PathBuf},
};

use resolvkeep_core::settings::{
    Assignment, ConfigError, Place, SYSTEM_RESOLV_CONF, Settings, Value, parse_fragment,
    salvage_fragment,
};

use crate::{
    cluster_node,
    error::is_failure,
    file::{
        self,
        input::{self, Pipes},
        root::Root,
        trust,
    },
    state::{STATE_DIRECTORY, State},
};

pub const MAIN_FILE: &str = "/etc/resolvkeep/config.toml";
pub(crate) const FRAGMENTS: &str = "/etc/resolvkeep/config.d";
/// The keys that have us read a file.
pub const PATH_KEYS: [&str; 3] = [
    "resolv_conf",
    "node_ip.install_config",
    "node_ip.network_config",
];
const MOST_FRAGMENTS: usize = 1000;
/// For the main file and the fragments together.
const LARGEST_TOTAL: usize = 4 << 20;

/// The settings on the command line.
#[derive(Clone, Default)]
pub struct Given {
    /// Those of `--config`, which replace all that an earlier `--config` gave.
    pub from_file: Option<Vec<Assignment>>,
    pub flags: Vec<Assignment>,
}

impl Given {
    pub fn all(&self) -> Vec<Assignment> {
        let from_file = self.from_file.iter().flatten();
        from_file.chain(&self.flags).cloned().collect()
    }
}

/// Where the settings come from. The daemon keeps this, to load them again.
#[derive(Clone, Debug, Default)]
pub struct ConfigSources {
    /// Read in place of the usual files.
    pub file: Option<PathBuf>,
    pub flags: Vec<Assignment>,
    pub state_dir: Option<PathBuf>,
    /// Where the usual files are looked for.
    pub root: Root,
}

impl ConfigSources {
    pub fn load(&self) -> Result<Settings, ConfigError> {
        let assignments = match self.file {
            Some(_) => Vec::new(),
            None => read_files(&self.root, usual_files(&self.root)?)?,
        };
        let mut settings = Settings::merge(assignments.into_iter().chain(self.given()?.all()))?;
        normalize_system_path(&mut settings);
        Ok(settings)
    }

    /// For whatever is about to put the pins into the file.
    pub fn load_to_pin(&self) -> Result<Settings, ConfigError> {
        let settings = self.load()?;
        cluster_node::refuse_the_default_pin(&self.root, &settings)?;
        Ok(settings)
    }

    /// What is valid in a config that may not be, for the commands that must work all the same.
    pub fn salvage(&self) -> Settings {
        self.load().unwrap_or_else(|_| {
            let mut assignments = match &self.file {
                Some(path) => salvage_file(&Root::default(), path),
                None => salvage_usual_files(&self.root),
            };
            assignments.extend(self.flags.iter().cloned());
            let mut settings = Settings::salvage(assignments);
            normalize_system_path(&mut settings);
            settings
        })
    }

    /// What the command line sets, by `--config` and by flags.
    pub fn given(&self) -> Result<Given, ConfigError> {
        let read = |path: &Path| {
            let bytes = input::read_config(path, file::LARGEST, Pipes::Allowed);
            parse_fragment(path, &bytes.map_err(|error| unreadable(path, &error))?)
        };
        Ok(Given {
            from_file: self.file.as_deref().map(read).transpose()?,
            flags: self.flags.clone(),
        })
    }

    /// Where to look for a daemon's status. The unit's daemon uses the default directory, whichever
    /// file it keeps.
    pub fn state_of_any_daemon(&self) -> State {
        State::new(self.state_dir.clone().unwrap_or(STATE_DIRECTORY.into()))
    }

    /// Only the system's file has a state directory by default.
    pub fn state(&self, settings: &Settings) -> Option<State> {
        let default = || settings.is_system_file().then(|| STATE_DIRECTORY.into());
        self.state_dir.clone().or_else(default).map(State::new)
    }
}

/// What is read after the main file.
pub fn read_admins_fragments(root: &Root) -> Result<Vec<Assignment>, ConfigError> {
    let mut paths = usual_files(root)?;
    paths.retain(|path| path != MAIN_FILE && !is_unedited_install_fragment(root, path));
    read_files(root, paths)
}

fn read_files(root: &Root, paths: Vec<PathBuf>) -> Result<Vec<Assignment>, ConfigError> {
    let mut assignments = Vec::new();
    let mut total = 0;
    for path in paths {
        let bytes = read_usual_file(root, &path).map_err(|error| unreadable(&path, &error))?;
        total += bytes.len();
        if total > LARGEST_TOTAL {
            let most = LARGEST_TOTAL >> 20;
            return Err(refusal(
                &path,
                format!("with it, the config files are over {most} MiB"),
            ));
        }
        for assignment in parse_fragment(&path, &bytes)? {
            if root.is_this_host() {
                refuse_untrusted_path(&assignment, &path)?;
            }
            assignments.push(assignment);
        }
    }
    Ok(assignments)
}

fn read_usual_file(root: &Root, path: &Path) -> io::Result<Vec<u8>> {
    if root.is_this_host() {
        input::read_config(path, file::LARGEST, Pipes::Refused)
    } else {
        file::read(&root.follow(path)?)
    }
}

/// Root edits the file that `resolv_conf` names, and makes it readable by all. It also shows
/// domains and networks from the files of `node_ip`. So a user who can change the config could
/// otherwise have us open up any file.
fn refuse_untrusted_path(assignment: &Assignment, config: &Path) -> Result<(), ConfigError> {
    let key = assignment.key.as_str();
    let needs_trust = match &assignment.value {
        value if key == "resolv_conf" => *value != Value::Text(SYSTEM_RESOLV_CONF.into()),
        Value::Text(path) if PATH_KEYS.contains(&key) => !input::is_public(Path::new(path)),
        _ => false,
    };
    if !needs_trust || !nix::unistd::geteuid().is_root() {
        return Ok(());
    }
    let open_part = match config.metadata() {
        Ok(metadata) if !trust::others_can_write(&metadata) => {
            trust::directory_open_to_others(config)
        }
        _ => Some(config.to_owned()),
    };
    let Some(open_part) = open_part else {
        return Ok(());
    };
    let problem = format!(
        "{key}: users other than root can change {}; run `chown root` and `chmod go-w` on it",
        open_part.display()
    );
    Err(ConfigError {
        place: assignment.place.clone(),
        problem,
        may_pass: false,
    })
}

fn usual_files(root: &Root) -> Result<Vec<PathBuf>, ConfigError> {
    let directory = Path::new(FRAGMENTS);
    let mut fragments = root
        .follow(directory)
        .and_then(|directory| file::list(&directory))
        .map_err(|error| unreadable(directory, &error))?;
    // Editors leave hidden lock files, and a link to /dev/null masks a fragment.
    fragments.retain(|path| {
        let is_hidden = path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_masked = path
            .read_link()
            .is_ok_and(|target| target == Path::new("/dev/null"));
        path.extension()
            .is_some_and(|extension| extension == "toml")
            && !is_hidden
            && !is_masked
    });
    if fragments.len() > MOST_FRAGMENTS {
        return Err(refusal(
            directory,
            format!("it has over {MOST_FRAGMENTS} config files"),
        ));
    }
    let has_main = root
        .has(MAIN_FILE)
        .map_err(|error| unreadable(Path::new(MAIN_FILE), &error))?;
    let main = has_main.then(|| MAIN_FILE.into());
    let (installs, admins): (Vec<_>, Vec<_>) = fragments
        .iter()
        .filter_map(|path| Some(directory.join(path.file_name()?)))
        .partition(|path| is_unedited_install_fragment(root, path));
    Ok(installs.into_iter().chain(main).chain(admins).collect())
}

fn is_unedited_install_fragment(root: &Root, path: &Path) -> bool {
    path == install_fragment::PATH
        && read_usual_file(root, path).is_ok_and(|bytes| file::signature::is_unedited(&bytes))
}

fn salvage_usual_files(root: &Root) -> Vec<Assignment> {
    let mut assignments = Vec::new();
    let mut total = 0;
    for path in usual_files(root).unwrap_or_default() {
        total += path.metadata().map_or(0, |metadata| metadata.len());
        if total > LARGEST_TOTAL as u64 {
            break;
        }
        let mut of_file = salvage_file(root, &path);
        of_file.retain(|assignment| refuse_untrusted_path(assignment, &path).is_ok());
        assignments.extend(of_file);
    }
    assignments
}

fn salvage_file(root: &Root, path: &Path) -> Vec<Assignment> {
    salvage_fragment(path, &read_usual_file(root, path).unwrap_or_default())
}

fn normalize_system_path(settings: &mut Settings) {
    if is_system_file_by_another_name(&settings.resolv_conf) {
        settings.resolv_conf = SYSTEM_RESOLV_CONF.into();
    }
}

fn is_system_file_by_another_name(path: &Path) -> bool {
    let system = Path::new(SYSTEM_RESOLV_CONF);
    let directory = |path| file::directory_of(path).canonicalize().ok();
    path.file_name() == system.file_name()
        && directory(path).is_some_and(|own| Some(own) == directory(system))
}

fn unreadable(path: &Path, error: &io::Error) -> ConfigError {
    ConfigError {
        may_pass: is_failure(error) && error.kind() != io::ErrorKind::PermissionDenied,
        ..refusal(path, format!("cannot read it: {error}"))
    }
}

fn refusal(path: &Path, problem: String) -> ConfigError {
    ConfigError {
        place: Place(path.display().to_string()),
        problem,
        may_pass: false,
    }
}
