//! Folders for one user alone. On Windows, those under the user's profile inherit its access list.

use std::fs::DirBuilder;
use std::io;
use std::path::Path;

/// Makes a folder, and any above it, that only this user can enter. One that exists is left as it is.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Fails if another user can write in the folder.
pub fn check_private(path: &Path) -> io::Result<()> {
    #[cfg_attr(not(unix), expect(unused_variables))]
    let metadata = path.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;

        if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
            return Err(io::Error::other("other users can write there"));
        }
    }
    Ok(())
}
