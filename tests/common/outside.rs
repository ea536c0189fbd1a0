//! Corpora and programs from outside the project. A test skips where its own are absent, unless
//! `GRAMLET_REQUIRE_PEERS` is set.
#![allow(dead_code, reason = "each test file uses its own part")]

use std::path::Path;
use std::process::Command;

#[track_caller]
fn is_at_hand(is_present: bool, what: &str) -> bool {
    if !is_present {
        assert!(std::env::var_os("GRAMLET_REQUIRE_PEERS").is_none(), "{what} is absent");
        eprintln!("skipped: {what} is absent");
    }
    is_present
}

/// A corpus from beside the checkout.
#[track_caller]
pub fn shared(name: &str) -> Option<String> {
    let path = format!("{}/../shared/data/{name}", env!("CARGO_MANIFEST_DIR"));
    is_at_hand(Path::new(&path).exists(), &path).then_some(path)
}

/// Whether another toolkit's program is on the path.
#[track_caller]
pub fn has_peer(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    is_at_hand(std::env::split_paths(&path).any(|folder| folder.join(program).is_file()), program)
}

/// Whether `python3` can import these modules, which are parted by commas.
#[track_caller]
pub fn has_python_modules(modules: &str) -> bool {
    let import = Command::new("python3").arg("-c").arg(format!("import {modules}")).output();
    is_at_hand(import.is_ok_and(|output| output.status.success()), &format!("one of Python's {modules}"))
}
