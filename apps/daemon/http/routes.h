#pragma once

#include "apps/daemon/http/access.h"
#include "apps/daemon/http/file_runs.h"

namespace pl {

/// The HTTP interface of a hub. apps/daemon/web/openapi.json describes it.
class Routes {
 public:
  Routes(EventLoop& loop, Hub& hub, const Access& access, const ServeOptions& options)
      : hub_(hub), access_(access), options_(options), runs_(loop, options) {}

  void handle(const std::shared_ptr<HttpExchange>& exchange);

 private:
  void dispatch(const HttpCall& call);

  void health(const HttpCall& call);
  void metrics(const HttpCall& call);
  void list_pipelines(const HttpCall& call);
  void get_pipeline(const HttpCall& call);
  void put_pipeline(const HttpCall& call);
  void delete_pipeline(const HttpCall& call);
  void run_file(const HttpCall& call);
  void read_signal(const HttpCall& call);
  void open_stream(const HttpCall& call);
  void list_streams(const HttpCall& call);
  void watch_stream(const HttpCall& call);

  std::string describe(const Served& served) const;

  Hub& hub_;
  const Access& access_;
  const ServeOptions& options_;
  FileRuns runs_;
  /// Each PUT holds a copy, and so they are counted.
  std::shared_ptr<void> put_ticket_ = std::make_shared<char>();
};

}  // namespace pl
