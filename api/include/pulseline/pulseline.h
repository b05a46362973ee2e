/* pulseline for C99: runs whole-clip signal models live.
 *
 * A frame is a signal's value at one instant, and a pulse the number of input frames that a plan is tuned
 * for. A pipeline never changes, and any number of threads may share it. A stream takes one signal through
 * it. On Windows, paths are UTF-8.
 *
 * Each function's comment ends with what it promises:
 *
 *   Real-time safe  It allocates nothing, takes no lock and makes no system call.
 *   Thread safe     Any threads may call it at once.
 *   One thread      Nothing else that says so may be running on the same stream or batch.
 */

#ifndef PULSELINE_PULSELINE_H
#define PULSELINE_PULSELINE_H

#include <stddef.h>
#include <stdint.h>

/* Marks what the shared library exports. */
#if defined(_WIN32) && defined(PULSELINE_BUILDING)
#define PULSELINE_API __declspec(dllexport)
#elif defined(_WIN32)
#define PULSELINE_API __declspec(dllimport)
#elif defined(__GNUC__)
#define PULSELINE_API __attribute__((visibility("default")))
#else
#define PULSELINE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pulseline_pipeline pulseline_pipeline;
typedef struct pulseline_stream pulseline_stream;
typedef struct pulseline_batch pulseline_batch;

/** Errors are negative. Later versions may add more of those. */
typedef enum pulseline_status {
  PULSELINE_OK = 0,
  /** The signal has ended, and every frame of the result has been produced. */
  PULSELINE_FINISHED = 1,
  /** Finished, but the signal was too short to pad by reflection, so some frames are missing. */
  PULSELINE_TOO_SHORT = 2,
  /** A null pointer, a negative count, or buffers that do not match the pipeline's ports. */
  PULSELINE_BAD_CALL = -1,
  PULSELINE_UNKNOWN_NAME = -2,
  /** A bad pipeline, option or saved state. */
  PULSELINE_REFUSED = -3,
  /** The system failed: no memory, or a full disk. */
  PULSELINE_FAILED = -4,
  /** The stream has stopped at a frame that has no result, such as an index past a table's end. The output
   * that was due before it is good. pulseline_fault_text tells more, and pulseline_reset starts another
   * signal. */
  PULSELINE_FAULT = -5
} pulseline_status;

/** What a status means. For REFUSED and FAILED it is "place: cause; remedy", and tells of the calling
 * thread's last such error; it lasts until the next. Thread safe, and real-time safe for the other statuses.
 */
PULSELINE_API const char* pulseline_status_text(pulseline_status status);

/** The library's version, as "MAJOR.MINOR.PATCH". Real-time safe, thread safe. */
PULSELINE_API const char* pulseline_version(void);

/* Loading */

/** Bytes that stand for the file at `path`. They need last only until the load returns. */
typedef struct pulseline_file {
  const char* path;
  const void* data;
  size_t size;
} pulseline_file;

/** Start from PULSELINE_OPTIONS_INIT, in which each field has its default. Later versions may add fields. */
typedef struct pulseline_options {
  /** The size of this struct, as the caller was compiled. */
  size_t struct_size;
  /** Overrides the file's pulse. */
  int64_t pulse;
  /** Frames a second, for inputs that state none. */
  double rate;
  /** Nonzero if `rate` also holds for a sole input that states another, which is then resampled to it. */
  int32_t resample;
  /** For a bare .onnx: its input's time axis, and a window to call it on, every `hop` frames. */
  int32_t axis;
  int64_t window;
  int64_t hop;
  /** The names of the outputs to keep, in this order. By default, all. */
  const char* const* outputs;
  size_t output_count;
  /** Files that a pipeline names, such as its weights. Any others are read from disk. */
  const pulseline_file* files;
  size_t file_count;
  /** Limits to change, as "nodes=1M,file_size=2G". The manual lists them. */
  const char* limits;
  /** For a bare .onnx: the longest stream, which sizes the cache of attention over all of the past. */
  int64_t max_frames;
  /** "float16" or "int8" narrows the weights, trading accuracy for speed. */
  const char* quantize;
  /** For a bare model: any attributes of the `model` op, as a JSON object, such as
   * {"constants": {"speaker": 3}, "window": 400}. A tensor's file may be one of `files`. */
  const char* model;
} pulseline_options;

#define PULSELINE_FIND_AXIS INT32_MIN
#define PULSELINE_OPTIONS_INIT \
  { sizeof(pulseline_options), 0, 0, 0, PULSELINE_FIND_AXIS, 0, 0, NULL, 0, NULL, 0, NULL, 0, NULL, NULL }

/** Loads a pipeline file, or a bare .onnx or .nam. `options` may be null. Thread safe, not real-time safe. */
PULSELINE_API pulseline_status pulseline_load(const char* path, const pulseline_options* options,
                                              pulseline_pipeline** pipeline);

/** The same, from the bytes of a file called `name`, whose ending tells its kind. */
PULSELINE_API pulseline_status pulseline_load_memory(const char* name, const void* data, size_t size,
                                                     const pulseline_options* options,
                                                     pulseline_pipeline** pipeline);

/** Streams and batches may outlive their pipeline. Null is ignored. Not real-time safe. */
PULSELINE_API void pulseline_pipeline_free(pulseline_pipeline* pipeline);

/* What a pipeline takes and gives. The library owns these structs, and later versions may add fields. */

typedef enum pulseline_dtype { PULSELINE_FLOAT32 = 0, PULSELINE_FLOAT64 = 1 } pulseline_dtype;

typedef struct pulseline_port {
  const char* name;
  /** The axes of one frame, and their product. */
  const int64_t* shape;
  size_t rank;
  int64_t frame_size;
  /** Frames a second, or 0 if unknown. */
  double rate;
  /** There are `up` frames for each `down` of the first input. `up` is 0 for a result that comes at flush. */
  int64_t up;
  int64_t down;
  /** The most frames that pass in one pulse. */
  int64_t most_frames;
  /** Output frame j is ready once frame floor(j * down / up) + lookahead of the first input is there. */
  int64_t lookahead;
  /** The frames of silence that give each whole pulse its share of output. Both are -1 if `up` is 0. */
  int64_t delay;
  /** Nonzero if the frames are for pulseline_read_event. */
  int32_t events;
  /** The values in a frame of a signal, or the channels that a detector watches. */
  int64_t channels;
  /** A name for each of those, or null. */
  const char* const* labels;
} pulseline_port;

typedef struct pulseline_parameter {
  const char* name;
  /** The value that each stream starts from. */
  double value;
  /** Its declared range, with both ends included. An end that is not declared is infinite. */
  double min;
  double max;
  /** For display, such as "dB". It is empty if none is declared. */
  const char* unit;
} pulseline_parameter;

typedef struct pulseline_info {
  int64_t pulse;
  /** The precision of the frames that are pushed and produced. */
  pulseline_dtype dtype;
  const pulseline_port* const* inputs;
  size_t input_count;
  const pulseline_port* const* outputs;
  size_t output_count;
  const pulseline_parameter* const* parameters;
  size_t parameter_count;
  /** One stream's delay lines and state, and the scratch memory that it works in. */
  int64_t stream_bytes;
  int64_t scratch_bytes;
} pulseline_info;

/** The result lasts as long as the pipeline. Real-time safe, thread safe. */
PULSELINE_API const pulseline_info* pulseline_describe(const pulseline_pipeline* pipeline);

/* Streams */

/** Frames for one input, each after the other, in the pipeline's precision. */
typedef struct pulseline_input {
  const void* data;
  int64_t frames;
  /** Nonzero if the signal ends with these frames. This input then no longer holds back the others. */
  int32_t last;
  /** Set by a push. */
  int64_t consumed;
} pulseline_input;

/** Room for frames of one output. */
typedef struct pulseline_output {
  void* data;
  int64_t capacity;
  /** Set by a push or a flush. */
  int64_t produced;
} pulseline_output;

/** A stream to push to. Thread safe, not real-time safe. */
PULSELINE_API pulseline_status pulseline_stream_new(const pulseline_pipeline* pipeline,
                                                    pulseline_stream** stream);

/** Null is ignored. No other call may be running on the stream. Not real-time safe. */
PULSELINE_API void pulseline_stream_free(pulseline_stream* stream);

/** Takes any number of frames, and produces those that are ready. It stops early if an output is full, or if
 * one input is far ahead of another: offer what was not consumed again. After filling an output, the stream
 * may hold more frames for the next call. Once every input is `last`, it goes on to flush. Real-time safe,
 * one thread. */
PULSELINE_API pulseline_status pulseline_push(pulseline_stream* stream, pulseline_input* inputs,
                                              size_t input_count, pulseline_output* outputs,
                                              size_t output_count);

/** Ends the signal, and produces the rest. Call it again while it returns OK. Real-time safe, one thread. */
PULSELINE_API pulseline_status pulseline_flush(pulseline_stream* stream, pulseline_output* outputs,
                                               size_t output_count);

/** Goes back to the start of a signal. Parameters keep their values. Real-time safe, one thread. */
PULSELINE_API void pulseline_reset(pulseline_stream* stream);

/** The frames that the first input has had, counting those before a restored state.
 *  Real-time safe, one thread. */
PULSELINE_API int64_t pulseline_position(const pulseline_stream* stream);

/** The frames of an output that have been produced, less any delay's silence; -1 if there is no such output.
 *  Real-time safe, one thread. */
PULSELINE_API int64_t pulseline_produced(const pulseline_stream* stream, size_t output);

/** How many NaNs and infinities the inputs have held. Each was read as zero at 4 kHz and up, and otherwise as
 *  its channel's last finite value. Real-time safe, one thread. */
PULSELINE_API int64_t pulseline_non_finite_count(const pulseline_stream* stream);

/** How often recurrent state has turned NaN or infinite and so started again, and how many numbers of the
 *  outputs were NaN or infinite. Saved state holds neither count. Real-time safe, one thread. */
PULSELINE_API int64_t pulseline_restart_count(const pulseline_stream* stream);
PULSELINE_API int64_t pulseline_non_finite_output_count(const pulseline_stream* stream);

/** After PULSELINE_FAULT, "node: at frame N, cause; remedy", and otherwise null. The text lasts as that of
 *  pulseline_status_text does. One thread, not real-time safe. */
PULSELINE_API const char* pulseline_fault_text(const pulseline_stream* stream);

/** Something that happened at frame `start` of the first input, or in its frames [start, end). */
typedef struct pulseline_event {
  int64_t start;
  int64_t end;
  double value;
} pulseline_event;

/** Nonzero if `frame`, which is number `index` of an output of events, tells of one. It is in the precision
 *  `dtype`. For channel c, pass the frame's value number c * frame_size / channels. Real-time safe, thread
 *  safe. */
PULSELINE_API int pulseline_read_event(const pulseline_port* output, pulseline_dtype dtype, const void* frame,
                                       int64_t index, pulseline_event* event);

/** Nonzero if a segment is going on in this channel of an output: it has lasted its `min_duration`, and no
 *  frame has told of its end. `segment` may be null, or gets its start, and its end and maximum so far.
 *  Real-time safe, one thread. */
PULSELINE_API int pulseline_active(const pulseline_stream* stream, size_t output, int64_t channel,
                                   pulseline_event* segment);

/* Audio callbacks */

/** A stream for pulseline_process, which gives each block its share of output: a delay's silence, and then
 * the result. The delay is the least that serves blocks whose sizes are multiples of `block`. For the pulse,
 * that is the port's `delay`; 1 allows any size. Thread safe, not real-time safe. */
PULSELINE_API pulseline_status pulseline_paced_stream_new(const pulseline_pipeline* pipeline, int64_t block,
                                                          pulseline_stream** stream);

/** Takes `frames` frames of the first input, with an interleaved buffer for each port. After n in all,
 * another input has given ceil(n * up / down) frames and an output has had floor(n * up / down). An input's
 * buffer may be that of an output with as many samples. Real-time safe, one thread. */
PULSELINE_API pulseline_status pulseline_process(pulseline_stream* stream, const float* const* inputs,
                                                 size_t input_count, float* const* outputs,
                                                 size_t output_count, int64_t frames);

/** The same, with a buffer for each channel: the first port's `frame_size` channels, then the next port's. */
PULSELINE_API pulseline_status pulseline_process_planar(pulseline_stream* stream, const float* const* inputs,
                                                        size_t input_count, float* const* outputs,
                                                        size_t output_count, int64_t frames);

/** The frames that an output will get, if `frames` are processed next; -1 if the stream is not paced or there
 * is no such output. Real-time safe, one thread. */
PULSELINE_API int64_t pulseline_share(const pulseline_stream* stream, size_t output, int64_t frames);

/** An output's delay, in its own frames, or -1 as above. If a block is not a multiple of `block` and frames
 * are missing, silence stands in and the delay grows by as much. Real-time safe, one thread. */
PULSELINE_API int64_t pulseline_delay(const pulseline_stream* stream, size_t output);

/* Live parameters. These three may be called while another thread pushes or processes. */

/** Changes a parameter from the first frame of the next push on, in a line over `ramp` frames of the first
 *  input. The value must be finite, and stops at the ends of the parameter's range. Real-time safe; one
 *  thread at a time may set each parameter. */
PULSELINE_API pulseline_status pulseline_set(pulseline_stream* stream, const char* name, double value,
                                             int64_t ramp);

/** The value that it was last set to. Real-time safe, thread safe. */
PULSELINE_API pulseline_status pulseline_get(const pulseline_stream* stream, const char* name, double* value);

/** The frame of the first input at which its last change began, or -1 while that waits for a push.
 *  Real-time safe, thread safe. */
PULSELINE_API pulseline_status pulseline_changed_at(const pulseline_stream* stream, const char* name,
                                                    int64_t* frame);

/* Saved state. It suits any stream of the same pipeline: in any process, at any pulse and on any CPU. */

/** The bytes belong to the stream, until it is next saved or freed. One thread, not real-time safe. */
PULSELINE_API pulseline_status pulseline_save(pulseline_stream* stream, const void** data, size_t* size);

/** Replaces the file atomically. One thread, not real-time safe. */
PULSELINE_API pulseline_status pulseline_save_file(pulseline_stream* stream, const char* path);

/** Carries on from saved state. After an error the stream is as it was. No other call may be running on the
 *  stream. Not real-time safe. */
PULSELINE_API pulseline_status pulseline_restore(pulseline_stream* stream, const void* data, size_t size);

/** The same, from a file within the pipeline's limit `file_size`. */
PULSELINE_API pulseline_status pulseline_restore_file(pulseline_stream* stream, const char* path);

/* Batches */

/** One stream's part in a batch: the arguments and the result of pulseline_push. Null `inputs` mean a flush.
 */
typedef struct pulseline_item {
  pulseline_stream* stream;
  pulseline_input* inputs;
  size_t input_count;
  pulseline_output* outputs;
  size_t output_count;
  pulseline_status status;
} pulseline_item;

/** A batch steps many streams of one pipeline together, so that weights are read once for several. It holds
 *  only scratch memory, so a thread keeps one for whichever streams are ready.
 *  Thread safe, not real-time safe. */
PULSELINE_API pulseline_status pulseline_batch_new(const pulseline_pipeline* pipeline,
                                                   pulseline_batch** batch);

/** Null is ignored. No other call may be running on the batch. Not real-time safe. */
PULSELINE_API void pulseline_batch_free(pulseline_batch* batch);

/** pulseline_push for each item, with the bits that it would get alone. No stream may appear twice. If any
 * item is a bad call, its status and the result say so, and nothing is pushed. Real-time safe, one thread. */
PULSELINE_API pulseline_status pulseline_batch_push(pulseline_batch* batch, pulseline_item* items,
                                                    size_t count);

#ifdef __cplusplus
}
#endif

#endif
