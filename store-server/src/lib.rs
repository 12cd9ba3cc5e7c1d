//! A content-addressed blob store with anonymous reads and credentialed writes.
