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

/* A stack of layers, or a program. Immutable, and safe to use from many threads. */
typedef struct raggedrnn_model raggedrnn_model;

/* The states of independent slots. It serves one thread at a time, and may outlive its model. */
typedef struct raggedrnn_stream raggedrnn_stream;

/* Each is in place of the default, unless it is NULL. Start from {0}, since more may be added. */
typedef struct raggedrnn_load_options {
  const char* precision; /* "f32", "bf16", "int8" or "int16". By default the file's. */
  const char* isa;       /* Such as "avx2" or "portable". By default the best of this CPU. */
} raggedrnn_load_options;

/* A step takes one row of floats and gives one, and a slot's state is one too. The model's arrays
 * lie in them end to end. A stack of layers has one in each row: "x", "y" and "state". */
enum { RAGGEDRNN_INPUTS = 0, RAGGEDRNN_OUTPUTS = 1, RAGGEDRNN_STATES = 2 };

typedef struct raggedrnn_part {
  const char* name;
  size_t rank;
  const size_t* shape;
  size_t offset; /* In its row, counted in floats. */
  size_t size;
} raggedrnn_part;

/* The library's, such as "1.2.3". */
RAGGEDRNN_API const char* raggedrnn_version(void);

/* Of this thread's latest failure, or "". It stays valid until the next one. */
RAGGEDRNN_API const char* raggedrnn_last_error(void);

/* From an .rrnn file's contents, which are not used afterwards, or from its path in UTF-8. A
 * failure sets *model to NULL. */
RAGGEDRNN_API int raggedrnn_model_load(const void* bytes, size_t size, raggedrnn_model** model);
RAGGEDRNN_API int raggedrnn_model_load_file(const char* path, raggedrnn_model** model);
RAGGEDRNN_API int raggedrnn_model_load_with_options(const void* bytes, size_t size,
                                                    const raggedrnn_load_options* options,
                                                    raggedrnn_model** model);
RAGGEDRNN_API int raggedrnn_model_load_file_with_options(const char* path,
                                                         const raggedrnn_load_options* options,
                                                         raggedrnn_model** model);
RAGGEDRNN_API void raggedrnn_model_free(raggedrnn_model* model); /* NULL is allowed. */

/* Each is 0 for NULL, and the rate, in Hz, also where the file states none. */
RAGGEDRNN_API size_t raggedrnn_model_input_size(const raggedrnn_model* model);
RAGGEDRNN_API size_t raggedrnn_model_output_size(const raggedrnn_model* model);
RAGGEDRNN_API size_t raggedrnn_model_state_size(const raggedrnn_model* model);
RAGGEDRNN_API double raggedrnn_model_sample_rate(const raggedrnn_model* model);

/* By how many samples the output lags the input. */
RAGGEDRNN_API size_t raggedrnn_model_delay(const raggedrnn_model* model);

/* These three give NULL for what the model does not have, such as an index past the last. Their
 * results last as long as the model, and text is in UTF-8. `row` is RAGGEDRNN_INPUTS,
 * RAGGEDRNN_OUTPUTS or RAGGEDRNN_STATES. */
RAGGEDRNN_API const raggedrnn_part* raggedrnn_model_part(const raggedrnn_model* model, int row,
                                                         size_t index);
RAGGEDRNN_API const char* raggedrnn_model_metadata(const raggedrnn_model* model, const char* key);
RAGGEDRNN_API const char* raggedrnn_model_metadata_key(const raggedrnn_model* model, size_t index);

/* A ragged batch: x holds the rows of all sequences end to end, and y receives theirs. A
 * program's rows are its frames. The states are [sequences][state_size], or NULL, and may be one
 * array. threads = 0 means all CPUs. */
RAGGEDRNN_API int raggedrnn_model_run(const raggedrnn_model* model, const float* x,
                                      const size_t* lengths, size_t sequences, float* y,
                                      const float* initial_state, float* final_state, int threads);

RAGGEDRNN_API int raggedrnn_stream_create(const raggedrnn_model* model, size_t batch,
                                          raggedrnn_stream** stream);

/* The same, with the same results, on up to that many threads: 0 means all CPUs. They share a
 * program's slots, or the large products of a stack of layers. */
RAGGEDRNN_API int raggedrnn_stream_create_with_threads(const raggedrnn_model* model, size_t batch,
                                                       int threads, raggedrnn_stream** stream);
RAGGEDRNN_API void raggedrnn_stream_free(raggedrnn_stream* stream); /* NULL is allowed. */

/* With one thread, the rest neither allocate, lock nor make a system call, unless they fail. They
 * run on a stack of 64 KiB. */

/* x is [batch][steps][input_size] and y is [batch][steps][output_size]. With equal sizes they may
 * be one array. */
RAGGEDRNN_API int raggedrnn_stream_process(raggedrnn_stream* stream, const float* x, float* y,
                                           size_t steps);

/* The same for `count` different slots, while the others stay as they are. x and y are
 * [count][steps][...], in the order of the list. */
RAGGEDRNN_API int raggedrnn_stream_process_slots(raggedrnn_stream* stream, const size_t* slots,
                                                 size_t count, const float* x, float* y,
                                                 size_t steps);

/* One slot's state, [state_size]. */
RAGGEDRNN_API int raggedrnn_stream_get_state(const raggedrnn_stream* stream, size_t slot,
                                             float* state);
RAGGEDRNN_API int raggedrnn_stream_set_state(raggedrnn_stream* stream, size_t slot,
                                             const float* state);

/* These return every slot, or one, to the model's initial state. */
RAGGEDRNN_API int raggedrnn_stream_reset(raggedrnn_stream* stream);
RAGGEDRNN_API int raggedrnn_stream_reset_slot(raggedrnn_stream* stream, size_t slot);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
