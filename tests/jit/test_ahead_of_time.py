"""minimlir-translate --emit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

KERNELS = Path(__file__).parents[2] / "benchmarks" / "kernels"
PROGRAM = """
!matrix = memref<?x?xf32, strided<[?, ?], offset: ?>>
memref.global "private" constant @weights : memref<2xf32> = dense<[10.0, 100.0]>
func.func private @report(memref<?xf32>) attributes {llvm.emit_c_interface}

func.func @weigh(%x: !matrix, %int: index) -> (memref<?xf32>, index) {
  %weights = memref.get_global @weights : memref<2xf32>
  %out = memref.alloc(%int) : memref<?xf32>
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%out : memref<?xf32>)
  linalg.matvec ins(%x, %weights : !matrix, memref<2xf32>) outs(%out : memref<?xf32>)
  call @report(%out) : (memref<?xf32>) -> ()
  return %out, %int : memref<?xf32>, index
}
func.func @"is */ odd\\0A"(%n: i32) -> i1 {
  %odd = arith.trunci %n : i32 to i1
  return %odd : i1
}
func.func @is____odd_(%x: memref<*xf32>) -> index {
  %rank = memref.rank %x : memref<*xf32>
  return %rank : index
}
func.func @same(%z: complex<f32>) -> complex<f32> { return %z : complex<f32> }
func.func @coarse(%x: f32) -> f32 {
  %narrow = arith.truncf %x : f32 to bf16
  %wide = arith.extf %narrow : bf16 to f32
  return %wide : f32
}
"""
MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
#include "p.h"
#include "p.h"

void _mlir_ciface_report(minimlir_memref_1d_f32 *x) { printf("%g ", x->aligned[0]); }

int main(void) {
  float data[] = {0, 1, 2, 3, 4, 5, 6};
  minimlir_memref_2d_f32 transposed = {NULL, data, 1, {3, 2}, {1, 3}};
  minimlir_memref_unranked any = {2, &transposed};
  minimlir_results_of_weigh r;
  minimlir_complex_f32 z;
  _mlir_ciface_weigh(&r, &transposed, 3);
  _mlir_ciface_same(&z, 1.5f, 2.5f);
  printf("%g %d ", r.result0.aligned[2], (int)r.result1);
  printf("%d %d ", _mlir_ciface_is____odd__(6), _mlir_ciface_is____odd__(7));
  printf("%d %g %g", (int)_mlir_ciface_is____odd_(&any), z.imag, _mlir_ciface_coarse(257));
  free(r.result0.allocated);
}
"""


def translate(*flags, text=PROGRAM, **settings):
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | settings
    return subprocess.run(["minimlir-translate", *flags], input=text.encode(), **settings)


@pytest.mark.parametrize(("form", "name"), [("obj", "p.o"), ("asm", "p.s")])
def test_a_c_program_links_it(tmp_path, form, name, emulator):
    if not shutil.which("cc"):
        pytest.skip("cc is not installed")
    text = PROGRAM if form == "obj" else PROGRAM.replace("is */ odd\\0A", "is.._.odd.")
    translate(f"--emit={form}", "-o", name, text=text, cwd=tmp_path, check=True)
    translate("--emit=header", "-o", "p.h", text=text, cwd=tmp_path, check=True)
    (tmp_path / "main.c").write_text(MAIN)
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", name], cwd=tmp_path, check=True)
    subprocess.run(["cc", "-shared", name, "-o", "p.so"], cwd=tmp_path, check=True)
    assert subprocess.check_output([*emulator, tmp_path / "a.out"]) == b"410 630 3 0 1 2 2.5 256"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--emit=asm", "--target=aarch64-linux-gnu"], b".4s"),
        (["--emit=asm", "--target=x86_64-linux-gnu", "--cpu=haswell"], b"ymm"),
        (["--emit=obj", "--target=arm64-apple-macos"], b"\xcf\xfa\xed\xfe"),
        (["--emit=llvm", "--target=riscv64-linux-gnu"], b'"riscv64-unknown-linux-gnu"'),
    ],
)
def test_named_targets(flags, expected):
    code = translate(*flags, text=(KERNELS / "broadcast_add.mlir").read_text(), check=True).stdout
    assert expected in code
    assert b"_mlir_ciface_broadcast_add" in code
    assert b"minimlir." not in code


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--emit=asm", "--target=i686-linux"], "does not start with x86_64"),
        (["--emit=asm", "--target=x86_64-linux", "--cpu=abacus"], "knows no CPU 'abacus'"),
        (["--emit=asm", "--target=x86_64-linux", "--cpu=i386"], "cannot compile this for x86_64"),
        (["--mlir-to-llvmir", "--cpu=haswell"], "go with --emit"),
        (["--emit=asm", "--threads", "--target=x86_64-windows"], "a target that runs Linux"),
    ],
)
def test_refusals(flags, message):
    done = translate(*flags)
    assert (done.returncode, done.stdout) == (1, b"")
    assert message in done.stderr.decode()


def test_what_c_cannot_call_is_named():
    done = translate("--emit=header", text="func.func @f(%x: i7) { return }", check=True)
    assert b"_mlir_ciface_f" not in done.stdout
    assert b"1:1: warning: @f is left out of the header: C has no type for i7" in done.stderr


@pytest.mark.posix("pseudo-terminals")
def test_no_binary_reaches_a_terminal():
    ours, theirs = os.openpty()
    attempts = (
        translate("--emit=obj", stdout=theirs),
        translate("--emit=obj", "-o", os.ttyname(theirs)),
    )
    os.close(ours)
    os.close(theirs)
    for done in attempts:
        assert done.returncode == 1
        assert b"not written to a terminal" in done.stderr


@pytest.mark.parametrize(
    "body", ["linalg.fill ins(%v : i32) outs(%y : !m)", "memref.copy %x, %y : !m to !m"]
)
def test_streamed_stores_are_fenced(body):
    text = f"""!m = memref<4000000xi32>
    func.func @f(%v: i32, %x: !m, %y: !m {{llvm.noalias}}) {{ {body} return }}"""
    code = translate("--emit=asm", "--target=x86_64-linux", "--cpu=haswell", text=text).stdout
    assert b"movnt" in code and b"sfence" in code


SCALE = """func.func @NAME(%x: memref<?xf32>, %y: memref<?xf32>) {
  linalg.map { arith.divf } ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%y : memref<?xf32>)
  linalg.div ins(%y, %x : memref<?xf32>, memref<?xf32>) outs(%y : memref<?xf32>)
  return
}"""
THREADED = r"""
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include "first.h"
#include "second.h"

enum { N = 1 << 20 };
typedef void Kernel(minimlir_memref_1d_f32 *, minimlir_memref_1d_f32 *);
static float x[N], y[2][N];

static int threads(void) {
  int count = -2;
  for (DIR *tasks = opendir("/proc/self/task"); readdir(tasks);) count++;
  return count;
}
static long wrong(Kernel *kernel, float *out) {
  long count = 0;
  for (int i = 0; i < N; i++) out[i] = 0;
  minimlir_memref_1d_f32 from = {0, x, 0, {N}, {1}}, to = {0, out, 0, {N}, {1}};
  kernel(&from, &to);
  for (int i = 0; i < N; i++) count += out[i] != 1 / x[i];
  return count;
}
static void *second(void *unused) { return (void *)wrong(_mlir_ciface_second, y[1]); }

int main(int argc, char **argv) {
  int before = threads(), status;
  for (int i = 0; i < N; i++) x[i] = i + 1;
  if (argc > 1) {
    void *library = dlopen(argv[1], RTLD_NOW);
    long count = wrong((Kernel *)dlsym(library, "_mlir_ciface_first"), y[0]);
    dlclose(library);
    printf("%ld %d %d", count, threads() - before, !!dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
    return 0;
  }
  long count = wrong(_mlir_ciface_first, y[0]) + (long)second(0);
  printf("%ld %d ", count, threads() - before);
  pthread_t other;
  void *theirs;
  pthread_create(&other, 0, second, 0);
  count = wrong(_mlir_ciface_first, y[0]);
  pthread_join(other, &theirs);
  if (!fork()) _exit(wrong(_mlir_ciface_first, y[0]) || threads() < 3);
  wait(&status);
  printf("%ld %d", count + (long)theirs, status);
}
"""


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and cc")
def test_two_objects_share_a_pool_that_needs_only_the_c_library(tmp_path, emulator):
    def run(*command, threads="3"):
        environment = os.environ | {"MINIMLIR_THREADS": threads}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, timeout=60)

    for name in "first", "second":
        for form, suffix in ("obj", "o"), ("header", "h"):
            flags = f"--emit={form}", "--threads", "-o", f"{name}.{suffix}"
            translate(*flags, text=SCALE.replace("NAME", name), cwd=tmp_path, check=True)
    (tmp_path / "main.c").write_text(THREADED)
    run("cc", "main.c", "first.o", "second.o", "-pthread", "-ldl")
    run("cc", "-shared", "first.o", "-pthread", "-o", "first.so")
    if not emulator:  # qemu cannot start threads in the child of a fork.
        assert run("./a.out") == b"0 2 0 0"
    assert run(*emulator, "./a.out", "./first.so") == b"0 2 1"
    workers = min(len(os.sched_getaffinity(0)), 256) - 1
    assert int(run(*emulator, "./a.out", "./first.so", threads="none").split()[1]) <= workers


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64", "riscv64"])
def test_the_pool_compiles_for_each_architecture(architecture):
    flags = "--emit=asm", "--threads", f"--target={architecture}-linux-gnu"
    code = translate(*flags, text=SCALE, check=True).stdout
    assert b"pthread_create" in code and b"fegetenv" not in code


@pytest.mark.posix("thread pool in --emit")
def test_no_pool_is_carried_without_need():
    assert b"pthread" not in translate("--emit=asm", text=SCALE, check=True).stdout
    small = SCALE.replace("?", "8")
    assert b"pthread" not in translate("--emit=asm", "--threads", text=small, check=True).stdout


@pytest.mark.posix("thread pool in --emit")
def test_a_program_that_was_optimised_for_threads_gets_the_pool():
    optimised = subprocess.check_output(["minimlir-opt", "--optimize"], input=SCALE, text=True)
    assert b"pthread_create" in translate("--emit=asm", text=optimised, check=True).stdout
