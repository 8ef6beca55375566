"""JIT compilation, SIMD intrinsics and matrix kernels. Independent of the record schema."""
