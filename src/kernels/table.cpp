// Compiled once per ISA. The table named by RAGGEDRNN_TABLE is the object's only external symbol.
#include "kernels/table.h"

#include "kernels/cell_kernels.h"
#include "kernels/product_kernels.h"
#include "kernels/program_kernels.h"
#include "kernels/vector_kernels.h"

namespace raggedrnn::kernels {

// An ISA that adds dot products to another supplies those precisions alone.
extern constinit const Table RAGGEDRNN_TABLE = {
#if defined(RAGGEDRNN_ADDS_BF16)
    .bf16 = &kProductKernels<Bf16Dot>,
#elif defined(RAGGEDRNN_ADDS_INT8)
    .int8 = &kProductKernels<Int8Dot>,
    .fine_int8 = &kProductKernels<Int8Dot>,
    .any_int8 = &kProductKernels<Int8Dot>,
#if defined(RAGGEDRNN_ADDS_INT16)
    .int16 = &kProductKernels<Int16Dot>,
#endif
#else
    .f32 = &kProductKernels<F32Dot>,
    .bf16 = &kProductKernels<Bf16Dot>,
    .int8 = &kProductKernels<PairLimitedInt8Dot>,
    .fine_int8 = &kProductKernels<FineInt8Dot>,
    .any_int8 = &kProductKernels<Int8Dot>,
    .int16 = &kProductKernels<Int16Dot>,
    .cells = &kCellKernels,
    .vector = &kVectorKernels,
    .program = &kProgramKernels,
#endif
};

}  // namespace raggedrnn::kernels
