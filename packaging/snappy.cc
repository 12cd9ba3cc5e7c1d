// conda-forge's RocksDB calls this overload, which the older Snappy of the rocksdb crate lacks.
#include <snappy.h>

size_t snappy::Compress(Source* reader, Sink* writer) { return Compress(reader, writer, CompressionOptions()); }
