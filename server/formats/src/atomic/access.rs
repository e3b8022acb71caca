//! Who owns a written file and who may read it. Both are settled before its first byte is written.

#[cfg(not(unix))]
pub use other::*;
#[cfg(unix)]
pub use unix::*;

#[cfg(unix)]
mod unix {
    use std::fs::{self, File, Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
    use std::path::{Path, PathBuf};

    use xattr::FileExt;

    use crate::atomic::temporary::Temporary;
    use crate::atomic::{folder_of, is_same_file};

    const OWNER: u32 = 0o700;
    const READABLE: u32 = 0o444;
    /// What a new file gets, less the umask.
    const USUAL: u32 = 0o666;
    /// The attribute in which Linux keeps a file's access control list.
    const ACL: &str = "system.posix_acl_access";

    /// An empty file in `folder`, with the usual permissions but none that one of `sources` lacks.
    pub fn create_new(folder: &Path, sources: &[PathBuf]) -> io::Result<(File, Temporary)> {
        let for_any_group = USUAL & allowed_by(sources, None);
        let (file, temporary) = create(folder, for_any_group)?;
        // Only a file in the folder shows which group it gets there. Creating it again applies the umask again.
        let for_its_group = USUAL & allowed_by(sources, Some(file.metadata()?.gid()));
        if for_its_group != for_any_group {
            return create(folder, for_its_group);
        }
        Ok((file, temporary))
    }

    /// An empty file with the owner, group and permissions of `target`, but no more readable than other `sources`.
    pub fn create_replacement(
        target: &Path,
        existing: &Metadata,
        sources: &[PathBuf],
    ) -> io::Result<(File, Temporary)> {
        let (file, temporary) = create(folder_of(target), USUAL & OWNER)?;
        keep_owner(&file, existing)?;
        let is_edited_in_place = sources.first().is_some_and(|model| is_same_file(model, target));
        let allowed = allowed_by(sources, Some(file.metadata()?.gid()));
        // The folder may have handed down a list that `target` does not have.
        let _ = file.remove_xattr(ACL);
        if !is_edited_in_place && existing.mode() & READABLE & !allowed != 0 {
            file.set_permissions(Permissions::from_mode(existing.mode() & allowed))?;
            return Ok((file, temporary));
        }
        if let Some(list) = access_list(target) {
            file.set_xattr(ACL, &list)?;
        }
        file.set_permissions(existing.permissions())?;
        Ok((file, temporary))
    }

    pub fn has_hard_links(file: &Metadata) -> bool {
        file.nlink() > 1
    }

    fn create(folder: &Path, mode: u32) -> io::Result<(File, Temporary)> {
        Temporary::create(folder, |path| File::options().write(true).create_new(true).mode(mode).open(path))
    }

    /// Only root can give a file away. Writing into the old file instead would not survive a crash, so others are refused.
    fn keep_owner(file: &File, existing: &Metadata) -> io::Result<()> {
        let refusal = |what: &str| {
            let reason = format!("replacing it would change its {what}; write to another path, or work on a copy");
            io::Error::new(io::ErrorKind::PermissionDenied, reason)
        };
        let created = file.metadata()?;
        if created.uid() != existing.uid() && fchown(file, Some(existing.uid()), None).is_err() {
            return Err(refusal("owner"));
        }
        if created.gid() != existing.gid() && fchown(file, None, Some(existing.gid())).is_err() {
            // A group that may do just what everybody may makes no difference.
            if group_bits(existing.mode()) != other_bits(existing.mode()) {
                return Err(refusal("group"));
            }
        }
        Ok(())
    }

    /// The permissions that a file of `group` may have without showing `sources` to anyone new.
    fn allowed_by(sources: &[PathBuf], group: Option<u32>) -> u32 {
        let mut allowed = 0o777;
        for path in sources {
            let Ok(source) = fs::metadata(path) else { continue };
            if !source.is_file() {
                continue;
            }
            // With an access control list, the group's bits are only an upper bound for those whom the list names.
            if group == Some(source.gid()) && access_list(path).is_none() {
                allowed &= OWNER | source.mode();
            } else {
                let everybody = group_bits(source.mode()) & other_bits(source.mode());
                allowed &= OWNER | everybody << 3 | everybody;
            }
        }
        allowed
    }

    fn access_list(path: &Path) -> Option<Vec<u8>> {
        xattr::get_deref(path, ACL).unwrap_or(None)
    }

    fn group_bits(mode: u32) -> u32 {
        mode >> 3 & 0o7
    }

    fn other_bits(mode: u32) -> u32 {
        mode & 0o7
    }
}

/// On Windows a file takes its access rights from its folder.
#[cfg(not(unix))]
mod other {
    use std::fs::{File, Metadata};
    use std::io;
    use std::path::{Path, PathBuf};

    use crate::atomic::folder_of;
    use crate::atomic::temporary::Temporary;

    pub fn create_new(folder: &Path, _sources: &[PathBuf]) -> io::Result<(File, Temporary)> {
        Temporary::create(folder, |path| File::create_new(path))
    }

    pub fn create_replacement(target: &Path, _: &Metadata, sources: &[PathBuf]) -> io::Result<(File, Temporary)> {
        create_new(folder_of(target), sources)
    }

    pub fn has_hard_links(_: &Metadata) -> bool {
        false
    }
}
