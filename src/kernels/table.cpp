// Compiled once per ISA. The table named by RAGGEDRNN_TABLE is the object's only external symbol.
#include "kernels/table.h"

#include "kernels/gru_kernels.h"
#include "kernels/vector_kernels.h"

namespace raggedrnn::kernels {

// An ISA that adds one dot product to another supplies that precision alone.
extern constinit const Table RAGGEDRNN_TABLE = {
#if defined(RAGGEDRNN_ADDS_BF16)
    .bf16 = &kGruKernels<Bf16Dot>,
#elif defined(RAGGEDRNN_ADDS_INT8)
    .int8 = &kGruKernels<Int8Dot>,
#else
    .f32 = &kGruKernels<F32Dot>,
    .bf16 = &kGruKernels<Bf16Dot>,
    .int8 = &kGruKernels<Int8Dot>,
    .vector = &kVectorKernels,
#endif
};

}  // namespace raggedrnn::kernels
