/* Plays a mono WAV file through a model, block by block as an audio callback would:
 *
 *   cc play.c $(pkg-config --cflags --libs raggedrnn sndfile) -o play
 *   ./play amp.rrnn in.wav out.wav
 */
#include <raggedrnn/c_api.h>
#include <sndfile.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kBlock = 64 };

static void require(int holds, const char* subject, const char* fault) {
  if (holds) return;
  fprintf(stderr, "%s: %s\n", subject, fault);
  exit(EXIT_FAILURE);
}

static void check(int code, const char* subject) {
  require(code == RAGGEDRNN_OK, subject, raggedrnn_last_error());
}

int main(int argc, char** argv) {
  require(argc == 4 && strcmp(argv[2], argv[3]) != 0, "usage", "play MODEL.rrnn IN.wav OUT.wav");
  raggedrnn_model* model;
  check(raggedrnn_model_load_file(argv[1], &model), argv[1]);
  require(raggedrnn_model_input_size(model) == 1 && raggedrnn_model_output_size(model) == 1,
          argv[1], "expected one input and one output");
  raggedrnn_stream* stream;
  check(raggedrnn_stream_create(model, 1, &stream), argv[1]);

  SF_INFO format = {0};
  SNDFILE* in = sf_open(argv[2], SFM_READ, &format);
  require(in != NULL, argv[2], sf_strerror(NULL));
  require(format.channels == 1, argv[2], "expected one channel");
  const double rate = raggedrnn_model_sample_rate(model);
  if (rate != 0 && rate != format.samplerate)
    fprintf(stderr, "warning: the model is for %g Hz\n", rate);
  format.format = SF_FORMAT_WAV | SF_FORMAT_FLOAT;
  SNDFILE* out = sf_open(argv[3], SFM_WRITE, &format);
  require(out != NULL, argv[3], sf_strerror(NULL));

  float block[kBlock];
  for (sf_count_t count; (count = sf_read_float(in, block, kBlock)) > 0;) {
    check(raggedrnn_stream_process(stream, block, block, (size_t)count), argv[2]);
    require(sf_write_float(out, block, count) == count, argv[3], "writing failed");
  }

  require(sf_close(out) == 0, argv[3], "writing failed");
  sf_close(in);
  raggedrnn_stream_free(stream);
  raggedrnn_model_free(model);
  return 0;
}
