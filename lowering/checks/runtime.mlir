// What checked code calls. The functions without bodies are in jit/runtime: in checks.py
// and polls.ll.

func.func private @minimlir.check.record_fault(index, index, index, index, index)
func.func private @minimlir.check.track(index, index, index, index, index)
func.func private @minimlir.check.release(index, index, index) -> index
func.func private @minimlir.check.enter() -> index
func.func private @minimlir.check.leave(index, index)
func.func private @minimlir.check.find(index) -> i64
func.func private @minimlir.check.room() -> index

// The addresses of recently found records. A record is a start, a limit, an end, and whether
// the memory is constant.
memref.global @minimlir.check.recent : memref<4096xi64>

func.func private @minimlir.check.stop() attributes {no_inline} {
  %false = arith.constant false
  cf.assert %false, "a check failed"
  return
}

// Most lookups find their record here, and so cost no call to Python.
func.func private @minimlir.check.lookup(%address: index) -> (index, index, index)
    attributes {no_inline} {
  %number = arith.index_cast %address : index to i64
  %golden = arith.constant 0x9E3779B97F4A7C15 : i64
  %shift = arith.constant 52 : i64
  %mixed = arith.muli %number, %golden : i64
  %hash = arith.shrui %mixed, %shift : i64
  %slot = arith.index_cast %hash : i64 to index
  %recent = memref.get_global @minimlir.check.recent : memref<4096xi64>
  %guess = memref.load %recent[%slot] : memref<4096xi64>
  %guessed = llvm.inttoptr %guess : i64 to !llvm.ptr
  %range = llvm.load %guessed : !llvm.ptr -> !llvm.array<2 x i64>
  %low = llvm.extractvalue %range[0] : !llvm.array<2 x i64>
  %limit = llvm.extractvalue %range[1] : !llvm.array<2 x i64>
  %above = arith.cmpi sle, %low, %number : i64
  %below = arith.cmpi slt, %number, %limit : i64
  %hit = arith.andi %above, %below : i1
  %record = scf.if %hit -> i64 {
    scf.yield %guess : i64
  } else {
    %found = func.call @minimlir.check.find(%address) : (index) -> i64
    memref.store %found, %recent[%slot] : memref<4096xi64>
    scf.yield %found : i64
  }
  %pointer = llvm.inttoptr %record : i64 to !llvm.ptr
  %words = llvm.load %pointer : !llvm.ptr -> !llvm.array<4 x i64>
  %first = llvm.extractvalue %words[0] : !llvm.array<4 x i64>
  %third = llvm.extractvalue %words[2] : !llvm.array<4 x i64>
  %fourth = llvm.extractvalue %words[3] : !llvm.array<4 x i64>
  %start = arith.index_cast %first : i64 to index
  %end = arith.index_cast %third : i64 to index
  %is_constant = arith.index_cast %fourth : i64 to index
  return %start, %end, %is_constant : index, index, index
}
