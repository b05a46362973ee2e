#include "apps/daemon/http/routes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "apps/daemon/embedded_files.h"
#include "apps/daemon/http/stream_sockets.h"
#include "apps/daemon/protocol.h"
#include "apps/daemon/sources.h"
#include "apps/io/text.h"
#include "config/model_settings.h"

namespace pl {
namespace {

constexpr Index kMostPuts = 16;
constexpr std::size_t kLongestName = 100;

/// In a pattern, * stands for any one part of the path.
bool matches(std::string_view pattern, const std::vector<std::string>& path) {
  const std::vector<std::string> parts = split_list(pattern, '/');
  return std::equal(parts.begin(), parts.end(), path.begin(), path.end(),
                    [](const auto& part, const auto& given) { return part == "*" || part == given; });
}

/// The files of apps/daemon/web/ hold no secrets, and a page must load before it can ask for the token.
bool serve_page(const HttpCall& call) {
  const std::string name =
      call.path().empty() ? "index.html" : fmt::format("{}", fmt::join(call.path(), "/"));
  const auto found = embedded_files().find("apps/daemon/web/" + name);
  if (found == embedded_files().end()) return false;
  call.exchange().add_header("x-frame-options", "DENY");
  call.reply(200, std::string(found->second), content_type(name.substr(name.rfind('.') + 1)));
  return true;
}

std::string json_list(const std::vector<std::string>& items) {
  return fmt::format("[{}]", fmt::join(items, ",\n"));
}

}  // namespace

void Routes::handle(const std::shared_ptr<HttpExchange>& exchange) {
  const HttpCall call(exchange, hub_.metrics(), hub_.memory());
  exchange->add_header("cache-control", "no-store");
  exchange->add_header("x-content-type-options", "nosniff");
  try {
    access_.check_site(call.request());
    if (const std::string origin = call.request().header("origin"); !origin.empty()) {
      exchange->add_header("access-control-allow-origin", origin);
      exchange->add_header("access-control-expose-headers",
                           "pulseline-warning, pulseline-rate, pulseline-table");
    }
    if (hub_.is_shutting_down())
      throw Refusal(reasons::kShutdown, "the daemon is shutting down", "try again when it is back");
    if (!call.is_valid())
      throw Refusal(reasons::kBadRequest, "the URL is not valid",
                    "begin its path with /, and write a % as %25");
    dispatch(call);
  } catch (const std::exception& fault) {
    call.refuse(as_refusal(fault));
  }
}

void Routes::dispatch(const HttpCall& call) {
  struct Route {
    std::string_view method;
    std::string_view pattern;
    void (Routes::*answer)(const HttpCall&);
  };
  static constexpr Route kRoutes[] = {
      {"GET", "/healthz", &Routes::health},
      {"GET", "/metrics", &Routes::metrics},
      {"GET", "/v1/pipelines", &Routes::list_pipelines},
      {"GET", "/v1/pipelines/*", &Routes::get_pipeline},
      {"PUT", "/v1/pipelines/*", &Routes::put_pipeline},
      {"DELETE", "/v1/pipelines/*", &Routes::delete_pipeline},
      {"POST", "/v1/pipelines/*/run", &Routes::run_file},
      {"POST", "/v1/pipelines/*/read", &Routes::read_signal},
      {"GET", "/v1/pipelines/*/stream", &Routes::open_stream},
      {"GET", "/v1/streams", &Routes::list_streams},
      {"GET", "/v1/streams/*/watch", &Routes::watch_stream},
  };
  const std::string method = call.request().method == "HEAD" ? "GET" : call.request().method;
  if (method == "GET" && serve_page(call)) return;
  if (method != "OPTIONS" && !matches("/healthz", call.path())) access_.check_token(call.request());

  std::string allowed;
  for (const Route& route : kRoutes) {
    if (!matches(route.pattern, call.path())) continue;
    if (route.method == method) return (this->*route.answer)(call);
    allowed += fmt::format("{}{}", allowed.empty() ? "" : ", ", route.method);
  }
  if (allowed.empty()) throw Refusal(reasons::kNotFound, "there is no such route", "see /openapi.json");
  call.exchange().add_header("allow", allowed);
  if (method != "OPTIONS")
    throw Refusal(reasons::kWrongMethod, fmt::format("this route takes no {}", method), "use " + allowed);
  call.exchange().respond(
      {204,
       {{"access-control-allow-methods", allowed},
        {"access-control-allow-headers", "authorization, content-type, if-match, if-none-match"}}});
}

void Routes::health(const HttpCall& call) {
  if (hub_.count_stuck_workers() < options_.threads) return call.reply(200, R"({"status":"ok"})");
  throw Refusal(reasons::kStuck,
                fmt::format("every worker has been on one turn for over {} s", Workers::kStuckSeconds),
                "give the pipeline that holds them a shorter pulse, or raise --threads");
}

void Routes::metrics(const HttpCall& call) {
  hub_.measure();
  hub_.metrics().set_reserved_bytes(hub_.memory().reserved());
  call.reply(200, hub_.metrics().text(), "text/plain; version=0.0.4; charset=utf-8");
}

std::string Routes::describe(const Served& served) const {
  const auto is_its = [&](const auto& entry) { return entry.second->request().pipeline == served.name; };
  return format_pipeline(served, std::count_if(hub_.streams().begin(), hub_.streams().end(), is_its));
}

void Routes::list_pipelines(const HttpCall& call) {
  std::vector<std::string> items;
  for (const ServedPtr& served : hub_.catalogue().list()) items.push_back(describe(*served));
  call.reply(200, json_list(items));
}

void Routes::get_pipeline(const HttpCall& call) {
  call.reply(200, hub_.catalogue().at(call.path()[2])->description);
}

void Routes::put_pipeline(const HttpCall& call) {
  std::vector<std::string> keys{"pulse", "quantize", "rate"};
  for (const ModelFlag& flag : model_flags()) keys.emplace_back(flag.key);
  call.expect_keys(keys);
  const std::string name = call.path()[2];
  const bool exists = hub_.catalogue().contains(name);
  if (!exists && (name != percent_encoded(name) || name.size() > kLongestName)) {
    throw Refusal(
        reasons::kBadRequest, fmt::format("'{}' cannot name a pipeline", name),
        fmt::format("use up to {} letters, digits, '-', '_' and '.', with no dot first", kLongestName));
  }
  std::erase_if(puts_, [](const auto& put) { return put.expired(); });
  if (std::ssize(puts_) >= kMostPuts) {
    throw Refusal(reasons::kLimit,
                  fmt::format("{} pipelines are being loaded, which is the limit", kMostPuts), "try later");
  }
  call.check_preconditions(exists);
  const auto put = std::make_shared<Put>(Put{name, Reservation(hub_.memory())});
  puts_.push_back(put);
  const auto answer = [this, call, name, put](Catalogue::Outcome outcome) {
    const auto reply = [&](const ServedPtr& served) {
      call.reply(outcome == Catalogue::Outcome::Added ? 201 : 200, describe(*served));
    };
    hub_.catalogue().find(name, std::nullopt, reply, call.refuser());
  };
  const auto take = [this, call, put, answer](std::string_view piece, bool is_last) {
    // A string doubles as it grows, and is copied to be saved.
    put->memory.resize(3 * (std::ssize(put->body) + std::ssize(piece)), "the body");
    put->body += piece;
    if (!is_last) return;
    // Of two clients that race to create one pipeline, only the first may succeed.
    call.check_preconditions(hub_.catalogue().contains(put->name) || is_loading(put->name));
    PipelineSource source =
        source_from_upload({put->name, call.request().target, std::move(put->body)}, options_);
    put->is_loading = true;
    hub_.load(put->name, std::move(source), answer, call.refuser());
  };
  call.read_body(options_.message_mib, "--max-message", take);
}

bool Routes::is_loading(const std::string& name) const {
  return std::any_of(puts_.begin(), puts_.end(), [&](const std::weak_ptr<Put>& known) {
    const std::shared_ptr<Put> put = known.lock();
    return put && put->is_loading && put->name == name;
  });
}

void Routes::delete_pipeline(const HttpCall& call) {
  const std::string& name = call.path()[2];
  if (hub_.catalogue().contains(name)) call.check_preconditions(/*exists=*/true);
  const auto answer = [this, call] {
    hub_.measure();
    call.exchange().respond({204});
  };
  hub_.catalogue().remove(name, answer, call.refuser());
}

void Routes::run_file(const HttpCall& call) { runs_.start(call, hub_.catalogue().at(call.path()[2])); }

void Routes::read_signal(const HttpCall& call) { runs_.read(call, hub_.catalogue().at(call.path()[2])); }

void Routes::open_stream(const HttpCall& call) { open_stream_socket(call, hub_, call.path()[2], options_); }

void Routes::list_streams(const HttpCall& call) {
  std::vector<std::string> items;
  for (const auto& [id, stream] : hub_.streams()) items.push_back(format_stream(*stream));
  call.reply(200, json_list(items));
}

void Routes::watch_stream(const HttpCall& call) {
  const auto found = hub_.streams().find(parse_all<Index>(call.path()[2]).value_or(0));
  if (found == hub_.streams().end()) {
    throw Refusal(reasons::kNotFound, fmt::format("there is no stream '{}'", call.path()[2]),
                  "take an id from /v1/streams");
  }
  open_watch_socket(call, found->second);
}

}  // namespace pl
