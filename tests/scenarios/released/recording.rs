//! The files that `cargo xtask record` had each release store, in `tests/released/VERSION/STORY`.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use resolvkeep_lab::{file, sh, workspace};

/// One story of one release. Its files are laid out like `/`.
#[derive(Default)]
pub struct Recording {
    pub version: String,
    /// They are read at once, since a booted machine cannot see the checkout.
    files: Vec<(PathBuf, Vec<u8>)>,
    /// Each with its target.
    symlinks: Vec<(PathBuf, PathBuf)>,
}

/// Runs `check` on each release's recording of the story, starting from a host with no trace of us.
pub fn for_each_release(story: &str, mut check: impl FnMut(&Recording)) {
    for recording in recordings(story) {
        check(&recording);
        sh("rm -rf /etc/resolv.conf /etc/.resolv.conf.* /etc/resolvkeep
            rm -rf /run/resolvkeep /run/NetworkManager /run/forwarder");
    }
}

pub fn recordings(story: &str) -> Vec<Recording> {
    let mut recordings = Vec::new();
    for release in fs::read_dir(workspace().join("tests/released")).unwrap() {
        let release = release.unwrap();
        let folder = release.path().join(story);
        // A story may be newer than a release.
        if folder.exists() {
            let mut recording = Recording {
                version: release.file_name().into_string().unwrap(),
                ..Recording::default()
            };
            recording.read_folder(&folder, Path::new("/"));
            recordings.push(recording);
        }
    }
    assert!(
        !recordings.is_empty(),
        "no release has recorded the story {story}"
    );
    recordings
}

/// From 0.2.0, the state knows a source by its inode and times, which a restored file cannot have.
/// This puts in those of `path`, so that it counts as the file that was recorded.
pub fn restamp(source: &str, path: &str) {
    const SOURCES: &str = "/run/resolvkeep/sources.json";
    if !file::exists(SOURCES) {
        return;
    }
    let nanoseconds = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap().as_nanos() as u64;
    let metadata = fs::metadata(path).unwrap();
    let mut sources: serde_json::Value = serde_json::from_str(&file::read(SOURCES)).unwrap();
    let stamp = &mut sources[source];
    stamp["inode"] = metadata.ino().into();
    stamp["born_at"] = metadata.created().ok().map(nanoseconds).into();
    stamp["modified_at"] = nanoseconds(metadata.modified().unwrap()).into();
    file::put(SOURCES, sources.to_string());
}

impl Recording {
    fn read_folder(&mut self, folder: &Path, place: &Path) {
        for entry in fs::read_dir(folder).unwrap() {
            let entry = entry.unwrap();
            let path = place.join(entry.file_name());
            if let Ok(target) = entry.path().read_link() {
                self.symlinks.push((path, target));
            } else if entry.path().is_dir() {
                self.read_folder(&entry.path(), &path);
            } else {
                self.files.push((path, fs::read(entry.path()).unwrap()));
            }
        }
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        let (_, bytes) = self
            .files
            .iter()
            .find(|(recorded, _)| recorded == path)
            .expect(path);
        String::from_utf8(bytes.clone()).unwrap()
    }

    pub fn restore_all(&self) {
        self.restore("/");
        for (path, target) in &self.symlinks {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            symlink(target, path).unwrap();
        }
    }

    /// Puts back one file, or a folder's. Modes are set here, because git does not keep them.
    #[track_caller]
    pub fn restore(&self, wanted: &str) {
        let files: Vec<_> = self
            .files
            .iter()
            .filter(|(path, _)| path.starts_with(wanted))
            .collect();
        assert!(!files.is_empty(), "{wanted} was not recorded");
        for (path, bytes) in files {
            let is_lock = path.to_string_lossy().ends_with("lock");
            file::put_with_mode(path, bytes, if is_lock { 0o600 } else { 0o644 });
            for folder in path.ancestors().skip(1).filter(|folder| *folder != "/") {
                fs::set_permissions(folder, fs::Permissions::from_mode(0o755)).unwrap();
            }
        }
    }
}
