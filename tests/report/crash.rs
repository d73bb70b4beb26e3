//! `report crash`, on the files of real crashes. Only Breakpad's tools are stand-ins.

use std::time::{Duration, SystemTime};

use crate::support::stub::Stub;
use crate::support::{write, write_script};

const WALKED: &str = "Crash reason:  SIGSEGV

Thread 7 (crashed)
 0  impalad!Sorter::Merge() [sorter.cc : 12 + 0x4]
    rax = 0x0000000000000000
    Found by: given as instruction pointer in context

Thread 0
 0  libc.so.6!poll";

/// Builds a program that crashes, and has gdb write its core: the kernel's may go anywhere.
fn dump_core(stub: &Stub, program: &str, core: &str) {
    let source = "void merge_runs(int *run) { *run = 1; }\nint main() { merge_runs(0); }\n";
    write(stub.file("be/sorter.c"), source);
    let compile = stub
        .program("gcc")
        .args(["-g", "be/sorter.c", "-o", program]);
    compile.succeeds();
    let gdb = stub
        .program("gdb")
        .args(["-nx", "-batch", "-ex", "run", "-ex"]);
    gdb.arg(format!("gcore {core}")).arg(program).succeeds();
}

fn age(stub: &Stub, file: &str, hours: u64) {
    let file = std::fs::File::open(stub.file(file)).unwrap();
    let then = SystemTime::now() - Duration::from_secs(hours * 3600);
    file.set_modified(then).unwrap();
}

#[test]
fn the_newest_core_is_read_with_its_own_program() {
    let stub = Stub::new();
    write(stub.file("fe/core-site.xml"), "<configuration/>");
    let none = stub.buildall("report crash").exits(1);
    none.says("there is no minidump, core file or hs_err file");

    write(stub.file("logs/cluster/minidumps/impalad/a.dmp"), "MDMP");
    age(&stub, "logs/cluster/minidumps/impalad/a.dmp", 2);
    dump_core(&stub, "be/sorter test", "be/core.4711");
    stub.buildall("report crash")
        .succeeds()
        .says("be/core.4711 (core file")
        .says("SIGSEGV")
        .says("merge_runs (run=0x0) at be/sorter.c:1")
        .says("in main () at be/sorter.c:2")
        .says("a.dmp (minidump, 2 hours ago)")
        .never_says("built again");

    age(&stub, "be/core.4711", 1);
    let json = stub.buildall("report crash --json").succeeds().json();
    assert_eq!(json["crash"]["kind"], "core");
    assert!(
        json["crash"]["notes"][0]
            .to_string()
            .contains("built again")
    );
    std::fs::remove_file(stub.file("be/sorter test")).unwrap();
    stub.buildall("report crash").succeeds().says("is gone");

    let core = std::fs::read(stub.file("be/core.4711")).unwrap();
    write(stub.file("cut"), &core[..200]);
    stub.buildall("report crash cut").exits(1).says("cut short");
    let text = stub.buildall("report crash buildall.sh").exits(2);
    text.says("is not a minidump");
    stub.buildall("report crash nothing")
        .exits(2)
        .says("nothing");
}

#[test]
fn a_jvms_crash_shows_its_signal_and_its_java_frames() {
    let stub = Stub::new();
    let source = r#"public class Poke {
        public static void main(String[] args) throws Exception {
            java.lang.reflect.Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            ((sun.misc.Unsafe) field.get(null)).putAddress(0, 0);
        }
    }"#;
    write(stub.file("logs/Poke.java"), source);
    let options = [
        "-XX:-CreateCoredumpOnCrash",
        "-XX:ErrorFile=logs/hs_err_pid%p.log",
    ];
    let jvm = stub.program("java").args(options).arg("logs/Poke.java");
    jvm.run().says("SIGSEGV");
    stub.buildall("report crash")
        .succeeds()
        .says("(JVM crash")
        .says("SIGSEGV")
        .says("Poke.main(")
        .never_says("Dynamic libraries");
}

#[test]
fn a_minidump_goes_through_the_resolver_or_else_the_stack_walker() {
    let mut stub = Stub::new();
    write(stub.file("logs/ee_tests/minidumps/impalad/a.dmp"), "MDMP");
    stub.set("IMPALA_BREAKPAD_VERSION", "1");
    let walker = stub.file("toolchain/packages/breakpad-1/bin/minidump_stackwalk");
    write_script(walker, format!("echo '{WALKED}'"));
    let walked = stub.buildall("report crash").succeeds();
    walked
        .says("Thread 7")
        .says("has no bin/resolve_minidumps.py");

    let resolver = "bin/resolve_minidumps.py";
    stub.recorder(resolver, format!("echo '{WALKED}' > \"$4\""));
    stub.buildall("report crash")
        .succeeds()
        .says("Crash reason:  SIGSEGV")
        .says("Sorter::Merge()")
        .never_says("rax")
        .never_says("poll");
    let call = "--minidump_file $IMPALA_HOME/logs/ee_tests/minidumps/impalad/a.dmp \
                --output_file $IMPALA_HOME/.buildall/minidump.txt";
    assert_eq!(stub.calls(), [format!("{resolver} {call}")]);

    stub.recorder(resolver, "");
    let silent = stub.buildall("report crash").exits(1);
    silent.says("no thread").never_says("Sorter");
}
