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
  void dispatch(const Call& call);

  void health(const Call& call);
  void metrics(const Call& call);
  void list_pipelines(const Call& call);
  void get_pipeline(const Call& call);
  void put_pipeline(const Call& call);
  void delete_pipeline(const Call& call);
  void run_file(const Call& call);
  void read_signal(const Call& call);
  void open_stream(const Call& call);
  void list_streams(const Call& call);
  void watch_stream(const Call& call);

  std::string describe(const Served& served) const;

  Hub& hub_;
  const Access& access_;
  const ServeOptions& options_;
  FileRuns runs_;
  /// Each PUT holds a copy, and so they are counted.
  std::shared_ptr<void> put_ticket_ = std::make_shared<char>();
};

}  // namespace pl
