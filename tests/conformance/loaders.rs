//! Impala's own loaders, run on the sample's real HDFS and PostgreSQL, restore what buildall saves.

use crate::support::sample::Sample;
use crate::support::{trees, write};

#[test]
fn impalas_own_loaders_restore_a_saved_pair() {
    let sample = Sample::with_cluster();
    let sql = |query: &str| {
        let run = sample.buildall("cluster sql -q").arg(query);
        run.succeeds().stdout
    };
    let rows = || sql("select * from functional.birds");
    sample
        .buildall("-notests -format -testdata -start_impala_cluster")
        .succeeds();
    let saved = rows();
    assert!(saved.contains("wren"), "{saved}");
    sample.buildall("snapshot save ../saved").succeeds();
    // Each of Impala's scripts sources this first.
    write(
        sample.file("bin/report_build_error.sh"),
        "setup_report_build_error() { :; }",
    );

    for source in trees::sources() {
        sample.erase_data();
        sample.buildall("cluster stop metastore").succeeds();
        let load = r#""$LOADERS/load-metastore-snapshot.sh" "$SAVED"/*.txt &&
            "$LOADERS/load-test-warehouse-snapshot.sh" "$SAVED"/*.tar.gz <<< y"#;
        (sample.shell(load))
            .env("LOADERS", source.join("testdata/bin"))
            .env("SAVED", sample.path("saved"))
            .succeeds()
            // They give psql no ON_ERROR_STOP.
            .never_says("ERROR");
        sample.buildall("cluster start").succeeds();
        assert_eq!(rows(), saved, "{}", source.display());
    }
}
