//! Reading other programs' files, without taking an error for a fact.
//!
//! A file that is missing, too large or no regular file is a fact, and we go on without it. A read
//! that [fails](is_failure) says nothing, so the file counts as it was at the last look.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    io,
    path::{Path, PathBuf},
};

use resolvkeep_core::{
    finding::{Code, Finding},
    observed::Content,
};

use crate::{
    error::{is_failure, is_shortage},
    file,
};

const MOST_NAMED: usize = 20;
/// There may be thousands of large config files. The files that matter most are read first.
const MOST_BYTES_REMEMBERED: usize = 4 << 20;

/// One path can give several kinds of reading: that it exists, and what is in it.
type Readings = HashMap<(PathBuf, TypeId), Box<dyn Any + Send>>;

#[derive(Default)]
pub struct Reader {
    last_look: Readings,
    this_look: Readings,
    bytes_read: usize,
    unknown: Vec<PathBuf>,
    findings: Vec<Finding>,
}

impl Reader {
    /// `None` also for a file that is missing, or masked by a link to `/dev/null`.
    pub(crate) fn read(&mut self, path: &Path) -> Option<Vec<u8>> {
        Some(self.read_content(path)?.bytes)
    }

    pub(crate) fn read_content(&mut self, path: &Path) -> Option<Content> {
        let content = self.or_last(path, file::read_content(path))?;
        self.bytes_read += content.bytes.len();
        if self.bytes_read > MOST_BYTES_REMEMBERED {
            self.this_look.remove(&key::<Content>(path));
        }
        Some(content)
    }

    pub(crate) fn list(&mut self, directory: &Path) -> Vec<PathBuf> {
        self.or_last(directory, file::list(directory))
            .unwrap_or_default()
    }

    /// A link counts, wherever it leads.
    pub(crate) fn exists(&mut self, path: &Path) -> bool {
        match path.symlink_metadata() {
            Err(error) if !is_failure(&error) => false,
            found => self.or_last(path, found.map(drop)).is_some(),
        }
    }

    /// What was read from `path`. If that failed, what the last look had of it.
    pub fn or_last<T: Any + Clone + Send>(
        &mut self,
        path: &Path,
        read: io::Result<T>,
    ) -> Option<T> {
        match read {
            Ok(reading) => Some(self.remember(path, reading)),
            Err(error) if is_failure(&error) => self.after_failure(path, &error),
            Err(error) if is_expected(path, &error) => None,
            Err(error) => {
                self.note(skipped(path, &error));
                None
            }
        }
    }

    /// Keeps a copy for the next look.
    pub fn remember<T: Any + Clone + Send>(&mut self, path: &Path, reading: T) -> T {
        self.this_look
            .insert(key::<T>(path), Box::new(reading.clone()));
        reading
    }

    /// Notes the failure, and gives what the last look had of `path`.
    pub fn after_failure<T: Any + Clone + Send>(
        &mut self,
        path: &Path,
        error: &io::Error,
    ) -> Option<T> {
        self.note(read_failed(path, error));
        let last = self.last_look.get(&key::<T>(path));
        let Some(reading) = last.and_then(|last| last.downcast_ref::<T>()).cloned() else {
            self.unknown.push(path.to_owned());
            return None;
        };
        Some(self.remember(path, reading))
    }

    /// Returns true if this look has failed to read `path`, and had no earlier reading to go by.
    pub(crate) fn is_unknown(&self, path: &Path) -> bool {
        self.unknown.iter().any(|unknown| unknown == path)
    }

    /// Ends this look, and gives a finding for each file that it could not read.
    pub fn finish_look(&mut self) -> Vec<Finding> {
        self.last_look = std::mem::take(&mut self.this_look);
        self.bytes_read = 0;
        self.unknown.clear();
        std::mem::take(&mut self.findings)
    }

    /// The limit is for each code: a `read-failed` triggers our retry, so skipped files must not
    /// crowd it out.
    fn note(&mut self, finding: Finding) {
        let alike = self.findings.iter().filter(|it| it.code == finding.code);
        if alike.count() < MOST_NAMED && !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }
}

fn key<T: Any>(path: &Path) -> (PathBuf, TypeId) {
    (path.to_owned(), TypeId::of::<T>())
}

pub fn read_failed(path: &Path, error: &io::Error) -> Finding {
    let cure = if is_shortage(error) {
        "free some memory or file descriptors, or raise their limit"
    } else {
        "look for the cause in the kernel's log and the audit log"
    };
    let evidence = format!("cannot read {}: {error}", path.display());
    Finding::new(Code::ReadFailed, evidence, cure)
}

fn skipped(path: &Path, error: &io::Error) -> Finding {
    let evidence = format!("we go on without {}: {error}", path.display());
    Finding::new(Code::FileSkipped, evidence, "mend it, or remove it")
}

fn is_expected(path: &Path, error: &io::Error) -> bool {
    match error.kind() {
        // Any user may run `status`, and some of these files are for root alone.
        io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => true,
        _ => path
            .canonicalize()
            .is_ok_and(|target| target == Path::new("/dev/null")),
    }
}

#[cfg(test)]
mod tests {
    use nix::errno::Errno;

    use super::*;

    #[test]
    fn a_failure_keeps_the_last_reading_and_a_missing_file_ends_it() {
        let mut reader = Reader::default();
        let mut look = |read: Result<u8, Errno>| {
            let reading = reader.or_last(Path::new("/source"), read.map_err(Into::into));
            let codes = reader.finish_look().into_iter().map(|found| found.code);
            (reading, codes.collect::<Vec<_>>())
        };
        assert_eq!(look(Err(Errno::EIO)), (None, vec![Code::ReadFailed]));
        assert_eq!(look(Ok(1)), (Some(1), vec![]));
        for error in [Errno::EMFILE, Errno::EIO, Errno::ENOMEM] {
            assert_eq!(look(Err(error)), (Some(1), vec![Code::ReadFailed]));
        }
        assert_eq!(look(Err(Errno::ENOENT)), (None, vec![]));
        assert_eq!(look(Err(Errno::EIO)), (None, vec![Code::ReadFailed]));
    }
}
