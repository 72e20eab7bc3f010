//! Reading other programs' files. We go on without one that cannot be read, and say so.

use std::{
    io,
    path::{Path, PathBuf},
};

use resolvkeep_core::finding::{Code, Finding};

use super::file;
use crate::machine::Content;

const MOST_NAMED: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct Reader {
    pub findings: Vec<Finding>,
}

impl Reader {
    /// `None` also for a file that is missing, or masked by a link to `/dev/null`.
    pub fn read(&mut self, path: &Path) -> Option<Vec<u8>> {
        file::read(path)
            .inspect_err(|error| self.note(path, error))
            .ok()
    }

    pub fn read_content(&mut self, path: &Path) -> Option<Content> {
        file::read_content(path)
            .inspect_err(|error| self.note(path, error))
            .ok()
    }

    pub fn list(&mut self, directory: &Path) -> Vec<PathBuf> {
        file::list(directory)
            .inspect_err(|error| self.note(directory, error))
            .unwrap_or_default()
    }

    fn note(&mut self, path: &Path, error: &io::Error) {
        let is_expected = match error.kind() {
            io::ErrorKind::NotFound => true,
            // Any user may run `status`, and some of these files are for root alone.
            io::ErrorKind::PermissionDenied => !nix::unistd::geteuid().is_root(),
            _ => path
                .canonicalize()
                .is_ok_and(|target| target == Path::new("/dev/null")),
        };
        if !is_expected && self.findings.len() < MOST_NAMED {
            let evidence = format!("we go on without {}: {error}", path.display());
            self.findings.push(Finding::new(
                Code::FileSkipped,
                evidence,
                "mend it, or remove it",
            ));
        }
    }
}
