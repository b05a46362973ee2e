#include "apps/daemon/core/hub.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/daemon/log.h"
#include "apps/net/url.h"
#include "apps/reload/reload_rules.h"

namespace pl {
namespace {

/// So that a key, with what is added to it, fits in the name of a file.
constexpr std::size_t kLongestKey = 200;
/// A stream that opens waits behind these.
constexpr Index kMostCheckpointsAtOnce = 64;

Refusal shutting_down() {
  return {reasons::kShutdown, "the daemon is shutting down", "connect again when it is back"};
}

}  // namespace

Hub::Hub(EventLoop& loop, const ServeOptions& options, const MemoryBudget& memory)
    : loop_(loop),
      long_queues_(memory),
      reloads_(loop, memory),
      catalogue_(loop, options.state, memory),
      services_(loop, options, memory) {
  services_.on_gone = [this](const LiveStream& stream) { forget(stream); };
  loop.every(std::chrono::milliseconds(100), [this] { tick(); });
}

void Hub::open(const StreamRequest& request, const std::function<void(const StreamPtr&)>& done,
               const OnRefusal& refused) try {
  if (percent_encoded(request.key).size() > kLongestKey) {
    throw Refusal(reasons::kBadRequest,
                  fmt::format("the key is over {} characters long, once percent-encoded", kLongestKey),
                  "use a shorter one");
  }
  if (const StreamPtr stream = find_keyed(request)) return done(stream);
  const auto open_on = [=, this](const ServedPtr& served) {
    check_room(*served->plan);
    const auto finish = [=, this](StreamStart start) {
      // Another client may have opened the same key meanwhile.
      const StreamPtr other = find_keyed(request);
      done(other ? other : add(request, served, std::move(start)));
    };
    if (request.key.empty() || !services_.checkpoints) return finish({ReloadableStream(served->plan)});
    const auto resume = [=, this](StreamStart start) { warm_up(std::move(start), finish, refused); };
    services_.checkpoints->open(request.pipeline, request.key, served->plan, resume, refused);
  };
  catalogue_.find(request.pipeline, request.resampling, open_on, refused);
} catch (const std::exception& fault) {
  refused(as_refusal(fault));
}

void Hub::warm_up(StreamStart start, const std::function<void(StreamStart)>& done, const OnRefusal& refused) {
  if (!start.stream.needs_warm_up()) return done(std::move(start));
  const auto shared = std::make_shared<StreamStart>(std::move(start));
  services_.warm_up([shared](double seconds) { return shared->stream.warm_up(seconds); }, [] { return true; },
                    [shared, done] { done(std::move(*shared)); }, refused);
}

StreamPtr Hub::find_keyed(const StreamRequest& request) const {
  if (is_shutting_down_) throw shutting_down();
  const auto found = keyed_.find({request.pipeline, request.key});
  if (found == keyed_.end()) return nullptr;
  if (found->second->request().is_exclusive && !request.is_exclusive) {
    throw Refusal(reasons::kConflict, fmt::format("{} is fed by the daemon itself", found->second->title()),
                  "watch it, or use another key");
  }
  if (request.resampling && request.resampling->from != found->second->served()->plan->inputs.front().rate) {
    throw Refusal(reasons::kConflict, fmt::format("{} is at another rate", found->second->title()),
                  "flush it first, or use another key");
  }
  return found->second;
}

void Hub::check_room(const Plan& plan) const {
  const ServeOptions& options = services_.options;
  if (std::ssize(streams_) >= options.most_streams) {
    throw Refusal(reasons::kLimit, fmt::format("the limit of {} streams is reached", options.most_streams),
                  "try later, or raise --max-streams");
  }
  memory().check(reserved_bytes(plan), "another stream");
}

StreamPtr Hub::add(const StreamRequest& request, const ServedPtr& served, StreamStart start) {
  check_room(*served->plan);
  Reservation reservation = memory().reserve(reserved_bytes(*served->plan), "another stream");
  StreamPtr stream = std::make_shared<LiveStream>(services_, ++last_id_, request, served, std::move(start));
  streams_[last_id_] = stream;
  if (!request.key.empty()) keyed_[{request.pipeline, request.key}] = stream;
  reservations_.emplace(last_id_, std::move(reservation));
  share_out_memory();
  metrics().note_stream(request.pipeline);
  log_debug(fmt::format("{}: open, at frame {}", stream->title(), stream->position()));
  // The pipeline may have been replaced while a checkpoint was being read.
  if (!request.key.empty()) loop_.post([this, stream] { follow_catalogue(stream, nullptr); });
  return stream;
}

void Hub::forget(const LiveStream& stream) {
  reservations_.erase(stream.id());
  keyed_.erase({stream.request().pipeline, stream.request().key});
  streams_.erase(stream.id());
}

void Hub::load(const std::string& name, PipelineSource source,
               const std::function<void(Catalogue::Outcome)>& done, const OnRefusal& refused) {
  const auto move_streams = [=, this](Catalogue::Outcome outcome) {
    if (outcome == Catalogue::Outcome::Unchanged) return done(outcome);
    log_info(fmt::format("pipeline '{}' is at revision {}", name, catalogue_.at(name)->revision));
    if (outcome == Catalogue::Outcome::Replaced) metrics().note_reload(name);
    const ReloadTicket ticket(nullptr,
                              [&loop = loop_, done, outcome](void*) { loop.post([=] { done(outcome); }); });
    for (const StreamPtr& stream : list_streams()) {
      if (stream->request().pipeline == name) follow_catalogue(stream, ticket);
    }
  };
  catalogue_.load(name, std::move(source), move_streams, refused);
}

void Hub::follow_catalogue(const StreamPtr& stream, const ReloadTicket& ticket) {
  const auto move = [=, this](const ServedPtr& served) {
    const Plan& plan = *stream->served()->plan;
    const auto held = reservations_.find(stream->id());
    if (held != reservations_.end() && can_follow(plan, *served->plan)) {
      held->second.resize(std::max(reserved_bytes(plan), reserved_bytes(*served->plan)), "the new one");
    }
    if (served != stream->served() || stream->is_reloading() || reloads_.contains(*stream))
      reloads_.add(stream, served, ticket);
  };
  catalogue_.find(
      stream->request().pipeline, stream->request().resampling, move, [=, this](const Refusal& refusal) {
        services_.report(
            {reasons::kReload, fmt::format("{} stays on its plan: {}", stream->title(), refusal.what())});
      });
}

std::vector<StreamPtr> Hub::list_streams() const {
  std::vector<StreamPtr> all;
  for (const auto& [id, stream] : streams_) all.push_back(stream);
  return all;
}

/// Queues are long while there is memory to spare, and shrink so that together they take at most half of it.
/// The other half is for new streams and posted files.
void Hub::share_out_memory() {
  const Index spare = (memory().spare() + long_queues_.bytes()) / 2;
  services_.queue_bytes = std::min(
      kLeastQueueBytes + spare / (kQueuesOfAStream * std::max<Index>(std::ssize(streams_), 1)), kMebibyte);
}

void Hub::tick() {
  const Moment time = now();
  std::vector<std::pair<Moment, StreamPtr>> unsaved;
  Index excess = 0;
  for (const StreamPtr& stream : list_streams()) {
    if (stream->is_reloading()) {
      stream->advance();  // It may have gone quiet.
    } else if (const auto held = reservations_.find(stream->id());
               held != reservations_.end() && !reloads_.contains(*stream)) {
      held->second.record(reserved_bytes(*stream->served()->plan));
    }
    stream->check_timeouts(time);
    excess += std::max<Index>(stream->inbox().bytes() + stream->outbox().bytes() - 2 * kLeastQueueBytes, 0);
    const std::optional<Moment> since = stream->unsaved_since();
    if (since && seconds_between(*since, time) >= services_.options.checkpoint_seconds)
      unsaved.emplace_back(*since, stream);
  }
  std::sort(unsaved.begin(), unsaved.end());
  for (Index i = 0; i < std::ssize(unsaved) && i + services_.checkpoints->backlog() < kMostCheckpointsAtOnce;
       ++i)
    unsaved[i].second->checkpoint();
  long_queues_.record(excess);
  share_out_memory();
}

void Hub::measure() {
  std::map<std::string, Levels> pipelines;
  for (const ServedPtr& served : catalogue_.list()) pipelines[served->name];
  for (const auto& [id, stream] : streams_) {
    Levels& levels = pipelines[stream->request().pipeline];
    levels.streams += 1;
    levels.input_bytes += stream->inbox().bytes();
    levels.output_bytes += stream->outbox().bytes();
  }
  metrics().set_levels(pipelines);
}

void Hub::shut_down(bool at_once) {
  is_shutting_down_ = true;
  for (const StreamPtr& stream : list_streams()) stream->leave(shutting_down(), at_once);
}

}  // namespace pl
