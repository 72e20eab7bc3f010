//! Paths inside an image, whose absolute symlinks must not lead out of it.

use std::path::{Component, Path, PathBuf};

const MOST_SYMLINKS: u32 = 40;

#[derive(Clone, Debug)]
pub struct Root(pub PathBuf);

impl Default for Root {
    fn default() -> Self {
        Self("/".into())
    }
}

impl Root {
    fn path(&self) -> &Path {
        let Self(path) = self;
        path
    }

    pub fn is_this_host(&self) -> bool {
        self.path() == Path::new("/")
    }

    /// Where `path` is, seen from outside. A link at the path itself is not followed.
    pub fn locate(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        match (path.parent(), path.file_name()) {
            (Some(directory), Some(name)) => self.follow(directory).join(name),
            _ => self.follow(path),
        }
    }

    /// Where `path` leads, seen from outside.
    pub fn follow(&self, path: impl AsRef<Path>) -> PathBuf {
        if self.is_this_host() {
            return path.as_ref().to_owned();
        }
        let mut inside = PathBuf::new();
        self.walk(&mut inside, path.as_ref(), &mut 0);
        self.path().join(inside)
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.locate(path).symlink_metadata().is_ok()
    }

    fn walk(&self, inside: &mut PathBuf, path: &Path, symlinks: &mut u32) {
        for component in path.components() {
            match component {
                Component::RootDir => inside.clear(),
                Component::ParentDir => drop(inside.pop()),
                Component::Normal(name) => match self.path().join(&inside).join(name).read_link() {
                    Ok(target) if *symlinks < MOST_SYMLINKS => {
                        *symlinks += 1;
                        self.walk(inside, &target, symlinks);
                    }
                    _ => inside.push(name),
                },
                Component::CurDir | Component::Prefix(_) => {}
            }
        }
    }
}
