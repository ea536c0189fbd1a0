//! The memory that Linux's control groups leave to this process. See `cgroups(7)`.
//!
//! `sysinfo` reads only the topmost group in view, but batch schedulers and systemd set their limits below it.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

/// What one version of control groups calls things.
struct Version {
    filesystem: &'static str,
    /// The controller that the hierarchy must list. Version 2 has one hierarchy, which lists none.
    controller: &'static str,
    limit_file: &'static str,
    /// The line of `memory.stat` that leaves out cached files, which the kernel can drop.
    usage_key: &'static str,
}

/// Where both are mounted and version 1 has the memory controller, version 2 cannot have it.
const VERSIONS: [Version; 2] = [
    Version { filesystem: "cgroup", controller: "memory", limit_file: "memory.limit_in_bytes", usage_key: "total_rss" },
    Version { filesystem: "cgroup2", controller: "", limit_file: "memory.max", usage_key: "anon" },
];

/// In bytes. Nothing if no group of this process states a limit.
pub(super) fn free_memory() -> Option<u64> {
    let groups = read_to_string("/proc/self/cgroup").ok()?;
    let mounts = read_to_string("/proc/self/mountinfo").ok()?;
    free_memory_in(&groups, &mounts)
}

fn free_memory_in(groups: &str, mounts: &str) -> Option<u64> {
    VERSIONS.iter().find_map(|version| {
        let group = groups.lines().find_map(|line| version.group(line))?;
        let folders = mounts.lines().find_map(|line| version.folders(line, group))?;
        let limit = folders.iter().filter_map(|folder| version.limit(folder)).min()?;
        let usage = folders.iter().find_map(|folder| version.usage(folder)).unwrap_or(0);
        Some(limit.saturating_sub(usage))
    })
}

impl Version {
    fn is_listed_in(&self, list: &str) -> bool {
        list.split(',').any(|name| name == self.controller)
    }

    /// From a line of the form `number:controllers:group`.
    fn group<'a>(&self, line: &'a str) -> Option<&'a Path> {
        let (_, rest) = line.split_once(':')?;
        let (controllers, group) = rest.split_once(':')?;
        self.is_listed_in(controllers).then_some(Path::new(group))
    }

    /// The folders of `group` and then of the groups above it, if this line of `mountinfo` shows them.
    fn folders(&self, line: &str, group: &Path) -> Option<Vec<PathBuf>> {
        let (mount, source) = line.split_once(" - ")?;
        let filesystem = source.split(' ').next()?;
        let options = source.split(' ').nth(2)?;
        let has_controller = self.controller.is_empty() || self.is_listed_in(options);
        if filesystem != self.filesystem || !has_controller {
            return None;
        }
        let topmost_group = mount.split(' ').nth(3)?;
        let mount_point = Path::new(mount.split(' ').nth(4)?);
        let below_topmost = group.strip_prefix(topmost_group).ok()?;
        Some(below_topmost.ancestors().map(|group| mount_point.join(group)).collect())
    }

    /// Version 2 writes `max` for no limit.
    fn limit(&self, folder: &Path) -> Option<u64> {
        read_to_string(folder.join(self.limit_file)).ok()?.trim().parse().ok()
    }

    fn usage(&self, folder: &Path) -> Option<u64> {
        let table = read_to_string(folder.join("memory.stat")).ok()?;
        let (_, bytes) =
            table.lines().filter_map(|line| line.split_once(' ')).find(|(key, _)| *key == self.usage_key)?;
        bytes.parse().ok()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn hierarchy(files: &[(&str, &str)]) -> tempfile::TempDir {
        let top = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(top.path().join("job/step")).unwrap();
        for (name, text) in files {
            std::fs::write(top.path().join(name), text).unwrap();
        }
        top
    }

    #[test]
    fn the_lowest_limit_of_any_enclosing_group_counts() {
        let top = hierarchy(&[
            ("memory.max", "9000\n"),
            ("job/memory.max", "5000\n"),
            ("job/step/memory.max", "max\n"),
            ("job/step/memory.stat", "anon_thp 7\nanon 1000\nfile 3000\n"),
        ]);
        let mounts = format!("30 20 0:26 / {} rw shared:4 - cgroup2 cgroup2 rw\n", top.path().display());
        assert_eq!(free_memory_in("0::/job/step\n", &mounts), Some(4000));
        assert_eq!(free_memory_in("0::/\n", &mounts), Some(9000));
        assert_eq!(free_memory_in("0::/job/step\n", ""), None);
    }

    #[test]
    fn a_container_sees_only_its_own_part_of_version_1() {
        let top = hierarchy(&[
            ("memory.limit_in_bytes", "9000\n"),
            ("job/memory.limit_in_bytes", "5000\n"),
            ("job/memory.stat", "rss 1\ntotal_rss 2000\n"),
        ]);
        let other = "30 20 0:26 /box /elsewhere rw - cgroup cgroup rw,cpu";
        let mounts = format!("{other}\n31 20 0:27 /box {} rw - cgroup cgroup rw,memory\n", top.path().display());
        assert_eq!(free_memory_in("5:cpu:/box\n4:memory:/box/job\n0::/\n", &mounts), Some(3000));
    }
}
