#include "apps/daemon/http/call.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/daemon/log.h"
#include "apps/daemon/protocol.h"
#include "apps/io/text.h"

namespace pl {

HttpCall::HttpCall(std::shared_ptr<HttpExchange> exchange, Metrics& metrics)
    : exchange_(std::move(exchange)), metrics_(&metrics), resource_(parse_resource(request().target)) {}

void HttpCall::expect_keys(const std::vector<std::string>& known) const {
  for (const auto& [key, value] : resource_.query) {
    if (std::find(known.begin(), known.end(), key) != known.end()) continue;
    throw Refusal(reasons::kBadRequest, fmt::format("this route takes no '{}'", key),
                  known.empty() ? "leave it out" : suggest(key, known));
  }
}

std::vector<std::string> HttpCall::values(const std::string& key) const {
  std::vector<std::string> all;
  for (auto [at, end] = resource_.query.equal_range(key); at != end; ++at) all.push_back(at->second);
  return all;
}

std::string HttpCall::text(const std::string& key) const {
  const std::vector<std::string> all = values(key);
  return all.empty() ? "" : all.back();
}

bool HttpCall::flag(const std::string& key) const {
  const std::string value = lower_case(text(key));
  if (!resource_.query.contains(key) || value == "false" || value == "0") return false;
  if (value.empty() || value == "true" || value == "1") return true;
  throw Refusal(reasons::kBadRequest, fmt::format("{}: '{}' is not allowed", key, value),
                "give true or false");
}

std::optional<Index> HttpCall::number(const std::string& key, Index least, Index most) const {
  if (!resource_.query.contains(key)) return std::nullopt;
  const std::optional<Index> value = parse_all<Index>(text(key));
  if (value && *value >= least && *value <= most) return value;
  throw Refusal(reasons::kBadRequest, fmt::format("{}: '{}' is not allowed", key, text(key)),
                fmt::format("give a whole number from {} to {}", least, most));
}

std::optional<double> HttpCall::rate() const {
  if (!resource_.query.contains("rate")) return std::nullopt;
  const double rate = parse_all<double>(text("rate")).value_or(0);
  if (rate >= 1e-6 && rate <= 1e9) return rate;
  throw Refusal(reasons::kBadRequest, fmt::format("rate: '{}' is not a rate", text("rate")),
                "give the frames a second, as in rate=16000");
}

void HttpCall::read_body(Index most_mib, std::string_view flag,
                         const std::function<void(std::string_view, bool)>& reader) const {
  if (lower_case(request().header("content-type")).starts_with("multipart/")) {
    return refuse({reasons::kBadRequest, "the body is a form",
                   "send the file itself, as with 'curl --data-binary @FILE'"});
  }
  const Refusal over = too_large("body", most_mib, flag);
  if (request().content_length > most_mib * kMebibyte) return refuse(over);
  exchange_->read_body([call = *this, reader, over, left = most_mib * kMebibyte](std::string_view piece,
                                                                                 bool is_last) mutable {
    left -= std::ssize(piece);
    if (left < 0) return call.refuse(over);
    try {
      reader(piece, is_last);
    } catch (const std::exception& fault) {
      call.refuse(as_refusal(fault));
    }
  });
}

void HttpCall::reply(int status, std::string body, const std::string& type) const {
  if (type == "application/json" && !body.ends_with('\n')) body += '\n';
  exchange_->respond({status, {{"content-type", type}}, std::move(body)});
}

void HttpCall::refuse(const Refusal& refusal) const {
  const Reason& reason = refusal.reason();
  // The query stays out of the log, in case someone has put a secret in it.
  const std::string line =
      fmt::format("{} /{}: {}", request().method, fmt::join(path(), "/"), refusal.what());
  (reason.http_status == 500 ? log_error : log_debug)(line);
  metrics_->note_error(reason);
  if (reason.http_status == 401) exchange_->add_header("www-authenticate", "Bearer");
  reply(reason.http_status, format_refusal(refusal));
}

OnRefusal HttpCall::refuser() const {
  return [call = *this](const Refusal& refusal) { call.refuse(refusal); };
}

Refusal too_large(std::string_view what, Index most_mib, std::string_view flag) {
  return {reasons::kTooLarge, fmt::format("the {} is over the limit of {} MiB", what, most_mib),
          fmt::format("send less at a time, or raise {}", flag)};
}

std::string content_type(std::string_view extension) {
  static const std::map<std::string_view, std::string_view> types = {{"html", "text/html; charset=utf-8"},
                                                                     {"css", "text/css"},
                                                                     {"js", "text/javascript"},
                                                                     {"svg", "image/svg+xml"},
                                                                     {"json", "application/json"},
                                                                     {"jsonl", "application/jsonl"},
                                                                     {"csv", "text/csv"},
                                                                     {"tsv", "text/tab-separated-values"},
                                                                     {"txt", "text/plain; charset=utf-8"},
                                                                     {"wav", "audio/wav"},
                                                                     {"flac", "audio/flac"},
                                                                     {"ogg", "audio/ogg"},
                                                                     {"opus", "audio/ogg"},
                                                                     {"mp3", "audio/mpeg"},
                                                                     {"npy", "application/x-npy"}};
  const auto found = types.find(extension);
  return std::string(found == types.end() ? "application/octet-stream" : found->second);
}

}  // namespace pl
