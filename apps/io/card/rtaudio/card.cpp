#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <iostream>
#include <system_error>
#include <thread>
#include <utility>

#include "apps/io/card/dropout_clock.h"
#include "apps/io/card/rtaudio/version.h"
#include "apps/io/card/sound_card.h"
#include "apps/io/failure.h"

namespace pl {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// The blocks that PulseAudio may hold for playing. Left to itself it would gather two seconds.
constexpr unsigned kPulseBlocks = 8;
/// While the queues fill, a late block is no dropout.
constexpr Frames kSettlingBlocks = 8;

/// "RtApiAlsa::callbackEvent: audio read error, No such device." without the function and the full stop.
std::string cause_in(std::string_view message) {
  if (const std::size_t colon = message.find(": "); colon != message.npos) message.remove_prefix(colon + 2);
  return std::string(message.substr(0, message.find_last_not_of(".!") + 1));
}

/// All that RtAudio's threads touch. After a failure it outlives the card.
struct CardStream {
  explicit CardStream(RtAudio::Api api) : audio(api) {}

  CardSetup setup;
  SoundCard::Callback callback;
  Index opened_outputs = 0;
  std::vector<const float*> inputs;
  std::vector<float*> outputs;

  Clock::duration block_time{};

  // The callback thread's own.
  std::optional<DropoutClock> dropout_clock;
  Clock::time_point last_block;
  bool has_warned = false;
  int bad_blocks_in_a_row = 0;

  std::atomic<bool> is_wanted = true;
  std::atomic<bool> is_in_callback = false;
  std::atomic<pthread_t> thread;
  std::atomic<Frames> frames = 0;
  std::atomic<Clock::rep> busy = 0;
  std::atomic<Index> dropouts = 0;
  /// Written once, before `has_failed`.
  std::string fault;
  std::atomic<bool> has_failed = false;
  /// Last, so that it stops its threads before the rest goes.
  RtAudio audio;
};

/// RtAudio does not say which stream an error is about, but it reports each on a thread of that stream's.
thread_local CardStream* this_threads_stream = nullptr;

void count_faults(CardStream& stream, Frames block, RtAudioStreamStatus status, Clock::duration since_last) {
  const bool has_warned = std::exchange(stream.has_warned, false);
  // A dead device may claim to have overrun, but unlike a live one it does so faster than real time.
  const bool is_bad = has_warned && (status == 0 || since_last < stream.block_time);
  stream.bad_blocks_in_a_row = is_bad ? stream.bad_blocks_in_a_row + 1 : 0;
  const bool ran_dry = stream.dropout_clock && stream.dropout_clock->has_dropped(since_last);
  if (stream.frames >= kSettlingBlocks * block && (status != 0 || has_warned || ran_dry)) ++stream.dropouts;
}

int process_block(CardStream& stream, void* output, void* input, unsigned frames,
                  RtAudioStreamStatus status) {
  constexpr int kAbort = 2;
  if (stream.has_failed) return kAbort;
  const Clock::time_point start = Clock::now();
  std::fill_n(static_cast<float*>(output), stream.opened_outputs * frames, 0.0F);
  for (std::size_t i = 0; i < stream.inputs.size(); ++i)
    stream.inputs[i] = static_cast<const float*>(input) + stream.setup.input.channels[i] * frames;
  for (std::size_t i = 0; i < stream.outputs.size(); ++i)
    stream.outputs[i] = static_cast<float*>(output) + stream.setup.output.channels[i] * frames;

  stream.is_in_callback = true;
  if (stream.is_wanted) stream.callback(stream.inputs.data(), stream.outputs.data());
  stream.is_in_callback = false;

  stream.thread = pthread_self();
  count_faults(stream, frames, status, start - std::exchange(stream.last_block, start));
  stream.busy += (Clock::now() - start).count();
  stream.frames += frames;
  return 0;
}

/// When its server goes, JACK cancels its threads wherever they are. In most C++ that aborts the process.
int on_block(void* output, void* input, unsigned frames, double /*time*/, RtAudioStreamStatus status,
             void* user) {
  int before = PTHREAD_CANCEL_ENABLE;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
  this_threads_stream = static_cast<CardStream*>(user);
  const int result = process_block(*this_threads_stream, output, input, frames, status);
  pthread_setcancelstate(before, nullptr);
  return result;
}

std::optional<std::string> ask_for_real_time(pthread_t thread) {
  int policy = SCHED_OTHER;
  sched_param priority{};
  pthread_getschedparam(thread, &policy, &priority);
  if (priority.sched_priority > 0) return std::nullopt;  // A JACK server has seen to it.
  // Above every ordinary thread, and below the sound servers and the interrupts that feed this one.
  priority.sched_priority = 5;
  const int fault = pthread_setschedparam(thread, SCHED_FIFO, &priority);
  if (fault == 0) return std::nullopt;
  return fmt::format(
      "real-time priority was denied ({}), so other programs may cause dropouts; raise 'ulimit -r', or use a "
      "larger --buffer",
      std::generic_category().message(fault));
}

/// PulseAudio cannot skip channels, so all up to the last chosen one are opened.
RtAudio::StreamParameters parameters_of(const CardSide& side) {
  RtAudio::StreamParameters parameters;
  for (const Index channel : side.channels)
    parameters.nChannels = std::max<unsigned>(parameters.nChannels, channel + 1);
  return parameters;
}

/// RtAudio starts both sides of the hardware together, and so writes each block just after its place in the
/// ring was played. It is heard a whole turn later, though ALSA says that nothing is queued. What a plugin
/// adds is not known.
std::optional<Frames> alsa_latency(const CardSetup& setup, Frames ring) {
  if (!is_alsa_hardware(setup.input.device)) return std::nullopt;
  if (setup.output.channels.empty()) return 0;
  return is_alsa_hardware(setup.output.device) ? std::optional(ring) : std::nullopt;
}

class RtAudioCard final : public SoundCard {
 public:
  explicit RtAudioCard(const CardSetup& setup)
      : stream_(std::make_unique<CardStream>(RtAudio::getCompiledApiByName(setup.backend))) {
    CardRequest request{.input = parameters_of(setup.input),
                        .output = parameters_of(setup.output),
                        .block = static_cast<unsigned>(setup.buffer),
                        .on_block = on_block,
                        .user = stream_.get()};
    stream_->setup = setup;
    stream_->opened_outputs = request.output.nChannels;
    stream_->inputs.resize(setup.input.channels.size());
    stream_->outputs.resize(setup.output.channels.size());

    RtAudio::StreamOptions& options = request.options;
    options.flags = RTAUDIO_NONINTERLEAVED;
    options.streamName = "pulseline";
    const RtAudio::Api api = stream_->audio.getCurrentApi();
    const bool plays_on_pulse = api == RtAudio::LINUX_PULSE && request.output.nChannels > 0;
    if (plays_on_pulse) options.numberOfBuffers = kPulseBlocks;
    if (const std::optional<std::string> fault = open_stream(stream_->audio, setup, request)) {
      throw Failure(place(), fmt::format("it cannot be opened ({})", cause_in(*fault)),
                    "close whatever else uses it, or try another --buffer or --device-rate");
    }
    const unsigned block = request.block;
    format_ = {static_cast<double>(setup.rate), block, std::ssize(stream_->inputs),
               std::ssize(stream_->outputs)};
    stream_->block_time = Clock::duration(1s) * block / setup.rate;
    // PulseAudio reports no dropouts, and RtAudio has told ALSA not to.
    if (plays_on_pulse || api == RtAudio::LINUX_ALSA)
      stream_->dropout_clock.emplace(stream_->block_time,
                                     (options.numberOfBuffers - 1) * stream_->block_time);
    if (api == RtAudio::UNIX_JACK) device_latency_ = stream_->audio.getStreamLatency();
    if (api == RtAudio::LINUX_ALSA)
      device_latency_ = alsa_latency(setup, Frames{options.numberOfBuffers} * block);
  }

  ~RtAudioCard() override {
    stream_->is_wanted = false;
    while (stream_->is_in_callback) std::this_thread::yield();
    if (!is_lost()) return;
    // Closing a dead device can hang, and when a JACK server goes, RtAudio is already doing it on a thread.
    std::thread([stream = std::move(stream_)] { std::this_thread::sleep_for(5s); }).detach();
  }

  const CardFormat& format() const override { return format_; }

  std::optional<std::string> start(Callback callback) override {
    stream_->callback = std::move(callback);
    this_threads_stream = stream_.get();
    stream_->audio.startStream();
    this_threads_stream = nullptr;
    has_started_ = true;
    wait_for_blocks(1);
    std::optional<std::string> denial = ask_for_real_time(stream_->thread);
    wait_for_blocks(kSettlingBlocks);
    return denial;
  }

  void check() override {
    // Long gaps between checks do not count, since the whole process may have been stopped.
    const Clock::time_point now = Clock::now();
    const Clock::duration gap = std::min<Clock::duration>(now - std::exchange(checked_at_, now), 100ms);
    const Frames frames = stream_->frames;
    silence_ = std::exchange(frames_seen_, frames) == frames ? silence_ + gap : Clock::duration{};
    if (!is_lost()) return;
    std::string cause = "it has stopped delivering sound";
    if (!stream_->audio.isStreamRunning()) cause = "its server has gone";
    if (stream_->has_failed) cause = stream_->fault;
    throw Failure(place(), fmt::format("the device was lost ({})", cause),
                  "check that it is plugged in and that its sound server runs");
  }

  CardCounters counters() const override {
    const std::chrono::duration<double> busy = Clock::duration(stream_->busy);
    return {stream_->frames, busy.count(), stream_->dropouts};
  }

  std::optional<Frames> device_latency() const override { return device_latency_; }

 private:
  void wait_for_blocks(Frames blocks) {
    for (check(); stream_->frames < blocks * format_.block; check()) std::this_thread::sleep_for(2ms);
  }

  bool is_lost() const {
    return stream_->has_failed || silence_ > 5s || (has_started_ && !stream_->audio.isStreamRunning());
  }

  std::string place() const {
    const CardSetup& setup = stream_->setup;
    const bool has_two = !setup.output.channels.empty() && setup.output.device.id != setup.input.device.id;
    return fmt::format("{} device '{}'{}", setup.backend, setup.input.device.name,
                       has_two ? fmt::format(" or '{}'", setup.output.device.name) : "");
  }

  std::unique_ptr<CardStream> stream_;
  CardFormat format_;
  std::optional<Frames> device_latency_;
  bool has_started_ = false;
  Frames frames_seen_ = 0;
  Clock::time_point checked_at_ = Clock::now();
  Clock::duration silence_{};
};

}  // namespace

void note_stream_fault(bool is_warning, const std::string& message) {
  CardStream* stream = this_threads_stream;
  if (stream == nullptr || stream->has_failed) return;
  // A lost device is only a warning to RtAudio, like an interrupted read, but it comes again with every
  // block. JACK warns once, and then calls no more.
  constexpr int kPatience = 16;
  stream->has_warned = true;
  if (is_warning && stream->audio.getCurrentApi() != RtAudio::UNIX_JACK &&
      stream->bad_blocks_in_a_row < kPatience)
    return;
  stream->fault = cause_in(message);
  stream->has_failed = true;
}

std::unique_ptr<SoundCard> open_sound_card(const CardSetup& setup) {
  // RtAudio writes there from a thread that JACK is about to cancel; see `on_block`. We report through stdio.
  if (std::cerr.rdbuf() != nullptr) std::cerr.rdbuf(nullptr);
  return std::make_unique<RtAudioCard>(setup);
}

}  // namespace pl
