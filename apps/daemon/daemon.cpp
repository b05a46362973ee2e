#include "apps/daemon/daemon.h"

#include <fmt/format.h>
#include <sys/resource.h>
#ifndef PULSELINE_WITHOUT_SYSTEMD
#include <systemd/sd-daemon.h>
#endif

#include <csignal>
#include <cstdlib>
#include <set>

#include "apps/daemon/folders.h"
#include "apps/daemon/log.h"
#include "apps/daemon/sources.h"
#include "apps/io/text.h"

namespace pl {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// Beyond one for each stream.
constexpr Index kSpareConnections = 256;
/// The first connections are not charged, so that an operator can still reach a daemon whose memory is full.
constexpr Index kFreeConnections = 32;
/// A header at its longest, or a WebSocket's buffers.
constexpr Index kConnectionBytes = Index{1} << 16;

Authority parse_listen(const std::string& text) {
  Authority address = parse_authority(text).value_or(Authority{});
  if (address.host.empty() || !parse_all<std::uint16_t>(address.port)) {
    throw Error("--listen", fmt::format("'{}' is not an address", text),
                "give HOST:PORT, as in 127.0.0.1:8700");
  }
  return address;
}

/// Only a warning, since the name may be meant for a pipeline that is still to be PUT.
void warn_of_unused_rates(const LoadOptions& loading, const std::vector<ServedPtr>& pipelines) {
  std::set<std::string> inputs{""};
  for (const ServedPtr& served : pipelines) {
    for (const Port& port : served->plan->inputs) inputs.insert(port.name);
  }
  for (const auto& [name, rate] : loading.rates) {
    if (!inputs.contains(name))
      log_warning(fmt::format("--rate: no pipeline has an input '{}'; check its spelling", name));
  }
}

/// The usual soft limit of 1,024 descriptors is there for select(2), which nothing here uses.
void allow_many_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Daemon::Daemon(const ServeOptions& options)
    : options_(options),
      access_(options),
      memory_(options.memory_mib),
      janitor_(loop_),
      server_(loop_, parse_listen(options.listen)),
      hub_(loop_, options, memory_),
      routes_(loop_, hub_, access_, options) {
  if (!server_.is_loopback() && !access_.has_token()) {
    throw Error("--listen", fmt::format("other machines can reach {}, so it needs a token", options.listen),
                "give --token-file FILE, or set PULSELINE_TOKEN");
  }
  if (std::error_code ignored; !options.models.empty() && !fs::is_directory(options.models, ignored)) {
    throw Error(options.models, "there is no such folder", "give --models the folder that holds the models");
  }
  if (options.verbose) show_debug_log();
  // Before the first load, or a reload that came during it would end the process.
  loop_.on_signal(SIGHUP, [this] { reload_files(); });
  for (auto& [name, source] : sources_from_files(options))
    hub_.catalogue().install(load_served(name, std::move(source)));
  if (options.pipelines.empty()) {
    for (Served& example : load_examples(options)) hub_.catalogue().install(std::move(example));
  }
  prepare_folders(options);
  hub_.catalogue().restore_uploads(
      [&](Upload upload) { return source_from_upload(std::move(upload), options); });
  warn_of_unused_rates(options.loading, hub_.catalogue().list());
  if (options.mqtt.broker) mqtt_.emplace(loop_, hub_, options);
  if (options.captures.empty()) return;
  card_.emplace(loop_, hub_, options, [this](LiveStream& stream) {
    if (mqtt_) mqtt_->relay(stream);
  });
}

bool Daemon::run() {
  allow_many_descriptors();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM}) loop_.on_signal(signal, [this] { shut_down(); });
  loop_.every(500ms, [this] { janitor_.post([this] { memory_.trim(); }); });
  server_.start([this](const auto& exchange) { routes_.handle(exchange); },
                [this](Index count) { return admit_connection(count); });

  std::vector<std::string> names;
  for (const ServedPtr& served : hub_.catalogue().list()) names.push_back(served->name);
  log_info(fmt::format("serving {} at http://{}", quoted_list(names), to_string(server_.address())));
#ifndef PULSELINE_WITHOUT_SYSTEMD
  sd_notify(/*unset_environment=*/0, "READY=1");
#endif
  while (true) {
    try {
      loop_.run();
      return (!mqtt_ || mqtt_->finish()) && !hub_.has_lost_state();
    } catch (const std::exception& fault) {  // One request's fault must not end every stream.
      log_error(fault.what());
      hub_.metrics().note_error(reasons::kInternal);
    }
  }
}

std::shared_ptr<void> Daemon::admit_connection(Index count) const {
  if (const Index most = options_.most_streams + kSpareConnections; count > most) {
    throw Refusal(reasons::kLimit, fmt::format("the limit of {} connections is reached", most),
                  "try later, or raise --max-streams");
  }
  if (count <= kFreeConnections) return nullptr;
  return std::make_shared<Reservation>(memory_.reserve(kConnectionBytes, "another connection"));
}

void Daemon::reload_files() {
  log_info("reading the pipeline files again");
  for (auto& entry : sources_from_files(options_)) {
    const auto report = [this, name = entry.first](const Refusal& refusal) {
      log_error(fmt::format("pipeline '{}' stays as it was: {}", name, refusal.what()));
      hub_.metrics().note_error(reasons::kReload);
    };
    hub_.load(
        entry.first, std::move(entry.second), [](Catalogue::Outcome) {}, report);
  }
}

void Daemon::shut_down() {
  if (deadline_) {  // A second signal
    deadline_ = std::min(*deadline_, now());
    return;
  }
  log_info(fmt::format("shutting down, with {}", count_of(std::ssize(hub_.streams()), "stream")));
  deadline_ = now() + std::chrono::duration_cast<Moment::duration>(
                          std::chrono::duration<double>(options_.drain_seconds));
  server_.stop_accepting();
  mqtt_ ? mqtt_->stop_input() : hub_.shut_down(/*at_once=*/false);
  loop_.every(10ms, [this] { check_shutdown(); });
}

void Daemon::check_shutdown() {
  const Moment deadline = deadline_.value_or(now());
  if (mqtt_ && !hub_.is_shutting_down() && mqtt_->hand_over()) hub_.shut_down(/*at_once=*/false);
  if (now() > deadline) hub_.shut_down(/*at_once=*/true);
  // A pulse cannot be interrupted, so its stream would never leave, nor its thread be joined.
  const bool is_saving = hub_.checkpoints() != nullptr && hub_.checkpoints()->backlog() > 0;
  if (now() > deadline + 1s && !is_saving && hub_.count_stuck_workers() > 0) {
    log_error("a worker is stuck, so the streams that wait for it keep only their last checkpoints");
    if (mqtt_) mqtt_->finish();
    std::_Exit(EXIT_FAILURE);
  }
  // Saving is never cut short. Last messages get a moment more to leave.
  const bool is_sending = server_.is_busy() || (mqtt_ && mqtt_->is_busy());
  if (hub_.is_shutting_down() && hub_.streams().empty() && (!is_sending || now() > deadline + 1s))
    loop_.stop();
}

}  // namespace pl
