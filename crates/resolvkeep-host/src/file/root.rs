//! Paths inside an image, whose absolute symlinks must not lead out of it.

use std::{
    io,
    path::{Component, Path, PathBuf},
};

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

    pub(crate) fn is_this_host(&self) -> bool {
        self.path() == Path::new("/")
    }

    /// Where `path` is, seen from outside. A link at the path itself is not followed.
    pub fn locate(&self, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        let path = path.as_ref();
        match (path.parent(), path.file_name()) {
            (Some(directory), Some(name)) => Ok(self.follow(directory)?.join(name)),
            _ => self.follow(path),
        }
    }

    /// Where `path` leads, seen from outside.
    pub fn follow(&self, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        let path = path.as_ref();
        if self.is_this_host() {
            return Ok(path.to_owned());
        }
        let mut inside = PathBuf::new();
        self.walk(&mut inside, path, &mut 0).map_err(|error| {
            io::Error::other(format!("{} in the image: {error}", path.display()))
        })?;
        Ok(self.path().join(inside))
    }

    /// Where `path` leads, seen from inside. It need not exist.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let mut inside = PathBuf::new();
        self.walk(&mut inside, path, &mut 0)?;
        Ok(Path::new("/").join(inside))
    }

    pub fn has(&self, path: impl AsRef<Path>) -> io::Result<bool> {
        Ok(self.locate(path)?.symlink_metadata().is_ok())
    }

    fn walk(&self, inside: &mut PathBuf, path: &Path, symlinks: &mut u32) -> io::Result<()> {
        for component in path.components() {
            match component {
                Component::RootDir => inside.clear(),
                Component::ParentDir => drop(inside.pop()),
                Component::Normal(name) => match self.path().join(&inside).join(name).read_link() {
                    // The kernel would follow a link that we left in the path, out of the image.
                    Ok(_) if *symlinks == MOST_SYMLINKS => {
                        return Err(io::Error::other(format!(
                            "the way to it has over {MOST_SYMLINKS} symlinks"
                        )));
                    }
                    Ok(target) => {
                        *symlinks += 1;
                        self.walk(inside, &target, symlinks)?;
                    }
                    Err(_) => inside.push(name),
                },
                Component::CurDir | Component::Prefix(_) => {}
            }
        }
        Ok(())
    }
}
