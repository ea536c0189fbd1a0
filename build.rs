//! Compiles and binds KenLM, if the `kenlm` feature asks for it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "kenlm")]
    if let Err(error) = kenlm::build() {
        println!("cargo::error={error}");
    }
}

#[cfg(feature = "kenlm")]
mod kenlm {
    use std::env;
    use std::path::{Path, PathBuf};

    const SHIM: &str = "vendor/kenlm-sys";

    pub fn build() -> Result<(), Box<dyn std::error::Error>> {
        let shim = Path::new(SHIM);
        println!("cargo::rerun-if-changed={SHIM}/shim.h\ncargo::rerun-if-changed={SHIM}/shim.cc");
        println!("cargo::rerun-if-env-changed=KENLM_DIR\ncargo::rerun-if-env-changed=KENLM_MAX_ORDER");
        let source = env::var_os("KENLM_DIR").map_or_else(|| shim.join("source"), PathBuf::from);
        if !source.join("lm/model.hh").is_file() {
            return Err(
                format!("KenLM's source is not in {}; run {SHIM}/fetch, or set KENLM_DIR", source.display()).into()
            );
        }
        let mut files = vec![shim.join("shim.cc")];
        for folder in ["lm", "util", "util/double-conversion"] {
            for entry in source.join(folder).read_dir()? {
                let name = entry?.file_name().to_string_lossy().into_owned();
                if name.ends_with(".cc") && !name.ends_with("main.cc") && !name.ends_with("test.cc") {
                    files.push(source.join(folder).join(name));
                }
            }
        }
        files.sort();
        let most_order = env::var("KENLM_MAX_ORDER").unwrap_or("7".into());
        let mut compiler = cc::Build::new();
        compiler
            .cpp(true)
            .std("c++11")
            .warnings(false)
            .cargo_warnings(false)
            .debug(false)
            .include(&source)
            .files(files);
        compiler.define("NDEBUG", None).define("KENLM_MAX_ORDER", &*most_order).try_compile("kenlm")?;
        let bindings = bindgen::builder()
            .header(format!("{SHIM}/shim.h"))
            .allowlist_item("kenlm_.*")
            .prepend_enum_name(false)
            .generate()?;
        Ok(bindings.write_to_file(Path::new(&env::var("OUT_DIR")?).join("kenlm.rs"))?)
    }
}
