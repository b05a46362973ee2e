/* Streams raw float32 frames from standard input through a pipeline to standard output.
 *
 *     cc filter.c $(pkg-config --cflags --libs pulseline) -o filter
 *     sox in.wav -t f32 - | ./filter amp.nam | sox -t f32 -r 48000 -c 1 - out.wav
 */

#include <pulseline/pulseline.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK = 1000 };

static void fail(const char* message) {
  fprintf(stderr, "filter: %s\n", message);
  exit(2);
}

static pulseline_status check(pulseline_status status) {
  if (status < 0) fail(pulseline_status_text(status));
  return status;
}

int main(int argc, char** argv) {
  if (argc != 2) fail("usage: filter PIPELINE <IN >OUT");
  pulseline_pipeline* pipeline;
  pulseline_stream* stream;
  check(pulseline_load(argv[1], NULL, &pipeline));
  check(pulseline_stream_new(pipeline, &stream));

  const pulseline_info* info = pulseline_describe(pipeline);
  if (info->dtype != PULSELINE_FLOAT32) fail("the pipeline is not float32");
  const size_t in_bytes = sizeof(float) * info->inputs[0]->frame_size;
  const size_t out_bytes = sizeof(float) * info->outputs[0]->frame_size;
  char* in = malloc(BLOCK * in_bytes);
  char* out = malloc(BLOCK * out_bytes);
  if (!in || !out) fail("out of memory");

  pulseline_input input = {.data = in};
  pulseline_output output = {.data = out, .capacity = BLOCK};
  for (pulseline_status status = PULSELINE_OK; status == PULSELINE_OK;) {
    if (input.frames == 0) {
      input.data = in;
      input.frames = fread(in, in_bytes, BLOCK, stdin);
      input.last = input.frames < BLOCK;
    }
    status = check(pulseline_push(stream, &input, 1, &output, 1));
    fwrite(out, out_bytes, output.produced, stdout);
    input.data = (const char*)input.data + input.consumed * in_bytes;
    input.frames -= input.consumed;
  }
  if (ferror(stdin) || fflush(stdout) != 0 || ferror(stdout)) fail("reading or writing failed");

  free(in);
  free(out);
  pulseline_stream_free(stream);
  pulseline_pipeline_free(pipeline);
  return 0;
}
