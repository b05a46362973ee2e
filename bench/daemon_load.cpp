// bench_daemon_load PIPELINE PORT PID STREAMS SECONDS
//
// Feeds real-time streams of noise, a pulse a message, to the daemon with that port and process id. Their
// pulses are spread evenly in time. Latency runs from the moment at which a pulse was due to be sent, so a
// client that falls behind cannot hide a delay. The streams are held if the 99th percentile is under 20 ms,
// memory is flat after the first quarter, and every output equals replay.

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "api/pipeline.h"
#include "apps/net/websocket.h"
#include "pulse/run/stream.h"

namespace pl {
namespace {

using Steady = std::chrono::steady_clock;
constexpr double kMostSeconds = 0.02;
/// More than a batch holds, so that a mix-up between neighbours shows, and few enough to replay quickly.
constexpr Index kSignals = 31;

double resident_mib(const std::string& pid) {
  std::ifstream status("/proc/" + pid + "/status");
  for (std::string word; status >> word && word != "VmRSS:";) continue;
  double kib = 0;
  status >> kib;
  return kib / 1024;
}

struct Load {
  std::shared_ptr<const Plan> plan;
  Index streams;
  Index pulses;
  double pulse_seconds;
  std::vector<float> noise;
  Steady::time_point start;
  std::vector<double> latencies;
  Index open = 0;
  Index closed = 0;

  double elapsed() const { return std::chrono::duration<double>(Steady::now() - start).count(); }
  double due(Index stream, Index pulse) const {
    return pulse_seconds *
           (static_cast<double>(pulse) + static_cast<double>(stream) / static_cast<double>(streams));
  }
  std::string_view input(Index stream, Index pulse) const {
    const Index values = plan->pulse * plan->inputs[0].type.size();
    const Index offset = (stream % kSignals * 7919 + pulse * values) % (std::ssize(noise) - values);
    return {reinterpret_cast<const char*>(&noise[offset]), values * sizeof(float)};
  }

  std::string replay(Index stream) const {
    const Port& port = plan->outputs[0];
    Stream alone(plan);
    std::string result;
    std::string room(2 * port.most_frames * port.type.bytes(), '\0');
    StreamStatus status = StreamStatus::Open;
    for (Index pulse = 0; status == StreamStatus::Open; ++pulse) {
      InputChunk in{input(stream, pulse).data(), plan->pulse};
      OutputChunk out{room.data(), 2 * port.most_frames};
      status = pulse < pulses ? alone.push({&in, 1}, {&out, 1}) : alone.flush({&out, 1});
      result.append(room, 0, out.produced * port.type.bytes());
    }
    return result;
  }
};

struct Client final : WebSocket::Listener {
  Client(Load& shared, Index number) : load(shared), stream(number) {}

  void on_piece(std::string_view bytes, bool is_text, bool /*is_last*/) override {
    if (is_text) return;
    const Port& port = load.plan->outputs[0];
    output += bytes;
    for (; timed < std::ssize(output) / port.type.bytes(); ++timed) {
      const Index pulse =
          (port.ratio.inverse().floor_of(timed) + port.lookahead.value_or(0)) / load.plan->pulse;
      if (pulse < load.pulses) load.latencies.push_back(load.elapsed() - load.due(stream, pulse));
    }
  }
  void on_drained() override { load.open += std::exchange(is_open, true) ? 0 : 1; }
  void on_closed(int /*status*/, std::string_view detail) override {
    if (!is_open) throw std::runtime_error(fmt::format("stream {} was refused: {}", stream, detail));
    ++load.closed;
  }

  Load& load;
  Index stream;
  std::shared_ptr<WebSocket> socket;
  std::string output;
  Frames timed = 0;
  bool is_open = false;
};

bool measure(const std::filesystem::path& path, const std::string& port, const std::string& pid,
             Index streams, double seconds) {
  Load load{load_pipeline(path, {.outputs = {""}}).plan, streams};
  const Port& input = load.plan->inputs[0];
  if (load.plan->inputs.size() > 1 || !input.rate || input.type.dtype != DType::Float32 ||
      load.plan->outputs[0].events != EventKind::None) {
    throw Error(path.string(), "it does not suit this benchmark",
                "give a float32 pipeline with one input, a rate, and a signal first");
  }
  load.pulse_seconds = static_cast<double>(load.plan->pulse) / input.rate.value_or(1);
  load.pulses = static_cast<Index>(seconds / load.pulse_seconds);
  load.latencies.reserve(streams * load.plan->outputs[0].ratio.ceil_of(load.pulses * load.plan->pulse));
  load.noise.resize((1 << 20) + load.plan->pulse * input.type.size());
  std::minstd_rand random;
  for (float& value : load.noise) value = std::uniform_real_distribution(-0.3F, 0.3F)(random);

  EventLoop loop;
  std::vector<std::shared_ptr<Client>> clients;
  for (Index i = 0; i < streams; ++i) {
    const auto client = clients.emplace_back(std::make_shared<Client>(load, i));
    client->socket =
        connect_websocket(loop, {"127.0.0.1", port},
                          fmt::format("/v1/pipelines/{}/stream", percent_encoded(path.stem().string())), {});
    client->socket->start(client);
  }

  Index sent = 0;
  const Index total = streams * load.pulses;
  std::vector<double> memory;
  loop.every(std::chrono::milliseconds(1), [&] {
    if (load.closed == streams) loop.stop();
    if (load.open < streams) return;
    if (sent == 0) load.start = Steady::now();
    for (; sent < total && load.due(sent % streams, sent / streams) <= load.elapsed(); ++sent) {
      if (sent == total / 4 || sent == total - streams) memory.push_back(resident_mib(pid));
      WebSocket& socket = *clients[sent % streams]->socket;
      socket.send(std::string(load.input(sent % streams, sent / streams)), /*is_text=*/false);
      if (sent >= total - streams) socket.send(R"({"type":"flush"})", /*is_text=*/true);
    }
  });
  loop.run();

  std::sort(load.latencies.begin(), load.latencies.end());
  const auto quantile = [&](double share) {
    return load.latencies.at(
        static_cast<std::size_t>(share * static_cast<double>(load.latencies.size() - 1)));
  };
  Index equal = 0;
  for (Index signal = 0; signal < kSignals; ++signal) {
    const std::string expected = load.replay(signal);
    for (Index i = signal; i < streams; i += kSignals) equal += clients[i]->output == expected ? 1 : 0;
  }
  const bool is_flat = memory.back() <= 1.05 * memory.at(0) + 1;
  const bool holds = quantile(0.99) < kMostSeconds && is_flat && equal == streams;
  fmt::print(
      "{} streams for {} s: median {:.2f} ms, 99% {:.2f} ms, most {:.2f} ms; {:.1f} MiB after a quarter, "
      "{:.1f} at the end; {} equal to replay: {}\n",
      streams, seconds, 1e3 * quantile(0.5), 1e3 * quantile(0.99), 1e3 * quantile(1), memory.at(0),
      memory.back(), equal, holds ? "holds" : "does not hold");
  return holds;
}

}  // namespace
}  // namespace pl

int main(int argc, char** argv) try {
  if (argc != 6) throw std::runtime_error("usage: bench_daemon_load PIPELINE PORT PID STREAMS SECONDS");
  return pl::measure(argv[1], argv[2], argv[3], std::stoll(argv[4]), std::stod(argv[5])) ? 0 : 1;
} catch (const std::exception& fault) {
  fmt::print(stderr, "{}\n", fault.what());
  return 2;
}
