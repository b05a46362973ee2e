#include "apps/daemon/card/card_source.h"

#include <fmt/format.h>

#include <set>

#include "apps/daemon/log.h"
#include "engine/error.h"

namespace pl {
namespace {

using namespace std::chrono_literals;

/// A pipeline's name and a key.
using Address = std::pair<std::string, std::string>;

Address parse_address(const std::string& word) {
  const std::size_t slash = word.find('/');
  const std::string key = slash == word.npos ? "card" : word.substr(slash + 1);
  // The key may become a level of an MQTT topic.
  if (key.empty() || key.find_first_of("/+#") != key.npos) {
    throw Error("--capture", fmt::format("'{}' cannot be a key", key),
                "write NAME or NAME/KEY, with a pipeline's name and a key without '/', '+' or '#'");
  }
  return {captured_pipeline(word), key};
}

const Plan& plan_named(const Catalogue& catalogue, const std::string& name) {
  std::vector<std::string> names;
  for (const ServedPtr& served : catalogue.list()) {
    if (names.emplace_back(served->name) == name) return *served->plan;
  }
  throw Error("--capture", fmt::format("no pipeline is called '{}'", name), suggest(name, names));
}

}  // namespace

CardSource::CardSource(EventLoop& loop, Hub& hub, const ServeOptions& options, const OnCaptured& on_open)
    : hub_(hub) {
  std::set<Address> taken;
  const auto add = [&](const std::string& name, const std::string& key, std::optional<Index> channel) {
    if (!taken.emplace(name, key).second)
      throw Error("--capture", fmt::format("{}/{} is given twice", name, key), "give each a key of its own");
    captures_.push_back(std::make_shared<Capture>(hub, name, key, channel, on_open));
  };
  const std::vector<Index>& channels = options.card.channels;
  CardNeeds needs;
  for (const std::string& word : options.captures) {
    const auto [name, key] = parse_address(word);
    const Plan& plan = plan_named(hub.catalogue(), name);
    needs.inputs = std::max(needs.inputs, input_channels(plan));
    needs.rate = std::max(needs.rate, plan.inputs.front().rate.value_or(0));
    if (input_channels(plan) == 1 && channels.size() > 1) {
      for (Index i = 0; i < std::ssize(channels); ++i) add(name, fmt::format("{}-{}", key, channels[i]), i);
    } else {
      add(name, key, std::nullopt);
    }
  }

  const auto on_take = [this](const std::shared_ptr<const Take>& take) {
    for (const auto& capture : captures_) capture->follow(take);
  };
  microphone_.emplace(loop, options.card, needs,
                      Microphone::Listener{on_take, [this](const std::string& fault) { report(fault); }});
  loop.every(10ms, [this] {
    for (const auto& capture : captures_) capture->feed();
  });
}

void CardSource::report(const std::string& fault) {
  log_error(fault);
  bool is_counted = false;
  for (const auto& capture : captures_) is_counted |= capture->complain({kCardReason, fault});
  if (!is_counted) hub_.metrics().note_error(kCardReason);
}

}  // namespace pl
