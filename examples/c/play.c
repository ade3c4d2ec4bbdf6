/* Plays a mono WAV file through a program or an amp, block by block as an audio callback would:
 *
 *   cc play.c $(pkg-config --cflags --libs raggedrnn sndfile) -o play
 *   ./play model.rrnn in.wav out.wav
 */
#include <math.h>
#include <raggedrnn/c_api.h>
#include <sndfile.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { kBlock = 100 }; /* A host's blocks are seldom a multiple of the model's hop. */

/* Gathers blocks of any size into frames. Each sample takes the place of one that the last frame
 * gave, so the sound comes out one more hop late. */
typedef struct Player {
  raggedrnn_stream* stream;
  float* frame;
  size_t hop;
  size_t filled;
  size_t faults;
} Player;

/* A NaN would stay in the state for good. Some models give one on digital silence. */
static int process(Player* self, float* samples, size_t steps) {
  const int code = raggedrnn_stream_process(self->stream, samples, samples, steps);
  const size_t count = steps * self->hop;
  size_t finite = 0;
  while (finite < count && isfinite(samples[finite])) ++finite;
  if (code != RAGGEDRNN_OK || finite == count) return code;
  ++self->faults;
  for (size_t i = 0; i < count; ++i) samples[i] = 0;
  return raggedrnn_stream_reset(self->stream);
}

/* The callback. It works in place, and does not allocate. */
static int play(Player* self, float* block, size_t count) {
  /* An amp takes any number of samples at once. */
  if (self->hop == 1) return process(self, block, count);
  for (size_t i = 0; i < count; ++i) {
    const float sample = block[i];
    block[i] = self->frame[self->filled];
    self->frame[self->filled] = sample;
    if (++self->filled < self->hop) continue;
    self->filled = 0;
    const int code = process(self, self->frame, 1);
    if (code != RAGGEDRNN_OK) return code;
  }
  return RAGGEDRNN_OK;
}

static void require(int holds, const char* subject, const char* fault) {
  if (holds) return;
  fprintf(stderr, "%s: %s\n", subject, fault);
  exit(EXIT_FAILURE);
}

static void check(int code, const char* subject) {
  require(code == RAGGEDRNN_OK, subject, raggedrnn_last_error());
}

/* On Windows every file has the number 0. */
static int are_one_file(const char* first, const char* second) {
  struct stat a, b;
  if (stat(first, &a) != 0 || stat(second, &b) != 0) return 0;
  return a.st_ino != 0 ? a.st_dev == b.st_dev && a.st_ino == b.st_ino : strcmp(first, second) == 0;
}

int main(int argc, char** argv) {
  require(argc == 4, "usage", "play MODEL.rrnn IN.wav OUT.wav");
  require(!are_one_file(argv[3], argv[1]) && !are_one_file(argv[3], argv[2]), argv[3],
          "the output would overwrite an input");
  raggedrnn_model* model;
  check(raggedrnn_model_load_file(argv[1], &model), argv[1]);
  const size_t hop = raggedrnn_model_input_size(model);
  const raggedrnn_part* input = raggedrnn_model_part(model, RAGGEDRNN_INPUTS, 0);
  require(hop > 0 && (hop == 1 || (input->rank > 0 && input->shape[input->rank - 1] == hop)) &&
              raggedrnn_model_output_size(model) == hop,
          argv[1], "expected a model that takes a row of samples, and gives as many");
  Player player = {NULL, calloc(hop, sizeof(float)), hop, 0, 0};
  require(player.frame != NULL, argv[1], "out of memory");
  check(raggedrnn_stream_create(model, 1, &player.stream), argv[1]);

  SF_INFO format = {0};
  SNDFILE* in = sf_open(argv[2], SFM_READ, &format);
  require(in != NULL, argv[2], sf_strerror(NULL));
  require(format.channels == 1, argv[2], "expected one channel");
  if (format.frames == 0) fprintf(stderr, "warning: the header of %s states no samples\n", argv[2]);
  const double rate = raggedrnn_model_sample_rate(model);
  if (rate != 0 && rate != format.samplerate)
    fprintf(stderr, "warning: the model is for %g Hz\n", rate);
  format.format = SF_FORMAT_WAV | SF_FORMAT_FLOAT;
  SNDFILE* out = sf_open(argv[3], SFM_WRITE, &format);
  require(out != NULL, argv[3], sf_strerror(NULL));

  /* A plug-in would report this to its host. Here it is cut off, and silence brings out the end. */
  sf_count_t latency = (sf_count_t)(raggedrnn_model_delay(model) + (hop > 1 ? hop : 0));
  sf_count_t owed = 0;
  while (1) {
    float block[kBlock] = {0};
    owed += sf_read_float(in, block, kBlock);
    require(sf_error(in) == SF_ERR_NO_ERROR, argv[2], sf_strerror(in));
    if (owed == 0) break;
    check(play(&player, block, kBlock), argv[2]);
    const sf_count_t cut = latency < kBlock ? latency : kBlock;
    const sf_count_t count = kBlock - cut < owed ? kBlock - cut : owed;
    require(sf_write_float(out, block + cut, count) == count, argv[3], "writing failed");
    latency -= cut;
    owed -= count;
  }

  require(sf_close(out) == 0, argv[3], "writing failed");
  if (player.faults > 0) fputs("warning: output that was not finite became silence\n", stderr);
  sf_close(in);
  free(player.frame);
  raggedrnn_stream_free(player.stream);
  raggedrnn_model_free(model);
  return 0;
}
