#include "apps/daemon/http/call.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/daemon/log.h"
#include "apps/daemon/protocol.h"
#include "apps/io/text.h"

namespace pl {

HttpCall::HttpCall(std::shared_ptr<HttpExchange> exchange, Metrics& metrics, MemoryBudget memory)
    : RequestTarget(exchange->request().target),
      exchange_(std::move(exchange)),
      metrics_(&metrics),
      memory_(std::move(memory)) {}

void HttpCall::check_preconditions(bool exists) const {
  const std::string wanted = request().header("if-match");
  if (!wanted.empty() && (wanted != "*" || !exists)) {
    throw Refusal(reasons::kPrecondition, exists ? "pipelines have no ETag" : "there is no such pipeline",
                  exists ? "send 'If-Match: *', or no such header" : "leave out If-Match to create it");
  }
  if (exists && request().header("if-none-match") == "*") {
    throw Refusal(reasons::kPrecondition, "the pipeline exists",
                  "leave out If-None-Match, or choose another name");
  }
}

void HttpCall::read_body(Index most_mib, std::string_view flag,
                         const std::function<void(std::string_view, bool)>& reader) const {
  if (lower_case(request().header("content-type")).starts_with("multipart/")) {
    return refuse({reasons::kBadRequest, "the body is a form",
                   "send the file itself, as with 'curl --data-binary @FILE'"});
  }
  // Any of these would be taken for samples.
  for (const auto& [header, plain] :
       {std::pair{"content-encoding", "identity"}, {"transfer-encoding", "chunked"}}) {
    for (const std::string& coding : split_list(lower_case(request().header(header)), ',')) {
      if (coding == plain) continue;
      exchange_->add_header("accept-encoding", "identity");
      return refuse({reasons::kUnsupported, fmt::format("the body is encoded with '{:.32}'", coding),
                     "send it uncompressed, or as FLAC"});
    }
  }
  if (!request().header("content-range").empty())
    return refuse(
        {reasons::kBadRequest, "the body is part of a file", "send all of it, with no Content-Range"});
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
  HttpResponse response{status, {{"content-type", type}}, std::move(body)};
  // A shorter one goes straight into the socket's buffer. A longer one waits here until the client reads it.
  constexpr Index kLongBytes = Index{1} << 16;
  if (const Index bytes = std::ssize(response.body); bytes > kLongBytes && status < 400) {
    // An operator needs /metrics and /v1/streams most when memory is full.
    constexpr Index kOverdraft = 4 * kMebibyte;
    memory_.check(bytes - kOverdraft, "the response");
    const auto reservation = std::make_shared<Reservation>(memory_);
    reservation->record(bytes);
    response.memory = reservation;
  }
  exchange_->respond(std::move(response));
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
