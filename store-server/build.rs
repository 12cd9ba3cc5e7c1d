//! Lets binaries find a prebuilt RocksDB at run time. Without `ROCKSDB_LIB_DIR` the bundled one is linked in.

fn main() {
    println!("cargo::rerun-if-env-changed=ROCKSDB_LIB_DIR");
    if let Ok(dir) = std::env::var("ROCKSDB_LIB_DIR") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{dir}");
    }
}
