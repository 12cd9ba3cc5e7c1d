//! Lets binaries find a prebuilt, shared RocksDB at run time. Any other is linked in.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system != "linux") {
        println!(
            "cargo::error=basemintd runs on Linux only. `cargo build -p basemint` builds the client alone."
        );
    }
    println!("cargo::rerun-if-env-changed=ROCKSDB_LIB_DIR");
    println!("cargo::rerun-if-env-changed=ROCKSDB_STATIC");
    if let (Ok(dir), None) = (std::env::var("ROCKSDB_LIB_DIR"), std::env::var_os("ROCKSDB_STATIC")) {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{dir}");
    }
}
