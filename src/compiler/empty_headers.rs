//! Where the empty files go that stand in for missing headers.

use std::path::{Component, Path, PathBuf};

/// The folder to search, from a compiler's own. It is deep, to leave room for
/// `#include "../common.h"`.
pub(super) const FOLDER: &str = "lab-empty/1/2/3/4/5/6";

/// Where a header's name leads from [`FOLDER`]. `None` if that is above its first part.
pub(super) fn place(name: &str) -> Option<PathBuf> {
    let mut place = PathBuf::from(FOLDER);
    for component in Path::new(name).components() {
        match component {
            Component::Normal(part) => place.push(part),
            Component::ParentDir => (place.pop() && place.parent().is_some()).then_some(())?,
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    (!Path::new(FOLDER).starts_with(&place)).then_some(place)
}

/// Writes the files in `work`, and returns the folder to search if there are any.
#[cfg(feature = "cli")]
pub(super) fn write(work: &Path, names: &[String]) -> std::io::Result<Option<PathBuf>> {
    for path in names.iter().filter_map(|name| place(name)).map(|place| work.join(place)) {
        std::fs::create_dir_all(work.join(FOLDER))?;
        std::fs::create_dir_all(path.with_file_name(""))?;
        std::fs::write(path, "")?;
    }
    Ok((!names.is_empty()).then(|| work.join(FOLDER)))
}

#[cfg(test)]
mod tests {
    use super::place;

    #[test]
    fn an_empty_header_is_never_written_outside_its_folder() {
        assert_eq!(place("../common/book.h"), Some("lab-empty/1/2/3/4/5/common/book.h".into()));
        for name in
            ["/etc/profile", "../../../../../../../x.h", "a/../../../../../../../../x", ".."]
        {
            assert_eq!(place(name), None, "{name}");
        }
    }
}
