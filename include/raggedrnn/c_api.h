/* The C interface: C99, and no exception crosses it.
 *
 * A function that can fail returns RAGGEDRNN_OK or an error code, and raggedrnn_last_error() then
 * gives the cause. After RAGGEDRNN_INVALID nothing has been written. All arrays are dense floats.
 */
#ifndef RAGGEDRNN_C_API_H
#define RAGGEDRNN_C_API_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include <stddef.h>

#include "raggedrnn/export.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  RAGGEDRNN_OK = 0,
  RAGGEDRNN_INVALID = 1, /* A bad argument, or a file that is damaged or too new. */
  RAGGEDRNN_NO_MEMORY = 2,
  RAGGEDRNN_FAILED = 3 /* Anything else, such as a file that cannot be read. */
};

/* Immutable, and safe to use from many threads. */
typedef struct raggedrnn_model raggedrnn_model;

/* The states of independent slots. It serves one thread at a time, and may outlive its model. */
typedef struct raggedrnn_stream raggedrnn_stream;

/* Of this thread's latest failure, or "". It stays valid until the next one. */
RAGGEDRNN_API const char* raggedrnn_last_error(void);

/* From an .rrnn file's contents, which are not used afterwards, or from its path in UTF-8. A
 * failure sets *model to NULL. */
RAGGEDRNN_API int raggedrnn_model_load(const void* bytes, size_t size, raggedrnn_model** model);
RAGGEDRNN_API int raggedrnn_model_load_file(const char* path, raggedrnn_model** model);
RAGGEDRNN_API void raggedrnn_model_free(raggedrnn_model* model); /* NULL is allowed. */

/* Each is 0 for NULL, and the rate, in Hz, also where the file states none. */
RAGGEDRNN_API size_t raggedrnn_model_input_size(const raggedrnn_model* model);
RAGGEDRNN_API size_t raggedrnn_model_output_size(const raggedrnn_model* model);
RAGGEDRNN_API size_t raggedrnn_model_state_size(const raggedrnn_model* model);
RAGGEDRNN_API double raggedrnn_model_sample_rate(const raggedrnn_model* model);

/* A ragged batch: x holds the rows of all sequences end to end, and y receives theirs. The states
 * are [sequences][state_size], or NULL, and may be one array. threads = 0 means all CPUs. */
RAGGEDRNN_API int raggedrnn_model_run(const raggedrnn_model* model, const float* x,
                                      const size_t* lengths, size_t sequences, float* y,
                                      const float* initial_state, float* final_state, int threads);

RAGGEDRNN_API int raggedrnn_stream_create(const raggedrnn_model* model, size_t batch,
                                          raggedrnn_stream** stream);
RAGGEDRNN_API void raggedrnn_stream_free(raggedrnn_stream* stream); /* NULL is allowed. */

/* Unless they fail, these two neither allocate, lock nor make a system call. */

/* x is [batch][steps][input_size] and y is [batch][steps][output_size]. With equal sizes they may
 * be one array. */
RAGGEDRNN_API int raggedrnn_stream_process(raggedrnn_stream* stream, const float* x, float* y,
                                           size_t steps);

/* Returns every slot to the model's initial state. */
RAGGEDRNN_API int raggedrnn_stream_reset(raggedrnn_stream* stream);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
