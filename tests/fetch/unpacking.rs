//! Unpacked trees equal GNU tar's, and bad archives leave the old package alone.

use std::fs;
use std::os::unix::fs::symlink;

use tar::EntryType::{self, Link, Symlink};

use super::project::{HADOOP, INSTALL, LLVM, Project, assert_says, printed};
use super::tarball::{Tar, describe, gzip, shell, simple};
use crate::support::write;

const AWKWARD_TREE: &str = "
long=$(printf 'n%.0s' {1..120})
mkdir -p top/{bin,empty,locked/inner,$long/$long} && cd top
echo tool > bin/gcc && chmod 755 bin/gcc && ln bin/gcc bin/cc
echo deep > $long/$long/$long && ln $long/$long/$long hard && ln -s $long/$long/$long soft
ln -s /no/such/place absolute && ln -s ../../beside relative && ln -s bin sbin
echo 中文 > '说明 file' && : > nothing && chmod 666 nothing && echo odd > $'\\xff'
seq 200000 > large && echo secret > locked/inner/key && chmod 400 locked/inner/key
find . -exec touch -h -d '2020-02-03 04:05:06.789' {} + && touch -d 2001-01-01 bin
chmod 555 locked/inner locked && cd ..
";

#[test]
fn trees_equal_gnu_tars() {
    let mut project = Project::wanting("llvm-1", "hadoop-3 tez-4");
    let home = project.home.path().to_owned();
    shell(&home, AWKWARD_TREE);
    shell(&home, "truncate -s 1M top/holes && echo end >> top/holes");
    let pack = |options: &str| shell(&home, &format!("tar c {options}"));
    let pax = pack("--format=pax --transform=s,^top,hadoop-3, top");
    // Several gzip members, then the padding of a tape.
    let members = [gzip(&pax[..5000]), gzip(&pax[5000..]), vec![0; 3000]].concat();
    let archives = [
        (
            LLVM,
            "packages/llvm-1",
            gzip(&pack("--sparse --transform=s,^top,./llvm-1, top")),
        ),
        (HADOOP, "components/hadoop-3", members),
        (
            "/build/cdp/tez-4.tar.gz",
            "components/tez-4",
            gzip(&pack("-C top .")),
        ),
    ];
    for (path, dir, bytes) in &archives {
        project.mirror.put(path, bytes.clone());
        write(home.join("archive"), bytes);
        let into = if dir.contains("tez") {
            dir
        } else {
            dir.split('/').next().unwrap()
        };
        shell(
            &home,
            &format!("mkdir -p gnu/{into} && umask 027 && tar xzf archive -C gnu/{into}"),
        );
    }
    // From the network, then from the cache.
    for checkout in ["first", "second"] {
        project.switch_to(checkout);
        let args = [
            "-c",
            "umask 027 && exec \"$0\" deps toolchain",
            env!("CARGO_BIN_EXE_buildall"),
        ];
        printed(project.command_of("sh", &args).output().unwrap(), 0);
        for (_, dir, _) in &archives {
            let theirs = describe(&home.join("gnu").join(dir), true);
            assert_eq!(
                describe(&project.installed(dir), true),
                theirs,
                "{checkout} {dir}"
            );
        }
    }
    // Replacing and pruning must get through the read-only directories.
    project.run(&["deps", "toolchain", "--refresh", "llvm", "hadoop"]);
    project.run(&["cache", "prune", "--max-size", "0"]);
    shell(&home, "chmod -R u+w .");
}

#[test]
fn later_entries_replace_earlier_ones_and_inner_links_are_followed() {
    let project = Project::wanting("llvm-1", "");
    let outside = project.path("outside");
    write(&outside, "mine");
    let archive = (Tar::default().file("llvm-1/lib/a", b"a"))
        .link(Symlink, "llvm-1/lib64", "lib")
        .file("llvm-1/lib64/b", b"b")
        .link(Symlink, "llvm-1/data", outside.to_str().unwrap())
        .file("llvm-1/data", b"second")
        .link(
            Symlink,
            "llvm-1/toolchain_package_version.txt",
            outside.to_str().unwrap(),
        );
    project.mirror.put(LLVM, archive.gz());
    project.run(INSTALL);
    assert_eq!(project.llvm(), b"second");
    assert!(project.installed("packages/llvm-1/lib/b").exists());
    assert_eq!(fs::read(outside).unwrap(), b"mine");
}

#[test]
fn bad_archives_are_refused_and_the_old_package_survives() {
    let project = Project::wanting("llvm-1", "");
    write(project.installed("packages/llvm-1/data"), "the old package");
    write(project.path("outside/file"), "mine");
    let outside = project.path("outside").display().to_string();
    let start = || Tar::default().file("llvm-1/data", b"new");
    let door = || start().link(Symlink, "llvm-1/door", &outside);
    let good = start().gz();
    let mut bad_crc = good.clone();
    bad_crc[good.len() - 6] ^= 1;
    let name_bomb = start().entry(EntryType::GNULongName, "././@LongLink", "", 1 << 33);
    let sparse = b"22 GNU.sparse.major=1\n";
    let sparse = start()
        .entry(EntryType::XHeader, "x", "", 22)
        .data(sparse)
        .file("llvm-1/s", b"");

    for (archive, expected) in [
        (start().file("llvm-1/../../up", b"x").gz(), "leads outside"),
        (
            start().file(&format!("{outside}/file"), b"x").gz(),
            "leads outside",
        ),
        (door().file("llvm-1/door/file", b"x").gz(), "leads outside"),
        (
            door().link(Link, "llvm-1/hard", "llvm-1/door/file").gz(),
            "leads outside",
        ),
        (
            Tar::default().link(Symlink, "llvm-1", &outside).gz(),
            "should be a directory",
        ),
        (
            start().link(EntryType::Char, "llvm-1/device", "").gz(),
            "is not a file",
        ),
        (
            simple("llvm-2", b"x"),
            r#"expected the top directory "llvm-1", found "llvm-2""#,
        ),
        (Tar::default().gz(), "holds no files"),
        (bad_crc, "damaged"),
        (good[..good.len() - 4].to_vec(), "damaged"),
        ([&good[..], b"junk"].concat(), "garbage"),
        (
            gzip(&start().entry(EntryType::Regular, "llvm-1/cut", "", 9999).0),
            "damaged",
        ),
        (sparse.gz(), "sparse"),
        (
            start()
                .entry(EntryType::Regular, "llvm-1/huge", "", 1 << 40)
                .gz(),
            "limit of 2000000 entries or 256 GiB",
        ),
        (name_bomb.data(&vec![b'n'; 2 << 20]).gz(), "limit of 1 MiB"),
    ] {
        project.mirror.put(LLVM, archive);
        assert_says(&project.fail(3, INSTALL), &[expected]);
        assert_eq!(project.llvm(), b"the old package");
        assert!(!project.cached("llvm", "record.json").exists());
    }
    assert_eq!(fs::read(project.path("outside/file")).unwrap(), b"mine");
    assert_eq!(fs::read_dir(project.path("outside")).unwrap().count(), 1);
}

#[test]
fn nothing_is_deleted_through_a_link() {
    let project = Project::stocked();
    write(project.path("my-llvm/data"), "built by hand");
    write(project.path("my-hadoop/data"), "built by hand");
    // Both kinds of package share one real directory, behind links.
    fs::create_dir_all(project.installed("real")).unwrap();
    for (target, link) in [
        (project.installed("real"), "packages"),
        (project.installed("real"), "components"),
        (project.path("my-llvm"), "real/llvm-1"),
        (project.path("my-hadoop"), "real/hadoop-3"),
    ] {
        symlink(target, project.installed(link)).unwrap();
    }
    assert_says(&project.run(INSTALL), &["replacing the link", "my-llvm"]);
    assert_eq!(project.llvm(), b"llvm");
    assert!(project.installed("real/hadoop-3").is_symlink());

    project.run(&["deps", "toolchain", "--refresh", "llvm", "hadoop"]);
    for mine in ["my-llvm/data", "my-hadoop/data"] {
        assert_eq!(fs::read(project.path(mine)).unwrap(), b"built by hand");
    }
}
