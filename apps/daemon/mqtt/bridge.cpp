#include "apps/daemon/mqtt/bridge.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "apps/daemon/log.h"
#include "apps/io/card/card_format.h"
#include "apps/io/text.h"
#include "apps/reload/reload_rules.h"
#include "engine/error.h"

namespace pl {
namespace {

/// The event loop sees to its other work between so many messages.
constexpr Index kMostAtOnce = 64;

BrokerSettings with_suffix(BrokerSettings broker, std::string_view suffix) {
  broker.id += suffix;
  return broker;
}

/// From PREFIX/NAME/in/KEY. A session may still bring other topics, which an earlier daemon asked for.
std::optional<Address> parse_topic(std::string_view topic, const std::string& prefix) {
  if (!topic.starts_with(prefix + "/")) return std::nullopt;
  topic.remove_prefix(prefix.size() + 1);
  const std::string_view name = topic.substr(0, topic.find('/'));
  topic.remove_prefix(name.size());
  if (topic != "/in" && !topic.starts_with("/in/")) return std::nullopt;
  return Address{std::string(name), std::string(topic.substr(std::min<std::size_t>(4, topic.size())))};
}

void check_start(Frames start, const Plan& plan) {
  for (const Port& port : plan.outputs) {
    if (static_cast<double>(start) * port.ratio.value() < 0x1p62) continue;
    throw Error(fmt::format("'start' is too large to number the frames of '{}'", port.name), "count from 0");
  }
}

/// Names for a pipeline that is not there yet are kept, since it may be PUT.
ChannelNames checked(ChannelNames names, const Catalogue& catalogue) {
  const auto usual = names.find("");
  bool is_usual_used = usual == names.end();
  for (const ServedPtr& served : catalogue.list()) {
    const Index size = frame_type(*served->plan).size();
    is_usual_used = is_usual_used || std::ssize(usual->second) == size;
    const auto own = names.find(served->name);
    if (own == names.end() || std::ssize(own->second) == size) continue;
    throw Error("--mqtt-channels",
                fmt::format("pipeline '{}' takes {}", served->name, count_of(size, "channel")),
                "name each of them once");
  }
  if (is_usual_used) return names;
  throw Error("--mqtt-channels", "no pipeline takes " + count_of(std::ssize(usual->second), "channel"),
              "name each channel once; for a pipeline that will be PUT, give NAME=A,B");
}

FrameFormat frame_format(const Served& served, const ChannelNames& channel_names) {
  const Plan& plan = *served.plan;
  if (input_group(plan) > 1) {
    throw Error("the pipeline's other inputs have no whole number of frames for each of the first",
                "put the slowest input first, or use a WebSocket");
  }
  const FrameType type = frame_type(plan);
  if (const auto named = channel_names.find(served.name); named != channel_names.end())
    return {type, named->second};
  const auto fits = [&](const std::vector<std::string>& names) { return std::ssize(names) == type.size(); };
  if (const auto usual = channel_names.find(""); usual != channel_names.end() && fits(usual->second))
    return {type, usual->second};
  std::vector<std::string> labels;
  for (const Port& port : plan.inputs) labels.insert(labels.end(), port.labels.begin(), port.labels.end());
  if (fits(labels) && std::set(labels.begin(), labels.end()).size() == labels.size()) return {type, labels};
  return {type};
}

class Relay final : public StreamClient {
 public:
  Relay(Publisher& publisher, Tally& tally, const LiveStream& stream)
      : publisher_(publisher),
        tally_(tally),
        stream_(stream),
        address_{stream.request().pipeline, stream.request().key} {}

  /// An observer with no room is not told what it misses.
  bool has_room() const override { return true; }

  void deliver(const Message& message, const Plan& plan) override {
    // Sound would swamp the broker as JSON, and would carry what is said in the room.
    const auto* block = std::get_if<OutputBlock>(&message);
    if (block != nullptr && block->events.empty() && plan.outputs[block->output].rate >= kLowestSoundRate)
      return;
    if (publisher_.has_room()) return publisher_.publish(address_, message, plan, {});
    tally_.note(
        reasons::kUnpublished,
        fmt::format("results of '{}' are dropped, since too many wait for the broker", address_.pipeline));
  }

  void on_input(const InputBlock& /*block*/, Frames /*start*/, const Plan& plan) override {
    publisher_.correct_alarms(address_, plan, {}, stream_.condition().alarms(), stream_.position());
  }

 private:
  Publisher& publisher_;
  Tally& tally_;
  const LiveStream& stream_;
  Address address_;
};

}  // namespace

MqttBridge::MqttBridge(EventLoop& loop, Hub& hub, const ServeOptions& options)
    : MqttBridge(loop, hub, options, broker_settings(options)) {}

MqttBridge::MqttBridge(EventLoop& loop, Hub& hub, const ServeOptions& options, const BrokerSettings& broker)
    : options_(options),
      queue_sizes_(options),
      queues_(hub.memory().reserve(queue_sizes_.total(), "MQTT's queues")),
      journal_(std::make_shared<Journal>(options.state)),
      recovery_(*journal_),
      channel_names_(checked(parse_channel_names(options.mqtt.channels), hub.catalogue())),
      tally_(hub.metrics()),
      publisher_(loop, options, with_suffix(broker, "out"), journal_, recovery_.take_results(), tally_,
                 [this] {
                   for (const auto& [address, sensor] : sensors_) sensor->resume();
                 }),
      site_{loop, hub, options, tally_, publisher_, *journal_, recovery_, [this] { return displace_idle(); }},
      input_(loop, with_suffix(broker, "in"), journal_,
             {options.mqtt.prefix + "/+/in/#", queue_sizes_.received, recovery_.take_redeliveries(),
              publisher_.alarm_filters()},
             [this] { take_input(); }) {
  loop.every(std::chrono::milliseconds(100), [this] { tick(); });
  if (!journal_->is_enabled()) return;
  remove_stale_checkpoints(*journal_, recovery_, *hub.checkpoints());
  loop.every(std::chrono::seconds(1), [this] { trim_journal(); });
  loop.post([this] { take_input(); });
}

void MqttBridge::relay(LiveStream& stream) {
  stream.watch(std::make_shared<Relay>(publisher_, tally_, stream));
}

void MqttBridge::take_input() {
  const bool has_room = site_.waiting_bytes < queue_sizes_.readings && publisher_.has_room();
  if (site_.hub.is_shutting_down() || !(has_room || site_.is_stopping)) return;
  // What the last daemon had taken from the broker comes first, and goes the same way as new input.
  const bool replays = recovery_.next_input().has_value();
  for (const Publication& publication :
       replays ? recovery_.take_input(kMostAtOnce) : input_.take(kMostAtOnce))
    route(publication);
  if (replays) site_.loop.post([this] { take_input(); });
}

void MqttBridge::route(const Publication& publication) {
  const std::optional<Address> address = parse_topic(publication.topic, options_.mqtt.prefix);
  if (!address && publication.is_retained) return publisher_.note_retained(publication);
  if (!address || recovery_.is_done(*address, publication.entry)) return;
  // It would come again with every new connection.
  if (publication.is_retained) {
    log_debug(publication.topic + ": a retained message is ignored");
    return tally_.retained.Increment();
  }
  try {
    if (address->key.empty()) throw Error("the topic has no key", "add the sensor's name after /in/");
    const ServedPtr& served = site_.hub.catalogue().at(address->pipeline);
    // Two bytes of JSON can make a value of 16, in an array that doubles as it grows.
    if (const Index bytes = 16 * std::ssize(publication.payload); bytes > kMebibyte)
      site_.hub.memory().check(bytes, "decoding the message");
    const auto known = sensors_.find(*address);
    const FrameFormat& format = format_for(served);
    const bool keeps_own = format.channels.empty() && known != sensors_.end() &&
                           std::ssize(known->second->channels()) == format.type.size();
    Reading reading = keeps_own ? parse_reading(publication.payload, {format.type, known->second->channels()})
                                : parse_reading(publication.payload, format);
    check_start(reading.start.value_or(0), *served->plan);
    const std::shared_ptr<Sensor>& sensor =
        known != sensors_.end() ? known->second
                                : sensors_[*address] = std::make_shared<Sensor>(site_, *address);
    sensor->take(std::move(reading), served, publication.entry);
  } catch (const std::exception& fault) {
    journal_->append({.kind = JournalEntry::Kind::Refused, .first = publication.entry});
    tally_.refused.Increment();
    publisher_.complain(*address, as_refusal(fault));
  }
}

const FrameFormat& MqttBridge::format_for(const ServedPtr& served) {
  auto& [revision, format] = formats_[served->name];
  if (revision.lock() != served) {
    format = frame_format(*served, channel_names_);
    revision = served;
  }
  return format;
}

StreamPtr MqttBridge::displace_idle() {
  while (!idle_.empty()) {
    const std::shared_ptr<Sensor> sensor = std::move(idle_.back());
    idle_.pop_back();
    if (sensor->is_idle(now())) return sensor->flush();
  }
  return nullptr;
}

void MqttBridge::tick() {
  tally_.connected.Set(input_.is_up() && publisher_.is_up() ? 1 : 0);
  tally_.queued_input.Set(static_cast<double>(input_.untaken_bytes() + site_.waiting_bytes));
  tally_.queued_output.Set(static_cast<double>(publisher_.bytes()));
  if (site_.hub.is_shutting_down()) return;

  std::set<std::string> pipelines;
  for (const ServedPtr& served : site_.hub.catalogue().list()) pipelines.insert(served->name);
  std::erase_if(formats_, [&](const auto& entry) { return !pipelines.contains(entry.first); });
  std::erase_if(sensors_, [](const auto& entry) { return entry.second->is_unused(); });
  idle_.clear();
  const Moment time = now();
  for (const auto& [address, sensor] : sensors_) {
    if (!pipelines.contains(address.pipeline)) sensor->flush();
    sensor->tick(time);
    if (sensor->is_idle(time)) idle_.push_back(sensor);
  }
  std::sort(idle_.begin(), idle_.end(),
            [](const auto& a, const auto& b) { return a->last_heard() > b->last_heard(); });
  take_input();
}

Index MqttBridge::oldest_needed() const {
  // This comes first: input that the link appends meanwhile has a later number.
  Index oldest = journal_->next_number();
  const auto keep = [&](std::optional<Index> entry) { oldest = std::min(oldest, entry.value_or(oldest)); };
  keep(input_.oldest_untaken());
  keep(recovery_.next_input());
  keep(publisher_.oldest_unanswered());
  for (const auto& [address, sensor] : sensors_) keep(sensor->oldest_needed());
  return oldest;
}

void MqttBridge::trim_journal() {
  if (const std::optional<std::string> fault = journal_->take_fault()) {
    tally_.note(reasons::kCheckpoint, fmt::format("cannot write the MQTT log ({}), so a crash would lose "
                                                  "input; free some space in the --state folder",
                                                  *fault));
  }
  if (std::exchange(is_trimming_, true)) return;
  // An entry that says a signal has ended must outlast that signal's checkpoint.
  site_.hub.checkpoints()->after_writes(
      [journal = journal_, oldest = oldest_needed()] { journal->trim(oldest, /*is_final=*/false); },
      [this] { is_trimming_ = false; });
}

void MqttBridge::stop_input() {
  input_.close();
  site_.is_stopping = true;
  for (const auto& [address, sensor] : sensors_) sensor->resume();
  take_input();
}

bool MqttBridge::hand_over() {
  if (!input_.is_closed() || input_.untaken_bytes() > 0 || site_.waiting_bytes > 0) return false;
  // The hub would flush them too, but as if by a fault.
  if (options_.state.empty()) {
    for (const auto& [address, sensor] : sensors_) sensor->flush();
  }
  return true;
}

bool MqttBridge::is_busy() const {
  return !publisher_.is_empty() && (publisher_.is_up() || options_.state.empty());
}

bool MqttBridge::finish() {
  const bool is_logged = journal_->is_enabled() && !journal_->has_ever_failed();
  const bool has_dropped_input =
      !is_logged && input_.untaken_bytes() + site_.waiting_bytes + site_.dropped_frames > 0;
  if (has_dropped_input) log_error("some input from MQTT was never processed; raise --drain-timeout");
  const bool has_kept_results = publisher_.finish();
  // The checkpoints' thread finishes its queue before the process ends.
  if (Checkpoints* checkpoints = site_.hub.checkpoints())
    checkpoints->after_writes(
        [journal = journal_, oldest = oldest_needed()] { journal->trim(oldest, /*is_final=*/true); }, [] {});
  return has_kept_results && !has_dropped_input;
}

}  // namespace pl
